//! A queue as an operator sees it.

use std::time::Duration;

use super::{
    activity::Activity,
    names::QueueName,
    packing::PackingStats,
    push::status::{FailingEndpoints, Requests},
    recent_deliveries::RecentDeliveries,
    settings::Settings,
    time::Time,
    window::{Window, WindowStatus},
};

/// The running totals, by the names under which scripts count them. The proto's `QueueTotals` has a
/// field of each name.
pub const OUTCOMES: [&str; 16] = [
    "scheduled",
    "delivered",
    "acknowledged",
    "retried",
    "postponed",
    "lapsed",
    "dead",
    "redriven",
    "cancelled",
    "replaced",
    "expired",
    "purged",
    "ticked",
    "forgotten",
    "updated",
    "appended",
];

#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// Redis's time during the count.
    pub now: Time,
    pub scheduled: u64,
    pub overdue: u64,
    pub leased: u64,
    pub dead: u64,
    pub held: u64,
    pub recurring: u64,
    pub groups: u64,
    pub blocked_groups: u64,
    /// The groups whose latest deliveries have failed.
    pub failing_groups: u64,
    /// The different windows that messages have, counted for each partition.
    pub windows: u64,
    /// Some due messages have been found to wait for their own window.
    pub has_closed_lists: bool,
    /// Some due messages have no push endpoint to go to.
    pub lacks_endpoint: bool,
    /// `delayq move` has stopped the claims.
    pub is_being_moved: bool,
    /// When a fan-out copy last failed.
    pub copy_failed: Time,
    pub waiting_dead_copies: u64,
    /// Why some of those are waiting, if a try has failed.
    pub dead_copy_error: Option<String>,
    /// Whether the rate limit, and not the subscribers, has set the pace of the latest claims. It is `None` if
    /// no partition can tell.
    pub paced_by_limit: Option<bool>,
    pub recent: RecentDeliveries,
    pub failing_endpoints: FailingEndpoints,
    pub packing: PackingStats,
    pub next_due: Option<Time>,
    /// How long the oldest overdue message has waited.
    pub behind: Duration,
    /// Like `behind`, but a group waits only while it is not blocked and since its last turn.
    pub unclaimed_for: Duration,
    /// Like `behind`, without the messages that their own group holds back.
    pub waited_for_queue: Duration,
    /// The same for those messages, without the waits that a group's pause or rate limit asks for.
    pub waited_for_group: Duration,
    /// One for each of `OUTCOMES`.
    pub totals: [u64; OUTCOMES.len()],
}

impl Stats {
    /// Takes the time for which the queue's window was closed out of the waits.
    pub fn within(mut self, window: Option<&Window>) -> Self {
        if let Some(period) = window.and_then(|window| window.periods(self.now).next()) {
            for wait in
                [&mut self.unclaimed_for, &mut self.waited_for_queue, &mut self.waited_for_group]
            {
                *wait = (self.now - period.start).min(*wait);
            }
        }
        self
    }

    /// Adds the counts of another partition.
    pub fn merge(mut self, other: Self) -> Self {
        self.scheduled += other.scheduled;
        self.overdue += other.overdue;
        self.leased += other.leased;
        self.dead += other.dead;
        self.held += other.held;
        self.now = self.now.max(other.now);
        self.windows += other.windows;
        self.waiting_dead_copies += other.waiting_dead_copies;
        self.dead_copy_error = self.dead_copy_error.or(other.dead_copy_error);
        self.copy_failed = self.copy_failed.max(other.copy_failed);
        self.paced_by_limit = self.paced_by_limit.into_iter().chain(other.paced_by_limit).min();
        self.recent.merge(other.recent);
        self.failing_groups += other.failing_groups;
        self.waited_for_queue = self.waited_for_queue.max(other.waited_for_queue);
        self.waited_for_group = self.waited_for_group.max(other.waited_for_group);
        self.has_closed_lists |= other.has_closed_lists;
        self.lacks_endpoint |= other.lacks_endpoint;
        self.is_being_moved |= other.is_being_moved;
        self.recurring += other.recurring;
        self.groups += other.groups;
        self.blocked_groups += other.blocked_groups;
        self.failing_endpoints.merge(other.failing_endpoints);
        self.packing.merge(other.packing);
        self.next_due = self.next_due.into_iter().chain(other.next_due).min();
        self.behind = self.behind.max(other.behind);
        self.unclaimed_for = self.unclaimed_for.max(other.unclaimed_for);
        self.totals.iter_mut().zip(other.totals).for_each(|(total, more)| *total += more);
        self
    }
}

#[derive(Clone, Debug)]
pub struct Subscriber {
    pub consumer: String,
    pub address: String,
    pub in_flight: u32,
    pub max_in_flight: u32,
    pub stuck: bool,
}

/// What the servers know about a queue that Redis does not store.
#[derive(Clone, Debug, Default)]
pub struct LiveStats {
    pub subscriber_count: u32,
    /// How many of them are stuck, and how many others hold all that they asked for.
    pub stuck_count: u32,
    pub full_count: u32,
    /// Somebody has called Pull in the last minute.
    pub was_pulled: bool,
    pub subscribers: Vec<Subscriber>,
    pub activity: Activity,
    /// The push requests of the last ten minutes.
    pub requests: Requests,
}

impl LiveStats {
    /// Adds the figures of another server, and keeps only the busiest `max_listed` subscribers.
    pub fn merge(&mut self, other: Self, max_listed: usize) {
        self.subscriber_count += other.subscriber_count;
        self.stuck_count += other.stuck_count;
        self.full_count += other.full_count;
        self.was_pulled |= other.was_pulled;
        self.subscribers.extend(other.subscribers);
        self.subscribers.sort_by(|a, b| {
            let key = |one: &Subscriber| (one.stuck, one.in_flight);
            key(b).cmp(&key(a)).then_with(|| a.address.cmp(&b.address))
        });
        self.subscribers.truncate(max_listed);
        self.activity.merge(other.activity);
        self.requests.add(other.requests);
    }
}

#[derive(Clone, Debug)]
pub struct QueueReport {
    pub name: QueueName,
    pub settings: Settings,
    /// The format in which it is stored.
    pub format: u16,
    /// `None` if a partition cannot be reached.
    pub stats: Option<Stats>,
    pub live: LiveStats,
}

impl QueueReport {
    /// It is `None` if the queue has no window, or cannot be reached.
    pub fn window_status(&self) -> Option<WindowStatus> {
        Some(self.settings.window.as_ref()?.status(self.stats.as_ref()?.now))
    }
}
