//! Maps Redis's clock onto this machine's monotonic one. The wall clock here plays no part.

use std::time::Instant;

use crate::domain::time::Time;

/// By `local`, Redis's clock had reached `redis`. The tightest such pair gives the least lateness.
#[derive(Clone, Copy)]
pub struct Clock {
    local: Instant,
    redis: Time,
}

impl Default for Clock {
    fn default() -> Self {
        Self { local: Instant::now(), redis: Time::default() }
    }
}

impl Clock {
    pub fn time_at(&self, local: Instant) -> Time {
        self.redis + local.saturating_duration_since(self.local)
    }

    pub fn instant_of(&self, time: Time) -> Instant {
        self.local + (time - self.redis)
    }

    /// Takes a reading that has just arrived, if it shows Redis to be further on than thought.
    pub fn hear(&mut self, now: Time) {
        let local = Instant::now();
        if now > self.time_at(local) {
            *self = Self { local, redis: now };
        }
    }

    /// Like `hear`, for the reply to a call made at `sent`, which can also show Redis to be behind.
    pub fn ask(&mut self, sent: Instant, now: Time) {
        if now < self.time_at(sent) {
            *self = Self::default();
        }
        self.hear(now);
    }
}
