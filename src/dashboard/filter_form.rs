//! The filter of a list of messages, as it is typed and as it stands in URLs.

use std::time::Duration;

use serde::Deserialize;

use super::{
    user_text::{for_field, from_field, quoted},
    viewer::Viewer,
};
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
    /// The pattern of a row in the summary of errors.
    pub like: Option<String>,
    pub from: String,
    pub to: String,
}

impl FilterForm {
    pub fn state(&self) -> State {
        State::ALL.into_iter().find(|state| state.name() == self.state).unwrap_or(State::Scheduled)
    }

    /// Returns the form that shows `filter`, with its times in the viewer's zone.
    pub fn showing(viewer: &Viewer, filter: &Filter) -> Self {
        let time = |time: Option<Time>| time.map(|time| viewer.editable(time)).unwrap_or_default();
        Self {
            state: filter.state.map_or("", State::name).into(),
            prefix: for_field(&filter.id_prefix),
            group: for_field(filter.group_text()),
            tag: for_field(filter.tag_text()),
            error: filter.error_contains.clone(),
            like: filter.error_pattern.clone(),
            from: time(filter.due_after),
            to: time(filter.due_before),
        }
    }

    pub fn filter(&self, viewer: &Viewer) -> Result<Filter> {
        let time = |field, text: &str| {
            (!text.trim().is_empty()).then(|| viewer.read_time(field, text)).transpose()
        };
        limits::at_most("error", self.error.len(), limits::ERROR_BYTES, "bytes")?;
        limits::at_most("id", self.prefix.len(), limits::ID_BYTES + 2, "bytes")?;
        limits::at_most(
            "like",
            self.like.as_ref().map_or(0, String::len),
            limits::ERROR_BYTES,
            "bytes",
        )?;
        Ok(Filter {
            includes_ended: false,
            state: Some(self.state()),
            id_prefix: from_field(&self.prefix).into(),
            group: GroupName::optional("group", from_field(&self.group).into())?,
            tag: Tag::optional("tag", from_field(&self.tag).into())?,
            error_contains: self.error.trim().into(),
            error_pattern: self.like.clone(),
            due_after: time("due from", &self.from)?,
            due_before: time("due before", &self.to)?,
        })
    }
}

/// Returns the query that gives `filter` back. Its times are absolute, so it means the same later.
pub fn query(viewer: &Viewer, queue: &QueueName, filter: &Filter) -> String {
    let [from, to] = [filter.due_after, filter.due_before]
        .map(|time| time.map(|time| viewer.exact(time)).unwrap_or_default());
    let form = FilterForm::showing(viewer, filter);
    let pairs = [
        ("queue", queue.as_str()),
        ("state", &form.state),
        ("prefix", &form.prefix),
        ("group", &form.group),
        ("tag", &form.tag),
        ("error", &form.error),
        ("from", &from),
        ("to", &to),
    ];
    url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.iter().filter(|(_, value)| !value.is_empty()))
        .extend_pairs(form.like.iter().map(|pattern| ("like", pattern)))
        .finish()
}

/// Names the messages that match, such as `12 dead letters of the queue mail in the group “acme”`.
pub fn describe(viewer: &Viewer, queue: &QueueName, filter: &Filter, amount: &str) -> String {
    let noun = match filter.state.unwrap_or(State::Scheduled) {
        State::Dead => "dead letter".into(),
        state => format!("{} message", state.name()),
    };
    let given = |text: &str| Some(quoted(text)).filter(|_| !text.is_empty());
    let conditions = [
        given(filter.group_text()).map(|group| format!("in the group {group}")),
        given(filter.tag_text()).map(|tag| format!("with the tag {tag}")),
        given(&filter.id_prefix).map(|start| format!("whose id starts with {start}")),
        given(&filter.error_contains).map(|part| format!("whose error contains {part}")),
        filter.error_pattern.as_deref().map(|pattern| {
            given(pattern).map_or("with no error".into(), |it| format!("with the error {it}"))
        }),
        filter.due_after.map(|time| format!("due from {}", viewer.editable(time))),
        filter.due_before.map(|time| format!("due before {}", viewer.editable(time))),
    ];
    let conditions = Vec::from_iter(conditions.into_iter().flatten()).join(", ");
    let plural = if amount == "1" { "" } else { "s" };
    format!("{amount} {noun}{plural} of the queue {queue} {conditions}").trim_end().into()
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
