//! Forecasts, added up over a queue's partitions.

use std::{ops::Bound::Unbounded, sync::Arc};

use super::service::Admin;
use crate::{
    domain::{
        calendar::Calendar,
        error::{Error, Result},
        forecast::{Bucket, Forecast, Range, count_ticks},
        names::QueueName,
        time::Time,
    },
    engine::{queues::IfMissing, timeout::with_timeout},
    store::{MAX_SCRIPT_ITEMS, Partition},
};

impl Admin {
    pub async fn forecast(&self, name: &QueueName, range: Range) -> Result<Forecast> {
        let edges = range.edges(self.clock.now())?;
        let mut counts =
            self.count_due(name, &[&[Time(0)], edges.as_slice(), &[Time::LAST]].concat()).await?;
        let (earlier, later) = (counts.remove(0), counts.pop().unwrap_or(0));
        let (held, (ticks, has_more_ticks)) =
            (self.stats(name).await?.held, self.count_ticks(name, edges.clone()).await?);
        let window =
            with_timeout(self.queues.look_up(name, IfMissing::Refuse)).await?.1.settings.window;
        let bucket = |((&[start, end], count), ticks): ((&[Time; 2], u64), u64)| Bucket {
            start,
            count,
            ticks,
            is_closed: window.as_ref().is_some_and(|window| window.opening(start) >= end),
        };
        Ok(Forecast {
            earlier,
            buckets: edges.array_windows().zip(counts).zip(ticks).map(bucket).collect(),
            later,
            held,
            has_more_ticks,
        })
    }

    /// Counts the scheduled messages that are due between each of `edges` and the next.
    pub(super) async fn count_due(&self, name: &QueueName, edges: &[Time]) -> Result<Vec<u64>> {
        let mut counts = vec![0; edges.len() - 1];
        for (number, sums) in counts.chunks_mut(MAX_SCRIPT_ITEMS).enumerate() {
            let edges = &edges[number * MAX_SCRIPT_ITEMS..][..=sums.len()];
            let call = |partition: Arc<Partition>| async move { partition.forecast(edges).await };
            for partition in self.queues.on_every_partition(name, call).await? {
                sums.iter_mut().zip(partition).for_each(|(sum, count)| *sum += count);
            }
        }
        Ok(counts)
    }

    /// Counts the ticks of each partition's first schedules, and returns whether any were left out.
    async fn count_ticks(&self, name: &QueueName, edges: Vec<Time>) -> Result<(Vec<u64>, bool)> {
        let call = |partition: Arc<Partition>| async move {
            partition.list_recurring((Unbounded, Unbounded), MAX_SCRIPT_ITEMS, 1).await
        };
        let pages = self.queues.on_every_partition(name, call).await?;
        // Searching cron expressions takes long enough to make deliveries late, so it gets a thread.
        let counting = tokio::task::spawn_blocking(move || {
            let schedules = pages.iter().flat_map(|page| &page.found);
            let calendars = schedules
                .filter_map(|(it, _)| Some((Calendar::new(it.timing.as_ref()?).ok()?, it.next()?)));
            let (counts, has_more) = count_ticks(calendars, &edges);
            (counts, has_more || pages.iter().any(|page| page.more))
        });
        counting.await.map_err(|_| Error::stopping())
    }
}
