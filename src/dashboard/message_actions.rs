//! The actions on messages, each with the sentence that reports what really happened.

use std::time::Duration;

use super::{filter_form::FilterForm, notice::Notice, text, viewer::Viewer};
use crate::{
    api::Api,
    domain::{
        self,
        error::{Error, Result},
        names::{MessageId, QueueName},
        time::Time,
        when,
    },
    proto::*,
};

/// How long one press of a bulk action works before it reports back.
const BULK_TIME_LIMIT: Duration = Duration::from_secs(20);
const GONE: &str =
    "Nothing was changed: that message had already ended, or its id now belongs to a newer one.";

pub struct MessageActions<'a> {
    pub api: &'a Api,
    pub viewer: &'a Viewer,
    pub queue: &'a QueueName,
}

fn or_gone(outcome: Result<Notice>) -> Result<Notice> {
    match outcome {
        Err(Error::NotFound(_)) => Ok(Notice::problem(GONE)),
        other => other,
    }
}

fn bulk_notice(count: u64, resume_token: &str, done: &str) -> Notice {
    let messages = format!(
        "{} {}",
        text::count(count),
        if count == 1 { "message was" } else { "messages were" }
    );
    match resume_token {
        "" => Notice::done(format!("{messages} {done}.")),
        _ => Notice::problem(format!("{messages} {done} so far. Press again for the rest.")),
    }
}

