//! Chooses the queues of a metrics scrape when there are too many to show them all.
//!
//! Queues that are in trouble or have overdue messages come first. Each scrape searches
//! for them for a bounded time, and continues where the previous one stopped. Those found are read at
//! every scrape until they recover.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::service::Admin;
use crate::{
    domain::{
        access::{Access, Right},
        error::Result,
        names::QueueName,
        queue::QueueReport,
    },
    engine::{peers::Detail, timeout::CALL_TIMEOUT},
};

const SEARCH_TIME: Duration = Duration::from_millis(1_500);
const MAX_TROUBLED: usize = 10_000;

#[derive(Default)]
pub struct Survey(Mutex<State>);

#[derive(Default)]
struct State {
    /// The last name that the search has read, or `None` to start again.
    searched_until: Option<QueueName>,
    troubled: BTreeSet<QueueName>,
}

fn is_in_trouble(report: &QueueReport) -> bool {
    report
        .stats
        .as_ref()
        .is_some_and(|stats| stats.overdue > 0 || report.status().condition.is_trouble())
}

impl Survey {
    /// Returns the queues in trouble, and others up to `limit` in all. It also returns whether those
    /// are all the queues that `access` may read.
    pub async fn reports(
        &self,
        admin: &Admin,
        access: &Access,
        limit: usize,
    ) -> Result<(Vec<QueueReport>, bool)> {
        let detail = Detail::LOCAL_COUNTS;
        let (first, first_end) = admin.reports(access, None, limit, detail).await?;
        let Some(first_end) = first_end else { return Ok((first, true)) };
        let (mut troubled, calm): (Vec<_>, Vec<_>) = first.into_iter().partition(is_in_trouble);

        let is_ours = |name: &QueueName| *name > first_end && access.allows(Right::Read, name);
        let (known, resume) = {
            let state = self.0.lock();
            (
                state.troubled.iter().filter(|name| is_ours(name)).cloned().collect(),
                state.searched_until.clone(),
            )
        };
        let mut later = BTreeMap::new();
        for report in admin.reports_on(known, detail, Instant::now() + CALL_TIMEOUT).await? {
            // A queue that cannot be counted now may well be in trouble still.
            if is_in_trouble(&report) || report.stats.is_none() {
                later.insert(report.name.clone(), report);
            }
        }
        let (mut after, started) = (resume.max(Some(first_end.clone())), Instant::now());
        while after.is_some() && started.elapsed() < SEARCH_TIME && later.len() < MAX_TROUBLED {
            let page;
            (page, after) = admin.reports(access, after, limit, detail).await?;
            later.extend(
                page.into_iter().filter(is_in_trouble).map(|report| (report.name.clone(), report)),
            );
        }

        let mut state = self.0.lock();
        state.searched_until = after;
        state.troubled.retain(|name| !is_ours(name));
        state.troubled.extend(later.keys().cloned());
        troubled.extend(later.into_values());
        troubled.extend(calm.into_iter().take(limit.saturating_sub(troubled.len())));
        Ok((troubled, false))
    }
}
