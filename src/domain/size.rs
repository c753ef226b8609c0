//! Sizes in bytes, as people read them.

use std::borrow::Borrow;

/// Returns a size in decimal units, such as `3.4 GB`.
pub fn brief(bytes: impl Borrow<u64>) -> String {
    let bytes = *bytes.borrow();
    let (unit, name) = match bytes {
        ..1_000_000 => (1e3, "kB"),
        1_000_000..1_000_000_000 => (1e6, "MB"),
        _ => (1e9, "GB"),
    };
    format!("{:.1} {name}", bytes as f64 / unit)
}
