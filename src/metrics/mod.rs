//! What one server measures. Metric names are part of the compatibility promise.

mod durations;
mod push;
mod queues;
mod redis;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::{Mutex, RwLock};
use prometheus_client::{
    encoding::text,
    metrics::{gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use self::durations::{Durations, durations};
pub use self::{push::PushMetrics, queues::Scrape, redis::RedisMetrics};
use crate::domain::{
    activity::{Activity, Slot},
    names::QueueName,
    push::status::Requests,
    time::Time,
};

/// The most queues that get a label of their own.
pub const LABELLED_QUEUES: usize = 1_000;
const OTHER_QUEUES: &str = "(other)";

const LATENESS: [f64; 16] = [
    0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0,
    300.0, 3_600.0,
];

struct QueueMetrics {
    lateness: Histogram,
    activity: Mutex<Activity>,
    push: OnceLock<Arc<PushMetrics>>,
}

pub struct Metrics {
    calls: Durations<2>,
    pub redis: RedisMetrics,
    queues: RwLock<HashMap<QueueName, Arc<QueueMetrics>>>,
    other_queues: Histogram,
    other_pushes: Arc<PushMetrics>,
    pub connections: Gauge,
    pub unsent_bytes: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            calls: durations(),
            redis: RedisMetrics::default(),
            queues: RwLock::default(),
            other_queues: Histogram::new(LATENESS),
            other_pushes: Arc::default(),
            connections: Gauge::default(),
            unsent_bytes: Gauge::default(),
        }
    }
}

impl Metrics {
    pub fn call(&self, method: &'static str, code: &'static str, took: Duration) {
        self.calls.get_or_create(&[("method", method), ("code", code)]).observe(took.as_secs_f64());
    }

    pub fn scheduled(&self, queue: &QueueName, now: Time, count: usize) {
        if let Some(queue) = self.queue(queue) {
            queue.activity.lock().record(now, Slot { scheduled: count as u64, ..Slot::default() });
        }
    }

    pub fn claimed(&self, queue: &QueueName, now: Time, due_times: impl Iterator<Item = Time>) {
        let (queue, mut slot) = (self.queue(queue), Slot::default());
        let histogram = queue.as_ref().map_or(&self.other_queues, |queue| &queue.lateness);
        for lateness in due_times.map(|due| now - due) {
            histogram.observe(lateness.as_secs_f64());
            slot.delivered += 1;
            slot.lateness += lateness;
            slot.worst_lateness = slot.worst_lateness.max(lateness);
        }
        if let Some(queue) = queue {
            queue.activity.lock().record(now, slot);
        }
    }

    pub fn activity(&self, queue: &QueueName) -> Activity {
        self.queues.read().get(queue).map(|queue| queue.activity.lock().clone()).unwrap_or_default()
    }

    /// Returns where a queue's push requests are recorded. Its series start at zero from now.
    pub fn push(&self, queue: &QueueName) -> Arc<PushMetrics> {
        let queue = self.queue(queue);
        queue
            .as_ref()
            .map_or(&self.other_pushes, |queue| queue.push.get_or_init(Arc::default))
            .clone()
    }

    pub fn recent_pushes(&self, queue: &QueueName) -> Requests {
        let queues = self.queues.read();
        queues
            .get(queue)
            .and_then(|queue| queue.push.get())
            .map(|it| it.recent())
            .unwrap_or_default()
    }

    /// Frees the label of a deleted queue.
    pub fn forget(&self, queue: &QueueName) {
        self.queues.write().remove(queue);
    }

    fn queue(&self, name: &QueueName) -> Option<Arc<QueueMetrics>> {
        if let Some(queue) = self.queues.read().get(name) {
            return Some(queue.clone());
        }
        let mut queues = self.queues.write();
        let new = || QueueMetrics {
            lateness: Histogram::new(LATENESS),
            activity: Mutex::default(),
            push: OnceLock::new(),
        };
        (queues.len() < LABELLED_QUEUES)
            .then(|| queues.entry(name.clone()).or_insert_with(|| Arc::new(new())).clone())
    }

    /// Renders the OpenMetrics page, with only the queues that the scraper may read.
    pub fn render(&self, scrape: Scrape) -> String {
        let mut registry = Registry::with_prefix("delayq");
        registry.register("rpc_duration_seconds", "Calls by method and status", self.calls.clone());
        self.redis.register(&mut registry);
        registry.register("connections", "Open connections to the API", self.connections.clone());
        let unsent = self.unsent_bytes.clone();
        registry.register("unsent_bytes", "Responses that clients have not read", unsent);

        let queues = self.queues.read();
        let shown = queues.iter().filter(|(name, _)| scrape.shows(name));
        let mut pushes: Vec<_> = shown
            .clone()
            .filter_map(|(name, queue)| Some((name.to_string(), queue.push.get()?.clone())))
            .collect();
        let mut lateness: Vec<_> =
            shown.map(|(name, queue)| (name.to_string(), queue.lateness.clone())).collect();
        if queues.len() >= LABELLED_QUEUES {
            lateness.push((OTHER_QUEUES.into(), self.other_queues.clone()));
            pushes.push((OTHER_QUEUES.into(), self.other_pushes.clone()));
        }
        drop(queues);
        registry.register_collector(Box::new(queues::Collected { scrape, lateness }));
        registry.register_collector(Box::new(push::Collected(pushes)));
        let mut page = String::new();
        let _ = text::encode(&mut page, &registry);
        page
    }
}
