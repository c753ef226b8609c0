//! Works out why a queue's due messages are waiting.

use std::time::Duration;

use super::queue::{QueueReport, Stats};

/// A failed copy is tried again within this time, unless it has succeeded.
const COPY_RETRY: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DelayCause {
    Paused,
    WindowClosed,
    NoSubscriber,
    SubscribersFull,
    SubscribersStuck,
    RateLimit,
    GroupsBlocked,
    FanOutFailing,
    EndpointFailing,
    RetryAfter,
    NoEndpoint,
    DeadCopiesFailing,
    Moving,
}

impl DelayCause {
    pub const ALL: [Self; 13] = [
        Self::Paused,
        Self::WindowClosed,
        Self::NoSubscriber,
        Self::SubscribersFull,
        Self::SubscribersStuck,
        Self::RateLimit,
        Self::GroupsBlocked,
        Self::FanOutFailing,
        Self::EndpointFailing,
        Self::RetryAfter,
        Self::NoEndpoint,
        Self::DeadCopiesFailing,
        Self::Moving,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Paused => "paused",
            Self::WindowClosed => "window closed",
            Self::NoSubscriber => "no subscriber",
            Self::SubscribersFull => "subscribers full",
            Self::SubscribersStuck => "subscribers stuck",
            Self::RateLimit => "rate limit",
            Self::GroupsBlocked => "groups blocked",
            Self::FanOutFailing => "fan-out failing",
            Self::EndpointFailing => "endpoint failing",
            Self::RetryAfter => "retry after",
            Self::NoEndpoint => "no endpoint",
            Self::DeadCopiesFailing => "dead copies failing",
            Self::Moving => "moving",
        }
    }

    /// Says what it means and what to do.
    pub fn explanation(self, has_push: bool) -> &'static str {
        match self {
            Self::Paused => "The queue is paused. Resume it to deliver what is due.",
            Self::WindowClosed => "A window is closed. Its messages go out when it opens.",
            Self::NoSubscriber if has_push => {
                "No server runs with --push-allow, so nothing is pushed."
            }
            Self::NoSubscriber => {
                "Nobody is subscribed, and nobody has pulled in the last minute. Start a worker."
            }
            Self::SubscribersFull if has_push => {
                "Messages fall due faster than the endpoints answer. Raise the concurrency of push."
            }
            Self::SubscribersFull => {
                "Messages fall due faster than the workers take them. Add workers, or let each hold more."
            }
            Self::SubscribersStuck => {
                "A subscriber has let a lease run out and has not answered since. Restart it, or lengthen its lease."
            }
            Self::RateLimit => "Messages fall due faster than the queue's rate limit allows.",
            Self::GroupsBlocked => {
                "Some groups are held back by a pause, a limit or a retry. The list of groups says which."
            }
            Self::FanOutFailing => {
                "A queue that gets copies is full or unreachable. Each message's last error names it, unless Redis itself is full."
            }
            Self::EndpointFailing => "A push endpoint is failing, and gets one request at a time.",
            Self::NoEndpoint => {
                "Some messages have no group with a push endpoint. Give their group one, or the queue a URL."
            }
            Self::DeadCopiesFailing => {
                "The queue that gets copies of dead letters is full or unreachable, or refuses some. They wait, and count toward the capacity."
            }
            Self::Moving => {
                "The command delayq move has stopped all claims. If it is no longer running, run it again, or with --abort."
            }
            Self::RetryAfter => {
                "A push endpoint has asked for a pause with Retry-After. Resuming the queue or its group ends that."
            }
        }
    }
}

impl QueueReport {
    pub fn delay_causes(&self) -> Vec<DelayCause> {
        let Some(stats) = &self.stats else { return Vec::new() };
        let (is_overdue, is_closed) =
            (stats.overdue > 0, self.window_status().is_some_and(|it| !it.is_open));
        let is_stopped = self.settings.paused || is_closed || stats.is_being_moved;
        // Messages that failed are not overdue while they wait to be tried again.
        let has_work = !is_stopped && stats.scheduled + stats.leased > 0;
        let pausing =
            stats.failing_endpoints.listed.iter().filter(|it| it.has_asked_for_pause).count();
        let causes = [
            (DelayCause::Moving, stats.is_being_moved),
            (DelayCause::Paused, is_overdue && self.settings.paused),
            (DelayCause::WindowClosed, is_overdue && (is_closed || stats.has_closed_lists)),
            (
                DelayCause::FanOutFailing,
                has_work
                    && !self.settings.copy_to.is_empty()
                    && stats.now - stats.copy_failed < COPY_RETRY,
            ),
            (
                DelayCause::EndpointFailing,
                has_work && stats.failing_endpoints.count > pausing as u64,
            ),
            (DelayCause::RetryAfter, has_work && pausing > 0),
            (DelayCause::NoEndpoint, stats.lacks_endpoint),
            (DelayCause::DeadCopiesFailing, stats.dead_copy_error.is_some()),
            (DelayCause::GroupsBlocked, is_overdue && !is_stopped && stats.blocked_groups > 0),
        ];
        let is_claimable = is_overdue && !is_stopped && !stats.unclaimed_for.is_zero();
        let found = causes.into_iter().filter_map(|(cause, applies)| applies.then_some(cause));
        found.chain(self.why_unclaimed(stats).filter(|_| is_claimable)).collect()
    }

    fn why_unclaimed(&self, stats: &Stats) -> Option<DelayCause> {
        let live = &self.live;
        let none_has_room = live.full_count + live.stuck_count == live.subscriber_count;
        Some(match live.subscriber_count {
            // A fan-out subscribes by itself.
            0 if !self.settings.copy_to.is_empty() => return None,
            0 if !live.was_pulled => DelayCause::NoSubscriber,
            1.. if none_has_room && live.stuck_count > 0 => DelayCause::SubscribersStuck,
            _ if stats.paced_by_limit == Some(true) => DelayCause::RateLimit,
            1.. if none_has_room => DelayCause::SubscribersFull,
            0 => DelayCause::SubscribersFull,
            _ => return None,
        })
    }
}
