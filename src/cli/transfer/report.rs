//! Shows how far a backup, a restore or a move has got, and what it has carried.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use indicatif::ProgressBar;
use serde_json::{Value, json};

use crate::{
    cli::output::{self, counted},
    store::backup::entries::Counts,
};

/// Without a terminal, a line says this often how far it has got.
const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    last_line: Cell<Instant>,
}

fn entries(counts: Counts) -> u64 {
    counts.messages + counts.ended + counts.histories + counts.schedules
}

impl Progress {
    pub fn new(doing: &str, total: Option<Counts>) -> Self {
        Self {
            bar: output::progress(doing, total.map(entries)),
            last_line: Cell::new(Instant::now()),
        }
    }

    pub fn show(&self, counts: Counts) {
        self.bar.set_position(entries(counts));
        if self.bar.is_hidden() && self.last_line.get().elapsed() > LINE_INTERVAL {
            self.last_line.set(Instant::now());
            output::note(&format!("so far: {}", describe(counts)));
        }
    }
}

pub fn describe(counts: Counts) -> String {
    let histories = if counts.histories == 1 { "history" } else { "histories" };
    format!(
        "{}, {}, {}, {} and {} {histories}",
        counted(counts.queues, "queue"),
        counted(counts.messages, "message"),
        counted(counts.schedules, "schedule"),
        counted(counts.ended, "ended id"),
        output::count(counts.histories)
    )
}

pub fn to_json(counts: Counts) -> Value {
    let Counts { queues, messages, ended, histories, schedules, leased, damaged_pages } = counts;
    json!({
        "queues": queues,
        "messages": messages,
        "schedules": schedules,
        "ended_ids": ended,
        "histories": histories,
        "leased": leased,
        "damaged_pages": damaged_pages,
    })
}
