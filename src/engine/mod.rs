//! The queue's moving parts. They hold no state that matters: all of that is in Redis.
//!
//! Calls go through `route` to a partition, where a `batcher` merges them. A `watcher` for each
//! partition sleeps until its earliest due time and claims for the streams that the `dispatcher`
//! seats. The `link` hears of changes made elsewhere, the `audit` covers for what it misses, and
//! `upkeep` meets every other deadline.

mod alarm;
mod answer;
mod audience;
mod audit;
mod batcher;
mod catalog;
mod claim;
mod clock;
mod dispatcher;
mod link;
mod post;
mod produce;
mod pull;
mod route;
mod seat;
mod subscription;
mod upkeep;
mod watcher;

use std::{sync::Arc, time::Duration};

use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::subscription::Subscription;
use self::{catalog::Catalog, dispatcher::Dispatcher, upkeep::Agenda};
use crate::{
    domain::{
        error::{Error, Result},
        limits::MIB,
    },
    store::{Reply, Store},
};

/// No call waits longer for Redis, which keeps the promise of an answer within five seconds.
const DEADLINE: Duration = Duration::from_millis(4_500);

/// The bytes of calls that may wait for Redis at once, for each of the two budgets.
const BUDGET: usize = 64 * MIB;

pub struct Options {
    /// Whether scheduling on, or reading from, an unknown queue creates it.
    pub auto_create: bool,
}

pub struct Engine {
    store: Store,
    options: Options,
    catalog: Catalog,
    dispatcher: Dispatcher,
    agenda: Agenda,
    /// Calls that add messages have a budget apart from those that remove them, so that a flood of
    /// the first cannot shut out the second.
    adding: Semaphore,
    draining: Semaphore,
    healthy: watch::Sender<bool>,
    stopping: CancellationToken,
    /// Work that shutdown lets finish, because it may hold claims.
    tasks: TaskTracker,
}

impl Engine {
    pub async fn start(store: Store, options: Options) -> Result<Arc<Self>> {
        let (listener, pulse) = store.listen(0).await?;
        pulse.beat(0).await?;
        let engine = Arc::new(Self {
            store,
            options,
            catalog: Catalog::default(),
            dispatcher: Dispatcher::default(),
            agenda: Agenda::default(),
            adding: Semaphore::new(BUDGET),
            draining: Semaphore::new(BUDGET),
            healthy: watch::Sender::new(true),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        engine.spawn_loop(link::run(engine.clone(), listener, pulse));
        engine.spawn_loop(audit::run(engine.clone()));
        engine.spawn_loop(upkeep::run(engine.clone()));
        engine.spawn_loop(upkeep::sweep(engine.clone()));
        Ok(engine)
    }

    /// Whether Redis takes writes.
    pub fn health(&self) -> watch::Receiver<bool> {
        self.healthy.subscribe()
    }

    /// Stops claiming and ends every stream. Other calls go on working.
    pub fn stop(&self) {
        self.stopping.cancel();
        self.dispatcher.close();
    }

    /// After `stop`, waits until every claim has been handed over or given back.
    pub async fn settled(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn spawn_loop(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    /// Passes a reply's notices on to the streams that they concern.
    fn heed<T>(&self, reply: Reply<T>) -> T {
        for notice in reply.notices {
            self.dispatcher.notice(notice);
        }
        reply.value
    }
}

fn overdue() -> Error {
    Error::Unavailable(format!("Redis did not answer in {DEADLINE:?}"))
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(DEADLINE, work).await.unwrap_or_else(|_| Err(overdue()))
}
