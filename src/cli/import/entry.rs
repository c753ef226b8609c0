//! Turns one CSV row or JSON line into a schedule request.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::{
    civil::DateTime,
    tz::{Offset, TimeZone},
};

use super::{
    columns::{Columns, Role},
    csv::Cell,
    databases,
    ids::IdGenerator,
    units::Unit,
};
use crate::{
    api::convert::values::unix_nanos,
    cli::args::due::wire_time,
    domain::{error::Quoted, local_time, local_time::DateOrder, when},
    proto::{
        Origin, RetryPolicy, ScheduleRequest, Window,
        schedule_request::{Body, Due},
        wire_duration,
    },
};

/// The years 2000 to 2100 as a spreadsheet stores dates, in days since 1900.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 36_526.0..73_051.0;

/// The fields of one row or line, before its times and body are parsed.
#[derive(Default)]
pub struct Entry {
    pub queue: Option<String>,
    pub id: Option<String>,
    pub due: Option<String>,
    pub delay: Option<String>,
    pub text: Option<String>,
    /// A binary body, in base64.
    pub data: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub expire_after: Option<String>,
    pub expires: Option<prost_types::Timestamp>,
    pub retry: Option<RetryPolicy>,
    pub group: String,
    pub priority: i32,
    pub tags: Vec<String>,
    pub window: Option<Window>,
    pub count_open_time: bool,
    pub origin: Origin,
    /// The cells of ignored columns. They go into a generated id, because they may be the only
    /// difference between two rows.
    pub ignored: String,
}

/// What the file itself may not say: the queue, the time zone, and the order of day and month.
pub struct ParseOptions {
    pub queue: Option<String>,
    pub zone: Option<TimeZone>,
    pub order: Option<DateOrder>,
    /// The window of each message that has none of its own.
    pub window: Option<Window>,
}

impl Entry {
    pub fn from_row(columns: &Columns, cells: Vec<Cell>) -> Result<Self> {
        let needed = columns.roles.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        ensure!(cells.len() >= needed, "it has {} of the header's {needed} columns", cells.len());
        let (mut entry, mut time) = (Self::default(), None);
        for (index, mut cell) in cells.into_iter().enumerate() {
            let role = columns.roles.get(index).and_then(Option::as_ref);
            if role != Some(&Role::Ignore) && databases::is_null(&cell, role == Some(&Role::Text)) {
                cell.text.clear();
            }
            let value = Some(cell.text.trim().to_owned()).filter(|text| !text.is_empty());
            match role {
                None => ensure!(
                    value.is_none(),
                    "column {} has a value and no heading; quote a cell that has {:?} in it",
                    index + 1,
                    columns.delimiter
                ),
                Some(Role::Ignore) => entry.ignored.extend([cell.text.trim(), "\0"]),
                Some(Role::Id) => {
                    entry.id = Some(spreadsheet_id("id", &value.unwrap_or_default())?)
                }
                Some(Role::Queue) => entry.queue = value,
                Some(Role::Due) => entry.due = value,
                Some(Role::Time) => time = Some(value),
                Some(Role::Delay) => entry.delay = value,
                Some(Role::Data) => entry.data = value,
                Some(Role::ExpireAfter) => entry.expire_after = value,
                Some(Role::Group) => {
                    entry.group = spreadsheet_id("group", &value.unwrap_or_default())?
                }
                Some(Role::Priority) => {
                    entry.priority = value.map_or(Ok(0), |text| priority(&text))?
                }
                Some(Role::Tags) => {
                    let tags = databases::tags(&cell.text)?;
                    let tags = tags.iter().filter(|tag| !tag.is_empty());
                    entry.tags =
                        tags.map(|tag| spreadsheet_id("tag", tag)).collect::<Result<_>>()?;
                }
                Some(Role::Header(name)) => {
                    entry.headers.extend(value.map(|value| (name.clone(), value)))
                }
                Some(Role::Text) if !cell.quoted && databases::is_hexadecimal(cell.text.trim()) => {
                    bail!(
                        "its body is in hexadecimal; export it with convert_from(body, 'UTF8'), or as base64 under the heading data"
                    )
                }
                // Spaces around a body are part of it, unless the file pads its headings too.
                Some(Role::Text)
                    if !cell.quoted
                        && columns.headings[index].text.trim() != columns.headings[index].text =>
                {
                    entry.text = value
                }
                Some(Role::Text) => entry.text = Some(cell.text).filter(|text| !text.is_empty()),
            }
        }
        if let (Some(date), Some(time)) = (&entry.due, time) {
            entry.due = Some(format!("{date} {}", time.context("it has a date and no time")?));
        }
        Ok(entry)
    }

