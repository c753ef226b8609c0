//! How a message's own window moves its due time.

use std::time::Duration;

use super::{
    error::{Error, Result},
    time::{Due, Time},
    window::Window,
};

#[derive(Clone, Debug, PartialEq)]
pub struct MessageWindow {
    pub window: Window,
    /// Its delay, and the time that remains while it is held, count only open hours.
    pub counts_open_time: bool,
}

/// The times of a message that has a window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    /// When its delay ends. Its expiry is counted from here.
    pub requested: Time,
    /// The first open instant from then on, with any jitter added.
    pub due: Time,
}

impl MessageWindow {
    /// `jitter` is the amount that has been drawn, and always counts open time.
    pub fn place(&self, due: Due, jitter: Duration, now: Time) -> Result<Placement> {
        let after_open_time = |field, start, length| {
            let reason = "must end within 10 years when it counts open time";
            self.window.after_open_time(start, length).ok_or_else(|| Error::invalid(field, reason))
        };
        let (requested, earliest) = match due {
            Due::After(delay) if self.counts_open_time => {
                (after_open_time("delay", now, delay)?, now)
            }
            Due::After(delay) => (now + delay, now),
            Due::At(time) => (time, now),
            Due::Since(time) => (time, time),
        };
        let opening = self.window.opening(requested.max(earliest));
        let due =
            if jitter.is_zero() { opening } else { after_open_time("jitter", opening, jitter)? };
        Ok(Placement { requested, due })
    }

    /// Returns the time that remains of a message that is held at `now`.
    pub fn remaining(&self, due: Time, now: Time) -> Duration {
        if self.counts_open_time { self.window.open_time_in(now..due) } else { due - now }
    }
}
