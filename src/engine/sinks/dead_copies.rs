//! Carries the copies of dead letters to the target of `copy_dead_to`.
//!
//! A copy is removed from its source only after the target has stored it. If the server stops in between, the
//! copy is made again under the same id.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;

use crate::{
    domain::{
        dead_copy::Death,
        error::{Error, Result},
        names::QueueName,
    },
    engine::{
        messages::Messages,
        queues::{IfMissing, Queues},
        tasks::Tasks,
        timeout::with_timeout,
    },
    store::{CopyResult, DeadCopies, Partition, PartitionId, StoreError},
};

pub struct DeadCopier {
    queues: Arc<Queues>,
    messages: Arc<Messages>,
    tasks: Tasks,
    running: Mutex<HashSet<PartitionId>>,
}

impl DeadCopier {
    pub fn new(queues: Arc<Queues>, messages: Arc<Messages>, tasks: Tasks) -> Self {
        Self { queues, messages, tasks, running: Mutex::default() }
    }

    pub fn is_running(&self, partition: &PartitionId) -> bool {
        self.running.lock().contains(partition)
    }

    /// Copies for a partition until nothing is left to try now. After a failure, maintenance starts it again.
    pub fn ensure_running(self: &Arc<Self>, partition: &Arc<Partition>) {
        if self.running.lock().insert(partition.id.clone()) {
            let (copier, partition) = (self.clone(), partition.clone());
            self.tasks.spawn(async move {
                if let Err(StoreError::Failed(error)) = copier.run(&partition).await
                    && !matches!(error, Error::Unavailable(_))
                {
                    tracing::error!(%error, partition = %partition.id, "copying dead letters failed");
                }
                copier.running.lock().remove(&partition.id);
            });
        }
    }

    async fn run(&self, partition: &Partition) -> Result<(), StoreError> {
        while !self.tasks.is_stopping()
            && let Some(taken) =
                with_timeout(async { Ok(partition.take_dead_copies().await) }).await??
        {
            let DeadCopies { target, is_former_target, keys, deaths } = taken;
            let source = &partition.id.queue;
            let (stored, mut results) = (self.store(source, &target, deaths).await, Vec::new());
            for result in stored {
                results.push(match result {
                    Ok(()) | Err(Error::AlreadyExists(_)) => CopyResult::Finished,
                    Err(error @ Error::Unavailable(_)) => CopyResult::Blocked(error),
                    Err(error) if is_former_target => {
                        tracing::warn!(%error, queue = %source, "a dead letter's copy is dropped, since copy_dead_to has been removed");
                        CopyResult::Finished
                    }
                    Err(error @ Error::FailedPrecondition(_)) => CopyResult::Refused(error),
                    Err(error) => CopyResult::Blocked(error),
                });
            }
            with_timeout(async { Ok(partition.finish_dead_copies(&keys, &results).await) })
                .await??;
        }
        Ok(())
    }

    /// Returns a result for each death, in order.
    async fn store(
        &self,
        source: &QueueName,
        target: &QueueName,
        deaths: Vec<Death>,
    ) -> Vec<Result<()>> {
        let takes_groups = match with_timeout(self.queues.open(target, IfMissing::Create)).await {
            Ok(queue) => queue.routing.takes_groups(),
            Err(error) => return vec![Err(error); deaths.len()],
        };
        let copies = deaths.into_iter().map(|death| death.into_copy(source, takes_groups));
        let stored = self.messages.schedule(target, &Arc::new(copies.collect())).await;
        stored.into_iter().map(|result| result.map(drop)).collect()
    }
}
