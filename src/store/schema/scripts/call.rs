//! What every call of a script sends and gets back, besides the script's own arguments and reply.

use std::time::Duration;

use bytes::Bytes;

use crate::{
    domain::{history, limits, time::Time},
    store::schema::{declare::*, notices::LeaseUpdate, stored::transfer::TransferPhase},
};

schema! {
    constants Limit {
        /// The most messages that one script call takes. It bounds how long the call holds Redis.
        ITEMS: usize = 256,
        /// A time that is later than any other.
        NEVER: u64 = Time::LAST.0,
        /// The longest delay.
        HORIZON: u64 = limits::HORIZON.as_micros() as u64,
        HISTORY_EVENTS: usize = history::MAX_EVENTS,
        /// An id remembers this many tags of its latest messages, which is all that its history can be about.
        ENDED_TAGS: usize = history::MAX_EVENTS * limits::TAGS,
    }

    /// It comes with each call on a partition.
    layout CallHeader {
        /// The generation of the queue that the caller means.
        generation: u64,
        /// How far the sandbox's clock is ahead of Redis's own.
        clock_offset: Duration,
        server_id: u32,
        /// Whether the caller will WAIT for replicas.
        confirm: bool,
        /// Calls are being held up by replicas, so a subscriber is not to blame for a lease that lapses.
        replicas_are_slow: bool,
        /// Redis may be past its memory cap, so it is worth asking before adding to what is remembered.
        is_near_cap: bool,
        /// The caller is a command that works on Redis itself, and so may use a closed store.
        is_direct: bool,
        /// How many partitions the queue has.
        partitions: u16,
        /// Which of them this is.
        index: u16,
        /// It stands in for Redis's replication id, unless it is 0. See `OwnRedis`.
        replication_id: u32,
        /// The `Features` whose keys were sent.
        keys: u16,
        /// The `Features` that this call may start to use.
        starts: u16,
        /// The name of the caller's token, if the partition keeps a history.
        actor: Counted<1>,
        /// The channel that every server subscribes to.
        channel: Counted<2>,
        /// The partition's id, QUEUE/INDEX.
        partition: Counted<2>,
        /// An `OutboxCall`, if the script carries out the rows of an outbox.
        outbox: Counted<2>,
        /// A `SuppliedRecord` for each that an earlier try of this call has asked for.
        records: Rest,
    }

    /// It comes with each call on the registry.
    layout RegistryHeader {
        /// Whether the caller will WAIT for replicas.
        confirm: bool,
        /// As in `CallHeader`.
        is_direct: bool,
    }

    /// A script's own work has run only if the status is `Ok`.
    codes Status [char] {
        Ok = 'o',
        /// There were too many lapsed leases to take back in one call, so call again.
        Again = 'g',
        /// The partition uses features whose keys were not sent, so call again with those.
        NeedsKeys = 'k',
        /// The work needs the records of packed messages, so call again with those added.
        NeedsRecords = 'r',
        /// The same, but the records that were sent so far are not needed again.
        NeedsOtherRecords = 'n',
        /// The partition has not been set up for this generation of the queue.
        Absent = 'a',
        /// This generation of the queue has been deleted.
        Deleted = 'd',
        /// The queue is about to be deleted, and takes nothing new.
        Sealed = 's',
        /// The data is stored in another format.
        OtherFormat = 'f',
        /// A later request has come for the same outbox.
        Late = 'l',
        /// The store is closed to servers, because of a move or a restore.
        Closed = 'c',
    }

    reply CallResult {
        status: Status,
        /// Redis's time during the call.
        now: Time,
        /// The script's own reply.
        reply: Option<redis::Value>,
        /// The changes to the leases of the calling server.
        lease_updates: Option<Joined<LeaseUpdate>>,
        /// With `NeedsKeys`, the partition's features.
        features: Option<u16>,
        /// With `NeedsRecords` and `NeedsOtherRecords`, the pages to decode.
        wanted: Vec<WantedPage>,
        /// With `OtherFormat`, the format that is stored.
        format: Option<String>,
        /// Ended ids, their bodies or histories were removed early, because Redis is short of memory.
        has_forgotten: bool,
        /// With `Closed` from the registry, why it is.
        phase: Option<TransferPhase>,
    }

    reply WantedPage {
        number: u32,
        header: Bytes,
        data: Bytes,
        /// A byte for each position that is wanted. A request for none has the page reported as damaged.
        positions: Bytes,
    }

    layout SuppliedRecord {
        /// The number of a page that could not be decoded. It counts only if the id is empty.
        damaged_page: u32,
        id: Counted<2>,
        record: Counted<4>,
    }

    /// It replies with whether Redis is near its memory cap.
    script Heartbeat<'a> ["heartbeat", Node, Ack, Run -> bool] {
        channel: &'a str,
        notice: &'a [u8],
    }

    /// It replies with how many replicas are in sync, unless the primary has never had one.
    script RecordReplicas<'a> ["record_replicas", Node, Replicas, Run -> Option<u16>] {
        /// The primary's replication id.
        replication_id: &'a str,
        /// The primary has been a replica since it started.
        was_replica: bool,
        /// The caller will WAIT, so the call must write even if there is no record yet.
        confirm: bool,
        /// The new number of replicas in sync.
        in_sync: Option<u32>,
    }
}
