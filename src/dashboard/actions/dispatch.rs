//! Reads a button's request, runs its action, and goes back to the page.

use std::sync::Arc;

use axum::{
    Extension, Form,
    extract::{Query, State},
    response::Response,
};
use serde::Deserialize;

use super::target::Target;
use crate::{
    dashboard::{
        filter_form::FilterForm, notice::Notice, page::Problem, site::Site, user_text,
        viewer::Viewer,
    },
    domain::{
        error::{Error, Result},
        names::QueueName,
        when,
    },
    proto::{AdvanceClockRequest, wire_duration},
};

/// What an action applies to. It is in the URL, because a browser would rewrite the line breaks of
/// an id in a form.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Subject {
    queue: String,
    id: String,
    uid: String,
    /// The resume token with which a bulk action leaves out what came after its count.
    start: String,
    /// The page to return to.
    back: String,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Cancel,
    Discard,
    Hold,
    ResumeMessage,
    RunNow,
    RetryFirst,
    Reschedule { when: String },
    Redrive,
    Replay,
    RedriveAll,
    PurgeAll,
    Pause,
    Resume,
    PauseGroup,
    PauseNamedGroup { name: String },
    ResumeGroup,
    PauseSchedule,
    ResumeSchedule,
    DeleteSchedule,
}

impl Action {
    fn typed(&self) -> &str {
        match self {
            Self::Reschedule { when: text } | Self::PauseNamedGroup { name: text } => text,
            _ => "",
        }
    }
}

pub async fn act(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(subject): Query<Subject>,
    Query(filter): Query<FilterForm>,
    Form(action): Form<Action>,
) -> Result<Response, Problem> {
    let Subject { queue, id, uid, start, back } = subject;
    let queue = QueueName::new(&queue)?;
    let id = match &action {
        Action::PauseNamedGroup { name } => user_text::from_field(name),
        _ => &id,
    };
    let target = Target { api: &site.api, viewer: &viewer, queue: &queue, id, uid: &uid };
    let outcome = match &action {
        Action::Cancel => target.cancel().await,
        Action::Discard => target.discard().await,
        Action::Hold => target.hold().await,
        Action::ResumeMessage => target.resume().await,
        Action::RunNow => target.reschedule("now").await,
        Action::RetryFirst => target.retry_first().await,
        Action::Reschedule { when } => target.reschedule(when).await,
        Action::Redrive => target.redrive().await,
        Action::Replay => target.replay().await,
        Action::RedriveAll => target.redrive_all(&filter, &start).await,
        Action::PurgeAll => target.purge_all(&filter, &start).await,
        Action::Pause => target.pause_queue(true).await,
        Action::Resume => target.pause_queue(false).await,
        Action::PauseGroup | Action::PauseNamedGroup { .. } => target.pause_group(true).await,
        Action::ResumeGroup => target.pause_group(false).await,
        Action::PauseSchedule => target.pause_schedule(true).await,
        Action::ResumeSchedule => target.pause_schedule(false).await,
        Action::DeleteSchedule => target.delete_schedule().await,
    };
    let is_own_page =
        back.strip_prefix("./").is_some_and(|page| !page.starts_with(['/', '\\', '.']))
            && back.bytes().all(|byte| byte.is_ascii_graphic());
    let subject = if id.is_empty() { format!("the queue {queue}") } else { target.named() };
    let page = if is_own_page { back } else { format!("queue?queue={queue}") };
    report(outcome, &subject, action.typed(), &page)
}

fn report(
    outcome: Result<Notice>,
    subject: &str,
    typed: &str,
    page: &str,
) -> Result<Response, Problem> {
    let mut notice = match outcome {
        Ok(notice) => notice,
        Err(error @ (Error::PermissionDenied(_) | Error::Unauthenticated(_))) => {
            return Err(error.into());
        }
        Err(error) => Notice::of_error(&error, subject),
    };
    if notice.is_problem {
        notice.typed = typed.into();
    }
    Ok(notice.on_page(page))
}

#[derive(Deserialize)]
pub struct Advance {
    by: String,
}

pub async fn advance(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Form(Advance { by: typed }): Form<Advance>,
) -> Result<Response, Problem> {
    let advancing = async {
        let by = when::delay(&typed).map_err(|cause| Error::invalid("by", cause))?;
        let request = AdvanceClockRequest { by: Some(wire_duration(by)), wait_for_handlers: None };
        site.api.admin.advance_clock(&viewer.caller, request).await?;
        Ok(Notice::done(format!("The clock has moved by {}.", when::exact(by))))
    };
    report(advancing.await, "the clock", &typed, "./")
}
