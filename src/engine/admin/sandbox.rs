//! The test clock of `serve --sandbox`.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use crate::{
    domain::{
        error::{Error, Result},
        limits,
        subscriber::SubscriberKind,
        time::Time,
    },
    engine::{
        clock::RedisClock,
        delivery::Dispatcher,
        maintenance::Maintenance,
        peers::Resync,
        queues::{IfMissing, Queue, Queues},
        timeout::with_timeout,
    },
    store::{ClockOffset, MAX_SCRIPT_ITEMS, Registry},
};

/// How often an advance looks at whether the subscribers have answered.
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Moves the clock that every script sees.
pub struct Sandbox {
    pub offset: ClockOffset,
    pub clock: RedisClock,
    pub resync: Resync,
    pub registry: Registry,
    pub queues: Arc<Queues>,
    pub dispatcher: Arc<Dispatcher>,
    pub maintenance: Arc<Maintenance>,
}

impl Sandbox {
    /// Moves the clock. Returns the new time, and whether all maintenance up to it has been done.
    pub async fn advance(&self, by: Duration) -> Result<(Time, bool)> {
        let now = self.move_clock(by)?;
        // The clock has moved, so an error here would invite a retry that moves it twice. The sweep
        // finishes whatever is left.
        Ok((now, with_timeout(self.catch_up()).await.is_ok()))
    }

    /// Moves the clock from one due time to the next, and waits at each for subscribers to answer.
    /// Returns the time reached, and whether it got all the way within `wait` of real time.
    pub async fn advance_in_steps(&self, by: Duration, wait: Duration) -> Result<(Time, bool)> {
        if !self.offset.has_room_for(by) {
            return Err(too_far());
        }
        let stepping = async {
            let mut left = by;
            loop {
                let step = self.wait_for_answers().await?.min(left);
                if step.is_zero() {
                    return Ok::<_, Error>(());
                }
                self.move_clock(step)?;
                left -= step;
            }
        };
        let finished = matches!(timeout(wait, stepping).await, Ok(Ok(())));
        Ok((self.clock.now(), finished))
    }

    fn move_clock(&self, by: Duration) -> Result<Time> {
        if !self.offset.advance(by) {
            return Err(too_far());
        }
        let now = self.clock.now() + by;
        self.clock.observe(now);
        self.resync.everything();
        Ok(now)
    }

    /// Waits until subscribers have answered all that is due. Returns the time until the next thing
    /// that is due, which is never zero.
    async fn wait_for_answers(&self) -> Result<Duration> {
        loop {
            // A handler may schedule on a queue that has been read already, so the reading counts
            // only if nothing was delivered during it.
            if let Some(before) = self.dispatcher.activity_if_idle() {
                let next = self.catch_up().await?.min(self.next_claim().await?);
                let step = next.saturating_duration_since(Instant::now());
                if !step.is_zero() && self.dispatcher.activity_if_idle() == Some(before) {
                    return Ok(step);
                }
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Does the maintenance that is due, and returns when more will be.
    async fn catch_up(&self) -> Result<Instant> {
        let mut next = never();
        for queue in self.all_queues().await? {
            for partition in &queue.partitions {
                if let Some(wait) = self.maintenance.catch_up(&partition.id).await {
                    next = next.min(Instant::now() + wait);
                }
            }
        }
        Ok(next)
    }

    /// Returns when a message can next be claimed by a subscriber that is connected.
    async fn next_claim(&self) -> Result<Instant> {
        let mut next = never();
        for queue in self.all_queues().await? {
            let has_clients =
                self.dispatcher.subscribers_of(&queue.name, false).subscriber_count > 0;
            for partition in &queue.partitions {
                // A queue that has just been deleted has nothing to claim.
                let Ok(claim) = partition.claim(&[], false, None).await else { continue };
                if let Some(at) =
                    claim.next.filter(|_| has_clients || claim.serves != SubscriberKind::Client)
                {
                    next = next.min(Instant::now() + (at - claim.now));
                }
            }
        }
        Ok(next)
    }

    async fn all_queues(&self) -> Result<Vec<Arc<Queue>>> {
        let (mut queues, mut last) = (Vec::new(), None);
        loop {
            let mut names = self.registry.queue_names(last.as_ref(), MAX_SCRIPT_ITEMS).await?;
            for name in &names {
                queues.extend(self.queues.open(name, IfMissing::Refuse).await);
            }
            last = names.pop();
            if last.is_none() {
                return Ok(queues);
            }
        }
    }
}

/// An instant that no advance reaches.
fn never() -> Instant {
    Instant::now() + 2 * limits::HORIZON
}

fn too_far() -> Error {
    Error::invalid("by", "must be at most 100 years, with all earlier advances")
}
