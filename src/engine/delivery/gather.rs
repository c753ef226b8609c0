//! Gathers what is due for one Pull from all of a queue's partitions, in a few round trips.
//!
//! It first claims from one random partition, which fills most Pulls on a busy queue. It then asks all
//! the others at once whether anything is due, and divides what is left among those that say yes.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep_until},
};

use super::{
    claim::{Batch, Claimer, pull_wait},
    service::Deliveries,
};
use crate::{
    domain::{
        error::{Error, Result},
        limits::{self, KIB},
        message::Delivery,
        receipt::LeaseId,
        subscriber::{Holder, SubscribeOptions},
    },
    engine::queues::IfMissing,
    store::{CLAIM_BYTES, ClaimRequest, MAX_SCRIPT_ITEMS, Partition},
};

/// A response smaller than this still fits one more claim of the largest size.
const NEARLY_FULL: usize = limits::RESPONSE_BYTES - CLAIM_BYTES - 64 * KIB;
/// How many partitions are claimed from at once. It bounds what is fetched and then does not fit.
const MAX_CONCURRENT_CLAIMS: usize = 8;

/// How long a Pull goes on claiming while it gets nothing, as when a window has closed on many groups.
const MAX_SEARCH: Duration = Duration::from_secs(2);

/// Batches that are released on drop unless they have been taken, as when the caller hangs up.
pub struct UnsentBatches {
    claimer: Claimer,
    pub batches: Vec<Batch>,
}

impl UnsentBatches {
    fn deliveries(&self) -> impl Iterator<Item = &Delivery> {
        self.batches.iter().flat_map(|batch| &batch.deliveries)
    }

    fn bytes(&self) -> usize {
        self.deliveries().map(|delivery| delivery.message.size()).sum()
    }
}

impl Drop for UnsentBatches {
    fn drop(&mut self) {
        self.claimer.release(std::mem::take(&mut self.batches));
    }
}

/// What one call on one partition gave.
struct Visit {
    index: usize,
    claims: UnsentBatches,
    more_is_due: bool,
    needs_isolation: bool,
    took: Duration,
}

#[derive(Clone, Copy)]
enum Round {
    /// Claims from one partition, without knowing whether it has anything.
    FirstClaim,
    /// Asks partitions what is due, and claims nothing.
    Ask,
    /// Claims from partitions that have said that a message is due.
    Claim,
}

struct Gathering<'a> {
    deliveries: &'a Deliveries,
    options: &'a SubscribeOptions,
    pending: UnsentBatches,
    visits: FuturesUnordered<JoinHandle<Result<Visit>>>,
    /// The partitions that have not been asked yet.
    unasked: Vec<usize>,
    /// The partitions that have said that a message is due.
    due: Vec<usize>,
    /// A partition whose next message must be delivered alone.
    needs_isolation: Option<usize>,
    /// How long the quickest visit took, once any has been answered.
    quickest: Option<Duration>,
    has_given_up_on_claims: bool,
    failure: Option<Error>,
    max_wait: Duration,
    started: Instant,
}

/// Claims up to `max_in_flight` messages. It fails only if no partition answers.
pub async fn claim_due(
    deliveries: &Deliveries,
    options: &SubscribeOptions,
) -> Result<UnsentBatches> {
    let queue = deliveries.queues.open(&options.queue, IfMissing::Create).await?;
    let mut unasked: Vec<_> = (0..queue.partitions.len()).collect();
    if queue.partitions.iter().any(|partition| partition.is_responsive()) {
        unasked.retain(|index| queue.partitions[*index].is_responsive());
    }
    let asked: Vec<_> = unasked.iter().map(|index| &queue.partitions[*index]).collect();
    let _permit = deliveries.backpressure.read_permit(asked).await?;
    fastrand::shuffle(&mut unasked);
    let first = unasked.pop().unwrap_or(0);
    let gathering = Gathering {
        deliveries,
        options,
        pending: UnsentBatches { claimer: deliveries.claimer.clone(), batches: Vec::new() },
        visits: FuturesUnordered::new(),
        unasked,
        due: Vec::new(),
        needs_isolation: None,
        quickest: None,
        has_given_up_on_claims: false,
        failure: None,
        max_wait: pull_wait(options.lease),
        started: Instant::now(),
    };
    gathering.run(first).await
}

