//! What an operator can set on a queue.

use std::time::Duration;

use super::{
    error::{Error, Result},
    names::QueueName,
    push::{
        settings::{DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, Push, PushUpdate},
        url::PushUrl,
    },
    retry::RetryPolicy,
    routing::{PartitionBy, Routing},
    subscriber::SubscriberKind,
    window::Window,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub count: u32,
    pub per: Duration,
}

impl RateLimit {
    /// `None` is no limit.
    pub fn new(field: &str, count: u32, per: Option<Duration>) -> Result<Option<Self>> {
        let periods = Duration::from_millis(1)..=Duration::from_hours(30 * 24);
        match (count, per.unwrap_or(Duration::from_secs(1))) {
            (0, _) if per.is_none() => Ok(None),
            (0, _) => Err(Error::invalid(
                format!("{field}.count"),
                "must be at least 1; to stop claims, pause the queue or the group",
            )),
            (count, per) if periods.contains(&per) => Ok(Some(Self { count, per })),
            _ => Err(Error::invalid(format!("{field}.per"), "must be from 1 ms to 30 days")),
        }
    }

    pub fn per_second(self) -> f64 {
        f64::from(self.count) / self.per.as_secs_f64()
    }
}

/// The limits that apply to each group of a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GroupSettings {
    /// The most deliveries that run at once. Zero is no limit.
    pub concurrency: u32,
    pub rate_limit: Option<RateLimit>,
    /// One delivery at a time, and a delivered message stays first until it ends.
    pub ordered: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Stops claims, and nothing else.
    pub paused: bool,
    pub retry: RetryPolicy,
    /// The most messages stored, dead letters included. Zero is no limit.
    pub capacity: u64,
    /// How long an acknowledged or cancelled id is remembered.
    pub keep_done: Duration,
    /// How long a dead letter is kept. Zero is until purged.
    pub keep_dead: Duration,
    pub partitions: usize,
    pub rate_limit: Option<RateLimit>,
    /// The queues that get a copy of each due message, in place of subscribers.
    pub copy_to: Vec<QueueName>,
    pub groups: GroupSettings,
    pub partition_by: PartitionBy,
    /// Where the servers send each due message, in place of subscribers.
    pub push: Option<Push>,
    /// Claims stop while it is closed.
    pub window: Option<Window>,
    /// How long an id's history is kept after its last event. Zero records none.
    pub keep_history: Duration,
    /// Messages that are due further away than this are stored compressed. Zero packs none.
    pub pack_after: Duration,
}

impl Settings {
    pub fn routing(&self) -> Routing {
        Routing { partitions: self.partitions, by: self.partition_by }
    }

    pub fn serves(&self) -> SubscriberKind {
        SubscriberKind::served(&self.copy_to, self.push.is_some())
    }

    /// Fails if the settings contradict each other.
    pub fn check(&self, queue: &QueueName) -> Result<()> {
        if self.groups.ordered && self.groups.concurrency > 1 {
            let reason =
                "must be at most 1 with ordered, which runs one delivery of a group at a time";
            return Err(Error::invalid("settings.groups.concurrency", reason));
        } else if self.push.is_some() && !self.copy_to.is_empty() {
            return Err(Error::FailedPrecondition(format!(
                "queue {queue} cannot have both push and copy_to; set push on a target instead"
            )));
        } else if self.groups == GroupSettings::default() {
            return Ok(());
        }
        self.routing().check_takes_groups(queue)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            paused: false,
            retry: RetryPolicy::default(),
            capacity: 0,
            keep_done: Duration::ZERO,
            keep_dead: Duration::ZERO,
            partitions: 1,
            rate_limit: None,
            copy_to: Vec::new(),
            groups: GroupSettings::default(),
            partition_by: PartitionBy::default(),
            push: None,
            window: None,
            keep_history: Duration::ZERO,
            pack_after: Duration::ZERO,
        }
    }
}

/// New values for some settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Update {
    pub paused: Option<bool>,
    pub retry: Option<RetryPolicy>,
    pub capacity: Option<u64>,
    pub keep_done: Option<Duration>,
    pub keep_dead: Option<Duration>,
    pub partitions: Option<usize>,
    pub rate_limit: Option<Option<RateLimit>>,
    pub copy_to: Option<Vec<QueueName>>,
    pub groups: Option<GroupUpdate>,
    pub partition_by: Option<PartitionBy>,
    pub push: Option<Option<PushUpdate>>,
    pub window: Option<Option<Window>>,
    pub keep_history: Option<Duration>,
    pub pack_after: Option<Duration>,
}

impl Update {
    /// Returns the URL that it sets, which the server's allow list must permit.
    pub fn push_url(&self) -> Option<&PushUrl> {
        self.push.as_ref()?.as_ref()?.endpoint.url.as_ref()
    }

    /// Like `applied_to`, but what is not set takes its default. Only the pause and the write-only values
    /// of push carry over.
    pub fn in_place_of(self, old: &Settings) -> Result<Settings> {
        let kept = old.push.clone().filter(|_| self.push_url().is_some());
        let push = kept.map(|push| Push {
            timeout: DEFAULT_TIMEOUT,
            concurrency: DEFAULT_CONCURRENCY,
            ..push
        });
        self.applied_to(Settings { paused: old.paused, push, ..Settings::default() })
    }

    pub fn applied_to(self, old: Settings) -> Result<Settings> {
        let push = match self.push {
            Some(update) => update.map(|update| update.applied_to(old.push)).transpose()?,
            None => old.push,
        };
        Ok(Settings {
            push,
            window: self.window.unwrap_or(old.window),
            keep_history: self.keep_history.unwrap_or(old.keep_history),
            pack_after: self.pack_after.unwrap_or(old.pack_after),
            paused: self.paused.unwrap_or(old.paused),
            retry: self.retry.unwrap_or(old.retry),
            capacity: self.capacity.unwrap_or(old.capacity),
            keep_done: self.keep_done.unwrap_or(old.keep_done),
            keep_dead: self.keep_dead.unwrap_or(old.keep_dead),
            partitions: self.partitions.unwrap_or(old.partitions),
            rate_limit: self.rate_limit.unwrap_or(old.rate_limit),
            copy_to: self.copy_to.unwrap_or(old.copy_to),
            groups: self.groups.unwrap_or_default().applied_to(old.groups),
            partition_by: self.partition_by.unwrap_or(old.partition_by),
        })
    }
}

/// New values for some of the settings of groups.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GroupUpdate {
    pub concurrency: Option<u32>,
    pub rate_limit: Option<Option<RateLimit>>,
    pub ordered: Option<bool>,
}

impl GroupUpdate {
    fn applied_to(self, old: GroupSettings) -> GroupSettings {
        GroupSettings {
            concurrency: self.concurrency.unwrap_or(old.concurrency),
            rate_limit: self.rate_limit.unwrap_or(old.rate_limit),
            ordered: self.ordered.unwrap_or(old.ordered),
        }
    }
}

impl From<GroupSettings> for GroupUpdate {
    fn from(GroupSettings { concurrency, rate_limit, ordered }: GroupSettings) -> Self {
        Self {
            concurrency: Some(concurrency),
            rate_limit: Some(rate_limit),
            ordered: Some(ordered),
        }
    }
}
