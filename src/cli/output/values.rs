//! Single values, as both the text and the JSON of the commands have them.

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;

pub fn instant(time: Option<prost_types::Timestamp>) -> Option<Timestamp> {
    time.and_then(|time| Timestamp::new(time.seconds, time.nanos).ok())
}

pub fn rfc3339(time: Option<prost_types::Timestamp>) -> Option<String> {
    instant(time).map(|time| time.to_string())
}

/// An enum's value without its prefix, such as `already_done` for `CANCEL_OUTCOME_ALREADY_DONE`.
pub fn word(name: &str, prefix: &str) -> String {
    name.trim_start_matches(prefix).to_ascii_lowercase()
}

pub fn base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}
