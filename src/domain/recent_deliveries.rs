//! What has become of a queue's latest deliveries.

use std::time::Duration;

use super::time::Time;

/// Fewer deliveries, or those of a shorter time, could be a matter of chance.
const ENOUGH: u64 = 10;
const SHORTEST_SPAN: Duration = Duration::from_secs(30);
const LONGEST_SPAN: Duration = Duration::from_mins(5);
/// This many failures with no success for this long outweigh the successes before them.
const RUN: (u64, Duration) = (5, Duration::from_secs(10));

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcomes {
    pub acknowledged: u64,
    pub failed: u64,
}

impl Outcomes {
    pub fn count(self) -> u64 {
        self.acknowledged + self.failed
    }

    pub fn are_enough(self) -> bool {
        self.count() >= ENOUGH || self.failed >= RUN.0
    }

    pub fn have_mostly_failed(self) -> bool {
        self.failed > self.acknowledged || self.failed == self.acknowledged && self.are_enough()
    }

    /// `in_a_row` is how long ago the failures since the latest Ack began, and how many they are.
    pub fn or_failures_in_a_row(self, in_a_row: Option<(Duration, u64)>) -> Self {
        match in_a_row {
            Some((span, failed)) if self.failed > 0 && failed >= RUN.0 && span >= RUN.1 => {
                Self { acknowledged: 0, failed }
            }
            _ => self,
        }
    }

    /// Chooses the shortest span of time that says enough. `spans` has the outcomes of ever longer spans up to now.
    ///
    /// If nothing has ended for minutes while messages wait to be retried, the outcomes from before still count,
    /// since the steps of a retry policy can be hours apart.
    pub fn latest(spans: impl Iterator<Item = (Duration, Self)>, has_retries: bool) -> Self {
        let mut chosen = Self::default();
        for (span, outcomes) in spans {
            if span > LONGEST_SPAN && (chosen.count() > 0 || !has_retries) {
                break;
            }
            chosen = outcomes;
            if span >= SHORTEST_SPAN && chosen.count() >= ENOUGH {
                break;
            }
        }
        chosen
    }
}

#[derive(Clone, Debug, Default)]
pub struct RecentDeliveries {
    pub outcomes: Outcomes,
    /// Some messages wait for another delivery, or are in one.
    pub has_retries: bool,
    /// One line of the error of the latest delivery that failed.
    pub last_error: String,
    /// When a delivery last ended, or began while none was running. It is 0 if that is not known.
    pub active_at: Time,
    /// The longest that subscribers have lately taken to answer with an Ack.
    pub longest_wait: Duration,
}

impl RecentDeliveries {
    /// Adds those of another partition.
    pub fn merge(&mut self, other: Self) {
        if other.outcomes.failed > self.outcomes.failed || self.last_error.is_empty() {
            self.last_error = other.last_error;
        }
        self.outcomes.acknowledged += other.outcomes.acknowledged;
        self.outcomes.failed += other.outcomes.failed;
        self.has_retries |= other.has_retries;
        self.active_at = self.active_at.max(other.active_at);
        self.longest_wait = self.longest_wait.max(other.longest_wait);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn latest(spans: &[(u64, u64, u64)], has_retries: bool) -> (u64, u64) {
        let spans = spans.iter().map(|&(seconds, acknowledged, failed)| {
            (Duration::from_secs(seconds), Outcomes { acknowledged, failed })
        });
        let chosen = Outcomes::latest(spans, has_retries);
        (chosen.acknowledged, chosen.failed)
    }

    #[test]
    fn the_span_is_short_on_a_busy_queue_and_long_on_a_quiet_one() {
        assert_eq!(latest(&[(1, 0, 50), (31, 900, 50), (61, 1_800, 50)], true), (900, 50));
        assert_eq!(latest(&[(1, 0, 1), (99, 2, 1), (250, 4, 1), (400, 9, 1)], true), (4, 1));
        assert_eq!(latest(&[(9, 0, 0), (3_000, 0, 2), (4_000, 7, 2)], true), (0, 2));
        assert_eq!(latest(&[(3_000, 0, 2)], false), (0, 0));
    }
}
