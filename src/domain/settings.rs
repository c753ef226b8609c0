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
