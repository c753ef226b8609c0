//! Counts what one partition holds.

use crate::{
    domain::{
        push::status::FailingEndpoints,
        queue::{OUTCOMES, Stats},
        recent_deliveries::{Outcomes, RecentDeliveries},
        time::Time,
    },
    store::{
        calls::partition::{Partition, StoreError},
        features::{packing::packing_stats, push::failing_endpoint},
        redis::reply,
        schema::{
            declare::Binary,
            keys::Features,
            scripts::queues::{CountMessages, Forecast, RecentCounts},
            stored::partition::FailureRun,
        },
    },
};

impl Partition {
    pub async fn stats(&self) -> Result<Stats, StoreError> {
        let script = CountMessages { totals: OUTCOMES.into() };
        let (counts, now) = self.run_with(&script, Features::NONE).await?;
        let overdue_packed = self.count_packed(&[Time(now.0 + 1)], counts.overdue_packed).await?[0];
        let listed = counts.failing_endpoint_views.into_iter().map(|it| failing_endpoint(it, now));
        Ok(Stats {
            now,
            scheduled: counts.scheduled,
            overdue: counts.overdue + overdue_packed,
            leased: counts.leased,
            dead: counts.dead,
            held: counts.held,
            recurring: counts.recurring,
            groups: counts.groups,
            blocked_groups: counts.blocked_groups,
            windows: counts.windows,
            has_closed_lists: counts.has_closed_lists,
            lacks_endpoint: counts.lacks_endpoint,
            is_being_moved: counts.is_being_moved,
            copy_failed: counts.copy_failed_at,
            waiting_dead_copies: counts.dead_copies,
            dead_copy_error: counts.dead_copy_error,
            paced_by_limit: (counts.is_at_rate_limit || counts.is_below_rate_limit)
                .then_some(counts.is_at_rate_limit),
            failing_groups: counts.failing_groups,
            recent: recent_deliveries(counts.recent, now),
            failing_endpoints: FailingEndpoints {
                count: counts.failing_endpoints,
                listed: listed.collect::<Result<_, _>>()?,
            },
            packing: packing_stats(counts.far_off, counts.packing),
            next_due: Some(counts.first_due).filter(|first| *first < Time::LAST),
            behind: now - counts.first_due,
            unclaimed_for: now - counts.first_claimable,
            waited_for_queue: now - counts.waiting_since.min(counts.first_claimable),
            waited_for_group: now - counts.group_waiting_since,
            totals: counts.totals.try_into().map_err(|_| reply::unexpected())?,
        })
    }

    /// Counts the scheduled messages that are due between each of `edges` and the next.
    pub async fn forecast(&self, edges: &[Time]) -> Result<Vec<u64>, StoreError> {
        let reply = self.run(&Forecast { edges: edges.into() }).await?;
        let packed = self.count_packed(edges, reply.packed).await?;
        let with_packed =
            |(count, [before, after]): (u64, &[u64; 2])| count + after.saturating_sub(*before);
        Ok(reply.counts.into_iter().zip(packed.array_windows()).map(with_packed).collect())
    }
}

fn recent_deliveries(counts: RecentCounts, now: Time) -> RecentDeliveries {
    let snapshots = Vec::from_iter(counts.snapshots);
    let since_each = snapshots.iter().map(|then| {
        let acknowledged = counts.acknowledged.saturating_sub(then.acknowledged);
        (
            now - then.at,
            Outcomes { acknowledged, failed: counts.failed.saturating_sub(then.failed) },
        )
    });
    let run = counts.failure_run.and_then(FailureRun::decode);
    let unbroken = run.as_ref().filter(|it| it.acknowledged == counts.acknowledged);
    let in_a_row = unbroken.map(|it| (now - it.since, it.count.into()));
    RecentDeliveries {
        outcomes: Outcomes::latest(since_each, counts.has_retries).or_failures_in_a_row(in_a_row),
        has_retries: counts.has_retries,
        last_error: run.map(|it| String::from_utf8_lossy(&it.error).into()).unwrap_or_default(),
        active_at: counts.active_at,
        longest_wait: snapshots.iter().map(|it| it.wait).max().unwrap_or_default(),
    }
}
