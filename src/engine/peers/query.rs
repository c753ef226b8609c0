//! Asks the other servers for a queue's subscribers and recent activity, which Redis does not store.
//!
//! Every server receives the others' heartbeats, so it knows whose replies to wait for.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{sync::mpsc, time::timeout};

use crate::{
    domain::{names::QueueName, queue::LiveStats},
    engine::delivery::Dispatcher,
    metrics::Metrics,
    store::{PeerQuery, PeerReply, PubSub},
};

pub const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
/// How many queries are remembered, since a cluster delivers each one several times.
const RECENT_QUERIES: usize = 256;
/// A server that takes longer to reply is left out.
const REPLY_TIMEOUT: Duration = Duration::from_millis(300);

/// A server counts as gone after four heartbeats' worth of silence.
const PEER_TIMEOUT: Duration = HEARTBEAT_INTERVAL.saturating_mul(4);

/// How much to find out about each queue.
#[derive(Clone, Copy)]
pub struct Detail {
    /// The most subscribers to describe.
    pub max_listed: u32,
    pub with_activity: bool,
    /// If false, only this server's own figures are returned.
    pub all_servers: bool,
}

impl Detail {
    pub const LOCAL_COUNTS: Self = Self { max_listed: 0, with_activity: false, all_servers: false };
    pub const COUNTS: Self = Self { all_servers: true, ..Self::LOCAL_COUNTS };
    pub const BRIEF: Self = Self { max_listed: 5, with_activity: false, all_servers: true };
    pub const FULL: Self = Self { max_listed: 1_000, with_activity: true, all_servers: true };
}

pub struct PeerQueries {
    pubsub: PubSub,
    dispatcher: Arc<Dispatcher>,
    metrics: Arc<Metrics>,
    started: Instant,
    /// When each other server's latest heartbeat arrived.
    peers: Mutex<HashMap<u32, Instant>>,
    /// Where to send the replies to each of this server's queries, by serial number.
    pending: Mutex<HashMap<u32, mpsc::UnboundedSender<PeerReply>>>,
    /// The sender and serial number of the queries that this server has answered lately.
    answered: Mutex<VecDeque<(u32, u32)>>,
}

impl PeerQueries {
    pub fn new(pubsub: PubSub, dispatcher: Arc<Dispatcher>, metrics: Arc<Metrics>) -> Self {
        let (peers, pending) = (Mutex::default(), Mutex::default());
        Self {
            pubsub,
            dispatcher,
            metrics,
            started: Instant::now(),
            peers,
            pending,
            answered: Mutex::default(),
        }
    }

    /// Returns the figures of each queue in `names`, added up over the servers that reply in time.
    pub async fn live_stats(&self, names: &[QueueName], detail: Detail) -> Vec<LiveStats> {
        let query = PeerQuery {
            sender: self.pubsub.server_id(),
            serial: fastrand::u32(..),
            queues: names.iter().map(QueueName::to_string).collect(),
            max_listed: detail.max_listed,
            with_activity: detail.with_activity,
        };
        let (mut totals, mut awaited) = (self.local_stats(&query), self.known_peers());
        if !detail.all_servers || awaited.as_ref().is_some_and(HashSet::is_empty) {
            return totals;
        }
        let (sender, mut replies) = mpsc::unbounded_channel();
        {
            let mut pending = self.pending.lock();
            pending.retain(|_, sender| !sender.is_closed());
            pending.insert(query.serial, sender);
        }
        let collecting = async {
            self.pubsub.send_query(&query).await.ok()?;
            let mut replied = HashSet::new();
            while !awaited.as_ref().is_some_and(HashSet::is_empty) {
                let reply = replies.recv().await?;
                if !replied.insert(reply.server_id) {
                    continue;
                }
                awaited.as_mut().map(|awaited| awaited.remove(&reply.server_id));
                for (total, more) in totals.iter_mut().zip(reply.stats) {
                    total.merge(more, detail.max_listed as usize);
                }
            }
            Some(())
        };
        let _ = timeout(REPLY_TIMEOUT, collecting).await;
        totals
    }

    pub(super) fn note_peer(&self, server_id: u32) {
        let mut peers = self.peers.lock();
        if peers.insert(server_id, Instant::now()).is_none() {
            peers.retain(|_, seen| seen.elapsed() < PEER_TIMEOUT);
        }
    }

    pub(super) fn receive(&self, reply: PeerReply) {
        if let Some(sender) = self.pending.lock().get(&reply.serial) {
            let _ = sender.send(reply);
        }
    }

    pub(super) fn reply_to(&self, query: PeerQuery) {
        if query.sender != self.pubsub.server_id() && self.is_new(&query) {
            let (pubsub, stats) = (self.pubsub.clone(), self.local_stats(&query));
            tokio::spawn(async move { pubsub.send_reply(&query, stats).await });
        }
    }

    fn is_new(&self, query: &PeerQuery) -> bool {
        let (mut answered, key) = (self.answered.lock(), (query.sender, query.serial));
        let is_new = !answered.contains(&key);
        if is_new {
            answered.push_front(key);
            answered.truncate(RECENT_QUERIES);
        }
        is_new
    }

    /// Returns `None` just after the start, when not every server's heartbeat has arrived yet.
    fn known_peers(&self) -> Option<HashSet<u32>> {
        let mut peers = self.peers.lock();
        peers.retain(|_, seen| seen.elapsed() < PEER_TIMEOUT);
        let complete = self.started.elapsed() > HEARTBEAT_INTERVAL + REPLY_TIMEOUT;
        complete.then(|| peers.keys().copied().collect())
    }

    fn local_stats(&self, query: &PeerQuery) -> Vec<LiveStats> {
        let of_queue = |name: &String| {
            let mut stats = LiveStats::default();
            if let Ok(name) = QueueName::new(name) {
                let subscribers = self.dispatcher.subscribers_of(&name, query.max_listed > 0);
                stats.merge(subscribers, query.max_listed as usize);
                stats.requests = self.metrics.recent_pushes(&name);
                if query.with_activity {
                    stats.activity = self.metrics.activity(&name);
                }
            }
            stats
        };
        query.queues.iter().map(of_queue).collect()
    }
}
