//! Decides when a watcher may send a claim before the reply to its previous one has arrived.
//!
//! With one claim at a time, a message that falls due just after a claim waits for a whole round trip
//! to Redis. That matters only if Redis is far away and messages fall due close together.
//! With a large backlog, a second claim also keeps Redis working while the server sends out the first.

use std::time::{Duration, Instant};

use crate::{domain::time::Time, store::MAX_SCRIPT_ITEMS};

/// Claims that are spread over a round trip are at least this far apart.
const MIN_INTERVAL: Duration = Duration::from_millis(2);
/// The most claims that are under way for one partition, and for all the partitions of a queue.
const MAX_DEPTH: usize = 8;
const MAX_DEPTH_FOR_QUEUE: usize = 32;
/// How long a claim of overdue messages may wait for more credit. A subscriber that acknowledges
/// messages one by one would otherwise cause a claim for every few of them.
const LINGER: Duration = Duration::from_millis(4);

pub struct Pipelining {
    max_depth: usize,
    /// The shortest so far, which is the network's part. Sending more would not help a busy Redis.
    round_trip: Option<Duration>,
    /// Whether the latest reply had a message fall due within one round trip.
    is_busy: bool,
    /// Whether the latest claim took all that one can, and left more.
    has_backlog: bool,
    /// Set if the latest claim left messages that were already due.
    linger_until: Option<Instant>,
    last_sent: Instant,
}

impl Pipelining {
    pub fn new(partitions: usize) -> Self {
        Self {
            max_depth: (MAX_DEPTH_FOR_QUEUE / partitions).clamp(1, MAX_DEPTH),
            round_trip: None,
            is_busy: false,
            has_backlog: false,
            linger_until: None,
            last_sent: Instant::now(),
        }
    }

    /// Returns how many claims are spread over one round trip. They share the subscribers' credit.
    pub fn depth(&self) -> usize {
        let round_trip = self.round_trip.filter(|_| self.is_busy).unwrap_or_default();
        (round_trip.div_duration_f64(MIN_INTERVAL) as usize).clamp(1, self.max_depth)
    }

    /// Returns when to send another claim, or `None` if a reply has to come first.
    pub fn next_send(&self, under_way: usize) -> Option<Instant> {
        let interval = self.round_trip? / self.depth() as u32;
        if self.depth() == 1 && self.has_backlog {
            return (under_way < self.max_depth.min(2)).then_some(self.last_sent);
        }
        (under_way < self.depth()).then(|| self.last_sent + interval)
    }

    /// Returns until when the next claim may wait in order to be larger. The time counts from the
    /// latest reply, so the waits of partitions that take turns do not add up.
    pub fn linger_until(&self) -> Option<Instant> {
        self.linger_until
    }

    pub fn observe_send(&mut self, sent: Instant) {
        self.last_sent = sent;
    }

    /// Takes a reply with `claimed` messages, which says at Redis's time `now` that more are due at `next`.
    pub fn observe_reply(
        &mut self,
        round_trip: Duration,
        claimed: usize,
        now: Time,
        next: Option<Time>,
    ) {
        let round_trip = self.round_trip.map_or(round_trip, |shortest| shortest.min(round_trip));
        self.round_trip = Some(round_trip);
        self.is_busy = next.is_some_and(|next| next < now + round_trip);
        self.linger_until = next.filter(|next| *next <= now).map(|_| Instant::now() + LINGER);
        self.has_backlog = self.is_busy && claimed == MAX_SCRIPT_ITEMS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_reply(partitions: usize, round_trip_ms: u64, due_in_ms: u64) -> Pipelining {
        let (mut pipelining, now) = (Pipelining::new(partitions), Time::default());
        let next = now + Duration::from_millis(due_in_ms);
        pipelining.observe_reply(Duration::from_millis(round_trip_ms), 1, now, Some(next));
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
    fn a_nearby_redis_gets_a_second_claim_only_after_a_full_one() {
        let (mut pipelining, now) = (after_reply(1, 1, 0), Time::default());
        assert_eq!(pipelining.next_send(1), None);
        pipelining.observe_reply(MIN_INTERVAL, MAX_SCRIPT_ITEMS, now, Some(now));
        assert!(pipelining.next_send(1).is_some() && pipelining.next_send(2).is_none());
    }

    #[test]
    fn a_claim_lingers_only_for_overdue_messages_and_counts_from_the_reply() {
        assert_eq!(after_reply(1, 1, 1).linger_until(), None);
        let (before, pipelining, after) = (Instant::now(), after_reply(1, 1, 0), Instant::now());
        assert!((before..=after).contains(&(pipelining.linger_until().unwrap() - LINGER)));
    }

    #[test]
    fn claims_are_spread_over_the_shortest_round_trip() {
        let (mut pipelining, sent) = (after_reply(1, 16, 1), Instant::now());
        pipelining.observe_reply(Duration::from_secs(1), 1, Time::default(), Some(Time::default()));
        pipelining.observe_send(sent);
        assert_eq!(pipelining.next_send(7), Some(sent + Duration::from_millis(2)));
        assert_eq!(pipelining.next_send(8), None);
    }
}
