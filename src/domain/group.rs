//! One group of a queue, as an operator sees and overrides it.

use std::time::Duration;

use super::{
    attributes::GroupName,
    names::MessageId,
    push::endpoint::{Endpoint, EndpointUpdate},
    rate_limit::RateLimit,
    time::Time,
};

/// What one group has in place of its queue's `GroupSettings`. The default overrides nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GroupOverride {
    pub paused: bool,
    /// `Some(0)` is no limit.
    pub concurrency: Option<u32>,
    /// `Some(None)` is no limit.
    pub rate_limit: Option<Option<RateLimit>>,
}

/// What PutGroup puts in place of a group's override.
#[derive(Clone, Copy, Debug)]
pub struct OverrideUpdate {
    /// `None` keeps the pause as it is.
    pub paused: Option<bool>,
    pub concurrency: Option<u32>,
    pub rate_limit: Option<Option<RateLimit>>,
}

impl OverrideUpdate {
    pub fn applied_to(self, was_paused: bool) -> GroupOverride {
        let Self { paused, concurrency, rate_limit } = self;
        GroupOverride { paused: paused.unwrap_or(was_paused), concurrency, rate_limit }
    }
}

/// What PutGroup does to the group's push endpoint.
pub enum EndpointAction {
    Keep,
    Remove,
    Update(EndpointUpdate),
}

/// What holds back a group's waiting messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    Paused,
    /// All its slots are taken. The id is that of the message that was delivered last.
    Concurrency(MessageId),
    /// It is ordered, and its first message waits for another attempt.
    Retry(MessageId, Time),
    RateLimit(Time),
    /// The push endpoint that its messages go to is failing, and gets its next request at this time.
    Endpoint(Time),
    /// It has no push endpoint, and nor has its queue.
    NoEndpoint,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: GroupName,
    pub scheduled: u64,
    pub running: u64,
    pub dead: u64,
    pub next_due: Option<Time>,
    /// How long its first message has waited, apart from what its pause or its rate limit asks for.
    pub behind: Duration,
    pub queue_wait: Option<QueueWait>,
    pub block: Option<Block>,
    /// If it is ordered, the message that has come back from a lease and keeps first place, with its due time.
    pub first_retry: Option<(MessageId, Time)>,
    pub failure: Option<Failure>,
    pub overrides: GroupOverride,
    pub endpoint: Option<Endpoint>,
    /// Why the latest request to that endpoint failed, unless it succeeded. For a group without one, this is the
    /// error of the queue's endpoint while that holds it back.
    pub push_error: String,
    /// When the endpoint that its messages go to gets its next request, if it is failing or has asked for a pause.
    pub next_probe: Option<Time>,
}

/// A setting of the queue that keeps all of its groups waiting.
#[derive(Clone, Copy, Debug)]
pub enum QueueWait {
    Paused,
    WindowClosed,
    RateLimit,
}

/// The deliveries of a group that have failed since it was last well.
#[derive(Clone, Debug)]
pub struct Failure {
    pub since: Time,
    pub count: u32,
    /// One line of the latest error.
    pub error: String,
}

/// Which groups a listing shows.
#[derive(Clone, Debug, Default)]
pub struct GroupQuery {
    pub prefix: String,
    /// The last group of the previous page. Its sort key starts with `prefix`.
    pub after: Option<GroupName>,
    pub blocked_only: bool,
}

impl GroupQuery {
    /// Matches this one group.
    pub fn only(group: &GroupName) -> Self {
        Self { prefix: group.sort_key(), ..Self::default() }
    }
}

pub struct GroupPage {
    pub groups: Vec<Group>,
    /// The last group that was read, if there may be more.
    pub next: Option<GroupName>,
}
