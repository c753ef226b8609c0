//! Erase, which goes through the queues in short steps.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use super::{audit::PendingEvent, service::Admin};
use crate::{
    domain::{
        access::QueuePattern,
        erasure::{Erased, Erasure, ErasurePosition},
        error::{Error, Result},
        limits,
        names::QueueName,
    },
    engine::{queues::IfMissing, timeout::with_timeout},
    store::Partition,
};

/// A copy can reach a queue that the first round has passed, and leave its source before that is reached.
const ROUNDS: u32 = 2;
/// A call returns a resume token after this long.
const TIME_LIMIT: Duration = Duration::from_secs(2);

impl Admin {
    /// Fails if any of the patterns matches no queue.
    pub async fn check_all_match(&self, patterns: &[QueuePattern]) -> Result<()> {
        let (mut unmatched, mut last) = (Vec::from_iter(patterns), None);
        while let Some(&pattern) = unmatched.first() {
            let names =
                with_timeout(self.registry.queue_names(last.as_ref(), limits::BATCH)).await?;
            if names.is_empty() {
                return Err(Error::NotFound(format!("there is no queue {}", pattern.as_str())));
            }
            unmatched.retain(|pattern| !names.iter().any(|name| pattern.matches(name.as_str())));
            last = names.into_iter().next_back();
        }
        Ok(())
    }

    /// Returns what this call has erased, and where to go on unless the erasure is complete. `audit` starts the
    /// event for one queue.
    pub async fn erase(
        &self,
        erasure: &Erasure,
        mut at: ErasurePosition,
        audit: impl Fn(&QueueName) -> PendingEvent,
    ) -> Result<(Erased, Option<ErasurePosition>)> {
        let (deadline, mut total) = (Instant::now() + TIME_LIMIT, Erased::default());
        while at.rounds < ROUNDS {
            let reached = QueueName::new(&at.queue).ok();
            let later =
                with_timeout(self.registry.queue_names(reached.as_ref(), limits::BATCH)).await?;
            let is_last_page = later.len() < limits::BATCH;
            for name in reached.into_iter().chain(later) {
                if name.as_str() != at.queue {
                    (at.queue, at.partition, at.within) = (name.to_string(), 0, Vec::new());
                }
                if erasure.covers(&name) {
                    let event = audit(&name);
                    let erased =
                        self.erase_in_queue(&name, erasure, &mut at, deadline, &event).await;
                    total += event.finish(erased, Erased::summary).await?;
                }
                if Instant::now() >= deadline {
                    return Ok((total, Some(at)));
                }
            }
            if is_last_page {
                (at.rounds, at.queue) = (at.rounds + 1, String::new());
            }
        }
        let is_complete = self.redis_files.rewrite_own(&mut at.is_rewriting, deadline).await?;
        Ok((total, (!is_complete).then_some(at)))
    }

    /// Moves `at` on until the queue is finished, or the deadline has passed.
    async fn erase_in_queue(
        &self,
        name: &QueueName,
        erasure: &Erasure,
        at: &mut ErasurePosition,
        deadline: Instant,
        event: &PendingEvent,
    ) -> Result<Erased> {
        let mut total = Erased::default();
        let partitions = match with_timeout(self.queues.look_up(name, IfMissing::Refuse)).await {
            Err(Error::NotFound(_)) => 0,
            found => found?.0.partitions.len(),
        };
        while (at.partition as usize) < partitions && Instant::now() < deadline {
            let (index, within) = (at.partition as usize, &at.within);
            let call = |partition: Arc<Partition>| async move {
                partition.erase(&erasure.tag, within).await
            };
            let (erased, next) =
                match self.queues.on_partition(name, IfMissing::Refuse, |_| index, call).await {
                    Err(Error::NotFound(_)) => break,
                    step => step?,
                };
            total += erased;
            event.changed.store(total.messages, Relaxed);
            at.partition += u32::from(next.is_none());
            at.within = next.unwrap_or_default();
        }
        Ok(total)
    }
}
