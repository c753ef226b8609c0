//! Parses one line of JSON, as `export` writes it or as a person might.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::Value;

use super::entry::{Entry, base64};
use crate::{
    domain::when,
    proto::{Item, Origin, RetryPolicy, Window, item::Body, wire_duration},
};

/// The fields of one line. An unknown field is refused, because it may be a misspelling.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Line {
    queue: Option<String>,
    id: Value,
    uid: Option<String>,
    #[serde(alias = "body")]
    text: Option<String>,
    data: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    #[serde(alias = "dueTime", alias = "due", alias = "when")]
    due_time: Value,
    delay: Option<String>,
    #[serde(alias = "expireAfter")]
    expire_after: Option<String>,
    #[serde(alias = "expireTime")]
    expire_time: Option<String>,
    retry: Option<Policy>,
    group: Value,
    priority: Option<i32>,
    tags: Option<Vec<String>>,
    #[serde(alias = "createTime")]
    create_time: Option<String>,
    state: Option<String>,
    attempt: Option<u32>,
    seen: bool,
    #[serde(alias = "firstInGroup")]
    first_in_group: bool,
    #[serde(alias = "lastError")]
    last_error: Option<String>,
    window: Option<WindowFields>,
    #[serde(alias = "countOpenTime")]
    count_open_time: bool,
    remaining: Option<String>,
    #[serde(alias = "deadlineTime")]
    deadline_time: Option<String>,
    #[serde(alias = "digestKey")]
    digest_key: Option<String>,
    items: Option<Vec<ItemFields>>,
    #[serde(alias = "bodyKept")]
    body_kept: bool,
    deaths: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ItemFields {
    id: String,
    text: Option<String>,
    data: Option<String>,
    headers: BTreeMap<String, String>,
    #[serde(alias = "createTime")]
    create_time: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = r#"an object such as {"time_zone": "UTC", "open": ["08:00-21:00"]}"#
)]
struct WindowFields {
    #[serde(alias = "timeZone")]
    time_zone: String,
    open: Vec<String>,
    #[serde(alias = "closedDates")]
    closed_dates: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Policy {
    #[serde(alias = "maxAttempts")]
    max_attempts: u32,
    delays: Vec<String>,
    jitter: Option<f64>,
}

fn parse(text: &str) -> Result<Line> {
    let explain = |field: String, error: serde_json::Error| {
        let hint = match field.as_str() {
            _ if error.is_eof() => "; each object must be whole on one line",
            "text" | "body" if error.is_data() => {
                "; write the body as a string, which `jq -c '.body |= tojson'` does for JSON"
            }
            _ => "",
        }
        .replace(".body", &format!(".{field}"));
        let names_a_value =
            error.is_data() && field != "." && !error.to_string().starts_with("unknown field");
        let field = if names_a_value { format!("{field}: ") } else { String::new() };
        anyhow!("{field}{}{hint}", error.to_string().replace("line 1 column", "column"))
    };
    let mut json = serde_json::Deserializer::from_str(text);
    let line = serde_path_to_error::deserialize(&mut json)
        .map_err(|error| explain(error.path().to_string(), error.into_inner()))?;
    json.end().map_err(|error| explain(String::new(), error))?;
    Ok(line)
}

fn name(field: &str, value: Value) -> Result<Option<String>> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        Value::Number(number) if !number.is_f64() => Ok(Some(number.to_string())),
        _ => bail!("{field} must be a string, or a 64-bit whole number"),
    }
}

pub fn is_comment(line: &str) -> bool {
    ["#", "//", "--"].iter().any(|marker| line.trim_start().starts_with(marker))
}

fn time(field: &str, text: Option<String>) -> Result<Option<prost_types::Timestamp>> {
    text.map(|text| text.parse().with_context(|| format!("{field} is not an RFC 3339 time")))
        .transpose()
}

fn item(ItemFields { id, text, data, headers, create_time }: ItemFields) -> Result<Item> {
    let body = match (text, data) {
        (text, None) => text.map(Body::Text),
        (None, Some(data)) => Some(Body::Data(base64(&data)?.into())),
        _ => bail!("an item has both text and data"),
    };
    Ok(Item { id, body, headers, create_time: time("an item's create_time", create_time)? })
}

pub fn read(text: &str) -> Result<Entry> {
    let line = parse(text)?;
    let state = line.state.unwrap_or_default().to_lowercase();
    let state = state.trim_start_matches("state_");
    match state {
        "held" if line.remaining.is_none() => {
            bail!("a held message needs remaining, such as \"2h\"")
        }
        "" | "held" => {}
        _ if line.remaining.is_some() => bail!("only a held message can have remaining"),
        "scheduled" | "leased" | "dead" => {}
        "done" if line.body_kept => {}
        _ => bail!("state must be scheduled, leased, dead or held, or done with body_kept"),
    }
    let running = u32::from(state == "leased");
    let delay = |text: &String| when::delay(text).map_err(|cause| anyhow!("retry: {cause}"));
    let retry = line.retry.map(|Policy { max_attempts, delays, jitter }| {
        let delays = delays.iter().map(delay).collect::<Result<Vec<Duration>>>()?;
        anyhow::Ok(RetryPolicy {
            max_attempts,
            delays: delays.into_iter().map(wire_duration).collect(),
            jitter,
        })
    });
    let remaining = line
        .remaining
        .map(|text| when::delay(&text))
        .transpose()
        .map_err(|cause| anyhow!("remaining: {cause}"))?;
    Ok(Entry {
        window: line.window.map(|WindowFields { time_zone, open, closed_dates }| Window {
            time_zone,
            open,
            closed_dates,
        }),
        count_open_time: line.count_open_time,
        queue: line.queue,
        id: name("id", line.id)?,
        group: name("group", line.group)?.unwrap_or_default(),
        priority: line.priority.unwrap_or(0),
        tags: line.tags.unwrap_or_default(),
        due: match line.due_time {
            Value::Null => None,
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        },
        delay: line.delay,
        text: line.text,
        data: line.data,
        headers: line.headers.unwrap_or_default(),
        expire_after: line.expire_after,
        expires: time("expire_time", line.expire_time)?,
        retry: retry.transpose()?,
        origin: Origin {
            create_time: time("create_time", line.create_time)?,
            attempt: line.attempt.unwrap_or(0).saturating_sub(running),
            last_error: line.last_error.unwrap_or_default(),
            dead: state == "dead",
            done: state == "done",
            deaths: line.deaths,
            seen: line.seen || running > 0,
            first_in_group: line.first_in_group,
            remaining: remaining.map(wire_duration),
            deadline_time: time("deadline_time", line.deadline_time)?,
            uid: line.uid.unwrap_or_default(),
            digest_key: line.digest_key.unwrap_or_default(),
            items: line.items.into_iter().flatten().map(item).collect::<Result<_>>()?,
        },
        ignored: String::new(),
    })
}
