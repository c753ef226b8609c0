//! Recurring schedules.

use std::time::Duration;

use super::{
    error::{Error, Result},
    limits,
    message::Payload,
    names::MessageId,
    time::Time,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecurringName(String);

impl RecurringName {
    pub fn new(field: &str, name: String) -> Result<Self> {
        if name.is_empty() {
            return Err(Error::invalid(field, "is required"));
        }
        limits::at_most(field, name.len(), limits::RECURRING_NAME_BYTES, "bytes")?;
        Ok(Self(name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Where all its ticks fall.
    pub fn partition(&self, partitions: usize) -> usize {
        MessageId::from_stored(format!("{}{}", self.0, tick_ending(Time(0))).into())
            .partition(partitions)
    }
}

/// What follows the name in the id of a tick's message.
pub fn tick_ending(tick: Time) -> String {
    tick.timestamp().strftime("@%FT%TZ").to_string()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    Cron(String),
    Every(Duration),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CatchUp {
    Latest,
    All,
    None,
}

/// Everything that decides when a schedule ticks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timing {
    pub rule: Rule,
    pub zone: String,
    /// A whole second. It is absent only on the way in, where it means "as before, or now".
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub paused: bool,
    pub catch_up: CatchUp,
}

impl Timing {
    /// Whether the two have the same ticks.
    pub fn keeps_time_with(&self, other: &Self) -> bool {
        (&self.rule, &self.zone, self.start, self.paused)
            == (&other.rule, &other.zone, other.start, other.paused)
    }
}

#[derive(Clone, Debug)]
pub struct Recurring {
    pub name: RecurringName,
    pub timing: Timing,
    pub payload: Payload,
    /// The first tick that has not become a message. `None` if it is paused or over.
    pub next: Option<Time>,
}
