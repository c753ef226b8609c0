//! The scripts that list groups and set their overrides.

use std::time::Duration;

use bytes::Bytes;

use crate::{
    domain::{group::QueueWait, names::MessageId, push::allow_list::Fingerprint, time::Time},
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

    codes_of QueueWait [char] {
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
}
