//! The stored definition of a window, and the timeline by which scripts enforce it.

use std::ops::Range;

use prost::Message as _;

use super::encoding::put_number;
use crate::domain::{
    time::Time,
    window::{Window, WindowText},
};

#[derive(prost::Message)]
struct StoredWindow {
    #[prost(string, tag = "1")]
    time_zone: String,
    #[prost(string, repeated, tag = "2")]
    open: Vec<String>,
    #[prost(string, repeated, tag = "3")]
    closed_dates: Vec<String>,
}

/// No window is stored as nothing.
pub fn write_window(window: Option<&Window>) -> Vec<u8> {
    let WindowText { time_zone, open, closed_dates } =
        window.map(|it| it.text().clone()).unwrap_or_default();
    StoredWindow { time_zone, open, closed_dates }.encode_to_vec()
}

/// Returns `None` for nothing, and for a definition that is damaged.
pub fn read_window(bytes: &[u8]) -> Option<Window> {
    let StoredWindow { time_zone, open, closed_dates } =
        StoredWindow::decode(bytes).ok().filter(|_| !bytes.is_empty())?;
    Window::new("window", WindowText { time_zone, open, closed_dates }).ok()
}

/// Writes what `lua/lib/windows/timeline.lua` reads.
pub fn write_timeline(valid: Range<Time>, periods: &[Range<Time>]) -> Vec<u8> {
    let mut out = Vec::new();
    for period in [valid].iter().chain(periods) {
        put_number(&mut out, period.start.0);
        put_number(&mut out, period.end.0);
    }
    out
}
