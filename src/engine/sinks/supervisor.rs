//! Keeps one sink running for each queue that needs one.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    convert::Infallible,
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{fan_out::FanOut, push::Pusher};
use crate::{
    domain::{error::Result, names::QueueName, subscriber::SubscriberKind},
    engine::{
        delivery::Deliveries,
        messages::Messages,
        queues::{IfMissing, Queues},
        tasks::Tasks,
    },
    store::MaintenanceStatus,
};

/// Starts sinks. Every server runs its own for each such queue, and they share its messages as any
/// subscribers do.
pub struct Sinks {
    pub queues: Arc<Queues>,
    pub deliveries: Arc<Deliveries>,
    pub messages: Arc<Messages>,
    /// `None` if this server does not push.
    pub pusher: Option<Arc<Pusher>>,
    pub tasks: Tasks,
    pub server_id: u32,
    /// Called when a sink has stopped. It should arrange for `ensure_running` to be called again if
    /// the queue's settings still need a sink.
    pub on_stopped: Box<dyn Fn(QueueName) + Send + Sync>,
    /// The queues with push that have been logged as not served.
    pub warned: Mutex<HashSet<QueueName>>,
    /// For each sink, a way to tell it the concurrency of push.
    pub running: Mutex<HashMap<(QueueName, SubscriberKind), watch::Sender<usize>>>,
}

impl Sinks {
    /// Starts the sink that a queue needs, unless it is running, and tells it the queue's settings.
    pub fn ensure_running(self: &Arc<Self>, queue: &QueueName, status: &MaintenanceStatus) {
        let pusher = match (status.serves, &self.pusher) {
            (SubscriberKind::FanOut, _) => None,
            (SubscriberKind::Push, Some(pusher)) => Some(pusher.clone()),
            (SubscriberKind::Push, None) => {
                if self.warned.lock().insert(queue.clone()) {
                    tracing::warn!(%queue, "this server will not push for a queue, because it runs without --push-allow");
                }
                return;
            }
            (SubscriberKind::Client, _) => return,
        };
        let concurrency = match self.running.lock().entry((queue.clone(), status.serves)) {
            Entry::Vacant(entry) => {
                entry.insert(watch::Sender::new(status.push_concurrency)).subscribe()
            }
            Entry::Occupied(entry) => {
                let update =
                    |old: &mut usize| std::mem::replace(old, status.push_concurrency) != *old;
                entry.get().send_if_modified(update);
                return;
            }
        };
        let (sinks, queue, kind) = (self.clone(), queue.clone(), status.serves);
        self.tasks.spawn(async move {
            let Err(error) = match pusher {
                Some(pusher) => sinks.run_push(&queue, pusher, concurrency).await,
                None => sinks.run_fan_out(&queue).await,
            };
            tracing::debug!(%error, %queue, "a sink has stopped");
            sinks.running.lock().remove(&(queue.clone(), kind));
            (sinks.on_stopped)(queue);
        });
    }

    async fn run_push(
        &self,
        name: &QueueName,
        pusher: Arc<Pusher>,
        concurrency: watch::Receiver<usize>,
    ) -> Result<Infallible> {
        let queue = self.queues.open(name, IfMissing::Refuse).await?;
        let options = pusher.options(name.clone(), *concurrency.borrow(), self.server_id);
        pusher.run(name.clone(), self.deliveries.attach(queue, options)?, concurrency).await
    }

    async fn run_fan_out(&self, name: &QueueName) -> Result<Infallible> {
        let queue = self.queues.open(name, IfMissing::Refuse).await?;
        let fan_out = FanOut::new(name.clone(), self.messages.clone());
        let subscription = self.deliveries.attach(queue, fan_out.options(self.server_id))?;
        Arc::new(fan_out).run(subscription, &self.tasks).await
    }
}
