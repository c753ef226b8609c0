//! The conditions that a queue or a group can be in, and their order.

use std::{cmp::Reverse, time::Duration};

use crate::domain::{numbers::counted, when};

/// A message that is overdue for less than this is about to be claimed.
pub(super) const LATE: Duration = Duration::from_secs(2);
/// A shorter wait may pass by itself, and is normal for the messages of a group, which wait for each other.
pub(super) const VERY_LATE: Duration = Duration::from_mins(1);

/// From worst to best, except that a queue which is only briefly behind is better off than one whose groups are in
/// trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Unreachable,
    Damaged,
    Failing,
    Stalled,
    Behind,
    GroupsFailing,
    GroupsBehind,
    DeadLetters,
    Paused,
    WindowClosed,
    RateLimited,
    OnTime,
}

impl Condition {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::Damaged => "damaged",
            Self::Failing => "failing",
            Self::Stalled => "stalled",
            Self::Behind => "behind",
            Self::GroupsFailing => "groups failing",
            Self::GroupsBehind => "groups behind",
            Self::DeadLetters => "dead letters",
            Self::Paused => "paused",
            Self::WindowClosed => "window closed",
            Self::RateLimited => "rate limited",
            Self::OnTime => "on time",
        }
    }

    /// Returns false if messages wait only because somebody has set things up so.
    pub fn is_trouble(self) -> bool {
        self <= Self::DeadLetters
    }
}

/// How urgent a status is, from most to least. Within each, the longest wait comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Severity {
    /// Messages cannot be read, or deliveries keep failing.
    Broken,
    /// The whole queue has waited for a minute or more.
    Waiting,
    /// It concerns some groups, or a few messages.
    Partial,
    /// It may pass by itself.
    Brief,
    /// Nothing is late that should not be.
    Calm,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub condition: Condition,
    /// What is wrong or why messages wait, as a sentence. It is empty for a queue that is on time.
    pub summary: String,
    /// The error behind the condition, if there is one.
    pub error: String,
    /// How long due messages have waited, apart from what a pause, a window or a rate limit asks for.
    pub behind: Duration,
    pub(super) severity: Severity,
    /// The longest that any of its messages has waited, for ranking.
    pub(super) longest_wait: Duration,
}

impl Status {
    pub(super) fn new(condition: Condition, summary: impl Into<String>) -> Self {
        let (error, behind, longest_wait) = Default::default();
        let severity = match condition {
            Condition::Unreachable | Condition::Damaged | Condition::Failing => Severity::Broken,
            Condition::Stalled | Condition::Behind => Severity::Waiting,
            Condition::GroupsFailing | Condition::GroupsBehind => Severity::Partial,
            _ => Severity::Calm,
        };
        Self { condition, summary: summary.into(), error, behind, severity, longest_wait }
    }

    pub fn unreachable() -> Self {
        Self::new(Condition::Unreachable, "A Redis node that holds it does not answer.")
    }

    pub(super) fn with_error(self, error: &str) -> Self {
        Self { error: error.into(), ..self }
    }

    /// The worst has the lowest.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_waiting = self.severity != Severity::Calm && self.longest_wait >= LATE;
        let wait = if is_waiting { self.longest_wait.as_secs() } else { 0 };
        (self.condition != Condition::Unreachable, self.severity, Reverse(wait), self.condition)
    }
}

pub(super) fn whole_seconds(duration: Duration) -> String {
    when::brief(Duration::from_secs(duration.as_secs()))
}

pub(super) fn dead_letters(count: u64) -> Status {
    let summary = format!("It has {}.", counted(count, "dead letter"));
    Status::new(Condition::DeadLetters, summary)
}
