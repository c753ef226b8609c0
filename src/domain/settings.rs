//! What an operator can set on a queue.

use std::time::Duration;

use super::{
    error::{Error, Result},
    names::QueueName,
    retry::RetryPolicy,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub count: u32,
    pub per: Duration,
}

impl RateLimit {
    /// `None` is no limit.
    pub fn new(count: u32, per: Option<Duration>) -> Result<Option<Self>> {
        let periods = Duration::from_millis(1)..=Duration::from_hours(30 * 24);
        match (count, per.unwrap_or(Duration::from_secs(1))) {
            (0, _) if per.is_none() => Ok(None),
            (0, _) => Err(Error::invalid(
                "settings.rate_limit.count",
                "must be at least 1; to stop claims, pause the queue",
            )),
            (count, per) if periods.contains(&per) => Ok(Some(Self { count, per })),
            _ => Err(Error::invalid("settings.rate_limit.per", "must be from 1 ms to 30 days")),
        }
    }

    pub fn per_second(self) -> f64 {
        f64::from(self.count) / self.per.as_secs_f64()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Stops claims, and nothing else.
    pub paused: bool,
    pub retry: RetryPolicy,
    /// The most messages held, dead letters included. Zero is no limit.
    pub capacity: u64,
    /// How long an acknowledged or cancelled id is remembered.
    pub keep_done: Duration,
    /// How long a dead letter is kept. Zero is until purged.
    pub keep_dead: Duration,
    pub partitions: usize,
    pub rate_limit: Option<RateLimit>,
    /// The queues that get a copy of each due message, in place of subscribers.
    pub copy_to: Vec<QueueName>,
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
}

impl Update {
    pub fn applied_to(self, old: Settings) -> Settings {
        Settings {
            paused: self.paused.unwrap_or(old.paused),
            retry: self.retry.unwrap_or(old.retry),
            capacity: self.capacity.unwrap_or(old.capacity),
            keep_done: self.keep_done.unwrap_or(old.keep_done),
            keep_dead: self.keep_dead.unwrap_or(old.keep_dead),
            partitions: self.partitions.unwrap_or(old.partitions),
            rate_limit: self.rate_limit.unwrap_or(old.rate_limit),
            copy_to: self.copy_to.unwrap_or(old.copy_to),
        }
    }
}
