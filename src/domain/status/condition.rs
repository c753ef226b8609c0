//! The conditions that a queue or a group can be in, and their order.

use std::{cmp::Reverse, time::Duration};

use crate::domain::when;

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

#[derive(Clone, Debug)]
pub struct Status {
    pub condition: Condition,
    /// What is wrong or why messages wait, as a sentence. It is empty for a queue that is on time.
    pub summary: String,
    /// The error behind the condition, if there is one.
    pub error: String,
    /// How long due messages have waited, apart from what a pause, a window or a rate limit asks for.
    pub behind: Duration,
    /// It ranks with the trouble of some groups, although its condition is worse.
    pub(super) is_slight: bool,
    /// The longest that any of its messages has waited, for ranking.
    pub(super) longest_wait: Duration,
}

impl Status {
    pub(super) fn new(condition: Condition, summary: impl Into<String>) -> Self {
        let (error, behind, longest_wait) = Default::default();
        Self { condition, summary: summary.into(), error, behind, is_slight: false, longest_wait }
    }

    pub fn unreachable() -> Self {
        Self::new(Condition::Unreachable, "A Redis node that holds it does not answer.")
    }

    pub(super) fn with_error(self, error: &str) -> Self {
        Self { error: error.into(), ..self }
    }

    /// The worst has the lowest.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_brief = self.condition == Condition::Behind && self.behind < VERY_LATE;
        let tier = match self.condition {
            _ if is_brief => Condition::GroupsBehind,
            _ if self.is_slight => Condition::GroupsFailing,
            Condition::Stalled => Condition::Behind,
            Condition::GroupsBehind => Condition::GroupsFailing,
            other => other,
        };
        let wait = if self.longest_wait < LATE { 0 } else { self.longest_wait.as_secs() };
        (tier, Reverse(wait), self.condition)
    }
}

pub(super) fn whole_seconds(duration: Duration) -> String {
    when::brief(Duration::from_secs(duration.as_secs()))
}

pub(super) fn counted(count: u64, one: &str, many: &str) -> String {
    if count == 1 { format!("1 {one}") } else { format!("{count} {many}") }
}

pub(super) fn dead_letters(count: u64) -> Status {
    let summary = format!("It has {}.", counted(count, "dead letter", "dead letters"));
    Status::new(Condition::DeadLetters, summary)
}
