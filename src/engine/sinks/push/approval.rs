//! Checks the endpoints that claims have passed over against the allow list.
//!
//! An endpoint is stored with the approval of the list that it was configured under. So this has work
//! only when a queue's push has changed, or this server has another list.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::mpsc, task::JoinSet, time::Instant};

use super::guard::Guard;
use crate::store::{Partition, PartitionId, StoredEndpoint};

/// An endpoint that was refused is checked again after this long, in case its address has changed.
const RECHECK_INTERVAL: Duration = Duration::from_secs(4);
/// A refusal is logged again only if no claim has come across the endpoint for this long.
const FORGET_AFTER: Duration = Duration::from_secs(60);
const MAX_CHECKS: usize = 64;

/// When each endpoint that is refused, or is being checked, was last checked.
type Checked = Mutex<HashMap<(PartitionId, StoredEndpoint), Instant>>;

pub async fn approve_endpoints(
    guard: Guard,
    mut passed_over: mpsc::Receiver<(Arc<Partition>, Vec<StoredEndpoint>)>,
) {
    let (checked, mut checks) = (Arc::<Checked>::default(), JoinSet::new());
    while let Some((partition, endpoints)) = passed_over.recv().await {
        checked.lock().retain(|_, at| at.elapsed() < FORGET_AFTER);
        for endpoint in endpoints {
            let key = (partition.id.clone(), endpoint);
            let last = checked.lock().get(&key).copied();
            if last.is_some_and(|at| at.elapsed() < RECHECK_INTERVAL) {
                continue;
            } else if checks.len() >= MAX_CHECKS {
                checks.join_next().await;
            }
            checked.lock().insert(key.clone(), Instant::now());
            let (guard, partition, checked) = (guard.clone(), partition.clone(), checked.clone());
            checks.spawn(async move {
                if approve(&guard, &partition, &key.1, last.is_none()).await {
                    checked.lock().remove(&key);
                }
            });
        }
    }
}

/// Returns whether the endpoint is now approved.
async fn approve(
    guard: &Guard,
    partition: &Partition,
    endpoint: &StoredEndpoint,
    log: bool,
) -> bool {
    let refusal = match endpoint.url() {
        Some(url) => guard.check(&url).await.err().map(|error| error.to_string()),
        None => Some("the endpoint's stored settings are damaged".into()),
    };
    if let Some(error) = refusal.as_ref().filter(|_| log) {
        let (queue, group) = (&partition.id.queue, &endpoint.name);
        tracing::warn!(error, %queue, group, "this server will not push to an endpoint");
    }
    let fingerprint = guard.allow_list.fingerprint();
    let stored = partition.approve_endpoint(endpoint, fingerprint, refusal.as_deref()).await;
    stored.is_ok() && refusal.is_none()
}
