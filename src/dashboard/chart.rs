//! Bar charts, drawn as SVG on the server.

use askama::Template;

use super::text;
use crate::domain::{
    activity::{Activity, SLOT},
    forecast::{Bucket, Forecast},
    time::Time,
};

/// Single interval on the time axis. It has a bar in front, and may have a paler one behind.
pub struct Column {
    front: f64,
    back: f64,
    tip: String,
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

    pub fn forecast(forecast: &Forecast, now: Time, end: Time) -> Self {
        let column = |&Bucket { start, count, is_closed, .. }: &Bucket| Column {
            front: if is_closed { 0.0 } else { count as f64 },
            back: count as f64,
            tip: format!(
                "{} due from {}{}",
                text::count(count),
                text::utc(start),
                if is_closed { ", while the window is closed" } else { "" }
            ),
        };
        let mark = |sixth| text::relative(now + (end - now) * sixth / 6, now);
        let columns = forecast.buckets.iter().map(column).collect();
        Self::new(
            columns,
            |top| text::count(top as u64),
            (0..=6).map(mark).collect(),
            "Nothing falls due in this range.",
        )
    }

    pub fn throughput(activity: &Activity, now: Time) -> Self {
        let columns = activity.until(now).map(|(start, slot)| Column {
            front: slot.delivered as f64 / SLOT.as_secs_f64(),
            back: slot.scheduled as f64 / SLOT.as_secs_f64(),
            tip: format!(
                "{}: {} delivered, {} scheduled",
                text::utc(start),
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

    pub fn lateness(activity: &Activity, now: Time) -> Self {
        let columns = activity.until(now).map(|(start, slot)| {
            let mean = slot.lateness.div_f64(slot.delivered.max(1) as f64);
            Column {
                front: mean.as_secs_f64(),
                back: slot.worst_lateness.as_secs_f64(),
                tip: format!(
                    "{}: mean {}, worst {}",
                    text::utc(start),
                    text::span(mean),
                    text::span(slot.worst_lateness)
                ),
            }
        });
        let label = |top| text::span(std::time::Duration::from_secs_f64(top));
        Self::new(columns.collect(), label, recent_axis(), "No deliveries in the last 10 minutes.")
    }
}

fn recent_axis() -> Vec<String> {
    ["10m ago", "5m ago", "now"].map(String::from).into()
}
