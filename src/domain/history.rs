//! What has happened under a message's id.

use super::time::Time;

/// How many events an id keeps. The older ones are dropped.
pub const MAX_EVENTS: usize = 50;

macro_rules! event_kinds {
    ($($kind:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum EventKind {
            $($kind,)*
        }

        impl EventKind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

// The proto's `EventKind` has a value of each name.
event_kinds! {
    Scheduled = "scheduled",
    Replaced = "replaced",
    Rescheduled = "rescheduled",
    Held = "held",
    Resumed = "resumed",
    Delivered = "delivered",
    Retried = "retried",
    Postponed = "postponed",
    Lapsed = "lapsed",
    Dead = "dead",
    Redriven = "redriven",
    Acknowledged = "acknowledged",
    Cancelled = "cancelled",
    Expired = "expired",
    Purged = "purged",
    Updated = "updated",
    Appended = "appended",
}

impl EventKind {
    /// Whether the event gives the message a new due time.
    pub fn sets_due_time(self) -> bool {
        use EventKind::*;
        matches!(
            self,
            Scheduled
                | Replaced
                | Rescheduled
                | Resumed
                | Retried
                | Postponed
                | Redriven
                | Appended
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
