//! Decides when a watcher may send a claim before the reply to its previous one has arrived.
//!
//! With one claim at a time, a message that falls due just after a claim waits for a whole round trip
//! to Redis. That matters only if Redis is far away and messages fall due close together.

use std::time::{Duration, Instant};

use crate::domain::time::Time;

/// Claims that overlap are at least this far apart, so a nearby Redis gets one at a time.
const MIN_INTERVAL: Duration = Duration::from_millis(2);
/// The most claims that are under way for one partition, and for all the partitions of a queue.
const MAX_DEPTH: usize = 8;
const MAX_DEPTH_FOR_QUEUE: usize = 32;

pub struct Pipelining {
    max_depth: usize,
    /// The shortest so far, which is the network's part. Sending more would not help a busy Redis.
    round_trip: Option<Duration>,
    /// Whether the latest reply had a message fall due within one round trip.
    is_busy: bool,
    last_sent: Instant,
}

impl Pipelining {
    pub fn new(partitions: usize) -> Self {
        Self {
            max_depth: (MAX_DEPTH_FOR_QUEUE / partitions).clamp(1, MAX_DEPTH),
            round_trip: None,
            is_busy: false,
            last_sent: Instant::now(),
        }
    }

    /// Returns how many claims may be under way at once.
    pub fn depth(&self) -> usize {
        let round_trip = self.round_trip.filter(|_| self.is_busy).unwrap_or_default();
        (round_trip.div_duration_f64(MIN_INTERVAL) as usize).clamp(1, self.max_depth)
    }

    /// Returns when to send another claim, or `None` if a reply has to come first.
    pub fn next_send(&self, under_way: usize) -> Option<Instant> {
        let interval = self.round_trip? / self.depth() as u32;
        (under_way < self.depth()).then(|| self.last_sent + interval)
    }

    pub fn observe_send(&mut self, sent: Instant) {
        self.last_sent = sent;
    }

    /// Takes a reply that says, at Redis's time `now`, that there is more to claim at `next`.
    pub fn observe_reply(&mut self, round_trip: Duration, now: Time, next: Option<Time>) {
        let round_trip = self.round_trip.map_or(round_trip, |shortest| shortest.min(round_trip));
        self.round_trip = Some(round_trip);
        self.is_busy = next.is_some_and(|next| next < now + round_trip);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_reply(partitions: usize, round_trip_ms: u64, due_in_ms: u64) -> Pipelining {
        let (mut pipelining, now) = (Pipelining::new(partitions), Time::default());
        let next = now + Duration::from_millis(due_in_ms);
        pipelining.observe_reply(Duration::from_millis(round_trip_ms), now, Some(next));
        pipelining
    }

    #[test]
    fn claims_overlap_only_if_redis_is_far_and_the_next_message_is_near() {
        assert_eq!(after_reply(1, 20, 1).depth(), 8);
        assert_eq!(after_reply(1, 7, 1).depth(), 3);
        assert_eq!(after_reply(1, 3, 1).depth(), 1);
        assert_eq!(after_reply(1, 20, 21).depth(), 1);
        assert_eq!(after_reply(16, 20, 1).depth(), 2);
        assert_eq!(after_reply(256, 20, 1).depth(), 1);
    }

    #[test]
    fn claims_are_spread_over_the_shortest_round_trip() {
        let (mut pipelining, sent) = (after_reply(1, 16, 1), Instant::now());
        pipelining.observe_reply(Duration::from_secs(1), Time::default(), Some(Time::default()));
        pipelining.observe_send(sent);
        assert_eq!(pipelining.next_send(7), Some(sent + Duration::from_millis(2)));
        assert_eq!(pipelining.next_send(8), None);
    }
}
