//! Fan-out: the subscriber of a queue that has `copy_to`.
//!
//! It schedules a copy of each message in every target, and then acknowledges the original. If a
//! target fails, the original is postponed with a record of the targets that have their copy, so
//! that only the others are tried again. If all that is left is a target that can never take the
//! message's group, the original becomes a dead letter.
//!
//! If Redis is too full for copies, the originals are put back as they were, since a record of each
//! failure would fill it further. The fan-out then tries one batch a second.
//!
//! Two versions of one id can be under way at once, on different servers. So a copy replaces a
//! message in the target only after checking that its original is still the current one, and only
//! if the target's message has not changed since before that check. No clock is involved.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::sleep};

use crate::{
    domain::{
        error::{Error, Result},
        limits,
        limits::MIB,
        message::{Delivery, Nack, NackAction, NewMessage, OnConflict, ScheduleOutcome},
        names::QueueName,
        receipt::QueueHash,
        subscriber::{SubscribeOptions, SubscriberKind},
        time::Due,
    },
    engine::{delivery::Subscription, messages::Messages, tasks::Tasks, timeout::CALL_TIMEOUT},
    store::MAX_SCRIPT_ITEMS,
};

/// This is long enough for a Schedule and an Ack that each take until their timeout.
const LEASE: Duration = Duration::from_secs(10);
/// The most bytes of copies that may be under way at once.
const MAX_COPY_BYTES: usize = 24 * MIB;
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Postponed messages come back this far apart, so that a backlog behind one failing target leaves
/// time for new messages.
const RETRY_SPACING: Duration = Duration::from_micros(200);

/// How often a copy tries to replace a message that keeps changing, before it is postponed.
const MAX_REPLACEMENTS: usize = 4;

/// The fan-out of one queue on this server.
pub struct FanOut {
    queue: QueueName,
    messages: Arc<Messages>,
    /// Targets that could not be reached, each with the time of its next try.
    unreachable: Mutex<HashMap<QueueName, (Instant, Error)>>,
    /// When the most recently postponed message comes back.
    last_retry: Mutex<Instant>,
    /// Whether the latest batch found Redis too full for its copies.
    is_redis_full: AtomicBool,
}

impl FanOut {
    pub fn new(queue: QueueName, messages: Arc<Messages>) -> Self {
        Self {
            queue,
            messages,
            unreachable: Mutex::default(),
            last_retry: Mutex::new(Instant::now()),
            is_redis_full: AtomicBool::new(false),
        }
    }

    pub fn options(&self, server_id: u32) -> SubscribeOptions {
        SubscribeOptions::for_sink(self.queue.clone(), SubscriberKind::FanOut, LEASE, server_id)
    }

    /// Copies what `subscription` delivers, until that ends.
    pub async fn run(
        self: Arc<Self>,
        mut subscription: Subscription,
        tasks: &Tasks,
    ) -> Result<Infallible> {
        let budget = Arc::new(Semaphore::new(MAX_COPY_BYTES));
        loop {
            let is_redis_full = self.is_redis_full.load(Relaxed);
            subscription.set_max_in_flight(
                if is_redis_full { MAX_SCRIPT_ITEMS } else { limits::IN_FLIGHT },
                0,
            );
            if is_redis_full {
                sleep(RETRY_PAUSE).await;
            }
            let deliveries = subscription.next(limits::HEARTBEAT).await?.deliveries;
            if deliveries.is_empty() {
                continue;
            }
            let bytes: usize =
                deliveries.iter().map(|one| one.message.size() * one.targets.len()).sum();
            let memory = budget.clone().acquire_many_owned(bytes.min(MAX_COPY_BYTES) as u32).await;
            let fan_out = self.clone();
            let copying = tasks.spawn(async move {
                if let Err(error) = fan_out.copy_and_ack(&deliveries).await {
                    tracing::debug!(%error, queue = %fan_out.queue, "copies will be made again");
                }
                drop(memory);
            });
            if is_redis_full {
                let _ = copying.await;
            }
        }
    }

