//! Visits every queue now and then, to find the deadlines whose wake-up this server missed.
//!
//! A sweep first reads each partition's next deadline, which is cheap, so that ticks and fan-out start
//! promptly however many queues there are. It then has the idle partitions maintained too, slowly, so
//! that they notice a failover or a step of the clock.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::time::{sleep, timeout};

use super::deadlines::DeadlineQueue;
use crate::{
    domain::{error::Result, names::QueueName, subscriber::SubscriberKind},
    engine::queues::{Queues, unless_stale},
    store::{Definition, Partition, PartitionId, Registry},
};

const PAGE_SIZE: usize = 256;
/// The least time between two sweeps.
const PAUSE: Duration = Duration::from_secs(1);
/// A shard that has just gone down holds the sweep up for no longer than this.
const VISIT_TIMEOUT: Duration = Duration::from_secs(1);
/// Idle partitions are maintained this many at a time, with this pause in between.
const IDLE_BATCH: usize = 64;
const IDLE_PAUSE: Duration = Duration::from_millis(20);

pub struct Sweeper {
    pub registry: Registry,
    pub queues: Arc<Queues>,
    pub deadlines: Arc<DeadlineQueue>,
}

impl Sweeper {
    /// Sweeps at the start, at every interval, and whenever `DeadlineQueue::sweep_soon` is called.
    pub async fn run(self) {
        let mut is_retry = false;
        loop {
            match self.sweep().await {
                Ok(idle) => {
                    let next_sweep = async {
                        sleep(PAUSE).await;
                        self.deadlines.next_sweep().await
                    };
                    let maintain_idle = async {
                        self.maintain_slowly(idle).await;
                        std::future::pending().await
                    };
                    tokio::select! { () = next_sweep => {}, () = maintain_idle => {} }
                    is_retry = false;
                }
                Err(error) => {
                    tracing::debug!(%error, "cannot list the queues");
                    // The registry's shard may be down while the others work.
                    let asked_again = timeout(PAUSE, self.deadlines.next_sweep()).await.is_ok();
                    if self.queues.is_cluster() && (!is_retry || asked_again) {
                        let queues = self.queues.all_cached();
                        let partitions = queues.iter().flat_map(|queue| &queue.partitions);
                        self.visit_all(
                            partitions.map(|partition| (partition.clone(), None)).collect(),
                        )
                        .await;
                    }
                    sleep(PAUSE).await;
                    is_retry = true;
                }
            }
        }
    }

    /// Returns the partitions that have no deadline.
    async fn sweep(&self) -> Result<Vec<PartitionId>> {
        let (mut last, mut idle) = (None, Vec::new());
        loop {
            let mut names = self.registry.queue_names(last.as_ref(), PAGE_SIZE).await?;
            let definitions = self.registry.definitions(&names).await?;
            let mut partitions = Vec::new();
            for (name, definition) in names.iter().zip(definitions) {
                match definition {
                    Ok(Some(definition)) => partitions.extend(self.open(name, definition)),
                    Ok(None) => {}
                    Err(error) => tracing::error!(%error, queue = %name, "maintenance failed"),
                }
            }
            idle.extend(self.visit_all(partitions).await);
            last = names.pop();
            if last.is_none() {
                return Ok(idle);
            }
        }
    }

    fn open(&self, name: &QueueName, definition: Definition) -> Vec<Visit> {
        // Reading the definition again finishes a deletion that was interrupted.
        if definition.deleting {
            let (queues, name) = (self.queues.clone(), name.clone());
            tokio::spawn(async move { queues.definition(&name).await });
            return Vec::new();
        }
        let (queue, definition) = (self.queues.remember(name, &definition), Arc::new(definition));
        queue
            .partitions
            .iter()
            .map(|partition| (partition.clone(), Some(definition.clone())))
            .collect()
    }

    /// Asks for maintenance of the partitions that may have work, and returns the others.
    async fn visit_all(&self, partitions: Vec<Visit>) -> Vec<PartitionId> {
        let visit = |(partition, definition): Visit| async move {
            let checking = timeout(VISIT_TIMEOUT, is_idle(&partition, definition.as_deref()));
            if partition.is_responsive() && checking.await == Ok(Ok(true)) {
                return Some(partition.id.clone());
            }
            self.deadlines.add(partition.id.clone(), Duration::ZERO);
            None
        };
        let visits: Vec<_> =
            stream::iter(partitions).map(visit).buffer_unordered(PAGE_SIZE).collect().await;
        visits.into_iter().flatten().collect()
    }

    async fn maintain_slowly(&self, idle: Vec<PartitionId>) {
        for (count, partition) in (1..).zip(idle) {
            self.deadlines.add(partition, Duration::ZERO);
            if count % IDLE_BATCH == 0 {
                sleep(IDLE_PAUSE).await;
            }
        }
    }
}

/// A partition, and its queue's definition if the registry could be read.
type Visit = (Arc<Partition>, Option<Arc<Definition>>);

/// Returns whether a partition has no deadline and needs no sink. It also finishes an update that was
/// interrupted before it reached the partition.
async fn is_idle(partition: &Partition, definition: Option<&Definition>) -> Result<bool> {
    let (revision, has_deadline) = partition.peek().await?;
    match definition {
        Some(definition) if revision < definition.revision => {
            unless_stale(partition.configure(definition).await).map(|_| false)
        }
        _ => Ok(!has_deadline
            && definition.is_none_or(|it| it.settings.serves() == SubscriberKind::Client)),
    }
}
