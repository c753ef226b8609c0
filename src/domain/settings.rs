//! What an operator can set on a queue.

use std::time::Duration;

use super::retry::RetryPolicy;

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
        }
    }
}
