//! A queue's counts, charts, subscribers and settings.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
};
use serde::Deserialize;

use super::{
    chart::Chart,
    header::Header,
    page::{Page, render},
    site::Site,
    text, user_text,
    viewer::Viewer,
};
use crate::{
    domain::{
        access::Right,
        delay_cause::DelayCause,
        error::Error,
        forecast::{Forecast, Range},
        names::QueueName,
        queue::{OUTCOMES, QueueReport, Stats},
        routing::PartitionBy,
        setting::{Setting, Value},
        size,
        time::{Time, micros},
    },
    engine::Detail,
};

/// Each range's name, its hours, and its number of bars.
const RANGES: [(&str, u64, u32); 3] = [("hour", 1, 60), ("day", 24, 48), ("month", 720, 60)];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    range: String,
}

#[derive(Template)]
#[template(path = "queue.html")]
struct Overview {
    viewer: Viewer,
    header: Header,
    stats: Stats,
    report: QueueReport,
    range: &'static str,
    forecast: Forecast,
    falling_due: Chart,
    throughput: Chart,
    lateness: Chart,
}

impl Overview {
    fn setting_text(setting: &Setting, value: &Value) -> String {
        value.text(setting.unset.dashboard, text::span)
    }

    /// If a setting names queues, returns those that the viewer may read, and how many others it names.
    fn linked_queues<'a>(&self, value: &'a Value) -> Option<(Vec<&'a QueueName>, usize)> {
        let Value::Queues(all) = value else { return None };
        let (readable, others): (Vec<_>, Vec<_>) =
            all.iter().partition(|queue| self.viewer.caller.access.allows(Right::Read, queue));
        value.is_set().then_some((readable, others.len()))
    }

    /// Returns the messages and the ticks within the range.
    fn in_range(&self) -> (u64, u64) {
        self.forecast
            .buckets
            .iter()
            .fold((0, 0), |(count, ticks), bucket| (count + bucket.count, ticks + bucket.ticks))
    }
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let header = Header::load(
        &site,
        &viewer,
        &params.queue,
        "overview",
        Detail { max_listed: 100, ..Detail::FULL },
    )
    .await?;
    let report = header
        .report
        .clone()
        .ok_or_else(|| Error::Unavailable("the queue's Redis node does not answer".into()))?;
    let (range, hours, bars) =
        RANGES.into_iter().find(|range| range.0 == params.range).unwrap_or(RANGES[0]);
    let width = Duration::from_hours(hours) / bars;
    let start = Time(viewer.now.0 - viewer.now.0 % micros(width));
    let asked = Range { start: Some(start), end: Some(start + width * bars), bucket: Some(width) };
    let forecast = site.api.admin.due_counts(&viewer.caller, &header.queue, asked).await?;
    render(&Overview {
        stats: report.stats.clone().unwrap_or_default(),
        falling_due: Chart::forecast(&viewer, &header.queue, &forecast, width),
        throughput: Chart::throughput(&viewer, &report.live.activity),
        lateness: Chart::lateness(&viewer, &report.live.activity),
        range,
        forecast,
        report,
        header,
        viewer,
    })
}