    /// The order of day and month, if the due time is valid in only one order.
    pub fn date_order(&self) -> Option<DateOrder> {
        let fits = |order| {
            local_time::parse(self.due.as_deref().unwrap_or(""), &TimeZone::UTC, Some(order))
                .is_ok()
        };
        match (fits(DateOrder::Dmy), fits(DateOrder::Mdy)) {
            (true, false) => Some(DateOrder::Dmy),
            (false, true) => Some(DateOrder::Mdy),
            _ => None,
        }
    }

    pub fn into_request(
        self,
        parse_options: &ParseOptions,
        id_generator: &mut IdGenerator,
    ) -> Result<ScheduleRequest> {
        let delay = |field: &str, text: &str| {
            when::delay(text).map_err(|cause| anyhow!("{field}: {cause}"))
        };
        let due = match (&self.due, &self.delay) {
            (Some(due), None) => parse_options.due(due)?,
            (None, Some(text)) => Due::Delay(wire_duration(delay("delay", text)?)),
            (None, None) => Due::Delay(self.origin.remaining.context("it has no due time")?),
            _ => bail!("it has both a due time and a delay"),
        };
        // A window can have moved a message past its expiry. It moves it there again from just before.
        let due = match (due, self.expires.filter(|_| self.window.is_some())) {
            (Due::DueTime(due), Some(expires)) if expires.seconds < due.seconds => {
                Due::DueTime(prost_types::Timestamp { seconds: expires.seconds - 1, ..expires })
            }
            (due, _) => due,
        };
        let expire_after = match (self.expire_after, self.expires, &due) {
            (None, Some(expires), Due::DueTime(due)) => {
                let nanos = unix_nanos("expire_time", expires)? - unix_nanos("due_time", *due)?;
                Some(Duration::from_nanos(nanos.clamp(1, i64::MAX.into()) as u64))
            }
            (text, None, _) => text.map(|text| delay("expire_after", &text)).transpose()?,
            _ => bail!("expire_time needs a due time that is an instant, and no expire_after"),
        };
        let body = match (self.text, self.data) {
            (text, None) => text.map(Body::Text),
            (None, Some(data)) => Some(Body::Data(base64(&data)?.into())),
            _ => bail!("it has both text and data"),
        };
        let mut request = ScheduleRequest {
            due: Some(due),
            body,
            headers: self.headers,
            expire_after: expire_after.map(wire_duration),
            retry: self.retry,
            group: self.group,
            priority: self.priority,
            tags: self.tags,
            window: self.window,
            count_open_time: self.count_open_time,
            ..ScheduleRequest::default()
        };
        request.id = self.id.unwrap_or_else(|| {
            let content = [prost::Message::encode_to_vec(&request), self.ignored.into()].concat();
            let slash = if request.group.is_empty() { "" } else { "/" };
            format!("{}{slash}row-{}", request.group, id_generator.next(&content))
        });
        ensure!(!request.id.is_empty(), "its id is empty");
        Ok(ScheduleRequest {
            queue: parse_options
                .queue
                .clone()
                .or(self.queue)
                .context("it names no queue; give --queue")?,
            origin: Some(self.origin),
            window: request.window.or_else(|| parse_options.window.clone()),
            ..request
        })
    }
}

