//! Works out a group's status.

use std::time::Duration;

use super::condition::{Condition, LATE, Severity, Status, VERY_LATE, dead_letters, whole_seconds};
use crate::domain::{
    group::{Block, Group, QueueWait},
    numbers,
};

impl Group {
    pub fn status(&self) -> Status {
        let failing = |summary: String| Status::new(Condition::Failing, summary);
        let behind = if self.queue_wait.is_some() { Duration::ZERO } else { self.behind };
        let status = if let Some(failure) = &self.failure {
            let error = if failure.error.is_empty() { &self.push_error } else { &failure.error };
            let summary = match u64::from(failure.count) {
                1 => "1 delivery has failed.".into(),
                many => format!("{} deliveries have failed.", numbers::count(many)),
            };
            failing(summary).with_error(error)
        } else if self.next_probe.is_some() || self.scheduled > 0 && !self.push_error.is_empty() {
            let owner = if self.endpoint.is_some() { "Its" } else { "The queue's" };
            failing(format!("{owner} push endpoint is failing.")).with_error(&self.push_error)
        } else if self.block == Some(Block::NoEndpoint) {
            failing("It has no push endpoint.".into())
        } else if behind >= VERY_LATE {
            let summary = format!("Due messages have waited for {}.", whole_seconds(self.behind));
            Status::new(Condition::Behind, summary)
        } else if self.dead > 0 {
            dead_letters(self.dead).with_error(&self.push_error)
        } else if self.overrides.paused {
            Status::new(Condition::Paused, "")
        } else if let Some(wait) = self.queue_wait.filter(|_| self.behind >= LATE) {
            match wait {
                QueueWait::Paused => Status::new(Condition::Paused, "Its queue is paused."),
                QueueWait::WindowClosed => {
                    Status::new(Condition::WindowClosed, "Its queue's window is closed.")
                }
                QueueWait::RateLimit => {
                    Status::new(Condition::RateLimited, "Its queue is at its rate limit.")
                }
            }
        } else if let Some(Block::RateLimit(_)) = self.block {
            Status::new(Condition::RateLimited, "")
        } else {
            Status::new(Condition::OnTime, "")
        };
        // A group that has just failed once is no worse off than one that has been stuck for an hour.
        let severity = status.severity.max(Severity::Partial);
        Status { behind, severity, longest_wait: behind, ..status }
    }
}
