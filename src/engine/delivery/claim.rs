//! Claims due messages from a partition, and releases those that reach no subscriber.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{sync::mpsc, time::sleep};

use crate::{
    domain::{
        error::Error,
        message::{Delivery, Nack, NackAction},
        names::MessageId,
        push::allow_list::Fingerprint,
        receipt::{DeliveryTag, LeaseId, QueueHash, Receipt},
        subscriber::{Holder, SubscriberKind},
        time::Time,
    },
    engine::tasks::Tasks,
    metrics::Metrics,
    store::{ClaimRequest, Partition, StoreError, StoredEndpoint},
};

/// How long a Pull's claimed messages wait for more, and how much longer it waits for a slow shard.
pub const MAX_PULL_WAIT: Duration = Duration::from_millis(250);

/// A claim that has taken longer than this, and than half of its lease, is not delivered.
const SLOW_CLAIM: Duration = Duration::from_millis(250);
/// A release is repeated for this long while Redis is unavailable, which covers a failover.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(60);
const RELEASE_PAUSE: Duration = Duration::from_millis(100);

/// Shortens `MAX_PULL_WAIT` so that it takes little of a lease.
pub fn pull_wait(lease: Duration) -> Duration {
    MAX_PULL_WAIT.min(lease / 4)
}

/// The deliveries of one lease, on their way to a subscriber.
pub struct Batch {
    pub partition: Arc<Partition>,
    pub lease_id: LeaseId,
    pub holder: Holder,
    pub deliveries: Vec<Delivery>,
    /// Its messages may be held in advance.
    pub may_wait: bool,
    /// Taken just before the claim, so the lease lasts at least its full length from this instant.
    pub claimed: Instant,
}

/// The result of one claim.
pub struct Claimed {
    /// Redis's time during the claim.
    pub now: Time,
    /// One for each request that got any messages.
    pub batches: Vec<Batch>,
    /// When there may be something to claim again.
    pub next: Option<Time>,
    pub serves: SubscriberKind,
    /// The next message must be delivered to a subscriber that holds nothing else.
    pub needs_isolation: bool,
    pub refuses_auto_ack: bool,
    pub refuses_prefetch: bool,
}

/// This server's allow list for push, and where to send the endpoints that it has not approved yet.
#[derive(Clone)]
pub struct Approvals {
    pub allow_list: Fingerprint,
    pub to_check: mpsc::Sender<(Arc<Partition>, Vec<StoredEndpoint>)>,
}

#[derive(Clone)]
pub struct Claimer {
    approvals: Option<Approvals>,
    metrics: Arc<Metrics>,
    tasks: Tasks,
}

impl Claimer {
    pub fn new(metrics: Arc<Metrics>, tasks: Tasks, approvals: Option<Approvals>) -> Self {
        Self { metrics, tasks, approvals }
    }

