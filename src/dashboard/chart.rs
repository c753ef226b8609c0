//! Bar charts, drawn as SVG on the server.

use std::time::Duration;

use askama::Template;

use super::{filter_form, text, viewer::Viewer};
use crate::domain::{
    activity::{Activity, SLOT},
    forecast::{Bucket, Forecast},
    names::QueueName,
    selection::Filter,
};

/// One interval on the time axis. It has a bar in front, and may have a paler one behind.
pub struct Column {
    front: f64,
    back: f64,
    tip: String,
    link: Option<String>,
}

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    columns: Vec<Column>,
    top: f64,
    top_label: String,
    axis: Vec<String>,
    /// Shown in place of bars when there are none.
    empty: &'static str,
}

impl askama::filters::HtmlSafe for Chart {}

impl Chart {
    fn new(
        columns: Vec<Column>,
        label: fn(f64) -> String,
        axis: Vec<String>,
        empty: &'static str,
    ) -> Self {
        let top = columns.iter().map(|column| column.front.max(column.back)).fold(0.0, f64::max);
        Self { columns, top, top_label: label(top), axis, empty }
    }

    /// A bar's height in percent. Any value above zero is tall enough to see.
    fn height(&self, value: &f64) -> f64 {
        if *value > 0.0 { (100.0 * value / self.top).max(1.5) } else { 0.0 }
    }

    /// Each bar links to its messages. The pale part is ticks, and messages that will wait for the window.
    pub fn forecast(
        viewer: &Viewer,
        queue: &QueueName,
        forecast: &Forecast,
        width: Duration,
    ) -> Self {
        let pattern = if width > Duration::from_hours(1) { "%b %-d" } else { "%H:%M" };
        let column = |&Bucket { start, count, ticks, is_closed }: &Bucket| {
            let filter = Filter {
                due_after: Some(start),
                due_before: Some(start + width),
                ..Filter::default()
            };
            let ticks_text = if ticks > 0 {
                format!(" and {} ticks", text::count(ticks))
            } else {
                String::new()
            };
            let closed_text = if is_closed { ", while the window is closed" } else { "" };
            Column {
                front: if is_closed { 0.0 } else { count as f64 },
                back: (count + ticks) as f64,
                tip: format!(
                    "{} due{ticks_text} from {}{closed_text}",
                    text::count(count),
                    viewer.format(start, "%F %R")
                ),
                link: Some(format!("messages?{}", filter_form::query(viewer, queue, &filter))),
            }
        };
        let (start, length) = (
            forecast.buckets.first().map_or(viewer.now, |it| it.start),
            width * forecast.buckets.len() as u32,
        );
        let axis =
            (0..=4).map(|quarter| viewer.format(start + length * quarter / 4, pattern)).collect();
        Self::new(
            forecast.buckets.iter().map(column).collect(),
            |top| text::count(top as u64),
            axis,
            "Nothing falls due in this range.",
        )
    }

    pub fn throughput(viewer: &Viewer, activity: &Activity) -> Self {
        let columns = activity.until(viewer.now).map(|(start, slot)| Column {
            link: None,
            front: slot.delivered as f64 / SLOT.as_secs_f64(),
            back: slot.scheduled as f64 / SLOT.as_secs_f64(),
            tip: format!(
                "{}: {} delivered, {} scheduled",
                viewer.format(start, "%T"),
                slot.delivered,
                slot.scheduled
            ),
        });
        Self::new(
            columns.collect(),
            |top| {
                if top < 100.0 {
                    format!("{top:.1}/s")
                } else {
                    format!("{}/s", text::count(top as u64))
                }
            },
            recent_axis(),
            "No traffic in the last 10 minutes.",
        )
    }

    pub fn lateness(viewer: &Viewer, activity: &Activity) -> Self {
        let columns = activity.until(viewer.now).map(|(start, slot)| {
            let mean = slot.lateness.div_f64(slot.delivered.max(1) as f64);
            Column {
                link: None,
                front: mean.as_secs_f64(),
                back: slot.worst_lateness.as_secs_f64(),
                tip: format!(
                    "{}: mean {}, worst {}",
                    viewer.format(start, "%T"),
                    text::span(mean),
                    text::span(slot.worst_lateness)
                ),
            }
        });
        let label = |top| text::span(Duration::from_secs_f64(top));
        Self::new(columns.collect(), label, recent_axis(), "No deliveries in the last 10 minutes.")
    }
}

fn recent_axis() -> Vec<String> {
    ["10m ago", "5m ago", "now"].map(String::from).into()
}
