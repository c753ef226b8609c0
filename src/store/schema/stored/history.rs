//! What is recorded under each id on a queue that has `keep_history`.

use crate::{
    domain::{history::EventKind, time::Time},
    store::schema::declare::*,
};

schema! {
    layout HistoryEntry {
        last_event_at: Time,
        count: u8,
        /// Each `HistoryEvent`, oldest first.
        events: Rest,
    }

    layout HistoryEvent {
        kind: EventKind,
        time: Time,
        due: Time,
        attempt: U24,
        actor: Counted<1>,
        error: Counted<2>,
    }

    codes_of EventKind [char] {
        Scheduled = 's',
        Replaced = 'r',
        Rescheduled = 'm',
        Held = 'h',
        Resumed = 'u',
        Delivered = 'd',
        Retried = 't',
        Postponed = 'p',
        Lapsed = 'l',
        Dead = 'x',
        Redriven = 'v',
        Acknowledged = 'a',
        Cancelled = 'c',
        Expired = 'e',
        Purged = 'g',
        Updated = 'w',
        Appended = 'i',
    }
}
