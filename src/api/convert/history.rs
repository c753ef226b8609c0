//! A message's history, for the wire.

use crate::{
    domain::history::{Event, EventKind},
    proto as wire,
};

impl From<Event> for wire::Event {
    fn from(Event { kind, time, due, attempt, actor, error }: Event) -> Self {
        let kind = match kind {
            EventKind::Scheduled => wire::EventKind::Scheduled,
            EventKind::Replaced => wire::EventKind::Replaced,
            EventKind::Rescheduled => wire::EventKind::Rescheduled,
            EventKind::Held => wire::EventKind::Held,
            EventKind::Resumed => wire::EventKind::Resumed,
            EventKind::Delivered => wire::EventKind::Delivered,
            EventKind::Retried => wire::EventKind::Retried,
            EventKind::Postponed => wire::EventKind::Postponed,
            EventKind::Lapsed => wire::EventKind::Lapsed,
            EventKind::Dead => wire::EventKind::Dead,
            EventKind::Redriven => wire::EventKind::Redriven,
            EventKind::Acknowledged => wire::EventKind::Acknowledged,
            EventKind::Cancelled => wire::EventKind::Cancelled,
            EventKind::Expired => wire::EventKind::Expired,
            EventKind::Purged => wire::EventKind::Purged,
        };
        Self {
            kind: kind.into(),
            time: Some(time.into()),
            due_time: Some(due.into()),
            attempt,
            actor,
            error,
        }
    }
}
