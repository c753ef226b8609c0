//! Recurring schedules, which create a message at each tick of a cron expression or an interval.

use std::time::Duration;

use super::{
    attributes::Attributes,
    error::{Error, Result},
    limits,
    message::Payload,
    names::{MessageId, QueueName},
    routing::Routing,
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

    /// The partition that holds the messages of all this schedule's ticks.
    pub fn partition(&self, routing: Routing) -> usize {
        routing.partition_of(&self.tick_id(Time(0)))
    }

    pub fn tick_id(&self, tick: Time) -> MessageId {
        MessageId::from_stored(format!("{}{}", self.0, tick_ending(tick)).into())
    }
}

/// The suffix that follows the schedule's name in the id of a tick's message.
pub fn tick_ending(tick: Time) -> String {
    tick.timestamp().strftime("@%FT%TZ").to_string()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    Cron(String),
    Every(Duration),
}

/// Which missed ticks still create a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CatchUp {
    Latest,
    All,
    None,
}

/// What a tick does while the message of an earlier one has not ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlap {
    #[default]
    Allow,
    Skip,
    Replace,
}

/// Everything that decides when a schedule ticks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timing {
    pub rule: Rule,
    pub zone: String,
    /// The start, on a whole second. It is `None` only in a request, where it means the existing
    /// schedule's start, or now for a new schedule.
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub paused: bool,
    pub catch_up: CatchUp,
    pub overlap: Overlap,
}

impl Timing {
    /// Fails for a rule that would not run as its author expects, unless it is the `stored` one.
    pub fn refuse_misleading(&self, stored: Option<&Rule>) -> Result<()> {
        match &self.rule {
            Rule::Cron(text) if stored != Some(&self.rule) => super::cron::refuse_misleading(text),
            _ => Ok(()),
        }
    }

    /// Returns a sentence for each thing that is legal but probably not meant.
    pub fn warnings(&self) -> Vec<String> {
        let Rule::Cron(text) = &self.rule else { return Vec::new() };
        let mut warnings = super::cron::warnings(text);
        if let Some(hours) = self
            .zone
            .to_lowercase()
            .strip_prefix("etc/gmt")
            .and_then(|it| it.parse::<i8>().ok())
            .filter(|it| *it != 0)
        {
            warnings.push(format!(
                "the zone {} is UTC{:+}, since such names have the sign reversed",
                self.zone, -hours
            ));
        }
        warnings
    }

    /// Returns the rule in plain English.
    pub fn description(&self) -> String {
        match &self.rule {
            Rule::Cron(text) => format!("{} ({})", super::cron::describe(text), self.zone),
            Rule::Every(step) => {
                let (seconds, units) =
                    (step.as_secs(), [("day", 86_400), ("hour", 3_600), ("minute", 60)]);
                let (unit, size) = units
                    .into_iter()
                    .find(|(_, size)| seconds.is_multiple_of(*size))
                    .unwrap_or(("second", 1));
                if seconds == size {
                    format!("Every {unit}")
                } else {
                    format!("Every {} {unit}s", seconds / size)
                }
            }
        }
    }

    /// Whether the two timings produce the same ticks. The end and the catch-up policy are not
    /// compared.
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
    pub attributes: Attributes,
    /// The first tick that has not become a message, or `None` if the schedule is paused or has
    /// ended.
    pub next: Option<Time>,
}

impl Recurring {
    /// Compares all but the next tick.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let Self { name, timing, payload, attributes, next: _ } = self;
        (name, timing, payload, attributes)
            == (&other.name, &other.timing, &other.payload, &other.attributes)
    }

    /// Fails if its messages would not be in the partition of their group.
    pub fn check_routing(&self, queue: &QueueName, routing: Routing) -> Result<()> {
        let Some(group) = &self.attributes.group else { return Ok(()) };
        let name = MessageId::from_stored(self.name.as_str().into());
        routing.check_group(queue, &name, group).map_err(|error| error.at("name"))
    }
}
