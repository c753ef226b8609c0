//! The filter of a list of messages, as it is typed and as it stands in URLs.

use std::time::Duration;

use serde::Deserialize;

use super::viewer::Viewer;
use crate::domain::{
    attributes::{GroupName, Tag},
    error::Result,
    limits,
    message::State,
    names::QueueName,
    selection::Filter,
    time::Time,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FilterForm {
    pub state: String,
    pub prefix: String,
    pub group: String,
    pub tag: String,
    pub error: String,
    pub from: String,
    pub to: String,
}

impl FilterForm {
    pub fn state(&self) -> State {
        State::ALL.into_iter().find(|state| state.name() == self.state).unwrap_or(State::Scheduled)
    }

    /// Spaces around a value come from pasting it, and are dropped.
    pub fn filter(&self, viewer: &Viewer) -> Result<Filter> {
        let time = |field, text: &str| {
            (!text.trim().is_empty()).then(|| viewer.read_time(field, text)).transpose()
        };
        limits::at_most("error", self.error.len(), limits::ERROR_BYTES, "bytes")?;
        Ok(Filter {
            includes_ended: false,
            state: Some(self.state()),
            id_prefix: self.prefix.trim().into(),
            group: GroupName::optional("group", self.group.trim().into())?,
            tag: Tag::optional("tag", self.tag.trim().into())?,
            error_contains: self.error.trim().into(),
            error_pattern: None,
            due_after: time("from", &self.from)?,
            due_before: time("to", &self.to)?,
        })
    }
}

/// Returns the query that gives `filter` back. Its times are absolute, so it means the same later.
pub fn query(viewer: &Viewer, queue: &QueueName, filter: &Filter) -> String {
    let [from, to] = [filter.due_after, filter.due_before]
        .map(|time| time.map(|time| viewer.exact(time)).unwrap_or_default());
    let pairs = [
        ("queue", queue.as_str()),
        ("state", filter.state.map_or("", State::name)),
        ("prefix", &filter.id_prefix),
        ("group", filter.group_text()),
        ("tag", filter.tag_text()),
        ("error", &filter.error_contains),
        ("from", &from),
        ("to", &to),
    ];
    url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.iter().filter(|(_, value)| !value.is_empty()))
        .finish()
}

/// Returns the ranges of due time that people often ask for. The night lasts from 18:00 to 06:00.
pub fn common_ranges(viewer: &Viewer) -> [(&'static str, Option<Time>, Option<Time>); 4] {
    let now = Time(viewer.now.0 - viewer.now.0 % 1_000_000);
    let evening = viewer
        .zone
        .to_datetime(now.timestamp())
        .saturating_sub(jiff::SignedDuration::from_hours(6))
        .date();
    let local = |date: jiff::civil::Date, hour| {
        viewer
            .zone
            .to_timestamp(date.at(hour, 0, 0, 0))
            .ok()
            .map(|time| Time::from_nanos(time.as_nanosecond()))
    };
    [
        ("overdue", None, Some(now)),
        ("next hour", Some(now), Some(now + Duration::from_hours(1))),
        (
            "tonight",
            local(evening, 18),
            evening.tomorrow().ok().and_then(|morning| local(morning, 6)),
        ),
        ("next 24 hours", Some(now), Some(now + Duration::from_hours(24))),
    ]
}
