//! Standard output. Users' text passes through `plain` or JSON, so it never drives the terminal.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use anyhow::Result;
use serde_json::Value;

/// The reader has gone, as `head` does. It ends the command quietly.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct ClosedPipe;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints whichever form was asked for.
    pub fn print(self, json: &Value, text: impl FnOnce() -> String) -> Result<()> {
        line(&if self.json { json_line(json) } else { text() })
    }
}

pub fn line(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
        other => Ok(other?),
    }
}

/// A remark for the person at the terminal, apart from the result.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Control characters, and those that reorder or break the text around them.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn plain(text: &str) -> String {
    escape(text, |character, out| out.extend(character.escape_default()))
}

pub fn json_line(value: &Value) -> String {
    escape(&value.to_string(), |character, out| {
        let _ = write!(out, "\\u{:04x}", u32::from(character));
    })
}

fn escape(text: &str, write: impl Fn(char, &mut String)) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) { write(character, &mut out) } else { out.push(character) }
    }
    out
}

/// Names and values in two columns. A row with an empty value is left out.
pub fn fields(rows: &[(&str, String)]) -> String {
    let shown = || rows.iter().filter(|(_, value)| !value.is_empty());
    let width = shown().map(|(name, _)| name.len()).max().unwrap_or(0);
    let lines: Vec<_> =
        shown().map(|(name, value)| format!("{name:width$}  {}", plain(value))).collect();
    lines.join("\n")
}
