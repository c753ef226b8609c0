//! The scripts that keep windows' timelines up to date.

use bytes::Bytes;

use crate::store::schema::declare::*;

schema! {
    /// It replies with the definitions of the next windows, which are none at the end.
    script ListWindows ["windows/list_windows", Transaction, Admin, Run -> Vec<Bytes>] {
        skipped: usize,
    }

    /// A window whose stored timeline does not cover the present.
    reply StaleWindow {
        id: Bytes,
        definition: Bytes,
    }

    script PutTimelines ["windows/put_timelines", Transaction, Ack, Run -> ()] {
        timelines: Vec<NewTimeline>,
    }

    map NewTimeline {
        id: Bytes,
        /// The definition that it was made from.
        definition: Bytes,
        timeline: Bytes,
        /// A damaged definition is removed, so that the next Schedule can store it again.
        is_damaged: bool,
    }
}
