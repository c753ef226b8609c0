//! Brings a worker its deliveries, through lost connections and server restarts.

use std::time::Duration;

use tokio::time::timeout;
use tonic::{Status, Streaming};

use super::{Backoff, Worker, is_passing};
use crate::{
    domain::limits,
    proto::{Delivery, PullRequest, SubscribeRequest, SubscribeResponse, wire_duration},
};

/// Two missed heartbeats, and some slack.
const SILENCE: Duration = Duration::from_secs(2 * limits::HEARTBEAT.as_secs() + 5);

pub struct Feed<'a> {
    worker: &'a Worker,
    stream: Option<Streaming<SubscribeResponse>>,
    backoff: Backoff,
}

impl<'a> Feed<'a> {
    pub fn new(worker: &'a Worker) -> Self {
        Self { worker, stream: None, backoff: Backoff::default() }
    }

    /// The next deliveries, which may be none. With `most`, it pulls, since a stream would be
    /// sent more as soon as the last were answered. It fails only where trying again cannot help.
    pub async fn next(mut self, most: Option<usize>) -> (Self, Result<Vec<Delivery>, Status>) {
        loop {
            let reading = async {
                match most {
                    Some(most) => self.pull(most).await,
                    None => self.read().await,
                }
            };
            let silent = |_| Err(Status::unavailable("the server has gone silent"));
            match timeout(SILENCE, reading).await.unwrap_or_else(silent) {
                Err(status) if is_passing(&status) => {
                    tracing::warn!(
                        queue = self.worker.queue,
                        cause = status.message(),
                        "reconnecting"
                    );
                    self.stream = None;
                    self.backoff.pause().await;
                }
                result => {
                    self.backoff = Backoff::default();
                    return (self, result);
                }
            }
        }
    }

    async fn read(&mut self) -> Result<Vec<Delivery>, Status> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            closed => {
                let request = SubscribeRequest {
                    queue: self.worker.queue.clone(),
                    max_in_flight: self.worker.concurrency as u32,
                    lease: Some(wire_duration(self.worker.lease)),
                    auto_ack: false,
                    consumer: self.worker.consumer.clone(),
                };
                closed
                    .insert(self.worker.client.delay_queue().subscribe(request).await?.into_inner())
            }
        };
        let response = stream.message().await?;
        Ok(response.ok_or_else(|| Status::unavailable("the stream ended"))?.deliveries)
    }

    async fn pull(&self, most: usize) -> Result<Vec<Delivery>, Status> {
        let request = PullRequest {
            queue: self.worker.queue.clone(),
            max_messages: most.min(limits::BATCH) as u32,
            wait: Some(wire_duration(limits::HEARTBEAT)),
            lease: Some(wire_duration(self.worker.lease)),
        };
        Ok(self.worker.client.delay_queue().pull(request).await?.into_inner().deliveries)
    }
}
