//! Estimates Redis's clock from this machine's monotonic one. The local wall clock plays no part.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::domain::time::Time;

/// A reading of Redis's clock, paired with the local instant by which it had been taken.
///
/// A reading is already old when it arrives, so the estimate is never ahead of Redis. The reading
/// that was quickest to arrive is kept, since it gives the least lateness.
#[derive(Clone, Copy)]
pub struct ClockEstimate {
    local: Instant,
    redis: Time,
    /// The round trip of the call that gave the reading, if it came from one.
    round_trip: Duration,
}

impl Default for ClockEstimate {
    fn default() -> Self {
        Self { local: Instant::now(), redis: Time::default(), round_trip: Duration::ZERO }
    }
}

impl ClockEstimate {
    pub fn time_at(&self, local: Instant) -> Time {
        self.redis + local.saturating_duration_since(self.local)
    }

    pub fn instant_of(&self, time: Time) -> Instant {
        self.local + (time - self.redis)
    }

    /// Takes a reading that has just arrived, if it is ahead of the estimate.
    pub fn observe(&mut self, now: Time) {
        let local = Instant::now();
        if now > self.time_at(local) {
            *self = Self { local, redis: now, round_trip: Duration::ZERO };
        }
    }

    /// Like `observe`, for the reply to a call that was sent at `sent`. Such a reading can also
    /// show that Redis's clock has fallen behind the estimate.
    pub fn observe_reply(&mut self, sent: Instant, now: Time) {
        if now < self.time_at(sent) {
            *self = Self::default();
        }
        self.observe(now);
        if self.redis == now {
            self.round_trip = sent.elapsed();
        }
    }

    /// Returns how far the estimate may be behind Redis's clock, if it comes from replies.
    pub fn uncertainty(&self) -> Duration {
        self.round_trip
    }
}

/// Works out when to send a call so that it reaches Redis just as Redis's clock reaches a given time.
///
/// It pairs a reading with the instant at which its call was sent, and keeps the call that was quickest
/// to get there. A later call that takes as long then arrives on time, and a slower one is late.
#[derive(Default)]
pub struct SendTiming(Option<(Instant, Time)>);

impl SendTiming {
    /// Takes the reading `now`, from the reply that has just arrived to a call sent at `sent`.
    pub fn observe_reply(&mut self, sent: Instant, now: Time) {
        // A reading from after its own reply shows that Redis's clock has moved ahead.
        let still_fits = |&(local, redis): &(Instant, Time)| {
            (redis + sent.saturating_duration_since(local)..=redis + local.elapsed()).contains(&now)
        };
        self.0 = self.0.filter(still_fits).or(Some((sent, now)));
    }

    pub fn instant_to_send(&self, time: Time) -> Option<Instant> {
        self.0.map(|(local, redis)| local + (time - redis))
    }
}

/// The server's shared estimate, which heartbeats keep current. It is close enough to show to
/// people, and no message is delivered by it.
#[derive(Clone, Default)]
pub struct RedisClock(Arc<Mutex<ClockEstimate>>);

impl RedisClock {
    pub fn now(&self) -> Time {
        self.time_at(Instant::now())
    }

    pub fn time_at(&self, local: Instant) -> Time {
        self.0.lock().time_at(local)
    }

    pub fn observe(&self, now: Time) {
        self.0.lock().observe(now);
    }

    pub fn observe_reply(&self, sent: Instant, now: Time) {
        self.0.lock().observe_reply(sent, now);
    }
}
