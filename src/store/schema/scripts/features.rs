//! The scripts of groups, windows, push and recurring schedules.

use std::time::Duration;

use bytes::Bytes;

use super::delivery::{Failure, ReceiptTag};
use crate::{
    domain::{
        names::MessageId, push::allow_list::Fingerprint, receipt::LeaseId, recurring::Overlap,
        time::Time,
    },
    store::schema::declare::*,
};

schema! {
    script PutGroup<'a> ["groups/put_group", Adding, Produce, Run -> PutGroupReply] {
        name: &'a str,
        /// An `Override`, or nothing to remove it.
        overrides: Bytes,
        /// The same, for a group that is paused now.
        overrides_if_paused: Bytes,
        /// The request sets `paused` to false.
        resumes: bool,
        /// The new settings of its endpoint, or nothing to remove that. Without them, it stays as it is.
        endpoint: Option<Bytes>,
        /// The settings that the new ones were merged with.
        old_endpoint: Option<Bytes>,
        /// The fingerprint of the allow list that permits the new ones.
        approved_by: Option<Fingerprint>,
    }

    /// It has one of the two.
    reply PutGroupReply {
        view: Option<GroupView>,
        refusal: Option<GroupRefusal>,
    }

    codes GroupRefusal [char] {
        /// The override allows more than one delivery at a time, and the queue is ordered.
        Ordered = 'o',
        NoPush = 'p',
        /// `old_endpoint` is out of date.
        Changed = 'c',
    }

    script ListGroups<'a> ["groups/list_groups", Transaction, Admin, Run -> GroupListing] {
        prefix: &'a str,
        /// The group to start after, or nothing.
        after: &'a str,
        limit: usize,
        blocked_only: bool,
    }

    reply GroupListing {
        groups: Vec<GroupView>,
        /// The last name that was read, if there may be more.
        last: Option<String>,
    }

    script ListFailingGroups ["groups/list_failing_groups", Transaction, Admin, Run -> Vec<GroupView>] {
        skipped: usize,
    }

    reply GroupView {
        name: String,
        waiting: u64,
        running: u64,
        dead: u64,
        next_due: Time,
        behind: Duration,
        queue_wait: Option<QueueWait>,
        overrides: Bytes,
        block: Option<GroupBlock>,
        first_retry: Option<FirstRetry>,
        /// A `GroupFailure`.
        failure: Option<Bytes>,
        /// The settings of its own push endpoint.
        endpoint: Option<Bytes>,
        endpoint_error: Option<String>,
        /// When the endpoint that its messages go to gets its next request, if it is held back.
        next_probe: Option<Time>,
    }

    /// A setting of the queue that keeps all of its groups waiting.
    codes QueueWait [char] {
        Paused = 'p',
        WindowClosed = 'w',
        RateLimit = 'l',
    }

    /// The message that the rest of an ordered group waits for, after it has come back from a lease.
    reply FirstRetry {
        id: MessageId,
        due: Time,
    }

    /// What holds back a group's waiting messages.
    reply GroupBlock {
        reason: BlockReason,
        /// The message that is in the way.
        id: Option<MessageId>,
        /// When the block ends by itself.
        ends: Option<Time>,
        /// When a failing endpoint gets its next request.
        next_probe: Option<Time>,
    }

    codes BlockReason [char] {
        Paused = 'p',
        Endpoint = 'e',
        NoEndpoint = 'n',
        Concurrency = 'c',
        Retry = 'r',
        RateLimit = 'l',
    }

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

    /// Where the messages of one claim go.
    reply PushClaim {
        /// The settings of the queue's endpoint.
        of_queue: Bytes,
        /// The groups' endpoints that the claimed messages go to.
        of_groups: Vec<StoredEndpoint>,
        /// The endpoints whose messages were passed over until the caller has checked their URLs.
        unapproved: Vec<StoredEndpoint>,
    }

    #[derive(Clone, PartialEq, Eq, Hash)]
    reply StoredEndpoint {
        /// The group whose endpoint it is, or nothing for the queue's.
        name: String,
        settings: Bytes,
    }

    reply FailingEndpointView {
        name: String,
        settings: Bytes,
        failures: u32,
        since: Time,
        next_probe: Time,
        has_asked_for_pause: bool,
        error: String,
    }

    script ApproveEndpoint<'a> ["push/approve_endpoint", Transaction, Ack, Run -> ()] {
        name: &'a str,
        /// The settings that were checked.
        settings: &'a [u8],
        allow_list: Fingerprint,
        /// Why the list refuses the URL, unless it permits it.
        refusal: Option<&'a str>,
    }

    script PauseEndpoint<'a> ["push/pause_endpoint", Transaction, Ack, Run -> ()] {
        /// How long the request took whose reply asked for the pause.
        took: Duration,
        pause: Duration,
        error: &'a str,
    }

    script FinishPush<'a> ["push/finish_push", Transaction, Deliver, Run -> ()] {
        /// One for each request that says something about its endpoint.
        reports: Joined<EndpointReport>,
        undelivered: Vec<Undelivered<'a>>,
        /// The receipts of the messages that were delivered.
        tags: Joined<ReceiptTag>,
        ids: Spread<'a>,
    }

    layout EndpointReport {
        /// This and the next identify the delivery.
        lease_id: LeaseId,
        index: u8,
        sign: EndpointSign,
        took: Duration,
        /// For how long the endpoint wants no request at all.
        pause: Duration,
        name: Counted<1>,
        error: Counted<2>,
    }

    /// What a request has shown about its endpoint.
    codes EndpointSign [char] {
        Down = 'd',
        Works = 'w',
        /// It answered with an error, whose cause may be the endpoint or the message.
        Unclear = 'u',
    }

    map Undelivered<'a> {
        /// A `ReceiptTag`.
        tag: Bytes,
        id: &'a str,
        failure: Failure<'a>,
    }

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
