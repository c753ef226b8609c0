//! When a watcher next has to call Redis.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::timer::PreciseTimer;
use crate::{
    domain::time::Time,
    engine::clock::{ClockEstimate, SendTiming},
};

/// A long sleep ends this much early to read Redis's clock again, since the two may have drifted.
const RESYNC_LEAD: Duration = Duration::from_secs(1);

/// The earliest due time that is known for one partition. It comes from the reply to each claim,
/// and from the wake-ups that scripts publish in between.
#[derive(Default)]
pub struct NextWakeup {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    clock: ClockEstimate,
    timing: SendTiming,
    next: Option<Time>,
    /// When to ask Redis even if nothing is known to be due. `None` means at once.
    next_refresh: Option<Instant>,
    /// Counts the calls of `invalidate`, so that one made during a claim is not forgotten.
    invalidations: u64,
}

impl State {
    /// A claim is sent ahead by the time that it takes to reach Redis. One that arrives too soon gets
    /// nothing, since Redis's clock alone decides what is due.
    fn instant_to_claim(&self, due: Time) -> Instant {
        let certain = self.clock.instant_of(due);
        self.timing.instant_to_send(due).map_or(certain, |ahead| ahead.min(certain))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// A message is due.
    Claim,
    /// Only ask for the next due time. It reserves no credit, in case Redis is slow to answer.
    Refresh,
}

/// A claim or a refresh that is under way.
pub struct PendingClaim {
    pub sent: Instant,
    invalidations: u64,
}

impl NextWakeup {
    /// Records that a message is due at `due`. `now` was Redis's time when it was added.
    pub fn wake_at(&self, due: Time, now: Time) {
        let mut state = self.state.lock();
        state.clock.observe(now);
        if state.next.is_none_or(|next| due < next) {
            state.next = Some(due);
            self.changed.notify_one();
        }
    }

    /// Asks for a refresh, because a wake-up may have been lost or the settings have changed.
    pub fn invalidate(&self) {
        let mut state = self.state.lock();
        state.next_refresh = None;
        state.invalidations += 1;
        self.changed.notify_one();
    }

    /// Sleeps until there is something to do.
    pub async fn next_step(&self, timer: &mut PreciseTimer) -> Step {
        loop {
            let (due, refresh) = {
                let state = self.state.lock();
                (state.next.map(|next| state.instant_to_claim(next)), state.next_refresh)
            };
            let now = Instant::now();
            if due.is_some_and(|due| due <= now) {
                return Step::Claim;
            }
            let Some(refresh) = refresh.filter(|refresh| *refresh > now) else {
                return Step::Refresh;
            };
            let sleep = async {
                match due.filter(|due| *due <= refresh) {
                    Some(due) if due - now > 2 * RESYNC_LEAD => {
                        tokio::time::sleep_until((due - RESYNC_LEAD).into()).await;
                        self.invalidate();
                    }
                    Some(due) => timer.sleep_until(due).await,
                    None => tokio::time::sleep_until(refresh.into()).await,
                }
            };
            tokio::select! {
                () = self.changed.notified() => {}
                () = sleep => {}
            }
        }
    }

    /// Forgets the next due time, which the reply will bring. Wake-ups that arrive in the meantime
    /// are kept.
    pub fn begin_claim(&self) -> PendingClaim {
        let mut state = self.state.lock();
        (state.next, state.next_refresh) = (None, None);
        PendingClaim { sent: Instant::now(), invalidations: state.invalidations }
    }

    pub fn end_claim(
        &self,
        pending: &PendingClaim,
        now: Time,
        next: Option<Time>,
        refresh_after: Duration,
    ) {
        let mut state = self.state.lock();
        state.clock.observe_reply(pending.sent, now);
        state.timing.observe_reply(pending.sent, now);
        state.next = state.next.into_iter().chain(next).min();
        if state.invalidations == pending.invalidations {
            state.next_refresh = Some(pending.sent + refresh_after);
        }
    }
}
