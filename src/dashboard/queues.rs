//! The list of queues, and a queue's overview and schedules.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
};
use serde::Deserialize;

use super::{
    chart::Chart,
    page::{Header, Page, render},
    site::Site,
    text,
};
use crate::{
    api::Caller,
    domain::{
        forecast::Range,
        names::QueueName,
        queue::{OUTCOMES, QueueReport, Stats},
        recurring::{Recurring, Rule},
        routing::PartitionBy,
        time::Time,
    },
    engine::Detail,
};

const PAGE_SIZE: usize = 50;

/// Each range's name, its hours, and its number of bars.
const RANGES: [(&str, u64, u32); 3] = [("hour", 1, 60), ("day", 24, 48), ("month", 720, 60)];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    after: String,
    range: String,
    done: String,
}

#[derive(Template)]
#[template(path = "queues.html")]
struct List {
    reports: Vec<QueueReport>,
    next: Option<QueueName>,
    sandbox_offset: Option<Duration>,
    now: Time,
}

/// A word for how a queue is doing, and the class that colours it.
fn condition(report: &QueueReport) -> (String, &'static str) {
    match &report.stats {
        None => ("unreachable".into(), "bad"),
        Some(_) if report.settings.paused => ("paused".into(), "warn"),
        Some(_) if report.window_status().is_some_and(|it| !it.is_open) => ("closed".into(), ""),
        Some(stats) if stats.behind >= Duration::from_secs(2) => {
            (format!("{} behind", text::span(Duration::from_secs(stats.behind.as_secs()))), "bad")
        }
        Some(_) => ("on time".into(), "good"),
    }
}

/// The likeliest reason why a queue is behind.
fn explanation(report: &QueueReport, stats: &Stats) -> Option<&'static str> {
    let subscribers = &report.live.subscribers;
    Some(if stats.behind < Duration::from_secs(2) {
        return None;
    } else if report.settings.paused {
        "Messages are overdue because the queue is paused."
    } else if report.window_status().is_some_and(|it| !it.is_open) || stats.has_closed_lists {
        "Messages are overdue because their window is closed."
    } else if stats.failing_endpoints.count > 0 {
        "Messages are overdue because a push endpoint is failing."
    } else if subscribers.is_empty() && report.settings.push.is_some() {
        "Messages are overdue because no server runs with --push-allow."
    } else if subscribers.is_empty() {
        "Messages are overdue because nobody is subscribed."
    } else if subscribers.iter().all(|one| one.stuck) {
        "Messages are overdue because every subscriber has let a lease run out, and has not answered since."
    } else if stats.blocked_groups > 0 {
        "Messages are overdue, and some groups are held back by a pause, a limit or a retry."
    } else if report.settings.rate_limit.is_some() {
        "Messages are overdue, and the queue has a rate limit that may be holding them back."
    } else if report.settings.push.is_some() {
        "Messages fall due faster than the endpoints answer. Raise the concurrency of push."
    } else {
        "Messages fall due faster than subscribers answer. Add workers, or raise their max_in_flight."
    })
}

pub async fn list(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Query(params): Query<Params>,
) -> Page {
    let after = QueueName::new(&params.after).ok();
    let (reports, next) =
        site.api.admin.queue_reports(&caller, after, PAGE_SIZE, Detail::BRIEF).await?;
    render(&List {
        reports,
        next,
        sandbox_offset: site.api.monitoring.sandbox_offset(),
        now: site.api.monitoring.now(),
    })
}

#[derive(Template)]
#[template(path = "queue.html")]
struct Overview {
    header: Header,
    stats: Stats,
    report: QueueReport,
    range: &'static str,
    due_in_range: u64,
    due_later: u64,
    forecast: Chart,
    throughput: Chart,
    lateness: Chart,
    now: Time,
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Query(params): Query<Params>,
) -> Page {
    let header = Header::new(&caller.access, &params.queue, "overview", &params.done)?;
    let report = site
        .api
        .admin
        .queue_report(&caller, &header.queue, Detail { max_listed: 100, ..Detail::FULL })
        .await?;
    let (range, hours, bars) =
        RANGES.into_iter().find(|range| range.0 == params.range).unwrap_or(RANGES[0]);
    let (now, length) = (site.api.monitoring.now(), Duration::from_hours(hours));
    let asked = Range { start: Some(now), end: Some(now + length), bucket: Some(length / bars) };
    let forecast = site.api.admin.due_counts(&caller, &header.queue, asked).await?;
    render(&Overview {
        header,
        stats: report.stats.clone().unwrap_or_default(),
        range,
        due_in_range: forecast.buckets.iter().map(|bucket| bucket.count).sum(),
        due_later: forecast.later,
        forecast: Chart::forecast(&forecast, now, now + length),
        throughput: Chart::throughput(&report.live.activity, now),
        lateness: Chart::lateness(&report.live.activity, now),
        report,
        now,
    })
}

#[derive(Template)]
#[template(path = "recurring.html")]
struct Schedules {
    header: Header,
    schedules: Vec<Recurring>,
    next: Option<String>,
    now: Time,
}

pub async fn recurring(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Query(params): Query<Params>,
) -> Page {
    let header = Header::new(&caller.access, &params.queue, "recurring", &params.done)?;
    let (schedules, next) =
        site.api.admin.recurring_page(&caller, &header.queue, &params.after, PAGE_SIZE).await?;
    render(&Schedules { header, schedules, next, now: site.api.monitoring.now() })
}
