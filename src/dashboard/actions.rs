//! The dashboard's buttons. Each calls the handler of an RPC, which checks the caller's rights.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Form,
    extract::{Query, State},
    response::Redirect,
};
use serde::Deserialize;

use super::{page::Problem, site::Site, text};
use crate::{
    api::{Api, Caller},
    domain::{
        error::{Error, Result},
        names::QueueName,
        when,
    },
    proto,
    proto::*,
};

/// How long one press of "Redrive all" works before it reports back.
const REDRIVE_TIME_LIMIT: Duration = Duration::from_secs(20);

/// What an action applies to. It is in the URL, because a browser would rewrite the line breaks of
/// an id in a form.
#[derive(Deserialize)]
pub struct Subject {
    queue: String,
    #[serde(default)]
    id: String,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Cancel,
    Hold,
    ResumeMessage,
    RunNow,
    Reschedule { when: String },
    Redrive,
    RedriveAll,
    Pause,
    Resume,
    DeleteSchedule,
    PauseGroup,
    ResumeGroup,
}

/// Performs an action, and redirects to a page with a word for what happened.
pub async fn act(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Query(Subject { queue, id }): Query<Subject>,
    Form(action): Form<Action>,
) -> Result<Redirect, Problem> {
    let Api { delay_queue, admin, .. } = &site.api;
    let name = QueueName::new(&queue)?;
    let message_page = format!("message?id={}&", text::in_url(&id));
    let group_page = format!("groups?prefix={}%2F&", text::in_url(&id));
    let (page, done) = match action {
        Action::Cancel => {
            match delay_queue
                .cancel(&caller, CancelRequest { queue, id, ..Default::default() })
                .await?
                .outcome()
            {
                proto::CancelOutcome::Cancelled => ("messages?", "cancelled"),
                proto::CancelOutcome::Interrupted => ("messages?", "interrupted"),
                _ => ("messages?", "gone"),
            }
        }
        Action::Hold => {
            delay_queue.hold(&caller, HoldRequest { queue, id, ..Default::default() }).await?;
            (message_page.as_str(), "held")
        }
        Action::ResumeMessage => {
            delay_queue.resume(&caller, ResumeRequest { queue, id, ..Default::default() }).await?;
            (message_page.as_str(), "resumed")
        }
        Action::RunNow => {
            let due = Some(reschedule_request::Due::Delay(Default::default()));
            delay_queue
                .reschedule(&caller, RescheduleRequest { queue, id, due, ..Default::default() })
                .await?;
            ("messages?", "rescheduled")
        }
        Action::Reschedule { when } => {
            let due = Some(reschedule_request::Due::When(when));
            delay_queue
                .reschedule(&caller, RescheduleRequest { queue, id, due, ..Default::default() })
                .await?;
            (message_page.as_str(), "rescheduled")
        }
        Action::Redrive | Action::RedriveAll => {
            let all = matches!(action, Action::RedriveAll);
            let ids = if all { Vec::new() } else { vec![id] };
            let time_limit = Some(wire_duration(REDRIVE_TIME_LIMIT));
            let request = RedriveRequest { queue, ids, all, time_limit, ..Default::default() };
            let done = match admin.redrive(&caller, request).await? {
                response if !response.resume_token.is_empty() => "unfinished",
                RedriveResponse { count: 0, .. } => "gone",
                _ => "redriven",
            };
            ("messages?state=dead&", done)
        }
        Action::DeleteSchedule => {
            admin.delete_recurring(&caller, DeleteRecurringRequest { queue, name: id }).await?;
            ("recurring?", "deleted")
        }
        Action::PauseGroup | Action::ResumeGroup => {
            // PutGroup replaces the whole override, so the group's own limits are read first.
            let only = ListGroupsRequest {
                queue: queue.clone(),
                prefix: format!("{id}/"),
                ..Default::default()
            };
            let Group { concurrency, rate_limit, .. } =
                admin.list_groups(&caller, only).await?.groups.pop().unwrap_or_default();
            let paused = matches!(action, Action::PauseGroup);
            admin
                .put_group(
                    &caller,
                    PutGroupRequest {
                        queue,
                        group: id,
                        paused: Some(paused),
                        concurrency,
                        rate_limit,
                        ..Default::default()
                    },
                )
                .await?;
            (group_page.as_str(), if paused { "group-paused" } else { "resumed" })
        }
        Action::Pause | Action::Resume => {
            let paused = matches!(action, Action::Pause);
            let settings = Some(QueueSettings { paused: Some(paused), ..Default::default() });
            admin
                .update_queue(&caller, UpdateQueueRequest { queue, settings, update_mask: None })
                .await?;
            ("queue?", if paused { "paused" } else { "resumed" })
        }
    };
    Ok(Redirect::to(&format!("{page}queue={name}&done={done}")))
}

#[derive(Deserialize)]
pub struct Advance {
    by: String,
}

pub async fn advance(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Form(Advance { by }): Form<Advance>,
) -> Result<Redirect, Problem> {
    let by = when::delay(&by).map_err(|cause| Error::invalid("by", cause))?;
    let request = AdvanceClockRequest { by: Some(wire_duration(by)), wait_for_handlers: None };
    site.api.admin.advance_clock(&caller, request).await?;
    Ok(Redirect::to("./"))
}
