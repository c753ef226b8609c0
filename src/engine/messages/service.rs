//! The state that the calls on messages share.

use std::sync::Arc;

use super::{
    budget::Budget,
    operations::{Ack, Cancel, Schedule},
};
use crate::{
    domain::error::{Error, Result},
    engine::{
        backpressure::Backpressure,
        queues::{Batcher, Queues},
        tasks::Tasks,
    },
    metrics::Metrics,
};

/// Schedules, cancels, reads and acknowledges messages. Its methods are in the files beside this one.
pub struct Messages {
    pub(super) queues: Arc<Queues>,
    pub(super) backpressure: Arc<Backpressure>,
    pub(super) schedules: Arc<Batcher<Schedule>>,
    pub(super) cancels: Arc<Batcher<Cancel>>,
    pub(super) acks: Arc<Batcher<Ack>>,
    /// Calls that add messages and calls that remove them have separate budgets, so that a flood
    /// of the first cannot shut out the second.
    pub(super) adding: Budget,
    pub(super) draining: Budget,
}

impl Messages {
    pub fn new(
        queues: Arc<Queues>,
        backpressure: Arc<Backpressure>,
        metrics: Arc<Metrics>,
        tasks: &Tasks,
    ) -> Self {
        Self {
            backpressure,
            schedules: Batcher::new(Schedule(metrics), tasks.clone()),
            cancels: Batcher::new(Cancel, tasks.clone()),
            acks: Batcher::new(Ack, tasks.clone()),
            adding: Budget::new(queues.clone()),
            draining: Budget::new(queues.clone()),
            queues,
        }
    }

    /// If queues are created on first use, one that does not exist yet behaves as an empty one.
    /// This replaces the error for such a queue with `empty`.
    pub(super) fn or_if_unused<T>(&self, result: Result<T>, empty: T) -> Result<T> {
        match result {
            Err(Error::NotFound(_)) if self.queues.auto_create() => Ok(empty),
            other => other,
        }
    }
}
