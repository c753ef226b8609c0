//! What has happened under a message's id.

use super::time::Time;

/// How many events an id keeps. `lua/lib/history.lua` drops the older ones.
pub const MAX_EVENTS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Scheduled,
    Replaced,
    Rescheduled,
    Held,
    Resumed,
    Delivered,
    Retried,
    Postponed,
    Lapsed,
    Dead,
    Redriven,
    Acknowledged,
    Cancelled,
    Expired,
    Purged,
}

impl EventKind {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether the event gives the message a new due time.
    pub fn sets_due_time(self) -> bool {
        use EventKind::*;
        matches!(
            self,
            Scheduled | Replaced | Rescheduled | Resumed | Retried | Postponed | Redriven
        )
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    pub time: Time,
    pub due: Time,
    pub attempt: u32,
    pub actor: String,
    pub error: String,
}
