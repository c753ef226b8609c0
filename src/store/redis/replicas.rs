//! What this server knows about one primary's replicas. `store/replication.rs` keeps it up to date.

use std::{fmt, str::FromStr, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout_at},
};

/// A wait is slow if it takes this much longer than twice the fastest so far.
const SLOW_AFTER: Duration = Duration::from_millis(50);
/// For how long after a slow wait the leases that lapse are still put down to it.
const RECOVERY_TIME: Duration = Duration::from_secs(1);

/// Replicas are distant if even the fastest call that waited for them took this long.
const DISTANT_AFTER: Duration = Duration::from_micros(700);

/// How many replicas a write waits for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MinReplicas {
    /// All that are in sync.
    #[default]
    Auto,
    Fixed(u16),
}

impl FromStr for MinReplicas {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            word if word.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            number => number.parse().map(Self::Fixed).map_err(|_| "expected auto or a number"),
        }
    }
}

impl fmt::Display for MinReplicas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Fixed(count) => count.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    /// With `MinReplicas::Auto`, it is `None` until the first check.
    required: Option<u16>,
    /// The primary has had a replica in sync, and now has none.
    is_alone: bool,
    /// The required replicas have every write that had run before this instant.
    confirmed_until: Option<Instant>,
    /// Counts the times that the primary was replaced or restarted.
    resets: u64,
}

#[derive(Default)]
struct Waits {
    /// When the first wait since the last successful one began.
    unconfirmed_since: Option<Instant>,
    fastest: Option<Duration>,
    last_slow: Option<Instant>,
}

impl Waits {
    fn is_slow_now(&self) -> bool {
        let limit = SLOW_AFTER + 2 * self.fastest.unwrap_or_default();
        self.unconfirmed_since.is_some_and(|since| since.elapsed() > limit)
    }
}

pub struct Replicas {
    pub setting: MinReplicas,
    state: watch::Sender<State>,
    waits: Mutex<Waits>,
    /// It is notified when a call needs a check sooner than the next regular one.
    pub check_wanted: Notify,
}

impl Replicas {
    pub fn new(setting: MinReplicas) -> Self {
        let (state, waits) = (watch::Sender::default(), Mutex::default());
        let replicas = Self { setting, state, waits, check_wanted: Notify::new() };
        replicas.reset();
        replicas
    }

    /// Returns how many replicas a write must reach, or `None` if that has not been checked yet.
    pub fn required(&self) -> Option<u16> {
        self.state.borrow().required
    }

    pub fn is_alone(&self) -> bool {
        self.state.borrow().is_alone
    }

    /// Like `required`, but it waits for the first check until `deadline`.
    pub async fn until_required_is_known(&self, deadline: Instant) -> Option<u16> {
        let mut state = self.state.subscribe();
        let known = timeout_at(deadline, state.wait_for(|state| state.required.is_some())).await;
        known.ok()?.ok()?.required
    }

    /// Returns whether a check confirms the writes so far, before `deadline` and before the next `reset`.
    pub async fn until_confirmed(&self, deadline: Instant) -> bool {
        let (mut state, now) = (self.state.subscribe(), Some(Instant::now()));
        let resets = state.borrow().resets;
        self.check_wanted.notify_one();
        let decided = state.wait_for(|state| state.resets != resets || state.confirmed_until > now);
        matches!(timeout_at(deadline, decided).await, Ok(Ok(state)) if state.resets == resets)
    }

    pub fn set_required(&self, required: u16, is_alone: bool) {
        self.state
            .send_modify(|state| (state.required, state.is_alone) = (Some(required), is_alone));
    }

    /// Records that the required replicas have every write that had run before `instant`.
    pub fn confirm_until(&self, instant: Instant) {
        self.end_wait();
        self.state.send_modify(|state| state.confirmed_until = Some(instant));
    }

    /// Forgets what was known, because the primary has been replaced or restarted. Calls that wait then fail.
    pub fn reset(&self) {
        let required = match self.setting {
            MinReplicas::Auto => None,
            MinReplicas::Fixed(count) => Some(count),
        };
        self.state.send_modify(|state| {
            *state = State { required, resets: state.resets + 1, ..State::default() };
        });
    }

    pub fn begin_wait(&self) {
        self.waits.lock().unconfirmed_since.get_or_insert_with(Instant::now);
    }

    pub fn end_wait(&self) {
        let mut waits = self.waits.lock();
        if waits.is_slow_now() {
            waits.last_slow = Some(Instant::now());
        }
        let took = waits.unconfirmed_since.take().map(|since| since.elapsed());
        waits.fastest = waits.fastest.into_iter().chain(took).min();
    }

    /// Records that calls may just have been held up, as they are by a failover.
    pub fn note_slow_wait(&self) {
        self.waits.lock().last_slow = Some(Instant::now());
    }

    pub fn are_distant(&self) -> bool {
        self.required() != Some(0) && self.waits.lock().fastest > Some(DISTANT_AFTER)
    }

    /// Whether calls are being held up by the replicas, or were a moment ago.
    pub fn are_slow(&self) -> bool {
        let waits = self.waits.lock();
        self.required().is_none()
            || waits.is_slow_now()
            || waits.last_slow.is_some_and(|at| at.elapsed() < RECOVERY_TIME)
    }
}
