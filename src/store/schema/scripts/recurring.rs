//! The scripts of recurring schedules.

use bytes::Bytes;

use crate::{
    domain::{recurring::Overlap, time::Time},
    store::schema::declare::*,
};

schema! {
    /// It replies with false if the schedule must be read again.
    script PutRecurring<'a> ["recurring/put_recurring", Adding, Produce, Refuse -> bool] {
        change: ScheduleChange<'a>,
        timing: Bytes,
        payload: Bytes,
        checks_overlap: bool,
        /// An `IdEnding` for each of its earlier messages, if they have not been recorded so far.
        earlier: Option<String>,
    }

    /// A write succeeds only if the schedule still has the version and tick that were read.
    map ScheduleChange<'a> {
        name: &'a str,
        /// This and the next are 0 for a schedule that does not exist.
        version: u64,
        tick: Time,
        next_tick: Time,
    }

    /// It replies with whether the schedule existed.
    script DeleteRecurring<'a> ["recurring/delete_recurring", Transaction, Produce, Run -> bool] {
        name: &'a str,
    }

    script ListRecurring ["recurring/list_recurring", Transaction, Admin, Run -> ScheduleListing] {
        /// The bounds of the names, as ZRANGE BYLEX takes them.
        from: String,
        to: String,
        limit: usize,
        /// The last schedule may take the listing past this.
        max_bytes: usize,
    }

    reply ScheduleListing {
        found: Vec<ScheduleView>,
        has_more: bool,
    }

    reply ScheduleView {
        name: String,
        /// Its `ScheduleEntry`.
        entry: Option<Bytes>,
        tick: Time,
        /// Only a listing has it, and not if it alone is larger than `max_bytes`.
        payload: Option<Bytes>,
    }

    /// It replies with whether the queue is at its capacity.
    script Tick<'a> ["recurring/tick", Adding, Admin, Refuse -> bool] {
        planned_at: Time,
        /// Whether any of the plans skips ticks.
        skips: bool,
        plans: Vec<PlannedTicks<'a>>,
    }

    map PlannedTicks<'a> {
        change: ScheduleChange<'a>,
        overlap: Overlap,
        /// The encoded `Fields` of each message.
        fields: Option<Bytes>,
        ticks: Vec<PlannedTick>,
        /// The schedule's new timing, if that changes.
        timing: Option<Bytes>,
    }

    map PlannedTick {
        time: Time,
        /// What follows the schedule's name in the id of the tick's message.
        id_ending: String,
    }

    codes_of Overlap [char] {
        Allow = 'a',
        Skip = 's',
        Replace = 'r',
    }
}
