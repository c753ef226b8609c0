//! Formats messages and times, as text and as JSON.

use std::time::Duration;

use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

pub use super::values::{base64, instant, rfc3339, word};
use crate::{
    cli::output::{self, json},
    domain::{when, window::WindowText},
    proto::{DeliveryStatus, Item, Message, RetryPolicy, Window, message::Body},
};

/// Formats a time in `zone`, such as `2027-01-05 09:00:00 +08:00 (in 14m)`.
pub fn time_in(time: Option<prost_types::Timestamp>, zone: &TimeZone) -> String {
    instant(time).map_or_else(String::new, |time| {
        let local = time.to_zoned_datetime(zone.clone());
        format!("{} ({})", local.strftime("%F %T %:z"), when::relative(time, Timestamp::now()))
    })
}

pub fn time(time: Option<prost_types::Timestamp>) -> String {
    time_in(time, &crate::domain::time_zone::of_this_machine().unwrap_or(TimeZone::UTC))
}

/// Formats a time in `zone`, such as `2027-01-05 09:00:00 +08:00`.
pub fn local(time: Option<prost_types::Timestamp>, zone: TimeZone) -> String {
    instant(time)
        .map(|time| time.to_zoned_datetime(zone).strftime("%F %T %:z").to_string())
        .unwrap_or_default()
}

/// Formats a time relative to now, such as `in 14m`.
pub fn relative(time: Option<prost_types::Timestamp>) -> String {
    instant(time).map_or_else(|| "-".into(), |time| when::relative(time, Timestamp::now()))
}

pub fn duration(wire: Option<prost_types::Duration>) -> Duration {
    wire.and_then(|wire| wire.try_into().ok()).unwrap_or_default()
}

pub fn window_text(window: &Window) -> String {
    let Window { time_zone, open, closed_dates } = window.clone();
    WindowText { time_zone, open, closed_dates }.to_string()
}

/// Formats when a message is due, relative to now.
pub fn due(message: &Message) -> String {
    match message.remaining {
        Some(left) => format!("{} after resume", when::brief(duration(Some(left)))),
        None => relative(message.due_time),
    }
}

pub fn policy_text(policy: &RetryPolicy) -> String {
    let steps: Vec<_> =
        policy.delays.iter().map(|step| when::brief(duration(Some(*step)))).collect();
    format!("{} attempts: {}; jitter {}", policy.max_attempts, steps.join(", "), policy.jitter())
}

/// Returns a condition as it is shown to people, such as `on time`.
pub fn condition(status: &DeliveryStatus) -> String {
    word(status.condition().as_str_name(), "CONDITION_").replace('_', " ")
}

pub fn status_json(status: &DeliveryStatus) -> Value {
    json!({
        "condition": word(status.condition().as_str_name(), "CONDITION_"),
        "in_trouble": status.in_trouble,
        "summary": status.summary,
        "error": status.error,
        "behind_seconds": duration(status.behind).as_secs_f64(),
    })
}

pub fn state(message: &Message) -> String {
    word(message.state().as_str_name(), "STATE_")
}

/// Returns bytes as text if they are valid UTF-8, and otherwise as base64.
fn readable(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| format!("base64:{}", base64(bytes)), String::from)
}

/// Returns the body, or the bodies of a digest's items.
pub fn body(message: &Message) -> String {
    if message.items.is_empty() {
        return readable(message.bytes());
    }
    let bodies: Vec<_> = message.items.iter().map(|item| readable(item.bytes())).collect();
    format!("{}: {}", output::counted(bodies.len() as u64, "item"), bodies.join(" | "))
}

pub fn items_json(message: &Message) -> Value {
    message.items.iter().map(json::of).collect()
}

/// This does not use `json::of`, which would take `export` about three times the CPU time.
pub fn message_json(message: &Message) -> Value {
    let mut object = json!({
        "queue": message.queue,
        "id": message.id,
        "uid": message.uid,
        "state": state(message),
        "due_time": rfc3339(message.due_time),
        "create_time": rfc3339(message.create_time),
        "attempt": message.attempt,
        "seen": message.seen,
        "last_error": message.last_error,
        "headers": message.headers,
    });
    if let Some(policy) = &message.retry {
        object["retry"] = json::of(policy);
    }
    if let Some(time) = rfc3339(message.expire_time) {
        object["expire_time"] = time.into();
    }
    if !message.group.is_empty() {
        object["group"] = message.group.as_str().into();
    }
    if message.first_in_group {
        object["first_in_group"] = true.into();
    }
    if message.deaths > 0 {
        object["deaths"] = message.deaths.into();
    }
    if message.body_kept {
        object["body_kept"] = true.into();
    }
    if message.priority != 0 {
        object["priority"] = message.priority.into();
    }
    if !message.tags.is_empty() {
        object["tags"] = message.tags.clone().into();
    }
    if let Some(window) = &message.window {
        object["window"] = json::of(window);
    }
    if message.count_open_time {
        object["count_open_time"] = true.into();
    }
    if let Some(remaining) = message.remaining {
        object["remaining"] = remaining.to_string().into();
    }
    if let Some(time) = rfc3339(message.deadline_time) {
        object["deadline_time"] = time.into();
    }
    if !message.items.is_empty() {
        object["digest_key"] = message.digest_key.as_str().into();
        object["items"] = items_json(message);
    }
    match &message.body {
        Some(Body::Text(text)) => object["text"] = text.as_str().into(),
        Some(Body::Data(data)) => object["data"] = base64(data).into(),
        None => {}
    }
    object
}

pub fn message_text(message: &Message) -> String {
    let mut rows = vec![
        ("queue", message.queue.clone()),
        ("id", message.id.clone()),
        ("uid", message.uid.clone()),
        ("state", state(message)),
        ("group", message.group.clone()),
        (
            "priority",
            if message.priority == 0 { String::new() } else { message.priority.to_string() },
        ),
        ("due", if message.remaining.is_some() { due(message) } else { time(message.due_time) }),
        ("deadline", time(message.deadline_time)),
        ("window", message.window.as_ref().map(window_text).unwrap_or_default()),
        ("counts", if message.count_open_time { "open time only" } else { "" }.into()),
        ("created", time(message.create_time)),
        ("expires", time(message.expire_time)),
        ("retries", message.retry.as_ref().map(policy_text).unwrap_or_default()),
        ("attempts", message.attempt.to_string()),
        ("last error", message.last_error.clone()),
    ];
    rows.extend(message.tags.iter().map(|tag| ("tag", tag.clone())));
    rows.extend(message.headers.iter().map(|(name, value)| ("header", format!("{name}: {value}"))));
    rows.extend([("body", readable(message.bytes())), ("digest key", message.digest_key.clone())]);
    let item = |it: &Item| ("item", format!("{}: {}", it.id, readable(it.bytes())));
    rows.extend(message.items.iter().map(item));
    output::fields(&rows)
}