impl Gathering<'_> {
    async fn run(mut self, first: usize) -> Result<UnsentBatches> {
        let holder =
            self.options.holder(self.unasked.is_empty() || self.options.max_in_flight == 1);
        self.visit(first, self.options.max_in_flight, holder);
        self.collect(Round::FirstClaim).await;
        while let credit @ 1.. = self.credit() {
            if let Some(index) =
                self.needs_isolation.take().filter(|_| self.pending.batches.is_empty())
            {
                self.visit(index, 1, Holder::Alone);
                self.collect(Round::Claim).await;
            } else if !self.unasked.is_empty() {
                for index in std::mem::take(&mut self.unasked) {
                    self.visit(index, 0, Holder::Shared);
                }
                self.collect(Round::Ask).await;
            } else if !self.due.is_empty() {
                let count = self.due.len().min(credit).min(MAX_CONCURRENT_CLAIMS);
                for (n, index) in self.due.drain(..count).enumerate().collect::<Vec<_>>() {
                    self.visit(index, (credit + n) / count, Holder::Shared);
                }
                self.collect(Round::Claim).await;
            } else {
                break;
            }
        }
        match self.failure {
            Some(error) if self.quickest.is_none() => Err(error),
            _ => Ok(self.pending),
        }
    }

    /// Returns how many more messages to claim, which is none once the Pull should be answered.
    fn credit(&self) -> usize {
        let Some(first) = self.pending.batches.first() else {
            return if self.started.elapsed() < MAX_SEARCH {
                self.options.max_in_flight
            } else {
                0
            };
        };
        let is_lone_retry =
            matches!(first.deliveries.as_slice(), [only] if only.message.attempt > 1);
        if (first.holder == Holder::Alone && is_lone_retry)
            || first.claimed.elapsed() > self.max_wait
            || self.pending.bytes() >= NEARLY_FULL
        {
            return 0;
        }
        self.options.max_in_flight - self.pending.deliveries().count()
    }

    /// Collects the results of the visits that are under way, until the round's time is up.
    async fn collect(&mut self, round: Round) {
        let began = Instant::now();
        loop {
            let limit = self.time_limit(round);
            let visited = tokio::select! {
                biased;
                visited = self.visits.next() => visited,
                () = sleep_until(began + limit.unwrap_or_default()), if limit.is_some() => break,
            };
            match visited.map(|joined| joined.unwrap_or_else(|_| Err(Error::stopping()))) {
                None => return,
                Some(Ok(visit)) => self.accept(visit),
                Some(Err(error)) => self.failure = Some(error),
            }
        }
        match round {
            // It can go on during the next round, which only asks and so uses none of its credit.
            Round::FirstClaim => return,
            Round::Ask => {}
            Round::Claim => self.has_given_up_on_claims = true,
        }
        self.visits.clear();
    }

    /// How long a round may wait for a slow shard, if there is a limit. A Pull that has no messages
    /// yet allows more, or it would never get any while all shards are slow.
    fn time_limit(&self, round: Round) -> Option<Duration> {
        if !self.deliveries.queues.is_cluster() {
            return None;
        }
        let may_try_others = match round {
            _ if !self.pending.batches.is_empty() => return Some(self.max_wait),
            Round::Ask => return self.quickest.map(|quickest| quickest + self.max_wait),
            Round::FirstClaim => !self.unasked.is_empty(),
            Round::Claim => !self.due.is_empty() && !self.has_given_up_on_claims,
        };
        may_try_others.then_some(self.max_wait)
    }

    fn accept(&mut self, mut visit: Visit) {
        self.quickest = Some(self.quickest.map_or(visit.took, |it| it.min(visit.took)));
        if self.pending.bytes() < NEARLY_FULL {
            self.pending.batches.append(&mut visit.claims.batches);
        }
        match (visit.more_is_due, visit.needs_isolation) {
            (true, true) => self.needs_isolation = Some(visit.index),
            (true, false) => self.due.push(visit.index),
            (false, _) => {}
        }
    }

    /// Starts a claim on one partition, which with no credit only asks what is due. It is a task of
    /// its own, so that its messages are released if nobody waits for it any more.
    fn visit(&self, index: usize, credit: usize, holder: Holder) {
        let (queues, claimer) = (self.deliveries.queues.clone(), self.deliveries.claimer.clone());
        let SubscribeOptions { queue, kind, lease, actor, .. } = self.options.clone();
        let began = Instant::now();
        self.visits.push(self.deliveries.tasks.spawn(async move {
            let claim = |partition: Arc<Partition>| {
                let lease_id =
                    LeaseId { server_id: fastrand::u32(..), stream: 0, serial: fastrand::u32(..) };
                let credit = credit.min(MAX_SCRIPT_ITEMS);
                let request = (credit > 0).then_some(ClaimRequest {
                    lease_id,
                    credit,
                    prefetch: 0,
                    own_endpoint_credit: None,
                    puts_off_isolated: false,
                    lease,
                    kind,
                    holder,
                    actor: actor.clone(),
                });
                let claimer = &claimer;
                async move { claimer.claim(&partition, request.as_slice(), false).await }
            };
            let claimed = queues
                .on_partition(
                    &queue,
                    IfMissing::Create,
                    |routing| index % routing.partitions,
                    claim,
                )
                .await?;
            claimed.serves.admit(kind, &queue)?;
            Ok(Visit {
                index,
                claims: UnsentBatches { claimer, batches: claimed.batches },
                more_is_due: claimed.next.is_some_and(|next| next <= claimed.now),
                needs_isolation: claimed.needs_isolation,
                took: began.elapsed(),
            })
        }));
    }
}