/// Reads base64, which databases and mail programs wrap in lines.
pub fn base64(text: &str) -> Result<Vec<u8>> {
    let hex = text.strip_prefix("\\x").or(text.strip_prefix("0x"));
    ensure!(
        !hex.is_some_and(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit())),
        "data is hexadecimal; export it as base64"
    );
    let joined: String = text.lines().map(str::trim).collect();
    STANDARD.decode(joined).context("data is not base64; a plain body goes in text")
}

/// Whether `text` would be a valid due time with some choice of `--zone` and `--date-order`.
pub fn is_a_time(text: &str) -> bool {
    let parse_options = |order| ParseOptions {
        queue: None,
        zone: Some(TimeZone::UTC),
        order: Some(order),
        window: None,
    };
    [DateOrder::Dmy, DateOrder::Mdy].into_iter().any(|order| parse_options(order).due(text).is_ok())
}

/// Whether `text` could be a date and hour with no separators, such as `2027010509` or
/// `2701050900`. Read as seconds since 1970, either would be past the year 2033.
fn is_a_packed_date(text: &str) -> bool {
    let fits = |form| DateTime::strptime(form, text).is_ok();
    text.len() == 10
        && text.starts_with('2')
        && ((text.starts_with("20") && fits("%Y%m%d%H")) || fits("%y%m%d%H%M"))
}

/// Whether `text` is like `1.23457E+11`, which is how a spreadsheet rounds a long number.
fn is_rounded(text: &str) -> bool {
    text.to_ascii_lowercase().contains("e+") && text.replace(',', ".").parse::<f64>().is_ok()
}

/// Reads a priority, which a spreadsheet may have written as `1.0` or with a typographic minus.
fn priority(text: &str) -> Result<i32> {
    let number = text.replace('\u{2212}', "-").replace(',', ".").parse::<f64>().ok();
    let whole = number.filter(|number| number.fract() == 0.0).map(|number| number as i32);
    whole.with_context(|| {
        format!("the priority {} is not a whole number from -2 to 2", Quoted(text))
    })
}

/// Reads an id, a group or a tag. It unwraps `="007"`, which exports write to stop a spreadsheet
/// from dropping the zeros.
fn spreadsheet_id(what: &str, text: &str) -> Result<String> {
    ensure!(
        !is_rounded(text),
        "a spreadsheet has rounded the {what} {}; format the column as text",
        Quoted(text)
    );
    Ok(text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).into())
}

impl ParseOptions {
    fn due(&self, text: &str) -> Result<Due> {
        ensure!(!is_rounded(text), "a spreadsheet has rounded the due time {}", Quoted(text));
        if let Ok(number) = text.parse::<f64>() {
            ensure!(
                !SPREADSHEET_DAYS.contains(&number),
                "the due time {text} may be a spreadsheet's number for a date; format the column as a date, or give a delay its unit"
            );
            ensure!(
                !is_a_packed_date(text),
                "the due time {text} may be seconds since 1970, or a date and an hour; write it as a date"
            );
            let unit = Unit::detect(number).context("write a date, or a delay with its unit")?;
            return Ok(Due::DueTime(wire_time(unit.instant(number, self.zone.as_ref())?)));
        } else if let Ok(delay) = when::delay(text) {
            return Ok(Due::Delay(wire_duration(delay)));
        }
        let read = |zone: &TimeZone| match local_time::parse(text, zone, self.order) {
            Err(cause) if cause.ends_with(local_time::AMBIGUOUS_ORDER) => {
                bail!("{cause}, or give --date-order")
            }
            other => other.map_err(anyhow::Error::msg),
        };
        let time = read(self.zone.as_ref().unwrap_or(&TimeZone::UTC))?;
        if self.zone.is_none() && read(&TimeZone::fixed(Offset::constant(1)))? != time {
            bail!("{} has no UTC offset; give --zone, such as UTC or Europe/Berlin", Quoted(text));
        }
        Ok(Due::DueTime(wire_time(time)))
    }
}
