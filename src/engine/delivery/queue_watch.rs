//! Keeps a watcher on each partition of one queue, for as long as it has subscribers on this server.

use std::sync::Arc;

use tokio::{task::JoinSet, time::sleep};

use super::{
    wakeup::NextWakeup,
    watcher::{RETRY_PAUSE, WatchedQueue, Watcher},
};
use crate::{
    domain::error::Error,
    engine::queues::{IfMissing, Queue},
    store::StoreError,
};

/// Returns when the last subscriber has left, or the queue has been deleted.
pub async fn watch_queue(shared: Arc<WatchedQueue>, mut queue: Arc<Queue>) {
    loop {
        // If Redis has lost its data, the queue is created again. A deleted queue stays deleted.
        let missing = match watch_partitions(&shared, &queue).await {
            None => return,
            Some(StoreError::Deleted) => IfMissing::Refuse,
            Some(_) => IfMissing::Create,
        };
        queue = loop {
            if shared.local.closed.run_until_cancelled(sleep(RETRY_PAUSE)).await.is_none() {
                return;
            }
            match shared.queues.look_up(&queue.name, missing).await {
                Ok((queue, _)) => break queue,
                Err(error @ (Error::NotFound(_) | Error::FailedPrecondition(_))) => {
                    return shared.dispatcher.end(&queue.name, &shared.local, &error);
                }
                Err(error) => {
                    tracing::debug!(%error, queue = %queue.name, "cannot open the queue");
                }
            }
        };
    }
}

/// Returns why this generation of the queue can no longer be watched, or `None` if the last
/// subscriber has left.
async fn watch_partitions(shared: &Arc<WatchedQueue>, queue: &Queue) -> Option<StoreError> {
    let stop = shared.local.closed.child_token();
    let wakeups: Vec<Arc<NextWakeup>> = queue.partitions.iter().map(|_| Arc::default()).collect();
    shared.local.wakeups.lock().clone_from(&wakeups);
    let mut watchers = JoinSet::new();
    for (partition, wakeup) in queue.partitions.iter().zip(wakeups) {
        let watcher =
            Watcher::new(shared.clone(), partition.clone(), queue.partitions.len(), wakeup);
        watchers.spawn(watcher.run(stop.clone()));
    }
    watchers.join_all().await.into_iter().flatten().next()
}
