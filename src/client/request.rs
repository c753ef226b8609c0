//! Short ways to build a request and to read a message.

use std::time::{Duration, SystemTime};

use bytes::Bytes;

use crate::proto::{
    Digest, Item, Message, OnConflict, ScheduleRequest, UpdateRequest, Window, item, message,
    reschedule_request, schedule_request, update_request, wire_duration,
};

/// When a message is due. A `Duration` and a `SystemTime` both convert into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Due {
    /// After a delay, on Redis's clock.
    After(Duration),
    /// At an instant.
    At(SystemTime),
}

impl From<Duration> for Due {
    fn from(delay: Duration) -> Self {
        Self::After(delay)
    }
}

impl From<SystemTime> for Due {
    fn from(time: SystemTime) -> Self {
        Self::At(time)
    }
}

impl From<Due> for reschedule_request::Due {
    fn from(due: Due) -> Self {
        match due {
            Due::After(delay) => Self::Delay(wire_duration(delay)),
            Due::At(time) => Self::DueTime(time.into()),
        }
    }
}

impl ScheduleRequest {
    /// A message with no body and a generated id.
    pub fn new(queue: impl Into<String>, due: impl Into<Due>) -> Self {
        let due = match due.into() {
            Due::After(delay) => schedule_request::Due::Delay(wire_duration(delay)),
            Due::At(time) => schedule_request::Due::DueTime(time.into()),
        };
        Self { queue: queue.into(), due: Some(due), ..Self::default() }
    }

    /// Sets the id, by which it can be cancelled and safely sent again.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Sets a body of text.
    #[must_use]
    pub fn with_text(self, text: impl Into<String>) -> Self {
        Self { body: Some(schedule_request::Body::Text(text.into())), ..self }
    }

    /// Sets a body of bytes.
    #[must_use]
    pub fn with_data(self, data: impl Into<Bytes>) -> Self {
        Self { body: Some(schedule_request::Body::Data(data.into())), ..self }
    }

    /// Puts it in a group, such as a tenant. Groups take turns, and can be ordered or limited.
    #[must_use]
    pub fn with_group(self, group: impl Into<String>) -> Self {
        Self { group: group.into(), ..self }
    }

    /// Sets its priority, from -2 to 2. Among messages that are due, a higher one goes first.
    #[must_use]
    pub fn with_priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Adds a tag, by which it can be found and cancelled. A message can have eight.
    #[must_use]
    pub fn with_tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Delivers it only while `window` is open.
    #[must_use]
    pub fn with_window(self, window: Window) -> Self {
        Self { window: Some(window), ..self }
    }

    /// Makes its delay count only the open hours of its window.
    #[must_use]
    pub fn counting_open_time(self) -> Self {
        Self { count_open_time: true, ..self }
    }

    /// Makes it a debounce with a bound. It replaces any message with its id, and is due at most
    /// `max_delay` after the first of them. With [`Self::with_digest`], each item postpones the digest within that bound.
    #[must_use]
    pub fn with_max_delay(self, max_delay: Duration) -> Self {
        let bounded = Self { max_delay: Some(wire_duration(max_delay)), ..self };
        if bounded.digest.is_some() { bounded } else { bounded.with_conflict(OnConflict::Replace) }
    }

    /// Makes it an item of the digest with this key, which falls due at once when it has `max_items`. The id
    /// then names the item.
    #[must_use]
    pub fn with_digest(self, key: impl Into<String>, max_items: u32) -> Self {
        // This undoes what an earlier `with_max_delay` has set.
        let on_conflict = if self.max_delay.is_some() { 0 } else { self.on_conflict };
        Self { digest: Some(Digest { key: key.into(), max_items }), on_conflict, ..self }
    }

    /// Sets what happens if the id is taken.
    #[must_use]
    pub fn with_conflict(self, on_conflict: OnConflict) -> Self {
        Self { on_conflict: on_conflict.into(), ..self }
    }
}

impl UpdateRequest {
    /// An update that changes nothing yet. Give it a body, `headers` or both.
    pub fn new(queue: impl Into<String>, id: impl Into<String>) -> Self {
        Self { queue: queue.into(), id: id.into(), ..Self::default() }
    }

    /// Sets a new body of text.
    #[must_use]
    pub fn with_text(self, text: impl Into<String>) -> Self {
        Self { body: Some(update_request::Body::Text(text.into())), ..self }
    }

    /// Sets a new body of bytes.
    #[must_use]
    pub fn with_data(self, data: impl Into<Bytes>) -> Self {
        Self { body: Some(update_request::Body::Data(data.into())), ..self }
    }
}

impl Window {
    /// A window in an IANA time zone, which is open in hours such as `"Mon-Fri 09:00-17:00"`.
    pub fn new(
        time_zone: impl Into<String>,
        open: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            time_zone: time_zone.into(),
            open: open.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// Keeps it closed on a date such as `"2027-01-01"`.
    #[must_use]
    pub fn closed_on(mut self, date: impl Into<String>) -> Self {
        self.closed_dates.push(date.into());
        self
    }
}

impl Message {
    /// The body, whether it was sent as text or as bytes.
    pub fn bytes(&self) -> &[u8] {
        match &self.body {
            Some(message::Body::Data(data)) => data,
            Some(message::Body::Text(text)) => text.as_bytes(),
            None => &[],
        }
    }
}

impl Item {
    /// The body, whether it was sent as text or as bytes.
    pub fn bytes(&self) -> &[u8] {
        match &self.body {
            Some(item::Body::Data(data)) => data,
            Some(item::Body::Text(text)) => text.as_bytes(),
            None => &[],
        }
    }
}
