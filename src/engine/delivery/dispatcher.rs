//! Keeps track of the subscribers on this server, and passes events from Redis on to them.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    claim::Batch, recent_pulls::RecentPulls, subscribers::Subscribers, wakeup::NextWakeup,
};
use crate::{
    domain::{
        error::{Error, Result},
        names::QueueName,
        queue::LiveStats,
        receipt::LeaseId,
        subscriber::{SubscribeOptions, SubscriberKind},
    },
    store::{LeaseUpdate, Revoked, Wakeup, WakeupKind},
};

/// The subscribers and watchers of one queue on this server.
#[derive(Default)]
pub struct QueueDispatcher {
    pub subscribers: Subscribers,
    /// One for each partition's watcher.
    pub wakeups: Mutex<Vec<Arc<NextWakeup>>>,
    /// Cancelled when the last subscriber leaves, which stops the watchers.
    pub closed: CancellationToken,
}

/// All the subscribers on this server, by queue and by stream number.
pub struct Dispatcher {
    server_id: u32,
    /// The most client streams and waiting Pulls.
    max_streams: usize,
    state: Mutex<State>,
    pub(super) pulls: RecentPulls,
}

#[derive(Default)]
struct State {
    by_queue: HashMap<QueueName, Arc<QueueDispatcher>>,
    by_stream: HashMap<u32, Arc<QueueDispatcher>>,
    last_stream: u32,
    closed: bool,
}

pub struct Joined {
    pub stream: u32,
    pub queue: Arc<QueueDispatcher>,
    /// The queue had no subscribers here before, so its watchers must be started.
    pub is_first: bool,
}

impl Dispatcher {
    pub fn new(server_id: u32, max_streams: usize) -> Self {
        Self { server_id, max_streams, state: Mutex::default(), pulls: RecentPulls::default() }
    }

    /// Adds a subscriber under a new stream number.
    pub(super) fn join(&self, options: SubscribeOptions) -> Result<Joined> {
        let max = self.max_streams;
        let mut state = self.state.lock();
        if state.closed {
            return Err(Error::stopping());
        } else if state.by_stream.len() >= max && options.kind == SubscriberKind::Client {
            return Err(Error::Exhausted(format!("this server has its limit of {max} streams")));
        }
        let mut stream = state.last_stream.wrapping_add(1);
        while stream == 0 || state.by_stream.contains_key(&stream) {
            stream = stream.wrapping_add(1);
        }
        state.last_stream = stream;
        let is_first = !state.by_queue.contains_key(&options.queue);
        let local = state.by_queue.entry(options.queue.clone()).or_default().clone();
        local.subscribers.join(
            options,
            LeaseId { server_id: self.server_id, stream, serial: fastrand::u32(..) },
        );
        state.by_stream.insert(stream, local.clone());
        Ok(Joined { stream, queue: local, is_first })
    }

    /// Removes a subscriber, and returns the batches that it never took.
    pub(super) fn leave(&self, queue: &QueueName, stream: u32) -> Vec<Batch> {
        let mut state = self.state.lock();
        let Some(local) = state.by_stream.remove(&stream) else { return Vec::new() };
        let unsent = local.subscribers.leave(stream);
        if local.subscribers.is_empty() {
            state.close_queue(queue, &local);
        }
        unsent
    }

    /// Ends all the streams of one queue with `error`.
    pub(super) fn end(&self, queue: &QueueName, local: &Arc<QueueDispatcher>, error: &Error) {
        self.state.lock().close_queue(queue, local);
        local.subscribers.end_where(|_| Some(error.clone()));
    }

    /// Ends every stream, and takes no more.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        for (_, local) in state.by_queue.drain() {
            local.closed.cancel();
            local.subscribers.end_where(|_| Some(Error::stopping()));
        }
    }

    pub fn apply(&self, update: LeaseUpdate) {
        let local = self.state.lock().by_stream.get(&update.lease_id.stream).cloned();
        if let Some(local) = local {
            local.subscribers.apply(update);
        }
    }

    /// Tells the streams that hold any of these messages.
    pub fn revoke(&self, revoked: &Revoked) {
        if let Some(local) = self.queue(&revoked.partition.queue) {
            local.subscribers.revoke(revoked);
        }
    }

    /// Passes a wake-up on to its partition's watcher, if this server has one.
    pub fn wake(&self, wakeup: &Wakeup) {
        let Some(local) = self.queue(&wakeup.partition.queue) else { return };
        match (wakeup.kind, local.wakeups.lock().get(wakeup.partition.index)) {
            (WakeupKind::Due, Some(next)) => next.wake_at(wakeup.at, wakeup.now),
            (WakeupKind::Settings, Some(next)) => next.invalidate(),
            _ => {}
        }
    }

    /// Makes every watcher ask Redis for its next due time.
    pub fn invalidate_all(&self) {
        for local in self.queues() {
            local.wakeups.lock().iter().for_each(|next| next.invalidate());
        }
    }

    /// Counts a queue's subscribers on this server, and describes them if `describe` is set.
    pub fn subscribers_of(&self, queue: &QueueName, describe: bool) -> LiveStats {
        let mut stats =
            LiveStats { was_pulled: self.pulls.is_recent(queue), ..LiveStats::default() };
        if let Some(local) = self.queue(queue) {
            local.subscribers.for_each(|subscriber| {
                stats.subscriber_count += 1;
                stats.stuck_count += u32::from(subscriber.is_stuck());
                stats.full_count += u32::from(subscriber.is_full() && !subscriber.is_stuck());
                stats.subscribers.extend(describe.then(|| subscriber.describe()));
            });
        }
        stats
    }

    /// Returns `None` while a subscriber holds a message or is being served. Otherwise it returns a
    /// number that changes with each delivery.
    pub fn activity_if_idle(&self) -> Option<u64> {
        self.queues().iter().map(|local| local.subscribers.activity_if_idle()).sum()
    }

    fn queue(&self, name: &QueueName) -> Option<Arc<QueueDispatcher>> {
        self.state.lock().by_queue.get(name).cloned()
    }

    pub(super) fn queues(&self) -> Vec<Arc<QueueDispatcher>> {
        self.state.lock().by_queue.values().cloned().collect()
    }
}

impl State {
    fn close_queue(&mut self, queue: &QueueName, local: &Arc<QueueDispatcher>) {
        local.closed.cancel();
        if self.by_queue.get(queue).is_some_and(|current| Arc::ptr_eq(current, local)) {
            self.by_queue.remove(queue);
        }
    }
}
