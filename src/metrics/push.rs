//! The push requests of one queue on this server.

use std::{
    collections::VecDeque,
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::Counter, histogram::Histogram},
};

use crate::domain::{
    activity::{SLOT, SLOTS},
    push::status::{Outcome, Requests},
};

const BUCKETS: [f64; 13] =
    [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0];

#[derive(Debug)]
pub struct PushMetrics {
    outcomes: [Counter; Outcome::NAMES.len()],
    durations: Histogram,
    /// The latest slots of time in which there were requests, each with its start.
    recent: Mutex<VecDeque<(Instant, Requests)>>,
}

impl Default for PushMetrics {
    fn default() -> Self {
        let (outcomes, recent) = Default::default();
        Self { outcomes, durations: Histogram::new(BUCKETS), recent }
    }
}

impl PushMetrics {
    pub fn record(&self, outcome: Outcome, took: Duration) {
        self.outcomes[outcome as usize].inc();
        self.durations.observe(took.as_secs_f64());
        let (mut recent, request) = (self.recent.lock(), Requests::one(outcome, took));
        match recent.front_mut().filter(|(start, _)| start.elapsed() < SLOT) {
            Some((_, requests)) => requests.add(request),
            None => recent.push_front((Instant::now(), request)),
        }
        recent.truncate(SLOTS as usize);
    }

    /// Sums up the last ten minutes.
    pub(super) fn recent(&self) -> Requests {
        let (recent, mut sum) = (self.recent.lock(), Requests::default());
        let slots = recent.iter().take_while(|(start, _)| start.elapsed() < SLOT * SLOTS as u32);
        slots.for_each(|(_, requests)| sum.add(*requests));
        sum
    }
}

/// Each queue's name, and its metrics.
#[derive(Debug)]
pub(super) struct Collected(pub Vec<(String, Arc<PushMetrics>)>);

impl Collector for Collected {
    fn encode(&self, mut page: DescriptorEncoder) -> fmt::Result {
        let help = "Push requests by outcome, on this server";
        let mut family =
            page.encode_descriptor("push_requests", help, None, MetricType::Counter)?;
        for (queue, metrics) in &self.0 {
            for (outcome, counter) in Outcome::NAMES.into_iter().zip(&metrics.outcomes) {
                let labels = [("queue", queue.as_str()), ("outcome", outcome)];
                counter.encode(family.encode_family(&labels)?)?;
            }
        }
        let help = "How long push requests take, on this server";
        let mut family =
            page.encode_descriptor("push_duration_seconds", help, None, MetricType::Histogram)?;
        for (queue, metrics) in &self.0 {
            metrics.durations.encode(family.encode_family(&[("queue", queue.as_str())])?)?;
        }
        Ok(())
    }
}