    async fn copy_and_ack(&self, deliveries: &[Delivery]) -> Result<()> {
        let targets: BTreeSet<_> =
            deliveries.iter().flat_map(|delivery| &delivery.targets).collect();
        let results = join_all(targets.iter().map(|target| self.copy(target, deliveries))).await;
        let is_redis_full = results.iter().flatten().any(|it| *it == Err(Error::redis_full()));
        if !self.is_redis_full.swap(is_redis_full, Relaxed) && is_redis_full {
            tracing::warn!(queue = %self.queue, "Redis is too full for copies, so they wait until the targets drain");
        }
        let mut results: BTreeMap<_, _> =
            targets.into_iter().zip(results.into_iter().map(Vec::into_iter)).collect();

        let (mut finished, mut unfinished) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let queue = QueueHash::from(&self.queue);
        for delivery in deliveries {
            let (mut copied, mut failures) = (Vec::new(), Vec::new());
            for target in &delivery.targets {
                match results
                    .get_mut(target)
                    .and_then(Iterator::next)
                    .unwrap_or_else(|| Err(Error::stopping()))
                {
                    Ok(()) => copied.push(target.clone()),
                    Err(error) => {
                        let is_final = !matches!(error, Error::Unavailable(_))
                            && self.messages.refuses_group(target, &delivery.message);
                        failures
                            .push((is_final, format!("cannot copy to queue {target}: {error}")));
                    }
                }
            }
            let receipt = delivery.receipt(queue);
            match failures.into_iter().min() {
                None => finished.push(receipt),
                Some((false, _)) if is_redis_full && copied.is_empty() => {}
                Some(failure) => unfinished.entry((copied, failure)).or_default().push(receipt),
            }
        }
        for ((copied, (is_final, error)), receipts) in unfinished {
            let action = if is_final {
                NackAction::Dead
            } else {
                NackAction::Postpone(self.retry_delay(receipts.len()))
            };
            self.messages
                .nack(&self.queue, receipts, &Nack { copied, ..Nack::new(action, error) })
                .await?;
        }
        self.messages.ack(&self.queue, finished).await?;
        match deliveries.first().filter(|_| is_redis_full) {
            Some(any) => self.messages.release_uncopied(&self.queue, &any.receipt(queue)).await,
            None => Ok(()),
        }
    }

    /// Copies the deliveries that `target` still lacks, and returns a result for each, in order.
    async fn copy(&self, target: &QueueName, deliveries: &[Delivery]) -> Vec<Result<()>> {
        let missing = deliveries.iter().filter(|delivery| delivery.targets.contains(target));
        // Only one batch at a time waits on a target that is down. The others fail at once.
        if let Some((next_try, error)) = self.unreachable.lock().get_mut(target) {
            if Instant::now() < *next_try {
                return missing.map(|_| Err(error.clone())).collect();
            }
            *next_try = Instant::now() + CALL_TIMEOUT;
        }
        let results = self.store_copies(target, missing.collect()).await;
        let mut unreachable = self.unreachable.lock();
        match results.first() {
            Some(Err(error @ Error::Unavailable(_))) if results.iter().all(Result::is_err) => {
                unreachable
                    .insert(target.clone(), (Instant::now() + RETRY_PAUSE / 2, error.clone()));
            }
            _ => drop(unreachable.remove(target)),
        }
        results
    }

    /// Schedules the copies, replacing what the target has under their ids.
    async fn store_copies(
        &self,
        target: &QueueName,
        deliveries: Vec<&Delivery>,
    ) -> Vec<Result<()>> {
        let changing = Error::FailedPrecondition("its id keeps being scheduled there".into());
        let mut results = vec![Err(changing); deliveries.len()];
        // Each copy that is left, with the sequence number of the message that it may replace.
        let mut left: Vec<(usize, u64)> = (0..deliveries.len()).map(|index| (index, 0)).collect();
        for _ in 0..=MAX_REPLACEMENTS {
            let copies = left.iter().map(|&(index, replaces)| copy_of(deliveries[index], replaces));
            let stored = self.messages.schedule(target, &Arc::new(copies.collect())).await;
            for ((index, _), stored) in std::mem::take(&mut left).into_iter().zip(stored) {
                match stored.map(|stored| stored.outcome) {
                    Ok(ScheduleOutcome::Occupied(sequence)) => left.push((index, sequence)),
                    other => results[index] = other.map(drop),
                }
            }
            if left.is_empty() {
                break;
            }
            // Extend succeeds only for an original that is still current. Any other has been
            // replaced or cancelled, or will be claimed again, so it needs no copy from here.
            let queue = QueueHash::from(&self.queue);
            let receipts =
                left.iter().map(|(index, _)| deliveries[*index].receipt(queue)).collect();
            let extended = self.messages.extend(&self.queue, receipts, LEASE).await;
            let mut lease_ends = extended.unwrap_or_default().into_iter();
            left.retain(|_| lease_ends.next().flatten().is_some());
        }
        results
    }

    fn retry_delay(&self, messages: usize) -> Duration {
        let (now, mut last) = (Instant::now(), self.last_retry.lock());
        *last = (*last + RETRY_SPACING * messages as u32).max(now + RETRY_PAUSE);
        *last - now
    }
}

fn copy_of(Delivery { message, .. }: &Delivery, replaces: u64) -> NewMessage {
    NewMessage {
        id: message.id.clone(),
        payload: message.payload.clone(),
        attributes: message.attributes.clone(),
        due: Due::Since(message.due),
        on_conflict: OnConflict::ReplaceOnly(replaces),
        retry: message.retry.clone(),
        expire_after: message.expires.map(|expires| expires - message.due),
        jitter: Duration::ZERO,
        max_delay: None,
        window: None,
        origin: None,
        digest: None,
    }
}
