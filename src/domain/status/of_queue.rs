//! Works out a queue's status.

use std::time::Duration;

use super::condition::{Condition, LATE, Severity, Status, VERY_LATE, dead_letters, whole_seconds};
use crate::domain::{
    delay_cause::DelayCause,
    numbers::{count, counted},
    queue::{QueueReport, Stats},
    recent_deliveries::Outcomes,
};

/// Subscribers get this long to answer, or twice as long as they have lately taken.
const SILENCE: Duration = Duration::from_mins(2);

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
            .or_else(|| (behind >= LATE).then(|| Status { severity: Severity::Brief, ..late() }))
            .or_else(|| (stats.dead > 0).then(|| dead_letters(stats.dead)))
            .or(wanted_wait
                .filter(|it| it.condition != Condition::RateLimited || stats.behind >= LATE))
            .unwrap_or_else(|| Status::new(Condition::OnTime, ""));
        let severity = if behind >= VERY_LATE {
            status.severity.min(Severity::Waiting)
        } else {
            status.severity
        };
        Status {
            behind,
            severity,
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
            let pages = counted(stats.packing.damaged_pages, "damaged page");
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
                all => {
                    format!("Of its latest {} deliveries, {} failed.", count(all), count(failed))
                }
            };
            let status = failing(&summary).with_error(&stats.recent.last_error);
            let severity = if outcomes.are_enough() { Severity::Broken } else { Severity::Partial };
            return Some(Status { severity, ..status });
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
        // An endpoint can hold its group back with no recent failure, as one that the allow list refuses does.
        let endpoint = stats.failing_endpoints.listed.iter().find(|it| it.group.is_some());
        let endpoint =
            endpoint.filter(|it| stats.blocked_groups > 0 || it.failures == 0 && stats.overdue > 0);
        if stats.failing_groups > 0 || endpoint.is_some() {
            let groups = counted(stats.failing_groups.max(1), "group");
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
        let held = counted(stats.leased, "message");
        let summary = format!(
            "Subscribers hold {held}, and have answered none for {}.",
            whole_seconds(silence)
        );
        Status { longest_wait: silence, ..Status::new(Condition::Stalled, summary) }
    })
}
