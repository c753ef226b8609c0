//! Formats counts for people, on the command line and on the dashboard.

use std::borrow::Borrow;

/// Formats a number with separators, such as `1,204`.
pub fn count(number: impl Borrow<u64>) -> String {
    indicatif::HumanCount(*number.borrow()).to_string()
}

/// Formats a number with its noun, such as `1 message` or `1,204 messages`.
pub fn counted(number: impl Borrow<u64>, noun: &str) -> String {
    format!("{} {noun}{}", count(number.borrow()), if *number.borrow() == 1 { "" } else { "s" })
}
