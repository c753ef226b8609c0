//! Purge and Redrive. They make many short script calls, so that Redis serves others in between.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use super::service::Admin;
use crate::{
    domain::{
        error::{Error, Result},
        message::State,
        names::{MessageId, QueueName},
        selection::{BulkAction, BulkRequest, Count, Cursor, Filter, Selection},
        time::Time,
    },
    engine::{
        queues::{Chunk, IfMissing},
        timeout::with_timeout,
    },
    store::{Partition, Scan},
};

impl Admin {
    /// Adds to `count` each message that it affects, and returns where to resume if the time limit was reached.
    pub async fn run_bulk(
        &self,
        name: &QueueName,
        bulk: &BulkRequest,
        count: &AtomicU64,
    ) -> Result<Option<Cursor>> {
        if bulk.is_replay()
            || matches!(&bulk.selection, Selection::Matching(it) if it.needs_done_bodies())
        {
            self.check_keeps_bodies(name).await?;
        }
        match &bulk.selection {
            Selection::Ids(ids) | Selection::DoneIds(ids) => {
                self.bulk_by_ids(name, ids.clone(), bulk, count).await.map(|()| None)
            }
            Selection::Matching(filter) => self.bulk_by_filter(name, filter, bulk, count).await,
        }
    }

    pub(super) async fn check_keeps_bodies(&self, name: &QueueName) -> Result<()> {
        let (_, definition) = with_timeout(self.queues.look_up(name, IfMissing::Refuse)).await?;
        if definition.settings.keep_done_bodies {
            return Ok(());
        }
        Err(Error::FailedPrecondition(format!(
            "queue {name} does not have keep_done_bodies, so its done messages cannot be replayed, or selected by group or tag"
        )))
    }

    pub async fn count(
        &self,
        name: &QueueName,
        filter: &Filter,
        time_limit: Duration,
    ) -> Result<Count> {
        let start = Cursor { began: self.mark_start(name).await?, ..Cursor::default() };
        // These are counted by their due times, without reading them.
        let by_time = Filter {
            state: Some(State::Scheduled),
            due_after: filter.due_after,
            due_before: filter.due_before,
            ..Filter::default()
        };
        let (messages, next) = if *filter == by_time {
            let from = filter.due_after.unwrap_or_default();
            (
                self.count_due(name, &[from, filter.due_before.unwrap_or(Time::LAST).max(from)])
                    .await?[0],
                None,
            )
        } else {
            let selection = Selection::Matching(filter.clone());
            let bulk = BulkRequest {
                action: BulkAction::Purge,
                selection,
                dry_run: true,
                time_limit: Some(time_limit),
                resume: start.clone(),
            };
            let count = AtomicU64::new(0);
            let next = self.bulk_by_filter(name, filter, &bulk, &count).await?;
            (count.into_inner(), next)
        };
        Ok(Count { messages, is_partial: next.is_some(), start })
    }

    async fn bulk_by_ids(
        &self,
        name: &QueueName,
        mut ids: Vec<MessageId>,
        bulk: &BulkRequest,
        count: &AtomicU64,
    ) -> Result<()> {
        ids.sort();
        ids.dedup();
        let send = |partition: Arc<Partition>, chunk: Chunk<MessageId>| async move {
            partition.bulk_by_ids(chunk.items(), bulk).await
        };
        let counted = self.queues.route(name, IfMissing::Refuse, &Arc::new(ids), send).await;
        count.fetch_add(counted.iter().filter(|it| **it == Ok(true)).count() as u64, Relaxed);
        counted.into_iter().try_for_each(|counted| counted.map(drop))
    }

    /// Returns one mark that tells the stored messages from later ones in every partition. Their
    /// clocks may differ, so the first round finds the highest mark and the second sets it everywhere.
    async fn mark_start(&self, name: &QueueName) -> Result<Time> {
        let mark_all = |minimum| {
            let call =
                move |partition: Arc<Partition>| async move { partition.bulk_begin(minimum).await };
            self.queues.on_every_partition(name, call)
        };
        let mark = mark_all(Time::default()).await?.into_iter().max().unwrap_or_default();
        mark_all(mark).await?;
        Ok(mark)
    }

    async fn bulk_by_filter(
        &self,
        name: &QueueName,
        filter: &Filter,
        bulk: &BulkRequest,
        count: &AtomicU64,
    ) -> Result<Option<Cursor>> {
        let (started, mut cursor) = (Instant::now(), bulk.resume.clone());
        let mut passes: Vec<_> = filter.passes().into_iter().map(|state| (state, false)).collect();
        // A dry run would count messages twice.
        if filter.can_miss_messages() && !bulk.dry_run {
            passes.push((filter.state, true));
        }
        if cursor.began == Time::default() {
            cursor.began = self.mark_start(name).await?;
        }
        let partitions =
            with_timeout(self.queues.open(name, IfMissing::Refuse)).await?.partitions.len();
        while usize::from(cursor.partition) < partitions {
            let Some(&(state, by_record)) = passes.get(usize::from(cursor.state_index)) else {
                cursor = Cursor {
                    partition: cursor.partition + 1,
                    began: cursor.began,
                    ..Cursor::default()
                };
                continue;
            };
            let (scan, began) =
                (Scan { state, filter, after: &cursor.after, by_record }, cursor.began);
            let call = |partition: Arc<Partition>| async move {
                partition.bulk_by_filter(scan, bulk, began).await
            };
            let index = cursor.partition.into();
            let step = self.queues.on_partition(name, IfMissing::Refuse, |_| index, call).await?;
            count.fetch_add(step.count, Relaxed);
            if step.is_full {
                return Err(Error::replay_at_capacity(name));
            }

            cursor.state_index += u8::from(step.reached.is_none());
            cursor.after = step.reached.unwrap_or_default();
            if bulk.time_limit.is_some_and(|limit| started.elapsed() >= limit) {
                return Ok(Some(cursor));
            }
        }
        Ok(None)
    }
}
