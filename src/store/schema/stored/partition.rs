//! The fields of the hash `meta`, in which a partition keeps its single values as text.

use std::time::Duration;

use super::FORMAT;
use crate::{
    domain::{queue::OUTCOMES, time::Time},
    store::schema::declare::*,
};

schema! {
    constants Store {
        FORMAT: u16 = FORMAT,
    }

    constants Meta {
        /// The stored format. The registry's `meta` has this field and the next too.
        FORMAT: &str = "format",
        /// The generation of the queue. In the registry, it is the latest that any queue was given.
        GENERATION: &str = "generation",
        REVISION: &str = "revision",
        /// `PartitionSettings`. A partition that has a generation and no settings has been deleted.
        SETTINGS: &str = "settings",
        /// The `Features` that the partition uses.
        FEATURES: &str = "features",
        /// Set while the queue is about to be deleted.
        SEALED: &str = "sealed",
        /// A `Closure`, while the store is being moved and afterwards.
        CLOSED: &str = "closed",
        /// The registry's `TransferState`.
        TRANSFER: &str = "transfer",
        /// In the registry, the id of the move or restore that filled the store. It outlasts a move onward.
        FILLED_BY: &str = "filled_by",
        /// The last sequence number that was given out.
        SEQUENCE: &str = "sequence",
        /// When maintenance next has work to do.
        NEXT_DEADLINE: &str = "next_deadline",
        /// Counts the leased messages that were removed without their lease being updated.
        REVOKED: &str = "revoked",
        /// Written by every call that waits for replicas, in the registry too.
        CONFIRMED_AT: &str = "confirmed_at",
        /// With a message's id after it: the last sequence number when its damaged record was removed.
        REMOVED: &str = "removed:",
        /// Identifies the run of writes since Redis last started or became a primary.
        REPLICATION_ID: &str = "replication_id",
        /// When a change of that id was last noticed.
        FAILOVER_AT: &str = "failover_at",
        /// The messages that were done by this time have lost their bodies, because Redis was nearly full.
        BODIES_DROPPED_UNTIL: &str = "bodies_dropped_until",
        /// When a fan-out copy last failed.
        COPY_FAILED_AT: &str = "copy_failed_at",

        /// When a delivery last ended, or began while none was running. It is up to a second too early.
        ACTIVE_AT: &str = "active_at",
        /// Counts the deliveries that have failed.
        FAILED: &str = "failed",
        /// The latest `FailureRun`.
        FAILURE_RUN: &str = "failure_run",
        /// The latest `TotalsSnapshot`s, newest first.
        SNAPSHOTS: &str = "snapshots",

        /// The `copy_dead_to` of the latest death, for the copies that outlast the setting.
        DEAD_COPY_TARGET: &str = "dead_copy_target",
        /// No copies of dead letters are taken before this, since a server is at it or the target has failed.
        DEAD_COPIES_WAIT_UNTIL: &str = "dead_copies_wait_until",
        /// Why some of them are waiting.
        DEAD_COPY_ERROR: &str = "dead_copy_error",
        /// When the rate limit next allows a claim.
        NEXT_CLAIM_AT: &str = "next_claim_at",
        /// When a claim last came as soon as the rate limit allowed it.
        PACED_AT: &str = "paced_at",
        /// The start of the time slice for which a claim was told to wait.
        PROMISED_SLICE: &str = "promised_slice",
        /// A `WaitingServer` for each server that tried to claim and got nothing.
        WAITING_SERVERS: &str = "waiting_servers",

        /// When a recurring schedule last skipped ticks.
        SKIPPED_AT: &str = "skipped_at",
        /// With a schedule's name after it: an `IdEnding` for each of its messages that may not have ended.
        EARLIER: &str = "earlier:",

        /// Counts the overrides that limit concurrency.
        LIMITED_GROUPS: &str = "limited_groups",
        /// Counts the overrides that an ordered queue could not honour.
        UNORDERED_GROUPS: &str = "unordered_groups",
        /// While every group's turns are being worked out again, the last group that was done.
        REFRESH_AFTER: &str = "refresh_after",
        /// The time of the latest claim from a group, by which a step back of the clock is noticed.
        LAST_GROUP_CLAIM: &str = "last_group_claim",
        /// When the messages without a group or a priority were last served.
        UNGROUPED_SERVED_AT: &str = "ungrouped_served_at",

        /// Counts the groups that have a push endpoint.
        ENDPOINTS: &str = "endpoints",
        /// When the slow probes that are already planned will have had their share of the concurrency.
        PROBE_CLOCK: &str = "probe_clock",

        /// Counts the different windows that messages have.
        WINDOWS: &str = "windows",
        /// Counts the messages that have both a group and a window.
        GROUPED_WITH_WINDOW: &str = "grouped_with_window",
        /// Counts the lists of messages whose window was found closed.
        CLOSED_LISTS: &str = "closed_lists",
        /// When a claim last found such a list.
        LIST_CLOSED_AT: &str = "list_closed_at",

        /// With an outbox's id after it: its `OutboxState`.
        OUTBOX: &str = "outbox:",

        /// The number of the latest page.
        LAST_PAGE: &str = "last_page",
        /// `PackingPass`.
        PACKING_PASS: &str = "pack_pass",
        /// No page is made before this, since a backup is reading the messages.
        PACKING_PAUSED_UNTIL: &str = "packing_paused_until",

        /// The messages that ended before this time left no tags, since the store was in an older format.
        UNTAGGED_BEFORE: &str = "untagged_before",
        /// The pages after this bound in `page-order` may have gone messages that `stale-pages` does not list.
        UNLISTED_PAGES_AFTER: &str = "unlisted_pages_after",
    }

    /// Deliveries that have failed with no Ack between them.
    layout FailureRun {
        since: Time,
        count: u32,
        /// The total of acknowledged messages during the run.
        acknowledged: u64,
        /// Short hashes of the tags of the last one's message, by which Erase knows to remove its error.
        tag_hashes: Counted<1>,
        /// One line of that error.
        error: Rest,
    }

    layout TotalsSnapshot {
        at: Time,
        acknowledged: u64,
        failed: u64,
        /// If an Ack caused the snapshot, for how long no delivery had ended before it.
        wait: Duration,
    }

    layout WaitingServer {
        server_id: u32,
    }

    /// The running totals, which are fields of `meta` too.
    constants_of Total { OUTCOMES }
}
