//! Formats numbers, times and bodies for the pages. The results are not HTML-safe; the templates
//! escape them.

use std::{borrow::Borrow, fmt::Write, time::Duration};

use super::user_text;
pub use crate::domain::numbers::{count, counted};
use crate::domain::{
    attributes::GroupName,
    message::{Message, Payload},
    names::QueueName,
    retry::RetryPolicy,
    status::{Condition, Status},
    time::Time,
    when,
};

/// A page shows at most this much of a body.
const MAX_SHOWN_BYTES: usize = 64 * 1_024;

pub fn span(duration: impl Borrow<Duration>) -> String {
    match *duration.borrow() {
        short if short < Duration::from_millis(10) && !short.is_zero() => {
            format!("{:.1}ms", short.as_secs_f64() * 1e3)
        }
        long => when::brief(long),
    }
}

pub fn relative(time: impl Borrow<Time>, now: impl Borrow<Time>) -> String {
    when::relative(time.borrow().timestamp(), now.borrow().timestamp())
}

pub fn utc(time: impl Borrow<Time>) -> String {
    time.borrow().timestamp().strftime("%F %T UTC").to_string()
}

pub fn policy(policy: &RetryPolicy) -> String {
    let steps: Vec<_> = policy.delays().iter().map(span).collect();
    format!("{} attempts: {}", policy.max_attempts(), steps.join(", "))
}

/// Returns the word on a status's badge.
pub fn condition(status: &Status) -> String {
    match status.condition {
        Condition::Behind => {
            format!("{} behind", span(Duration::from_secs(status.behind.as_secs())))
        }
        other => other.name().into(),
    }
}

/// Returns the CSS class that colours a status.
pub fn colour(status: &Status) -> &'static str {
    match status.condition {
        Condition::OnTime => "good",
        worst if worst <= Condition::Behind => "bad",
        lesser if lesser.is_trouble() => "warn",
        _ => "",
    }
}

pub fn in_url(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}

/// Returns a name as the value of a filter in a URL.
pub fn in_filter(name: &str) -> String {
    in_url(&user_text::for_field(name)).to_string()
}

/// Returns the address of the list that has only this group.
pub fn group_link(queue: &QueueName, group: &GroupName) -> String {
    format!("groups?queue={queue}&prefix={}", in_filter(&group.sort_key()))
}

/// Returns the query that names a message, a group or a schedule.
pub fn naming(queue: &QueueName, id: &str) -> String {
    format!("queue={queue}&id={}", in_url(id))
}

/// Like `naming`, but for this one use of the id.
pub fn naming_exactly(queue: &QueueName, message: &Message) -> String {
    format!(
        "{}&uid={}",
        naming(queue, message.id.as_str()),
        message.acceptance.uid(queue.into(), &message.id)
    )
}

pub fn bytes(payload: &Payload) -> &[u8] {
    payload.body.as_ref().map_or(&[], |body| body.as_bytes())
}

pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

pub fn as_text(bytes: &[u8]) -> Option<&str> {
    let printable = |character: char| !character.is_control() || character.is_whitespace();
    str::from_utf8(bytes).ok().filter(|text| text.chars().all(printable))
}

/// The start of a body, for a table.
pub fn preview(payload: &Payload) -> String {
    if let Some(digest) = &payload.digest {
        return format!("a digest of {}", counted(digest.items.len() as u64, "item"));
    }
    match as_text(bytes(payload)) {
        Some(text) => user_text::visible(&String::from_iter(text.chars().take(120))),
        None => format!("{} bytes", count(bytes(payload).len() as u64)),
    }
}

/// A body rendered as JSON, text or hex. It takes the requested form if that is possible, and
/// otherwise the first of those that is.
pub struct Body {
    pub forms: Vec<&'static str>,
    pub form: &'static str,
    pub shown: String,
    pub length: u64,
    pub is_cut: bool,
}

impl Body {
    pub fn of(payload: &Payload, asked: &str) -> Self {
        let (bytes, text) = (bytes(payload), as_text(bytes(payload)));
        let possible =
            [text.filter(|text| is_json(text)).map(|_| "json"), text.map(|_| "text"), Some("hex")];
        let forms: Vec<_> = possible.into_iter().flatten().collect();
        let form = *forms.iter().find(|form| **form == asked).unwrap_or(&forms[0]);
        let start = text.map_or("", |text| &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)]);
        let shown = match form {
            "json" => indent(start),
            "text" => start.into(),
            _ => hex(&bytes[..bytes.len().min(MAX_SHOWN_BYTES)]),
        };
        Self {
            forms,
            form,
            shown: user_text::visible(&shown),
            length: bytes.len() as u64,
            is_cut: bytes.len() > MAX_SHOWN_BYTES,
        }
    }
}

/// Indents JSON by changing only its white space. Parsing and printing it would round long numbers
/// and drop repeated keys.
fn indent(json: &str) -> String {
    let (mut out, mut depth, mut quoted, mut escaped) = (String::new(), 0_usize, false, false);
    let new_line = |out: &mut String, depth: usize| {
        out.push('\n');
        out.push_str(&"  ".repeat(depth.min(20)));
    };
    for character in json.chars() {
        match character {
            _ if quoted => {
                (quoted, escaped) = (escaped || character != '"', !escaped && character == '\\');
                out.push(character);
            }
            '{' | '[' | ',' => {
                depth += usize::from(character != ',');
                out.push(character);
                new_line(&mut out, depth);
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                out.truncate(out.trim_end().len());
                if !out.ends_with(['{', '[']) {
                    new_line(&mut out, depth);
                }
                out.push(character);
            }
            ':' => out.push_str(": "),
            _ if character.is_whitespace() => {}
            _ => {
                quoted = character == '"';
                out.push(character);
            }
        }
    }
    out
}

fn hex(bytes: &[u8]) -> String {
    let mut out = String::new();
    for (row, chunk) in bytes.chunks(16).enumerate() {
        let digits: Vec<_> = chunk.iter().map(|byte| format!("{byte:02x}")).collect();
        let letters: String = chunk
            .iter()
            .map(|&byte| if byte.is_ascii_graphic() { byte.into() } else { '.' })
            .collect();
        let _ = writeln!(out, "{:06x}  {:47}  {letters}", row * 16, digits.join(" "));
    }
    out
}

#[cfg(test)]
mod tests {
    #[test]
    fn indenting_keeps_every_value_as_it_was_written() {
        let json = r#"{"a":12345678901234567890123,"a":[ ],"b\"{":["x, y"]}"#;
        let shown = "{\n  \"a\": 12345678901234567890123,\n  \"a\": [],\n  \"b\\\"{\": [\n    \"x, y\"\n  ]\n}";
        assert_eq!(super::indent(json), shown);
    }
}
