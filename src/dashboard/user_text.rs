//! Shows names and other text of users so that it reads as it is stored, and reads names as people type them.

use crate::domain::printable::is_unsafe;

/// Returns a text of several words or lines, with an escape for each character that would disturb it.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unsafe(character) && !character.is_ascii_whitespace() {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

fn is_plain(name: &str) -> bool {
    let is_invisible =
        |it| matches!(it, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}');
    name.trim() == name
        && !name.contains("  ")
        && !name.contains(|it| is_unsafe(it) || is_invisible(it))
}

/// Returns an id, a group or a tag as it is, or quoted with escapes if it could be taken for another.
pub fn label(name: &str) -> String {
    if is_plain(name) { name.into() } else { format!("{name:?}") }
}

/// Returns a name for use within a sentence.
pub fn quoted(name: &str) -> String {
    if is_plain(name) { format!("“{name}”") } else { label(name) }
}

/// Reads a name from a field. Spaces around it come from pasting it, and count only within quotes.
pub fn from_field(typed: &str) -> &str {
    let typed = typed.trim();
    typed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(typed)
}

/// Returns what `from_field` reads as this name.
pub fn for_field(name: &str) -> String {
    if from_field(name) == name { name.into() } else { format!("\"{name}\"") }
}

/// Returns the line of an error that says what went wrong. It is the first, except in Python's tracebacks.
pub fn headline(error: &str) -> &str {
    let mut lines = error.trim().lines();
    let line = if error.starts_with("Traceback (") { lines.next_back() } else { lines.next() };
    line.map_or("", |line| &line[..line.floor_char_boundary(200)])
}
