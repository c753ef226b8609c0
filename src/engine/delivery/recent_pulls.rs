//! Remembers which queues have been pulled from, since such workers are no subscribers between calls.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::domain::names::QueueName;

const RECENT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct RecentPulls(Mutex<HashMap<QueueName, Instant>>);

impl RecentPulls {
    pub fn note(&self, queue: &QueueName) {
        let mut pulls = self.0.lock();
        if pulls.len() == pulls.capacity() {
            pulls.retain(|_, at| at.elapsed() < RECENT);
            pulls.reserve(1);
        }
        pulls.insert(queue.clone(), Instant::now());
    }

    pub fn is_recent(&self, queue: &QueueName) -> bool {
        self.0.lock().get(queue).is_some_and(|at| at.elapsed() < RECENT)
    }
}
