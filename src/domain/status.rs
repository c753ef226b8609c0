//! Sums up how a queue or a group is doing.
//!
//! The API, the command line, the dashboard and the metrics all show this. It depends only on what Redis stores, so
//! every server gives the same answer.

use std::{cmp::Reverse, time::Duration};

use super::{
    delay_cause::DelayCause,
    group::{Block, Group, QueueWait},
    queue::{QueueReport, Stats},
    recent_deliveries::Outcomes,
    when,
};

/// A message that is overdue for less than this is about to be claimed.
const LATE: Duration = Duration::from_secs(2);
/// A shorter wait may pass by itself, and is normal for the messages of a group, which wait for each other.
const VERY_LATE: Duration = Duration::from_mins(1);
/// Subscribers get this long to answer, or twice as long as they have lately taken.
const SILENCE: Duration = Duration::from_mins(2);

/// From worst to best, except that a queue which is only briefly behind is better off than one whose groups are in
/// trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Unreachable,
    Damaged,
    Failing,
    Stalled,
    Behind,
    GroupsFailing,
    GroupsBehind,
    DeadLetters,
    Paused,
    WindowClosed,
    RateLimited,
    OnTime,
}

impl Condition {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::Damaged => "damaged",
            Self::Failing => "failing",
            Self::Stalled => "stalled",
            Self::Behind => "behind",
            Self::GroupsFailing => "groups failing",
            Self::GroupsBehind => "groups behind",
            Self::DeadLetters => "dead letters",
            Self::Paused => "paused",
            Self::WindowClosed => "window closed",
            Self::RateLimited => "rate limited",
            Self::OnTime => "on time",
        }
    }

    /// Returns false if messages wait only because somebody has set things up so.
    pub fn is_trouble(self) -> bool {
        self <= Self::DeadLetters
    }
}

#[derive(Clone, Debug)]
pub struct Status {
    pub condition: Condition,
    /// What is wrong or why messages wait, as a sentence. It is empty for a queue that is on time.
    pub summary: String,
    /// The error behind the condition, if there is one.
    pub error: String,
    /// How long due messages have waited, apart from what a pause, a window or a rate limit asks for.
    pub behind: Duration,
    /// It ranks with the trouble of some groups, although its condition is worse.
    is_slight: bool,
    /// The longest that any of its messages has waited, for ranking.
    longest_wait: Duration,
}

impl Status {
    fn new(condition: Condition, summary: impl Into<String>) -> Self {
        let (error, behind, longest_wait) = Default::default();
        Self { condition, summary: summary.into(), error, behind, is_slight: false, longest_wait }
    }

    pub fn unreachable() -> Self {
        Self::new(Condition::Unreachable, "A Redis node that holds it does not answer.")
    }

    fn with_error(self, error: &str) -> Self {
        Self { error: error.into(), ..self }
    }

    /// The worst has the lowest.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_brief = self.condition == Condition::Behind && self.behind < VERY_LATE;
        let tier = match self.condition {
            _ if is_brief => Condition::GroupsBehind,
            _ if self.is_slight => Condition::GroupsFailing,
            Condition::Stalled => Condition::Behind,
            Condition::GroupsBehind => Condition::GroupsFailing,
            other => other,
        };
        let wait = if self.longest_wait < LATE { 0 } else { self.longest_wait.as_secs() };
        (tier, Reverse(wait), self.condition)
    }
}

fn whole_seconds(duration: Duration) -> String {
    when::brief(Duration::from_secs(duration.as_secs()))
}

fn counted(count: u64, one: &str, many: &str) -> String {
    if count == 1 { format!("1 {one}") } else { format!("{count} {many}") }
}

fn dead_letters(count: u64) -> Status {
    let summary = format!("It has {}.", counted(count, "dead letter", "dead letters"));
    Status::new(Condition::DeadLetters, summary)
}

