//! The actions on one message.

use std::time::Duration;

use super::target::Target;
use crate::{
    dashboard::{notice::Notice, waits},
    domain::{
        error::{Error, Result},
        message::{Message, State},
        names::MessageId,
        selection::{BulkAction, BulkRequest, Cursor, Selection},
        time::Time,
        when,
    },
    engine::Detail,
    proto::{
        self, CancelOutcome, CancelRequest, CancelResponse, HoldRequest, RescheduleRequest,
        ResumeRequest, reschedule_request::Due, wire_duration,
    },
};

fn gone() -> Error {
    Error::NotFound("it had already ended, or its id now belongs to a newer message".into())
}

fn or_gone(error: Error) -> Error {
    if matches!(error, Error::NotFound(_)) { gone() } else { error }
}

fn refusal(reason: impl Into<String>) -> Error {
    Error::FailedPrecondition(reason.into())
}

impl Target<'_> {
    /// Reads the message, unless it has gone or is another than the page showed.
    pub async fn message(&self) -> Result<Message> {
        let id = MessageId::new(self.id.into())?;
        let message = self
            .api
            .delay_queue
            .message(&self.viewer.caller, self.queue, &id)
            .await
            .map_err(or_gone)?;
        let is_same =
            self.uid.is_empty() || message.acceptance.uid(self.queue.into(), &id) == self.uid;
        if is_same { Ok(message) } else { Err(gone()) }
    }

    /// A message keeps its uid through a Redrive, so the actions on dead and done ones look at its state first.
    async fn message_in(&self, state: State, noun: &str) -> Result<Message> {
        match self.message().await? {
            message if message.state == state => Ok(message),
            other => Err(refusal(format!("it is no longer {noun}, but {}", other.state.name()))),
        }
    }

    /// Returns whether a subscriber may have seen it.
    async fn remove(&self) -> Result<bool> {
        let request = CancelRequest {
            queue: self.queue.to_string(),
            id: self.id.into(),
            if_uid: self.uid.into(),
        };
        let call = self.api.delay_queue.cancel(&self.viewer.caller, request);
        let has_changed = |it: &CancelResponse| {
            matches!(it.outcome(), CancelOutcome::Cancelled | CancelOutcome::Interrupted)
        };
        match self.audited("Cancel", call, has_changed).await?.outcome() {
            CancelOutcome::Cancelled => Ok(false),
            CancelOutcome::Interrupted => Ok(true),
            CancelOutcome::AlreadyDone => Err(refusal("it had already been acknowledged")),
            _ => Err(gone()),
        }
    }

    pub(super) async fn cancel(&self) -> Result<Notice> {
        Ok(Notice::done(match self.remove().await? {
            false => format!("Cancelled {}. No subscriber has seen it.", self.named()),
            true => format!("Removed {}. A subscriber may have seen it.", self.named()),
        }))
    }

    pub(super) async fn discard(&self) -> Result<Notice> {
        self.message_in(State::Dead, "a dead letter").await?;
        self.remove().await?;
        Ok(Notice::done(format!("Discarded the dead letter {}.", self.named())))
    }

    pub(super) async fn hold(&self) -> Result<Notice> {
        let request = HoldRequest {
            queue: self.queue.to_string(),
            id: self.id.into(),
            if_uid: self.uid.into(),
        };
        let call = self.api.delay_queue.hold(&self.viewer.caller, request);
        self.audited("Hold", call, |_| true).await.map_err(or_gone)?;
        Ok(Notice::done(format!("Held {}. Its countdown is stopped.", self.named())))
    }

    pub(super) async fn resume(&self) -> Result<Notice> {
        self.message_in(State::Held, "held").await?;
        let request = ResumeRequest {
            queue: self.queue.to_string(),
            id: self.id.into(),
            if_uid: self.uid.into(),
        };
        let call = self.api.delay_queue.resume(&self.viewer.caller, request);
        let is_resumed = |it: &proto::ResumeResponse| it.state() == proto::State::Scheduled;
        let response = self.audited("Resume", call, is_resumed).await.map_err(or_gone)?;
        Ok(self.now_due("Resumed", response.due_time, None).await)
    }

    /// A time in the past is more likely a mistake than a wish to deliver the message at once.
    pub(super) async fn reschedule(&self, typed: &str) -> Result<Notice> {
        let delay = when::delay(typed)
            .ok()
            .or(typed.trim().eq_ignore_ascii_case("now").then_some(Duration::ZERO));
        let (due, asked) = match delay {
            Some(delay) => (Due::Delay(wire_duration(delay)), self.viewer.now + delay),
            None => match self.viewer.read_time("the new time", typed)? {
                time if time < self.viewer.now => {
                    let (time, clock) =
                        (self.viewer.format(time, "%F %T"), self.viewer.format(time, "%R"));
                    return Err(refusal(format!(
                        "{time} has passed; type a later time such as tomorrow {clock}, or press Run now"
                    )));
                }
                time => (Due::DueTime(time.into()), time),
            },
        };
        let request = RescheduleRequest {
            queue: self.queue.to_string(),
            id: self.id.into(),
            if_uid: self.uid.into(),
            due: Some(due),
            give_up_place: false,
        };
        let call = self.api.delay_queue.reschedule(&self.viewer.caller, request);
        let moved = self.audited("Reschedule", call, |_| true).await.map_err(or_gone)?;
        let done = if delay == Some(Duration::ZERO) { "Brought forward" } else { "Rescheduled" };
        Ok(self.now_due(done, moved.due_time, Some(asked)).await)
    }

    /// The list of groups knows only the id of the message that a group waits for.
    pub(super) async fn retry_first(&self) -> Result<Notice> {
        let message = self.message_in(State::Scheduled, "waiting").await?;
        if !message.first_in_group {
            return Err(refusal("its group no longer waits for it"));
        }
        let uid = message.acceptance.uid(self.queue.into(), &message.id);
        Target { uid: &uid, ..*self }.reschedule("now").await
    }

    pub(super) async fn redrive(&self) -> Result<Notice> {
        let id = self.message_in(State::Dead, "a dead letter").await?.id;
        self.deliver_again("Redrove", Selection::Ids(vec![id])).await
    }

    pub(super) async fn replay(&self) -> Result<Notice> {
        let id = self.message_in(State::Done, "done").await?.id;
        self.deliver_again("Replayed", Selection::DoneIds(vec![id])).await
    }

    async fn deliver_again(&self, done: &str, selection: Selection) -> Result<Notice> {
        let action = BulkAction::Redrive { spread: Duration::ZERO };
        let request = BulkRequest {
            action,
            selection,
            dry_run: false,
            time_limit: None,
            resume: Cursor::default(),
        };
        match self.api.admin.run_bulk(&self.viewer.caller, self.queue, request).await?.0 {
            0 => Err(refusal("somebody else has just changed it, or it is no longer stored whole")),
            _ => Ok(self.now_due(done, Some(self.viewer.now.into()), None).await),
        }
    }

    /// Says when the message is due, and what it will wait for beyond that. `asked` is the time that was asked for.
    async fn now_due(
        &self,
        done: &str,
        due: Option<prost_types::Timestamp>,
        asked: Option<Time>,
    ) -> Notice {
        let due = Time(due.unwrap_or_default().seconds as u64 * 1_000_000);
        let mut sentences = vec![format!(
            "{done} {}. It is due at {}.",
            self.named(),
            self.viewer.format(due, "%F %T")
        )];
        if let Ok(message) = self.message().await {
            let own_window = message.window.as_ref().zip(asked);
            if own_window.is_some_and(|(own, asked)| own.window.opening(asked) > asked) {
                sentences.push("It waits until then because its window is closed.".into());
            }
            let (admin, caller) = (&self.api.admin, &self.viewer.caller);
            let report = admin.queue_report(caller, self.queue, Detail::LOCAL_COUNTS).await.ok();
            sentences
                .extend(waits::explain(self.api, self.viewer, report.as_ref(), &message).await);
        }
        Notice::done(sentences.join(" "))
    }
}
