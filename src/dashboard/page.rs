//! Renders a page, or the page for an error.

use askama::Template;
use axum::{
    Extension,
    http::{StatusCode, header::WWW_AUTHENTICATE},
    response::{Html, IntoResponse, Response},
};

use super::notice::Notice;
use crate::domain::error::Error;

pub type Page = Result<Html<String>, Problem>;

pub fn render(template: &impl Template) -> Page {
    Ok(Html(template.render().map_err(|error| Error::Internal(error.to_string()))?))
}

#[derive(Clone, Template)]
#[template(path = "problem.html")]
pub struct Problem {
    status: StatusCode,
    cause: String,
    /// What the action did whose next page cannot be shown.
    pub notice: Option<Notice>,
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
        Self { status, cause: error.to_string(), notice: None }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED)
            .then_some([(WWW_AUTHENTICATE, r#"Basic realm="delayq: the password is your token""#)]);
        let page = Html(self.render().unwrap_or_default());
        (self.status, challenge, Extension(self), page).into_response()
    }
}

pub async fn not_found() -> Problem {
    Error::NotFound("there is no such page".into()).into()
}
