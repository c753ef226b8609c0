//! Writes results, tables, progress bars and prompts.
//!
//! Text from users passes through `plain` or `json_line`, which escape control characters so that a
//! message cannot send commands to the terminal.

pub mod json;
pub mod push;
pub mod show;
mod values;

use std::{
    fmt::Write as _,
    io::{self, BufRead, IsTerminal, Read, Write},
};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

pub use crate::domain::numbers::{count, counted};
use crate::domain::printable::is_unsafe;
use unicode_width::UnicodeWidthStr;

/// The reader closed standard output, as `head` does. The command then ends without an error.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct ClosedPipe;

/// Prints results as text, or as JSON if `--json` was given.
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
    written(writeln!(io::stdout(), "{text}"))
}

/// Converts the result of a write to standard output, turning a broken pipe into [`ClosedPipe`].
pub fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
        other => Ok(other?),
    }
}

/// Prints a remark on standard error, so that it does not mix with the result.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Escapes the characters that are unsafe to print on a terminal.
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

/// Aligned columns. A heading that starts with `>` marks a column of numbers.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let first = headings.iter().map(|heading| heading.trim_start_matches('>').into()).collect();
    let rest = rows.into_iter().map(|row| row.iter().map(|cell| plain(cell)).collect());
    let rows: Vec<Vec<String>> = std::iter::once(first).chain(rest).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..headings.len()).map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(headings).map(|((cell, width), heading)| {
            let padding = " ".repeat(width - cell.width());
            if heading.starts_with('>') { padding + cell } else { format!("{cell}{padding}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A progress bar that shows on standard error if that is a terminal, and disappears when dropped.
pub fn progress(doing: &str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{msg} {bar:30} {human_pos} of {human_len}, {eta} left",
        None => "{spinner} {msg} {human_pos}",
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = total.map_or_else(ProgressBar::new_spinner, ProgressBar::new);
    bar.with_style(style).with_message(doing.to_owned())
}

/// Fails unless the person at the terminal says yes.
pub fn confirm(question: &str) -> Result<()> {
    let _ = write!(io::stderr(), "{question}? [y/N] ");
    let mut answer = String::new();
    io::stdin().lock().take(64).read_line(&mut answer)?;
    if !io::stdin().is_terminal() {
        note("");
    }
    let agreed = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    ensure!(agreed, "not confirmed, so nothing was changed; --yes skips the question");
    Ok(())
}
