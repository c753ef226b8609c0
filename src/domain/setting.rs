//! What the table of settings says about an ordinary setting, and the kinds of value that it can have.

use std::time::Duration;

use indicatif::HumanCount;

use super::{names::QueueName, rate_limit::RateLimit};

pub struct Setting {
    pub name: &'static str,
    /// The help of its flag.
    pub help: &'static str,
    /// The heading of its row in `queue show` and on the dashboard.
    pub label: &'static str,
    pub unset: Unset,
    /// The largest count or the longest list, and what it counts.
    pub at_most: Option<(usize, &'static str)>,
    /// The shortest duration other than zero, and how an error words it.
    pub at_least: Option<(Duration, &'static str)>,
    /// Responses carry it even when it has its default.
    pub is_always_sent: bool,
}

impl Setting {
    /// Supplies whatever a row of the table leaves out.
    pub const DEFAULT: Self = Self {
        name: "",
        help: "",
        label: "",
        unset: Unset::only_in_diff("none"),
        at_most: None,
        at_least: None,
        is_always_sent: false,
    };
}

/// What each place shows for a setting that has its default. Empty text leaves the row out.
pub struct Unset {
    pub diff: &'static str,
    pub cli: &'static str,
    pub dashboard: &'static str,
}

impl Unset {
    pub const fn reads(text: &'static str) -> Self {
        Self { diff: text, cli: text, dashboard: text }
    }

    pub const fn only_in_diff(text: &'static str) -> Self {
        Self { diff: text, ..Self::reads("") }
    }
}

/// The type that a field of `Settings` has for each kind.
pub mod kind {
    pub use std::time::Duration;
    pub type Switch = bool;
    pub type Count = u64;
    pub type Rate = Option<super::RateLimit>;
    pub type Queue = Option<super::QueueName>;
    pub type Queues = Vec<super::QueueName>;
}

#[derive(PartialEq)]
pub enum Value {
    Switch(kind::Switch),
    Count(kind::Count),
    Duration(kind::Duration),
    Rate(kind::Rate),
    Queue(kind::Queue),
    Queues(kind::Queues),
}

impl Value {
    pub fn is_set(&self) -> bool {
        match self {
            Self::Switch(is_on) => *is_on,
            Self::Count(count) => *count > 0,
            Self::Duration(duration) => !duration.is_zero(),
            Self::Rate(limit) => limit.is_some(),
            Self::Queue(name) => name.is_some(),
            Self::Queues(names) => !names.is_empty(),
        }
    }

    /// Formats it for people. `unset` stands for the default, and `span` formats durations.
    pub fn text(&self, unset: &str, span: fn(Duration) -> String) -> String {
        match self {
            Self::Switch(true) => "yes".into(),
            Self::Count(count @ 1..) => HumanCount(*count).to_string(),
            Self::Duration(duration) if self.is_set() => span(*duration),
            Self::Rate(Some(limit)) => format!("{} every {}", limit.count, span(limit.per)),
            Self::Queue(Some(name)) => name.to_string(),
            Self::Queues(names) if self.is_set() => {
                Vec::from_iter(names.iter().map(QueueName::as_str)).join(", ")
            }
            _ => unset.into(),
        }
    }
}
