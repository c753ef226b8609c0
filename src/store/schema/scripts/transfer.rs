//! The scripts of backup, restore and move.

use bytes::Bytes;

use super::call::WantedPage;
use crate::{
    domain::{message::State, time::Time},
    store::schema::{
        declare::*,
        stored::{digest::Leftover, transfer::Closure},
    },
};

schema! {
    script ReadTransfer ["transfer/read_transfer", Registry, Admin, Run -> TransferRead] {}

    reply TransferRead {
        /// The registry's `TransferState`.
        state: Option<Bytes>,
        filled_by: Option<Bytes>,
    }

    /// It replies with whether the state was as expected, and has been changed.
    script ChangeTransfer ["transfer/change_transfer", Registry, Produce, Run -> bool] {
        /// Each is a `TransferState`, or missing for none.
        expected: Option<Bytes>,
        new: Option<Bytes>,
        needs_no_queues: bool,
        clears_audit_log: bool,
    }

    /// It replies with how many of the partition's leases have not run out.
    script ClosePartition ["transfer/close_partition", Setup, Produce, Run -> u64] {
        /// Without it, the partition is opened.
        closure: Option<Closure>,
    }

    /// It replies with the number of the latest page.
    script PausePacking ["transfer/pause_packing", Setup, Admin, Run -> u64] {
        is_paused: bool,
    }

    script CountStored ["transfer/count_stored", Inspection, Admin, Run -> StoredCounts] {}

    reply StoredCounts {
        /// The `Features` that the partition uses.
        features: u16,
        messages: u64,
        ended: u64,
        histories: u64,
        schedules: u64,
        damaged_pages: u64,
        has_groups: bool,
        /// The messages that were due by then may have had a claim that Redis has lost.
        claims_lost_until: Time,
    }

    script ReadMessages<'a> ["transfer/read_messages", Inspection, Admin, Run -> MessagesRead] {
        /// It reads the hash `done`, and not `records`.
        of_done: bool,
        /// The cursor of HSCAN. Without it, the script reads `ids`.
        cursor: Option<&'a str>,
        ids: Spread<'a>,
    }

    reply MessagesRead {
        cursor: Option<String>,
        /// Pairs of an id and its value in the hash.
        rows: Vec<Bytes>,
        /// They are in order. A record that has none is that of a scheduled message, and says all about it.
        details: Vec<MessageDetails>,
    }

    #[derive(Default)]
    reply MessageDetails {
        /// Which pair it belongs to, counted from 0.
        position: usize,
        /// It is missing if the reply has no room for the message, which must then be read by its id.
        state: Option<State>,
        /// When it became a dead letter, or was acknowledged.
        since: Option<Time>,
        progress: Option<Bytes>,
        /// It is given if it is outside the record.
        payload: Option<Bytes>,
        is_damaged: bool,
        /// It has come back from a lease, or has otherwise kept the first place in its group.
        is_returned: bool,
        /// The definition of its window.
        window: Option<Bytes>,
        /// An `OpenDigest`.
        open_digest: Option<Bytes>,
    }

    script ReadPages<'a> ["transfer/read_pages", Inspection, Admin, Run -> PagesRead] {
        after: &'a [u8],
    }

    reply PagesRead {
        /// The positions of each are those that are not gone. There is no page at the end.
        pages: Vec<WantedPage>,
        after: Option<Bytes>,
    }

    /// It replies with the payload of a packed message that is too large for its page, unless that has gone.
    script ReadPackedBody<'a> ["transfer/read_packed_body", Inspection, Admin, Run -> Option<Bytes>] {
        id: &'a [u8],
        sequence: u64,
    }

    /// It replies with nothing at the end.
    script ReadSchedules<'a> ["transfer/read_schedules", Inspection, Admin, Run -> Vec<ScheduleRead>] {
        after: &'a [u8],
    }

    reply ScheduleRead {
        name: Bytes,
        /// A `ScheduleEntry`.
        entry: Bytes,
        payload: Bytes,
        tick: Time,
        earlier: Option<Bytes>,
    }

    /// It replies with nothing at the end.
    script ReadQueued<'a> ["transfer/read_queued", Inspection, Admin, Run -> Vec<QueuedRead>] {
        /// It reads `ended-digests`, and not `dead-copies`.
        of_digests: bool,
        after_score: Time,
        after_member: &'a [u8],
    }

    /// A member of one of those sorted sets.
    reply QueuedRead {
        member: Bytes,
        score: Time,
        /// Its `DeadCopy`, or its members of `item-ids`.
        values: Vec<Bytes>,
    }

    script RestoreMessages<'a> ["transfer/restore_messages", Transaction, Produce, Refuse -> Repeats] {
        /// The highest of their sequence numbers.
        sequence: u64,
        /// They are in order. A record that has none is plain and small, and its message is scheduled.
        details: Vec<RestoredDetails>,
        /// No two are the same.
        ids: Spread<'a>,
        /// Each has its payload inside, whatever its size, unless that is a digest's items.
        records: Spread<'a>,
    }

    map RestoredDetails {
        /// It counts from 1.
        position: usize,
        /// It is not `Leased`.
        state: State,
        since: Option<Time>,
        progress: Option<Bytes>,
        is_returned: bool,
        window: Option<Bytes>,
        digest: Option<RestoredDigest>,
    }

    map RestoredDigest {
        key: String,
        /// Its members of `items` and of `item-ids`.
        items: Vec<Bytes>,
        item_ids: Vec<Bytes>,
        /// An `OpenDigest`.
        open: Option<Bytes>,
    }

    /// How many entries have made way for later ones with the same id, since a scan can return one twice.
    #[derive(Default)]
    reply Repeats {
        messages: u64,
        ended: u64,
        histories: u64,
        schedules: u64,
    }

    #[derive(Default)]
    script RestoreEntries ["transfer/restore_entries", Transaction, Produce, Refuse -> Repeats] {
        /// The value of each is a `DoneEntry`.
        ended: Vec<RestoredEntry>,
        /// A `HistoryEntry`.
        histories: Vec<RestoredEntry>,
        /// An `EndedTags`.
        ended_tags: Vec<RestoredEntry>,
        /// A `DeadCopy`, under a `DeathKey`.
        dead_copies: Vec<RestoredEntry>,
        ended_digests: Vec<RestoredEndedDigest>,
        schedules: Vec<RestoredSchedule>,
        groups: Vec<RestoredGroup>,
    }

    /// A field of a hash, and its score in the sorted set that goes with that.
    map RestoredEntry {
        name: Bytes,
        value: Bytes,
        time: Time,
    }

    map RestoredEndedDigest {
        number: u64,
        left: Leftover,
        forget_at: Time,
        item_ids: Vec<Bytes>,
    }

    map RestoredSchedule {
        name: Bytes,
        timing: Bytes,
        payload: Bytes,
        tick: Time,
        earlier: Option<Bytes>,
    }

    map RestoredGroup {
        name: Bytes,
        overrides: Bytes,
        next_claim_at: Time,
        endpoint: Option<Bytes>,
        health: Option<RestoredHealth>,
    }

    map RestoredHealth {
        /// An `EndpointHealth`.
        health: Bytes,
        error: Option<Bytes>,
        failing_since: Option<Time>,
    }

    script RestorePartition ["transfer/restore_partition", Transaction, Produce, Refuse -> ()] {
        /// Pairs of a field of `meta` and its value.
        fields: Vec<Bytes>,
        sequence: u64,
        /// The health of the queue's endpoint.
        health: Option<RestoredHealth>,
        /// The store that it comes from may have gone on delivering.
        are_claims_lost: bool,
    }
}