impl QueueReport {
    pub fn status(&self) -> Status {
        let Some(stats) = &self.stats else {
            return Status::unreachable();
        };
        let (wanted_wait, zero) = (self.wanted_wait(stats), Duration::ZERO);
        let (behind, groups_behind) = match wanted_wait {
            Some(_) => (zero, zero),
            None => (stats.waited_for_queue, stats.waited_for_group),
        };
        let late = || {
            Status::new(
                Condition::Behind,
                format!("Due messages have waited for {}.", whole_seconds(behind)),
            )
        };
        let status = (self.failure(stats))
            .or_else(|| stall(stats))
            .or_else(|| (behind >= VERY_LATE).then(late))
            .or_else(|| self.trouble_in_groups(stats, groups_behind))
            .or_else(|| (behind >= LATE).then(late))
            .or_else(|| (stats.dead > 0).then(|| dead_letters(stats.dead)))
            .or(wanted_wait
                .filter(|it| it.condition != Condition::RateLimited || stats.behind >= LATE))
            .unwrap_or_else(|| Status::new(Condition::OnTime, ""));
        let is_slight = status.is_slight && behind < VERY_LATE;
        Status {
            behind,
            is_slight,
            longest_wait: status.longest_wait.max(behind).max(groups_behind),
            ..status
        }
    }

    /// Returns the setting that keeps all due messages waiting, if one does.
    fn wanted_wait(&self, stats: &Stats) -> Option<Status> {
        Some(if self.settings.paused {
            Status::new(Condition::Paused, "It is paused, so nothing is delivered.")
        } else if let Some(window) = self.window_status().filter(|it| !it.is_open) {
            let opening = window.changes.map(|time| whole_seconds(time - stats.now));
            let opening = opening.map(|wait| format!(", and opens in {wait}")).unwrap_or_default();
            Status::new(Condition::WindowClosed, format!("Its window is closed{opening}."))
        } else if stats.paced_by_limit == Some(true) {
            let wait = whole_seconds(stats.behind);
            Status::new(
                Condition::RateLimited,
                format!("Due messages have waited for {wait} because of its rate limit."),
            )
        } else {
            return None;
        })
    }

    fn failure(&self, stats: &Stats) -> Option<Status> {
        let outcomes @ Outcomes { failed, .. } = stats.recent.outcomes;
        let failing = |summary: &str| Status::new(Condition::Failing, summary);
        // On a quiet queue, the retries of a few broken endpoints can be all of the latest deliveries.
        let is_in_some_groups =
            self.settings.push.is_some() && (1..=stats.groups / 2).contains(&stats.failing_groups);
        if stats.packing.damaged_pages > 0 {
            let pages = counted(stats.packing.damaged_pages, "damaged page", "damaged pages");
            let summary = format!(
                "It has {pages} of packed messages, which are not delivered. The server's log names them."
            );
            return Some(Status::new(Condition::Damaged, summary));
        } else if outcomes.have_mostly_failed()
            && !is_in_some_groups
            && (stats.recent.has_retries || stats.dead > 0)
        {
            let summary = match outcomes.count() {
                1 => "Its latest delivery failed.".into(),
                all => format!("Of its latest {all} deliveries, {failed} failed."),
            };
            let status = failing(&summary).with_error(&stats.recent.last_error);
            return Some(Status { is_slight: !outcomes.are_enough(), ..status });
        }
        let own_endpoint = stats.failing_endpoints.listed.iter().find(|it| it.group.is_none());
        self.delay_causes().into_iter().find_map(|cause| {
            let error = match cause {
                DelayCause::EndpointFailing => {
                    &own_endpoint.filter(|it| !it.has_asked_for_pause)?.last_error
                }
                DelayCause::DeadCopiesFailing => stats.dead_copy_error.as_deref()?,
                DelayCause::Moving | DelayCause::FanOutFailing | DelayCause::NoEndpoint => "",
                _ => return None,
            };
            Some(failing(cause.explanation(self.settings.push.is_some())).with_error(error))
        })
    }

