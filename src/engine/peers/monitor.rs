//! Listens to one primary's events, and checks twice a second that it takes writes and that no event
//! has been lost.
//!
//! The server publishes a numbered heartbeat through the primary, and receives it on its subscription
//! there. Pub/sub keeps order, so if a heartbeat arrives, so did everything before it. That is why
//! idle watchers need not poll Redis. Each primary has a monitor of its own, so that a shard that is
//! down delays no other shard's events.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use tokio::time::sleep;

use super::{
    health::Health,
    query::{HEARTBEAT_INTERVAL, PeerQueries},
    resync::Resync,
};
use crate::{
    domain::{
        error::{Error, Result},
        time::Time,
    },
    engine::clock::{ClockEstimate, RedisClock},
    store::{Event, EventStream, Primary, PubSub, WakeupKind},
};

const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// Without events, only a sweep of all queues finds the leases that have ended. This makes one every 5 s.
const POLLS_PER_SWEEP: u64 = 20;
/// After this many heartbeats in a row have not arrived, the subscription is taken to be dead.
const MAX_MISSED: u32 = 3;
/// If Redis's clock is this far from the estimate, it has been set and every sleep is wrong.
const CLOCK_STEP: Duration = Duration::from_millis(100);

/// The parts of the engine that monitors report to.
pub struct Listeners {
    pub pubsub: PubSub,
    pub clock: RedisClock,
    pub health: Health,
    pub resync: Resync,
    pub queries: Arc<PeerQueries>,
}

pub struct Monitor {
    listeners: Arc<Listeners>,
    primary: Primary,
    /// The high bits of its heartbeats' numbers. A cluster passes every monitor's heartbeats to all.
    id: u32,
    sent: u32,
    clock: Option<ClockEstimate>,
    /// Whether events may have been lost since the last heartbeat that arrived.
    may_have_missed: bool,
    events: Option<EventStream>,
}

impl Monitor {
    pub fn new(listeners: Arc<Listeners>, primary: Primary) -> Self {
        let id = fastrand::u32(..1 << 24);
        Self { listeners, primary, id, sent: 0, clock: None, may_have_missed: false, events: None }
    }

    /// Subscribes, and reads the primary's clock.
    pub async fn connect(&mut self) -> Result<()> {
        let Listeners { pubsub, .. } = &*self.listeners;
        self.events = match pubsub.subscribe(&self.primary).await {
            // Redis 8.8 refuses SUBSCRIBE when it is full. The server must still start, so that the
            // queues drain, and `run` polls until there is room.
            Err(Error::Exhausted(_)) => None,
            subscribed => Some(subscribed?),
        };
        self.heartbeat().await
    }

    pub async fn run(mut self) {
        let mut polls = 0_u64;
        loop {
            if let Some(events) = self.events.take() {
                self.listen(events).await;
                tracing::debug!(node = %self.primary, "the pub/sub connection was lost; reconnecting");
                sleep(RECONNECT_PAUSE).await;
            }
            match self.listeners.pubsub.subscribe(&self.primary).await {
                Ok(events) => {
                    (self.events, polls) = (Some(events), 0);
                    self.listeners.resync.everything();
                }
                Err(error) => {
                    if self.report_heartbeat().await {
                        if polls == 0 {
                            tracing::warn!(%error, "cannot subscribe to events; polling Redis instead");
                        }
                        match polls % POLLS_PER_SWEEP {
                            0 => self.listeners.resync.everything(),
                            _ => self.listeners.resync.dispatcher.invalidate_all(),
                        }
                        polls += 1;
                    }
                    sleep(RECONNECT_PAUSE).await;
                }
            }
        }
    }

    /// Returns when the subscription is lost.
    async fn listen(&mut self, mut events: EventStream) {
        let (listeners, id, received) = (self.listeners.clone(), self.id, AtomicU64::new(0));
        let listening = async {
            while let Some(event) = events.next().await {
                match listeners.handle(event) {
                    Some(number) if number >> 32 == u64::from(id) => {
                        received.store(number, Relaxed)
                    }
                    _ => {}
                }
            }
        };
        tokio::select! {
            biased;
            () = listening => {}
            () = self.send_heartbeats(&received) => {}
        }
    }

    /// Returns when heartbeats are sent but no longer arrive.
    async fn send_heartbeats(&mut self, received: &AtomicU64) {
        let mut missed = 0;
        while missed < MAX_MISSED {
            let sent = self.report_heartbeat().await;
            sleep(if sent { HEARTBEAT_INTERVAL } else { RECONNECT_PAUSE }).await;
            if !sent {
                self.may_have_missed = true;
            } else if received.load(Relaxed) != self.number() {
                (missed, self.may_have_missed) = (missed + 1, true);
                self.listeners.resync.dispatcher.invalidate_all();
            } else {
                missed = 0;
                if std::mem::take(&mut self.may_have_missed) {
                    self.listeners.resync.everything();
                }
            }
        }
    }

    fn number(&self) -> u64 {
        u64::from(self.id) << 32 | u64::from(self.sent)
    }

    /// Sends a heartbeat, tells `Health` the result, and returns whether it worked.
    async fn report_heartbeat(&mut self) -> bool {
        let failure = self.heartbeat().await.err();
        self.listeners.health.report(self.id, &self.primary, failure.as_ref());
        failure.is_none()
    }

    async fn heartbeat(&mut self) -> Result<()> {
        self.sent = self.sent.wrapping_add(1);
        let sent_at = Instant::now();
        let now = self.listeners.pubsub.heartbeat(&self.primary, self.number()).await?;
        self.follow_clock(sent_at, now);
        Ok(())
    }

    fn follow_clock(&mut self, sent_at: Instant, now: Time) {
        let Listeners { pubsub, clock, resync, .. } = &*self.listeners;
        if let Some(estimate) = self.clock {
            let (ahead, back) =
                (now - estimate.time_at(Instant::now()), estimate.time_at(sent_at) - now);
            if ahead.max(back) > CLOCK_STEP + estimate.uncertainty() {
                let seconds = ahead.as_secs_f64() - back.as_secs_f64();
                tracing::warn!(node = %self.primary, seconds, "Redis's clock has stepped");
                resync.everything();
            }
        }
        self.clock.get_or_insert_default().observe_reply(sent_at, now);
        if pubsub.first_responsive().is_some_and(|first| first == self.primary) {
            clock.observe_reply(sent_at, now + pubsub.clock_offset());
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.listeners.health.forget(self.id);
    }
}

impl Listeners {
    /// Hands an event to the part of the engine that it concerns, or returns its number if it is one of
    /// this server's heartbeats. On a cluster, each event arrives once through every primary.
    fn handle(&self, event: Event) -> Option<u64> {
        let Resync { dispatcher, deadlines } = &self.resync;
        match event {
            Event::Heartbeat { server_id, number } if server_id == self.pubsub.server_id() => {
                return Some(number);
            }
            Event::Heartbeat { server_id, .. } => self.queries.note_peer(server_id),
            Event::Query(query) => self.queries.reply_to(query),
            Event::Reply(reply) => self.queries.receive(reply),
            Event::Revoked(revoked) => dispatcher.revoke(&revoked),
            Event::LeaseUpdate(update) => dispatcher.apply(update),
            Event::Wakeup(wakeup) => {
                dispatcher.wake(&wakeup);
                if wakeup.kind != WakeupKind::Due {
                    deadlines.add(wakeup.partition, wakeup.at - wakeup.now);
                }
            }
        }
        None
    }
}