    /// Leases due messages for `requests`. With no requests, it only learns the next due time.
    pub(super) async fn claim(
        &self,
        partition: &Arc<Partition>,
        requests: &[ClaimRequest],
        isolating: bool,
    ) -> Result<Claimed, StoreError> {
        let claimed = Instant::now();
        let allow_list = self.approvals.as_ref().map(|approvals| approvals.allow_list);
        let reply = partition.claim(requests, isolating, allow_list).await;
        // The claim may have run even though its reply was lost.
        if let Err(StoreError::Failed(_)) = reply {
            requests.iter().for_each(|it| self.release_lease(partition, it.lease_id, claimed));
        }
        let mut claim = reply?;
        // After a long wait for replicas, too little of a short lease is left to work in.
        for (request, share) in requests.iter().zip(&mut claim.shares) {
            if !share.is_empty() && claimed.elapsed() > SLOW_CLAIM.max(request.lease / 2) {
                share.clear();
                claim.next = Some(claim.now);
                log_release(partition, claimed);
                if partition.release(request.lease_id).await.is_err() {
                    self.release_lease(partition, request.lease_id, claimed);
                }
            }
        }
        for id in &claim.quarantined {
            log_damage(partition, id);
        }
        if let Some(approvals) = self.approvals.as_ref().filter(|_| !claim.unapproved.is_empty()) {
            // If there is no room, a later claim reports them again.
            let _ = approvals.to_check.try_send((partition.clone(), claim.unapproved));
        }
        if !claim.unreadable.is_empty() || !claim.stale_windows.is_empty() {
            let (partition, now) = (partition.clone(), claim.now);
            let repairing = self.tasks.spawn(async move {
                quarantine(&partition, claim.unreadable).await;
                // The claim has asked for another at once. If this fails, that one reports them again.
                partition.put_timelines(&claim.stale_windows, now).await
            });
            // Messages do not wait for this, or those of a later claim could overtake them.
            if claim.shares.is_empty() {
                repairing.await.unwrap_or(Ok(()))?;
            }
        }
        if !claim.shares.is_empty() {
            let due_times = claim.shares.iter().flatten().map(|delivery| delivery.message.due);
            self.metrics.claimed(&partition.id.queue, claim.now, due_times);
        }
        let shares = requests.iter().zip(claim.shares).filter(|(_, share)| !share.is_empty());
        let batch = |(request, deliveries): (&ClaimRequest, _)| Batch {
            partition: partition.clone(),
            lease_id: request.lease_id,
            holder: request.holder,
            deliveries,
            may_wait: request.prefetch > 0 && !claim.refuses_prefetch,
            claimed,
        };
        let batches = shares.map(batch).collect();
        Ok(Claimed {
            now: claim.now,
            batches,
            next: claim.next,
            serves: claim.serves,
            needs_isolation: claim.needs_isolation,
            refuses_auto_ack: claim.refuses_auto_ack,
            refuses_prefetch: claim.refuses_prefetch,
        })
    }

    /// Puts messages back as if they had never been claimed. It works in the background, and what
    /// it fails to release comes back when its lease ends.
    pub(super) fn release(&self, batches: Vec<Batch>) {
        batches.iter().for_each(|it| self.release_lease(&it.partition, it.lease_id, it.claimed));
    }

    fn release_lease(&self, partition: &Arc<Partition>, lease_id: LeaseId, claimed: Instant) {
        log_release(partition, claimed);
        let (partition, started, tasks) = (partition.clone(), Instant::now(), self.tasks.clone());
        self.tasks.spawn(async move {
            while let Err(error) = partition.release(lease_id).await {
                let may_pass = matches!(error, StoreError::Failed(Error::Unavailable(_)));
                if !may_pass || tasks.is_stopping() || started.elapsed() > RELEASE_TIMEOUT {
                    return tracing::debug!(%error, "could not release a claim");
                }
                sleep(RELEASE_PAUSE).await;
            }
        });
    }
}

/// A release is the one way in which a message is passed by later ones without an attempt to show for it.
fn log_release(partition: &Partition, claimed: Instant) {
    let (queue, index) = (&partition.id.queue, partition.id.index);
    let age_micros = claimed.elapsed().as_micros() as u64;
    tracing::debug!(%queue, partition = index, age_micros, "releasing a claim");
}

/// Makes dead letters of leased messages whose payload cannot be decoded.
async fn quarantine(partition: &Partition, unreadable: Vec<(DeliveryTag, MessageId)>) {
    if unreadable.is_empty() {
        return;
    }
    let queue = QueueHash::from(&partition.id.queue);
    let receipts: Vec<_> =
        unreadable.into_iter().map(|(tag, id)| Receipt { queue, tag, id }).collect();
    receipts.iter().for_each(|receipt| log_damage(partition, &receipt.id));
    let nack = Nack::new(NackAction::Dead, "the stored record is damaged".into());
    // If this fails, the lease runs out and a later claim tries again.
    let _ = partition.nack(&receipts.iter().collect::<Vec<_>>(), &nack).await;
}

fn log_damage(partition: &Partition, id: &MessageId) {
    let queue = &partition.id.queue;
    tracing::error!(%queue, %id, "a record is missing or damaged; it is now a dead letter");
}
