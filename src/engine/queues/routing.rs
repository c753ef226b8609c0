//! Sends each item of a call to its partition, and tries again when the cache was out of date.

use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use tokio::time::{Instant, timeout_at};

use super::{
    cache::{IfMissing, Queue, Queues},
    chunk::{Chunk, Item},
};
use crate::{
    domain::{
        error::{Error, Result},
        names::QueueName,
        routing::Routing,
    },
    engine::timeout::{CALL_TIMEOUT, timed_out, with_timeout},
    store::{Partition, StoreError},
};

/// How often a call is routed. A partition can refuse it as deleted, then as absent, and then work.
const MAX_ROUNDS: usize = 4;

fn changing(queue: &QueueName) -> Error {
    Error::Unavailable(format!("queue {queue} is being deleted or created"))
}

fn only_partition<I: Item>(queue: &Queue, items: &[I]) -> Option<usize> {
    match (items, queue.partitions.len()) {
        (_, 1) => Some(0),
        ([only], _) => Some(queue.routing.partition_of(only.id())),
        _ => None,
    }
}

impl Queues {
    /// Calls `send` on the chunks of each partition, and returns an outcome for each item, in
    /// order. Partitions are called concurrently, and one that fails does not fail the others.
    pub async fn route<I: Item, O, F>(
        &self,
        name: &QueueName,
        missing: IfMissing,
        items: &Arc<Vec<I>>,
        send: impl Fn(Arc<Partition>, Chunk<I>) -> F,
    ) -> Vec<Result<O>>
    where
        F: Future<Output = Result<Vec<O>, StoreError>>,
    {
        let deadline = Instant::now() + CALL_TIMEOUT;
        // Most calls have one item, or a queue with one partition, and need no grouping.
        let mut results = Vec::new();
        if let Some(queue) = self.cached(name)
            && let Some(index) = only_partition(&queue, items)
        {
            let all: Vec<_> = (0..items.len()).collect();
            results = self.send_group(&queue, index, items, &all, &send, deadline).await;
            if results.len() == items.len() {
                return results;
            }
        }
        let mut outcomes: Vec<_> = results.into_iter().map(Some).collect();
        outcomes.resize_with(items.len(), || None);
        Box::pin(self.route_rest(name, missing, items, outcomes, &send, deadline)).await
    }

    /// Routes the items that have no outcome yet.
    async fn route_rest<I: Item, O, F>(
        &self,
        name: &QueueName,
        missing: IfMissing,
        items: &Arc<Vec<I>>,
        mut outcomes: Vec<Option<Result<O>>>,
        send: &impl Fn(Arc<Partition>, Chunk<I>) -> F,
        deadline: Instant,
    ) -> Vec<Result<O>>
    where
        F: Future<Output = Result<Vec<O>, StoreError>>,
    {
        let mut failure = None;
        for _ in 0..MAX_ROUNDS {
            let queue = match timeout_at(deadline, self.open(name, missing)).await {
                Ok(Ok(queue)) => queue,
                other => {
                    failure = other.map_or_else(|_| Some(timed_out()), Result::err);
                    break;
                }
            };
            let mut groups = vec![Vec::new(); queue.partitions.len()];
            for (position, item) in items.iter().enumerate() {
                if outcomes[position].is_none() {
                    groups[queue.routing.partition_of(item.id())].push(position);
                }
            }
            let busy = || groups.iter().enumerate().filter(|(_, group)| !group.is_empty());
            let mut sending = Vec::new();
            for (index, group) in busy() {
                sending.push(self.send_group(&queue, index, items, group, send, deadline));
            }
            for ((_, group), results) in busy().zip(join_all(sending).await) {
                for (&position, result) in group.iter().zip(results) {
                    outcomes[position] = Some(result);
                }
            }
            if outcomes.iter().all(Option::is_some) {
                break;
            }
        }
        let failed = || Err(failure.clone().unwrap_or_else(|| changing(name)));
        outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(failed)).collect()
    }

    /// Sends one partition's chunks one after another, which keeps their order. If it returns fewer
    /// results than there are items, the rest must be routed again.
    async fn send_group<I: Item, O, F>(
        &self,
        queue: &Queue,
        index: usize,
        items: &Arc<Vec<I>>,
        group: &[usize],
        send: &impl Fn(Arc<Partition>, Chunk<I>) -> F,
        deadline: Instant,
    ) -> Vec<Result<O>>
    where
        F: Future<Output = Result<Vec<O>, StoreError>>,
    {
        let mut results = Vec::with_capacity(group.len());
        let sending = async {
            while results.len() < group.len() {
                match send(
                    queue.partitions[index].clone(),
                    Chunk::first(items, &group[results.len()..]),
                )
                .await
                {
                    Ok(outcomes) => results.extend(outcomes.into_iter().map(Ok)),
                    Err(error) => return Box::pin(self.repair(queue, index, error)).await,
                }
            }
            Ok(())
        };
        if let Err(error) = timeout_at(deadline, sending).await.unwrap_or_else(|_| Err(timed_out()))
        {
            results.resize_with(group.len(), || Err(error.clone()));
        }
        results
    }

    /// Runs `call` on the partition that `pick` chooses.
    pub async fn on_partition<T, F>(
        &self,
        name: &QueueName,
        missing: IfMissing,
        pick: impl Fn(Routing) -> usize,
        call: impl Fn(Arc<Partition>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        with_timeout(async {
            for _ in 0..MAX_ROUNDS {
                let queue = self.open(name, missing).await?;
                let index = pick(queue.routing);
                let partition = queue.partitions.get(index).ok_or_else(|| changing(name))?;
                match call(partition.clone()).await {
                    Ok(reply) => return Ok(reply),
                    Err(error) => self.repair(&queue, index, error).await?,
                }
            }
            Err(changing(name))
        })
        .await
    }

    /// Runs `call` on all the partitions concurrently, and fails if any of them does.
    pub async fn on_every_partition<T, F>(
        &self,
        name: &QueueName,
        call: impl Fn(Arc<Partition>) -> F,
    ) -> Result<Vec<T>>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        for _ in 0..MAX_ROUNDS {
            let queue = with_timeout(self.open(name, IfMissing::Refuse)).await?;
            let one = |index: usize| {
                self.on_partition(
                    name,
                    IfMissing::Refuse,
                    move |routing| index % routing.partitions,
                    &call,
                )
            };
            let replies = try_join_all((0..queue.partitions.len()).map(one)).await?;
            // The cache may have held an earlier queue of this name, with other partitions.
            if with_timeout(self.open(name, IfMissing::Refuse)).await?.generation
                == queue.generation
            {
                return Ok(replies);
            }
        }
        Err(changing(name))
    }
}
