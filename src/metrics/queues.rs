//! The metrics that are labelled by queue. Most are read from Redis at each scrape.

use std::fmt;

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, histogram::Histogram},
};

use crate::domain::{
    access::{Access, Right},
    names::QueueName,
    queue::{OUTCOMES, QueueReport, Stats},
    replication::ReplicaSummary,
};

#[derive(Debug)]
pub struct Scrape {
    pub access: Access,
    pub redis_up: bool,
    pub replicas: ReplicaSummary,
    pub sandbox: bool,
    /// These count only this server's own subscribers, so that a sum over the servers is right.
    pub reports: Vec<QueueReport>,
    /// Whether `reports` has every queue, each with its counts.
    pub complete: bool,
}

impl Scrape {
    pub(super) fn shows(&self, queue: &QueueName) -> bool {
        self.access.allows(Right::Read, queue)
    }

    fn counted(&self) -> impl Iterator<Item = (&str, &QueueReport, &Stats)> {
        self.reports.iter().filter_map(|one| Some((one.name.as_str(), one, one.stats.as_ref()?)))
    }
}

#[derive(Debug)]
pub struct Collected {
    pub scrape: Scrape,
    pub lateness: Vec<(String, Histogram)>,
}

type Reading = fn(&QueueReport, &Stats) -> f64;

const GAUGES: [(&str, &str, Reading); 19] = [
    (
        "behind_seconds",
        "How long due messages have waited for the queue's subscribers",
        |report, _| report.status().behind.as_secs_f64(),
    ),
    ("failing_groups", "Groups whose latest deliveries have failed", |_, stats| {
        stats.failing_groups as f64
    }),
    ("overdue_messages", "Scheduled messages past their due time", |_, stats| stats.overdue as f64),
    ("oldest_overdue_seconds", "How long the oldest of those has waited", |_, stats| {
        stats.behind.as_secs_f64()
    }),
    (
        "oldest_unblocked_seconds",
        "The same, leaving out blocked groups and closed windows",
        |_, stats| stats.unclaimed_for.as_secs_f64(),
    ),
    ("subscribers", "Streams on this server", |report, _| report.live.subscriber_count.into()),
    ("paused", "1 if the queue is paused", |report, _| u8::from(report.settings.paused).into()),
    ("capacity", "The queue's capacity, or 0", |report, _| report.settings.capacity as f64),
    ("rate_limit", "The claims allowed each second, or 0", |report, _| {
        report.settings.rate_limit.map_or(0.0, |limit| limit.per_second())
    }),
    ("copy_targets", "Queues that get copies", |report, _| report.settings.copy_to.len() as f64),
    (
        "waiting_dead_copies",
        "Copies of dead letters that their target has not taken",
        |_, stats| stats.waiting_dead_copies as f64,
    ),
    ("recurring_schedules", "Recurring schedules", |_, stats| stats.recurring as f64),
    ("groups", "Groups that have messages or an override", |_, stats| stats.groups as f64),
    ("blocked_groups", "Groups held back by a pause, a limit or a retry", |_, stats| {
        stats.blocked_groups as f64
    }),
    ("windows", "Windows in use, the queue's own included", |report, stats| {
        (stats.windows + u64::from(report.settings.window.is_some())) as f64
    }),
    ("packed_messages", "Scheduled messages that are stored compressed", |_, stats| {
        stats.packing.packed as f64
    }),
    ("packing_saved_bytes", "An estimate of the Redis memory that this saves", |_, stats| {
        stats.packing.saved_bytes as f64
    }),
    ("damaged_pages", "Pages of packed messages that cannot be read", |_, stats| {
        stats.packing.damaged_pages as f64
    }),
    ("failing_endpoints", "Push endpoints that are failing", |_, stats| {
        stats.failing_endpoints.count as f64
    }),
];

impl Collector for Collected {
    fn encode(&self, mut page: DescriptorEncoder) -> fmt::Result {
        let scrape = &self.scrape;
        for (name, help, value) in [
            ("redis_up", "1 while Redis takes writes", scrape.redis_up.into()),
            (
                "redis_replicas",
                "The fewest replicas that a write waits for",
                scrape.replicas.required.into(),
            ),
            (
                "redis_primaries_alone",
                "Primaries that have lost their last replica",
                scrape.replicas.primaries_alone as i64,
            ),
            (
                "sandbox",
                "1 if the store is a throwaway with a movable clock",
                scrape.sandbox.into(),
            ),
            ("scrape_complete", "1 if every queue is on this page", scrape.complete.into()),
        ] {
            page.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)?;
        }

        let help = "From due time to claim, on this server";
        let mut family =
            page.encode_descriptor("lateness_seconds", help, None, MetricType::Histogram)?;
        for (queue, histogram) in &self.lateness {
            histogram.encode(family.encode_family(&[("queue", queue.as_str())])?)?;
        }

        let mut family =
            page.encode_descriptor("messages", "Messages by state", None, MetricType::Gauge)?;
        for (queue, _, stats) in scrape.counted() {
            for (state, count) in [
                ("scheduled", stats.scheduled),
                ("leased", stats.leased),
                ("dead", stats.dead),
                ("held", stats.held),
            ] {
                family
                    .encode_family(&[("queue", queue), ("state", state)])?
                    .encode_gauge(&(count as i64))?;
            }
        }

        let help = "1 for the condition that the queue is in";
        let mut family = page.encode_descriptor("status", help, None, MetricType::Gauge)?;
        for report in &scrape.reports {
            let condition = report.status().condition.name().replace(' ', "_");
            family
                .encode_family(&[("queue", report.name.as_str()), ("condition", &condition)])?
                .encode_gauge(&1_i64)?;
        }

        let help = "Running totals over all servers";
        let mut family = page.encode_descriptor("outcomes", help, None, MetricType::Counter)?;
        for (queue, _, stats) in scrape.counted() {
            for (outcome, total) in OUTCOMES.into_iter().zip(stats.totals) {
                let labels = [("queue", queue), ("outcome", outcome)];
                prometheus_client::metrics::counter::ConstCounter::new(total)
                    .encode(family.encode_family(&labels)?)?;
            }
        }

        for (name, help, read) in GAUGES {
            let mut family = page.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (queue, report, stats) in scrape.counted() {
                family.encode_family(&[("queue", queue)])?.encode_gauge(&read(report, stats))?;
            }
        }
        Ok(())
    }
}
