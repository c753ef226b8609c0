//! The parts that pages share: the header of a queue's pages, and the error page.

use askama::Template;
use axum::{
    http::{StatusCode, header::WWW_AUTHENTICATE},
    response::{Html, IntoResponse, Response},
};

use crate::domain::{
    access::{Access, Right},
    error::Error,
    names::QueueName,
};

pub type Page = Result<Html<String>, Problem>;

pub fn render(template: &impl Template) -> Page {
    Ok(Html(template.render().map_err(|error| Error::Internal(error.to_string()))?))
}

/// The top of the pages about one queue.
pub struct Header {
    pub queue: QueueName,
    pub tab: &'static str,
    /// What the last action did.
    pub notice: Option<&'static str>,
    pub may_produce: bool,
    pub may_administer: bool,
}

impl Header {
    pub fn new(access: &Access, queue: &str, tab: &'static str, done: &str) -> Result<Self, Error> {
        let queue = QueueName::new(queue)?;
        Ok(Self {
            tab,
            notice: notice(done),
            may_produce: access.allows(Right::Produce, &queue),
            may_administer: access.allows(Right::Admin, &queue),
            queue,
        })
    }
}

/// Returns the sentence for an action's result. The URL carries only a keyword, so that a crafted
/// link cannot put text on the page.
fn notice(done: &str) -> Option<&'static str> {
    Some(match done {
        "cancelled" => "Cancelled. No subscriber has seen the message.",
        "interrupted" => "Removed, but a subscriber may have seen the message.",
        "gone" => "Nothing to do: it had already ended.",
        "rescheduled" => "Rescheduled.",
        "redriven" => "Scheduled again, with attempts reset.",
        "unfinished" => "Some are scheduled again. Press again for more, or use `delayq redrive`.",
        "paused" => "Paused. Messages are still accepted, and none is delivered.",
        "group-paused" => "The group is paused. Other groups are delivered as before.",
        "deleted" => "The schedule is deleted. Messages that it has made stay.",
        "held" => "Held. Its countdown is stopped.",
        "resumed" => "Resumed.",
        _ => return None,
    })
}

#[derive(Template)]
#[template(path = "problem.html")]
pub struct Problem {
    status: StatusCode,
    cause: String,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid { .. } => StatusCode::BAD_REQUEST,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::AlreadyExists(_) | Error::FailedPrecondition(_) => StatusCode::CONFLICT,
            Error::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
            Error::PermissionDenied(_) => StatusCode::FORBIDDEN,
            Error::Exhausted(_) | Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, cause: error.to_string() }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED)
            .then_some([(WWW_AUTHENTICATE, r#"Basic realm="delayq: the password is your token""#)]);
        (self.status, challenge, Html(self.render().unwrap_or_default())).into_response()
    }
}

pub async fn not_found() -> Problem {
    Error::NotFound("there is no such page".into()).into()
}
