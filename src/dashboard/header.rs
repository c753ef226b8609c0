//! The top of the pages about one queue.

use super::{site::Site, user_text, viewer::Viewer};
use crate::{
    domain::{
        access::Right,
        error::{Error, Result},
        message::{Message, State},
        names::QueueName,
        queue::QueueReport,
        status::Status,
    },
    engine::Detail,
};

pub struct Header {
    pub queue: QueueName,
    pub tab: &'static str,
    /// `None` while a partition cannot be reached.
    pub report: Option<QueueReport>,
    pub may_produce: bool,
    pub may_administer: bool,
}

impl Header {
    pub async fn load(
        site: &Site,
        viewer: &Viewer,
        queue: &str,
        tab: &'static str,
        detail: Detail,
    ) -> Result<Self> {
        let (queue, access) = (QueueName::new(queue.trim())?, &viewer.caller.access);
        let report = match site.api.admin.queue_report(&viewer.caller, &queue, detail).await {
            Err(Error::Unavailable(_)) => None,
            other => Some(other?),
        };
        Ok(Self {
            tab,
            report,
            may_produce: access.allows(Right::Produce, &queue),
            may_administer: access.allows(Right::Admin, &queue),
            queue,
        })
    }

    pub fn is_paused(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.settings.paused)
    }

    pub fn status(&self) -> Status {
        self.report.as_ref().map_or_else(Status::unreachable, QueueReport::status)
    }

    pub fn count(&self, state: State) -> Option<u64> {
        let stats = self.report.as_ref()?.stats.as_ref()?;
        match state {
            State::Scheduled => Some(stats.scheduled),
            State::Leased => Some(stats.leased),
            State::Held => Some(stats.held),
            State::Dead => Some(stats.dead),
            State::Done | State::Cancelled => None,
        }
    }

    pub fn keeps_done_bodies(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.settings.keep_done_bodies)
    }

    /// Returns the sentence that warns of what follows when a message leaves an ordered group's line, or nothing.
    pub fn order_warning(&self, message: &Message) -> String {
        let is_ordered = self.report.as_ref().is_none_or(|report| report.settings.groups.ordered);
        let is_in_line = matches!(message.state, State::Scheduled | State::Leased);
        match message.attributes.group.as_ref().filter(|_| is_ordered && is_in_line) {
            Some(group) => format!(
                " Its group {} is ordered, and the later messages will be delivered without waiting for it.",
                user_text::quoted(group.as_str())
            ),
            None => String::new(),
        }
    }

    /// Returns each list of messages, with its label.
    pub fn states(&self) -> impl Iterator<Item = (State, &'static str)> {
        let pending = [
            (State::Scheduled, "Scheduled"),
            (State::Leased, "Leased"),
            (State::Held, "Held"),
            (State::Dead, "Dead letters"),
        ];
        pending.into_iter().chain(self.keeps_done_bodies().then_some((State::Done, "Done")))
    }
}