impl MessageActions<'_> {
    /// Records a call of the `DelayQueue` service in the audit log, if `has_changed` says so of its response.
    async fn audited<T>(
        &self,
        method: &str,
        uid: &str,
        call: impl Future<Output = Result<T>>,
        has_changed: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        let event = self.api.admin.audit(&self.viewer.caller, method, Some(self.queue));
        let summary = match uid {
            "" => "one message, on the dashboard".into(),
            uid => format!("the message with uid {uid}, on the dashboard"),
        };
        event.finish(call.await, |response| has_changed(response).then_some(summary)).await
    }

    pub async fn cancel(&self, id: String, uid: String) -> Result<Notice> {
        let request = CancelRequest { queue: self.queue.to_string(), id, if_uid: uid.clone() };
        let call = self.api.delay_queue.cancel(&self.viewer.caller, request);
        let has_changed = |it: &CancelResponse| {
            matches!(it.outcome(), CancelOutcome::Cancelled | CancelOutcome::Interrupted)
        };
        Ok(match self.audited("Cancel", &uid, call, has_changed).await?.outcome() {
            CancelOutcome::Cancelled => {
                Notice::done("Cancelled. No subscriber has seen the message.")
            }
            CancelOutcome::Interrupted => {
                Notice::done("Removed. A subscriber may have seen the message.")
            }
            CancelOutcome::AlreadyDone => {
                Notice::problem("Nothing was changed: the message had already been acknowledged.")
            }
            _ => Notice::problem(GONE),
        })
    }

    /// A redriven message keeps its uid, so its state is looked at first.
    pub async fn discard(&self, id: String, if_uid: String) -> Result<Notice> {
        let discarding = async {
            let checked = MessageId::new(id.clone())?;
            match self
                .api
                .delay_queue
                .message(&self.viewer.caller, self.queue, &checked)
                .await?
                .state
            {
                domain::message::State::Dead => self.cancel(id, if_uid).await,
                state => Ok(Notice::problem(format!(
                    "Nothing was changed: it is no longer a dead letter. It is {}.",
                    state.name()
                ))),
            }
        };
        or_gone(discarding.await)
    }

    pub async fn hold(&self, id: String, uid: String) -> Result<Notice> {
        let request = HoldRequest { queue: self.queue.to_string(), id, if_uid: uid.clone() };
        let call = self.api.delay_queue.hold(&self.viewer.caller, request);
        let held = self.audited("Hold", &uid, call, |_| true).await;
        or_gone(held.map(|_| Notice::done("Held. Its countdown is stopped.")))
    }

    pub async fn resume(&self, id: String, uid: String) -> Result<Notice> {
        let request = ResumeRequest { queue: self.queue.to_string(), id, if_uid: uid.clone() };
        let call = self.api.delay_queue.resume(&self.viewer.caller, request);
        let resumed = self.audited("Resume", &uid, call, |it| it.state() == State::Scheduled).await;
        or_gone(resumed.map(|response| match response.state() {
            State::Scheduled => self.now_due(response.due_time),
            _ => Notice::problem("Nothing was changed: the message is no longer held."),
        }))
    }

    /// A time in the past is more likely a mistake than a wish to deliver the message at once.
    pub async fn reschedule(&self, id: String, uid: String, typed: &str) -> Result<Notice> {
        let due = match when::delay(typed)
            .ok()
            .or(typed.trim().eq_ignore_ascii_case("now").then_some(Duration::ZERO))
        {
            Some(delay) => reschedule_request::Due::Delay(wire_duration(delay)),
            None => match self.viewer.read_time("the new time", typed)? {
                time if time < self.viewer.now => {
                    let time = self.viewer.format(time, "%F %T");
                    return Ok(Notice::problem(format!(
                        "Nothing was changed: {time} has passed. To deliver the message at once, press Run now."
                    )));
                }
                time => reschedule_request::Due::DueTime(time.into()),
            },
        };
        let request = RescheduleRequest {
            queue: self.queue.to_string(),
            id,
            if_uid: uid.clone(),
            due: Some(due),
            give_up_place: false,
        };
        let call = self.api.delay_queue.reschedule(&self.viewer.caller, request);
        let moved = self.audited("Reschedule", &uid, call, |_| true).await;
        or_gone(moved.map(|moved| self.now_due(moved.due_time)))
    }

    fn now_due(&self, due: Option<prost_types::Timestamp>) -> Notice {
        let due = Time(due.unwrap_or_default().seconds as u64 * 1_000_000);
        Notice::done(format!("The message is due at {}.", self.viewer.format(due, "%F %T")))
    }

    /// Redrive takes no uid, so the message is looked at first.
    pub async fn redrive(&self, id: String, uid: String) -> Result<Notice> {
        let (caller, id) = (&self.viewer.caller, MessageId::new(id)?);
        let redriving = async {
            let message = self.api.delay_queue.message(caller, self.queue, &id).await?;
            if !uid.is_empty() && message.acceptance.uid(self.queue.into(), &id) != uid {
                return Ok(Notice::problem(GONE));
            }
            let request = RedriveRequest {
                queue: self.queue.to_string(),
                ids: vec![id.as_str().into()],
                ..Default::default()
            };
            Ok(match (self.api.admin.redrive(caller, request).await?.count, message.state) {
                (1.., _) => Notice::done("Scheduled again, with attempts reset."),
                (0, domain::message::State::Dead) => Notice::problem(
                    "Nothing was changed: it has just been redriven or removed, or its record is damaged.",
                ),
                (0, state) => {
                    Notice::done(format!("It is no longer a dead letter. It is {}.", state.name()))
                }
            })
        };
        or_gone(redriving.await)
    }

    fn wire_filter(
        &self,
        form: &FilterForm,
        state: domain::message::State,
    ) -> Result<MessageFilter> {
        let filter = form.filter(self.viewer)?;
        Ok(MessageFilter {
            state: State::from(state).into(),
            tag: filter.tag_text().into(),
            group: filter.group_text().into(),
            id_prefix: filter.id_prefix,
            error_contains: filter.error_contains,
            due_after: filter.due_after.map(Into::into),
            due_before: filter.due_before.map(Into::into),
        })
    }

    pub async fn redrive_all(&self, form: &FilterForm, resume_token: String) -> Result<Notice> {
        let (filter, time_limit) = (
            Some(self.wire_filter(form, domain::message::State::Dead)?),
            Some(wire_duration(BULK_TIME_LIMIT)),
        );
        let request = RedriveRequest {
            queue: self.queue.to_string(),
            filter,
            time_limit,
            resume_token,
            ..Default::default()
        };
        let done = self.api.admin.redrive(&self.viewer.caller, request).await?;
        Ok(bulk_notice(done.count, &done.resume_token, "scheduled again"))
    }

    pub async fn purge_all(&self, form: &FilterForm, resume_token: String) -> Result<Notice> {
        let (filter, time_limit) =
            (Some(self.wire_filter(form, form.state())?), Some(wire_duration(BULK_TIME_LIMIT)));
        let request = PurgeRequest {
            queue: self.queue.to_string(),
            filter,
            time_limit,
            resume_token,
            ..Default::default()
        };
        let done = self.api.admin.purge(&self.viewer.caller, request).await?;
        Ok(bulk_notice(done.count, &done.resume_token, "removed"))
    }
}