    fn trouble_in_groups(&self, stats: &Stats, behind: Duration) -> Option<Status> {
        // An endpoint that the allow list refuses gets no delivery that could fail.
        let has_waiting = stats.blocked_groups > 0;
        let endpoint = stats.failing_endpoints.listed.iter().find(|it| it.group.is_some());
        let endpoint = endpoint.filter(|it| has_waiting || it.failures == 0 && stats.overdue > 0);
        if stats.failing_groups > 0 || endpoint.is_some() {
            let groups = counted(stats.failing_groups.max(1), "group", "groups");
            let error = endpoint.map_or(&stats.recent.last_error, |it| &it.last_error);
            let summary = format!("The deliveries of {groups} are failing.");
            return Some(Status::new(Condition::GroupsFailing, summary).with_error(error));
        }
        let summary =
            format!("The due messages of a group have waited for {}.", whole_seconds(behind));
        (behind >= VERY_LATE).then(|| Status::new(Condition::GroupsBehind, summary))
    }

    /// Returns the causes of delay that the status does not already name. There are none if messages have only just
    /// fallen due and nothing has failed.
    pub fn lasting_delay_causes(&self) -> Vec<DelayCause> {
        let is_late = self.stats.as_ref().is_some_and(|stats| stats.behind >= LATE);
        let condition = self.status().condition;
        let is_failing = matches!(condition, Condition::Failing | Condition::GroupsFailing);
        let mut causes = if is_late || is_failing { self.delay_causes() } else { Vec::new() };
        causes.retain(|cause| {
            !matches!(
                (cause, condition),
                (DelayCause::Paused, _)
                    | (DelayCause::WindowClosed, Condition::WindowClosed)
                    | (DelayCause::RateLimit, Condition::RateLimited)
            )
        });
        causes
    }
}

fn stall(stats: &Stats) -> Option<Status> {
    let silence = stats.now - stats.recent.active_at;
    let is_known = stats.leased > 0 && stats.recent.active_at.0 > 0;
    (is_known && silence >= SILENCE.max(2 * stats.recent.longest_wait)).then(|| {
        let held = counted(stats.leased, "message", "messages");
        let summary = format!(
            "Subscribers hold {held}, and have answered none for {}.",
            whole_seconds(silence)
        );
        Status { longest_wait: silence, ..Status::new(Condition::Stalled, summary) }
    })
}

impl Group {
    pub fn status(&self) -> Status {
        let failing = |summary: String| Status::new(Condition::Failing, summary);
        let behind = if self.queue_wait.is_some() { Duration::ZERO } else { self.behind };
        let status = if let Some(failure) = &self.failure {
            let error = if failure.error.is_empty() { &self.push_error } else { &failure.error };
            let deliveries = counted(failure.count.into(), "delivery has", "deliveries have");
            failing(format!("{deliveries} failed.")).with_error(error)
        } else if self.next_probe.is_some() || self.scheduled > 0 && !self.push_error.is_empty() {
            let owner = if self.endpoint.is_some() { "Its" } else { "The queue's" };
            failing(format!("{owner} push endpoint is failing.")).with_error(&self.push_error)
        } else if self.block == Some(Block::NoEndpoint) {
            failing("It has no push endpoint.".into())
        } else if behind >= VERY_LATE {
            let summary = format!("Due messages have waited for {}.", whole_seconds(self.behind));
            Status::new(Condition::Behind, summary)
        } else if self.dead > 0 {
            dead_letters(self.dead).with_error(&self.push_error)
        } else if self.overrides.paused {
            Status::new(Condition::Paused, "")
        } else if let Some(wait) = self.queue_wait.filter(|_| self.behind >= LATE) {
            match wait {
                QueueWait::Paused => Status::new(Condition::Paused, "Its queue is paused."),
                QueueWait::WindowClosed => {
                    Status::new(Condition::WindowClosed, "Its queue's window is closed.")
                }
                QueueWait::RateLimit => {
                    Status::new(Condition::RateLimited, "Its queue is at its rate limit.")
                }
            }
        } else if let Some(Block::RateLimit(_)) = self.block {
            Status::new(Condition::RateLimited, "")
        } else {
            Status::new(Condition::OnTime, "")
        };
        // A group that has just failed once is no worse off than one that has been stuck for an hour.
        let is_slight = status.condition <= Condition::Behind;
        Status { behind, is_slight, longest_wait: behind, ..status }
    }
}
