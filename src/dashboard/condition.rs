//! Sums up how a queue is doing.

use std::time::Duration;

use super::text;
use crate::domain::{delay_cause::DelayCause, queue::QueueReport};

/// A message that is overdue for less than this is about to be claimed.
const LATE: Duration = Duration::from_secs(2);

/// From worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Unreachable,
    Late,
    Warning,
    /// Messages wait because somebody has set the queue up so.
    Waiting,
    Fine,
}

pub struct Condition {
    pub level: Level,
    pub word: String,
    pub causes: Vec<DelayCause>,
}

impl Condition {
    pub fn of(report: &QueueReport) -> Self {
        let Some(stats) = &report.stats else {
            return Self {
                level: Level::Unreachable,
                word: "unreachable".into(),
                causes: Vec::new(),
            };
        };
        let is_failure = |cause: &DelayCause| {
            matches!(
                cause,
                DelayCause::FanOutFailing
                    | DelayCause::EndpointFailing
                    | DelayCause::NoEndpoint
                    | DelayCause::DeadCopiesFailing
            )
        };
        let mut causes = report.delay_causes();
        causes.retain(|cause| stats.behind >= LATE || is_failure(cause));
        let behind = format!("{} behind", text::span(Duration::from_secs(stats.behind.as_secs())));
        let [acknowledged, failed @ ..] = report.live.requests.counts;
        let all_pushes_failed =
            stats.scheduled > 0 && acknowledged == 0 && failed.iter().any(|count| *count > 0);
        let (level, word) = match causes.as_slice() {
            _ if stats.packing.damaged_pages > 0 => (Level::Late, "damaged".into()),
            _ if causes.iter().any(is_failure) => (Level::Late, "failing".into()),
            _ if report.settings.paused => {
                (if causes.is_empty() { Level::Waiting } else { Level::Late }, "paused".into())
            }
            [DelayCause::WindowClosed] => (Level::Waiting, "waiting".into()),
            _ if stats.behind >= LATE => (Level::Late, behind),
            _ if all_pushes_failed => (Level::Warning, "requests failed".into()),
            _ if stats.dead > 0 => (Level::Warning, "dead letters".into()),
            _ => (Level::Fine, "on time".into()),
        };
        Self { level, word, causes }
    }

    pub fn is_trouble(&self) -> bool {
        self.level <= Level::Warning
    }

    /// Returns the CSS class that colours it.
    pub fn class(&self) -> &'static str {
        match self.level {
            Level::Unreachable | Level::Late => "bad",
            Level::Warning | Level::Waiting => "warn",
            Level::Fine => "good",
        }
    }
}
