//! Pull: claims what is due now. If nothing is, it waits as a subscriber until something is.

use std::time::Duration;

use tokio::time::Instant;

use super::{claim::pull_wait, gather::claim_due, service::Deliveries};
use crate::{
    domain::{
        error::{Error, Result},
        message::Delivery,
        subscriber::SubscribeOptions,
    },
    engine::{queues::IfMissing, timeout::with_timeout},
};

impl Deliveries {
    pub async fn pull(&self, options: SubscribeOptions, wait: Duration) -> Result<Vec<Delivery>> {
        let deadline = Instant::now() + wait;
        if self.tasks.is_stopping() {
            return Err(Error::stopping());
        }
        let mut pending = with_timeout(claim_due(self, &options)).await?;
        self.dispatcher.pulls.note(&options.queue);
        if pending.batches.is_empty() && !wait.is_zero() {
            let queue = with_timeout(self.queues.open(&options.queue, IfMissing::Create)).await?;
            let last_wait = pull_wait(options.lease);
            let mut subscription = self.attach(queue, options)?;
            let deliveries = subscription.next(deadline - Instant::now()).await?.deliveries;
            return Ok(if deliveries.is_empty() {
                subscription.finish(last_wait).await
            } else {
                deliveries
            });
        }
        Ok(pending.batches.drain(..).flat_map(|batch| batch.deliveries).collect())
    }
}
