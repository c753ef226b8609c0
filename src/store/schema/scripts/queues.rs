//! The scripts that act on a whole partition: setting it up, maintenance, counts, listings and bulk actions.

use std::time::Duration;

use bytes::Bytes;

use super::{
    delivery::Positions,
    messages::MessageView,
    packing::{PackedCounts, PackingTotals},
    push::FailingEndpointView,
    recurring::ScheduleView,
};
use crate::{
    domain::{message::State, time::Time},
    store::schema::{declare::*, stored::partition::TotalsSnapshot},
};

schema! {
    /// It replies with whether the partition still belongs to this generation of the queue.
    script Configure ["queues/configure", Setup, Produce, Run -> bool] {
        revision: u64,
        /// The encoded `PartitionSettings`.
        settings: Bytes,
        /// The settings of the queue's push endpoint, or nothing.
        push: Bytes,
        /// The definition of the queue's window, or nothing.
        window: Bytes,
    }

    /// It replies with whether the partition was empty, and is now sealed.
    script Seal ["queues/seal", Transaction, Produce, Run -> bool] {}

    script DropPartition ["queues/drop", Setup, Produce, Run -> ()] {}

    script Maintain ["queues/maintain", Transaction, Admin, Run -> MaintainReply] {}

    reply MaintainReply {
        next_deadline: Time,
        /// The next deadline that is not a tick.
        next_except_ticks: Time,
        copy_to: Option<Bytes>,
        push_concurrency: Option<usize>,
        /// The recurring schedules whose next tick has come.
        due_schedules: Vec<ScheduleView>,
        /// When a schedule last skipped ticks, or 0.
        skipped_at: Time,
        /// There is something to pack or to unpack.
        has_packing: bool,
        has_dead_copies: bool,
    }

    script CountMessages<'a> ["queues/stats", Transaction, Admin, Run -> Counts] {
        /// The names of the running totals to read.
        totals: Vec<&'a str>,
    }

    reply Counts {
        scheduled: u64,
        /// It leaves out the packed messages, which `overdue_packed` counts.
        overdue: u64,
        overdue_packed: Option<PackedCounts>,
        leased: u64,
        dead: u64,
        held: u64,
        recurring: u64,
        groups: u64,
        blocked_groups: u64,
        windows: u64,
        has_closed_lists: bool,
        first_due: Time,
        /// The first time at which a claim may find something.
        first_claimable: Time,
        /// Since when a message has waited for a subscriber, and for something of its own group.
        waiting_since: Time,
        group_waiting_since: Time,
        recent: RecentCounts,
        failing_groups: u64,
        lacks_endpoint: bool,
        is_being_moved: bool,
        copy_failed_at: Time,
        dead_copies: u64,
        dead_copy_error: Option<String>,
        is_at_rate_limit: bool,
        /// It has a backlog, and its claims have come later than the limit allowed.
        is_below_rate_limit: bool,
        totals: Vec<u64>,
        failing_endpoints: u64,
        /// The first few of those.
        failing_endpoint_views: Vec<FailingEndpointView>,
        /// The unpacked messages that are due in over an hour, and could be packed.
        far_off: u64,
        packing: Option<PackingTotals>,
    }

    reply RecentCounts {
        snapshots: Joined<TotalsSnapshot>,
        /// The totals as they are now.
        acknowledged: u64,
        failed: u64,
        /// A `FailureRun`.
        failure_run: Option<Bytes>,
        /// Some messages have come back from a delivery, and are not dead letters.
        has_retries: bool,
        active_at: Time,
    }

    script Forecast ["queues/forecast", Transaction, Admin, Run -> ForecastReply] {
        /// The times at which the buckets start and end, in order.
        edges: Vec<Time>,
    }

    reply ForecastReply {
        /// The unpacked messages in each bucket.
        counts: Vec<u64>,
        packed: Option<PackedCounts>,
    }

    /// Which messages a listing, Purge or Redrive reads next.
    map ScanFilter<'a> {
        /// It may be left out if there is a group or a tag, or with `by_record`.
        state: Option<State>,
        /// The scan goes through the hash `records`, and the score of a position is the cursor of HSCAN.
        by_record: bool,
        /// The scan goes through the ids that had the tag and have ended, and only the tag applies.
        of_ended: bool,
        id_prefix: &'a str,
        due_after: Time,
        due_before: Time,
        group: Option<&'a str>,
        tag: Option<&'a str>,
        error_contains: &'a str,
        error_pattern: Option<&'a str>,
        /// The `ScanPosition` to start after.
        after: Bytes,
    }

    /// A place in a sorted set, which stays valid when its member has gone.
    layout ScanPosition {
        score: u64,
        /// A lease is one member for many messages, and this counts those.
        index: u16,
        member: Rest,
    }

    script ScanIds<'a> ["queues/scan_ids", Transaction, Admin, Run -> ScannedIds] {
        filter: ScanFilter<'a>,
    }

    reply ScannedIds {
        ids: Vec<crate::domain::names::MessageId>,
        /// The last `ScanPosition` that was read, unless that was the end.
        reached: Option<Bytes>,
    }

    script CountErrors<'a> ["queues/count_errors", Transaction, Admin, Run -> ErrorCounts] {
        filter: ScanFilter<'a>,
    }

    reply ErrorCounts {
        counts: Vec<PatternCount>,
        /// The last `ScanPosition` that was read, unless that was the end.
        reached: Option<Bytes>,
    }

    reply PatternCount {
        pattern: String,
        /// The errors' headline, if they all have the same.
        headline: Option<String>,
        count: u64,
    }

    script ListMessages<'a> ["queues/list_messages", Transaction, Admin, Run -> Listing] {
        filter: ScanFilter<'a>,
        limit: usize,
        /// The last message may take the listing past this.
        max_bytes: usize,
    }

    reply Listing {
        found: Vec<ListedMessage>,
        /// The last `ScanPosition` that was read, unless the scan has reached the end.
        reached: Option<Bytes>,
    }

    reply ListedMessage {
        position: Bytes,
        view: MessageView,
        /// The payload alone is larger than `max_bytes`.
        is_payload_omitted: bool,
    }

    /// It replies with the mark.
    script BulkBegin ["queues/bulk_begin", Transaction, Produce, Run -> Time] {
        /// The least value of the mark.
        minimum: Time,
    }

    /// It purges, unless `redrive_over` is given.
    map BulkOptions {
        /// The time over which to spread the redriven messages.
        redrive_over: Option<Duration>,
        dry_run: bool,
    }

    script BulkByFilter<'a> ["queues/bulk_by_filter", Transaction, Produce, RefuseUnlessAsked -> BulkProgress] {
        filter: ScanFilter<'a>,
        options: BulkOptions,
        /// The mark from `BulkBegin`.
        began: Time,
    }

    reply BulkProgress {
        count: u64,
        /// The last `ScanPosition` that was read, unless the scan has reached the end.
        reached: Option<Bytes>,
        /// A replay has stopped at the queue's capacity.
        is_full: bool,
    }

    reply SkippedIds {
        skipped: Positions,
        is_full: bool,
    }

    script BulkByIds<'a> ["queues/bulk_by_ids", Transaction, Produce, RefuseUnlessAsked -> SkippedIds] {
        options: BulkOptions,
        /// They are those of done messages.
        are_done: bool,
        ids: Spread<'a>,
    }
}
