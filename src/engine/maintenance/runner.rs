//! Maintains each partition when its deadline comes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, task::JoinSet};

use super::{
    deadlines::DeadlineQueue,
    packer::Packer,
    ticks::{rewind_schedules, run_ticks},
};
use crate::{
    domain::{
        error::{Error, Result},
        time::Time,
    },
    engine::{
        per_key::PerKey,
        queues::{IfMissing, Queue, Queues},
        sinks::{DeadCopier, Sinks},
    },
    store::{Partition, PartitionId, Shard, StoreError},
};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// How many partitions of one shard are maintained at once. It leaves Redis time for other calls.
const STEPS_PER_SHARD: usize = 32;

pub struct Maintenance {
    queues: Arc<Queues>,
    deadlines: Arc<DeadlineQueue>,
    /// Maintenance visits every queue, so it is what notices that one needs a sink.
    sinks: Arc<Sinks>,
    dead_copier: Arc<DeadCopier>,
    packer: Arc<Packer>,
    permits: PerKey<Shard, Semaphore>,
    /// Keeps the queues that have a deadline in the cache, so that they do not need the registry.
    with_deadline: Mutex<HashMap<PartitionId, Arc<Queue>>>,
    /// The partitions whose schedules have been rewound, each with the skip that was undone.
    rewound: Mutex<HashMap<PartitionId, Time>>,
}

impl Maintenance {
    pub fn new(
        queues: Arc<Queues>,
        deadlines: Arc<DeadlineQueue>,
        sinks: Arc<Sinks>,
        dead_copier: DeadCopier,
        packer: Packer,
    ) -> Self {
        let (permits, with_deadline, rewound) = Default::default();
        let (dead_copier, packer) = (Arc::new(dead_copier), Arc::new(packer));
        Self { queues, deadlines, sinks, dead_copier, packer, permits, with_deadline, rewound }
    }

    pub async fn run(self: Arc<Self>) {
        let mut steps = JoinSet::new();
        loop {
            steps.spawn(self.clone().step_and_reschedule(self.deadlines.next().await));
            while steps.try_join_next().is_some() {}
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Runs steps on a partition until nothing more is due, or one fails. Returns the time
    /// until the next step, if one is needed.
    pub async fn catch_up(&self, id: &PartitionId) -> Option<Duration> {
        while let Ok(Some(wait)) = self.step(id).await {
            if self.dead_copier.is_running(id) {
                tokio::time::sleep(Duration::from_millis(1)).await;
            } else if !wait.is_zero() {
                self.deadlines.add(id.clone(), wait);
                return Some(wait);
            }
        }
        None
    }

    async fn step_and_reschedule(self: Arc<Self>, id: PartitionId) {
        let queue = self.queues.cached(&id.queue);
        let shard =
            queue.as_ref().and_then(|queue| queue.partitions.get(id.index)).map(|it| it.shard());
        let permits =
            self.permits.get(shard.unwrap_or_default(), || Semaphore::new(STEPS_PER_SHARD));
        let _permit = permits.acquire().await;
        // Boxed, so that a task that is waiting for its permit stays small.
        let wait = match Box::pin(self.step(&id)).await {
            Ok(wait) => wait,
            Err(Error::NotFound(_)) => None,
            Err(Error::Unavailable(_) | Error::Exhausted(_)) => Some(RETRY_PAUSE),
            Err(error) => {
                tracing::error!(%error, partition = %id, "maintenance failed");
                Some(30 * RETRY_PAUSE)
            }
        };
        match wait.and(self.queues.cached(&id.queue)) {
            Some(queue) => self.with_deadline.lock().insert(id.clone(), queue),
            None => self.with_deadline.lock().remove(&id),
        };
        if let Some(wait) = wait {
            self.deadlines.add(id, wait);
        }
    }

    /// Rewinds the schedules if the clock has gone back to before their last skip, and returns
    /// whether it did.
    async fn rewind_once(
        &self,
        partition: &Partition,
        skipped_at: Time,
        now: Time,
    ) -> Result<bool, StoreError> {
        if now >= skipped_at {
            self.rewound.lock().remove(&partition.id);
            return Ok(false);
        } else if self.rewound.lock().get(&partition.id) == Some(&skipped_at) {
            return Ok(false);
        }
        rewind_schedules(partition).await?;
        self.rewound.lock().insert(partition.id.clone(), skipped_at);
        Ok(true)
    }

    /// Does a bounded amount of a partition's maintenance, and returns the time until the next step
    /// if one is needed.
    async fn step(&self, id: &PartitionId) -> Result<Option<Duration>> {
        let call = |partition: Arc<Partition>| async move {
            let status = partition.maintain().await?;
            self.sinks.ensure_running(&id.queue, &status);
            if status.has_packing {
                self.packer.ensure_running(&partition);
            }
            if status.has_dead_copies {
                self.dead_copier.ensure_running(&partition);
            }
            if self.rewind_once(&partition, status.skipped_at, status.now).await? {
                return Ok(Some(Duration::ZERO));
            }
            let full = !status.due.is_empty()
                && match run_ticks(&partition, &status.due, status.now).await {
                    Err(StoreError::Failed(Error::Exhausted(_))) => true,
                    other => other?,
                };
            // Ticks wait while the queue is full. The other work must not, since it frees space.
            Ok(match full {
                true => Some(RETRY_PAUSE.min(status.next_except_ticks - status.now)),
                false => (status.next < Time::LAST).then(|| status.next - status.now),
            })
        };
        self.queues
            .on_partition(
                &id.queue,
                IfMissing::Refuse,
                |routing| id.index % routing.partitions,
                call,
            )
            .await
    }
}
