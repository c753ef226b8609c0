//! The queue itself. It holds no state that must survive, since all of that is in Redis.
//!
//! Each folder is one job, and imports only from the folders before it: `queues`, `delivery`,
//! `messages`, `outbox`, `sinks`, `maintenance`, `peers`, `admin`. This file builds them and connects them.

mod admin;
mod backpressure;
mod clock;
mod delivery;
mod maintenance;
mod messages;
mod outbox;
mod peers;
mod per_key;
mod queues;
mod sinks;
mod tasks;
mod timeout;

use std::{sync::Arc, time::Duration};

pub use self::{
    admin::{Admin, AuditLog, Page, PendingEvent, Sandbox, Survey},
    backpressure::Backpressure,
    clock::RedisClock,
    delivery::{Deliveries, Subscription},
    messages::{Messages, TagCanceller},
    outbox::{Outbox, OutboxRequest},
    peers::{Detail, Health},
    sinks::{Guard, PushOptions},
};
use self::{
    delivery::{Approvals, Claimer, Dispatcher, apply_lease_updates, reconcile_leases},
    maintenance::{DeadlineQueue, Maintenance, Packer, Sweeper},
    peers::{Listeners, PeerQueries, Resync, start_monitors},
    queues::Queues,
    sinks::{DeadCopier, Pusher, Sinks, approve_endpoints},
    tasks::Tasks,
};
use crate::{
    domain::error::Result,
    metrics::Metrics,
    store::{Checker, Diagnostics, PartitionId, Replication, Store},
};

/// How soon after a sink has stopped its queue is checked for whether it still needs one.
const SINK_RESTART_PAUSE: Duration = Duration::from_millis(250);
const HAND_BACK_TIME: Duration = Duration::from_secs(1);

pub struct Options {
    /// Whether scheduling on, or subscribing to, an unknown queue creates it.
    pub auto_create: bool,
    /// The most streams and waiting Pulls.
    pub max_streams: usize,
    /// Whether the clock may be moved.
    pub sandbox: bool,
    pub push: PushOptions,
}

/// The parts of a running engine that the API uses.
pub struct Engine {
    pub messages: Arc<Messages>,
    pub tag_canceller: Arc<TagCanceller>,
    pub outbox: Arc<Outbox>,
    pub deliveries: Arc<Deliveries>,
    pub admin: Arc<Admin>,
    pub audit_log: AuditLog,
    /// `None` unless the server runs with `--sandbox`.
    pub sandbox: Option<Arc<Sandbox>>,
    pub diagnostics: Diagnostics,
    pub replication: Replication,
    pub checker: Checker,
    pub backpressure: Arc<Backpressure>,
    pub health: Health,
    pusher: Option<Arc<Pusher>>,
    tasks: Tasks,
}

impl Engine {
    pub async fn start(store: Store, options: Options, metrics: Arc<Metrics>) -> Result<Self> {
        let Store {
            registry,
            pubsub,
            replication,
            migrator,
            diagnostics,
            checker,
            redis_files,
            clock_offset,
            lease_updates,
        } = store;
        let (tasks, clock, health) = (Tasks::default(), RedisClock::default(), Health::default());
        let backpressure = Arc::<Backpressure>::default();
        let deadlines = Arc::<DeadlineQueue>::default();
        let queues = Arc::new(Queues::new(registry.clone(), options.auto_create, metrics.clone()));
        let dispatcher = Arc::new(Dispatcher::new(pubsub.server_id(), options.max_streams));

        let push_guard = options.push.guard.clone();
        let (pusher, approvals) = start_push(options.push, &queues, &metrics, &tasks).unzip();
        let deliveries = Arc::new(Deliveries {
            queues: queues.clone(),
            dispatcher: dispatcher.clone(),
            claimer: Claimer::new(metrics.clone(), tasks.clone(), approvals),
            backpressure: backpressure.clone(),
            tasks: tasks.clone(),
        });
        let messages =
            Arc::new(Messages::new(queues.clone(), backpressure.clone(), metrics.clone(), &tasks));
        let tag_canceller = Arc::new(TagCanceller {
            registry: registry.clone(),
            queues: queues.clone(),
            clock: clock.clone(),
        });
        let outbox = Arc::new(Outbox {
            queues: queues.clone(),
            tag_canceller: tag_canceller.clone(),
            schedule: messages::Schedule(metrics.clone()),
            clock: clock.clone(),
        });
        let recheck = deadlines.clone();
        let sinks = Arc::new(Sinks {
            queues: queues.clone(),
            deliveries: deliveries.clone(),
            messages: messages.clone(),
            tasks: tasks.clone(),
            pusher: pusher.clone(),
            server_id: pubsub.server_id(),
            on_stopped: Box::new(move |queue| {
                recheck.add(PartitionId { queue, index: 0 }, SINK_RESTART_PAUSE);
            }),
            running: Default::default(),
            warned: Default::default(),
        });
        let maintenance = Arc::new(Maintenance::new(
            queues.clone(),
            deadlines.clone(),
            sinks,
            DeadCopier::new(queues.clone(), messages.clone(), tasks.clone()),
            Packer::new(tasks.clone()),
        ));
        let resync = Resync { dispatcher: dispatcher.clone(), deadlines: deadlines.clone() };
        let queries = Arc::new(PeerQueries::new(pubsub.clone(), dispatcher.clone(), metrics));
        let admin = Arc::new(Admin {
            registry: registry.clone(),
            queues: queues.clone(),
            peers: queries.clone(),
            backpressure: backpressure.clone(),
            clock: clock.clone(),
            push_guard,
            redis_files: redis_files.clone(),
        });
        let sandbox = options.sandbox.then(|| {
            Arc::new(Sandbox {
                offset: clock_offset,
                clock: clock.clone(),
                resync: resync.clone(),
                registry: registry.clone(),
                queues: queues.clone(),
                dispatcher: dispatcher.clone(),
                maintenance: maintenance.clone(),
            })
        });

        start_monitors(
            Listeners { pubsub, clock, health: health.clone(), resync, queries },
            replication.clone(),
            redis_files,
            &tasks,
        )
        .await?;
        tasks.spawn_loop(apply_lease_updates(dispatcher.clone(), lease_updates));
        tasks.spawn_loop(reconcile_leases(dispatcher.clone()));
        tasks.spawn_loop(maintenance.run());
        tasks.spawn_loop(migrator.watch());
        let audit_log = AuditLog { registry: registry.clone(), tasks: tasks.clone() };
        tasks.spawn_loop(Sweeper { registry, queues, deadlines }.run());
        Ok(Self {
            messages,
            tag_canceller,
            outbox,
            deliveries,
            admin,
            audit_log,
            sandbox,
            diagnostics,
            replication,
            checker,
            backpressure,
            health,
            pusher,
            tasks,
        })
    }

    /// Stops claiming and ends every stream. Other calls go on working. Push requests get most of
    /// `grace` to finish, and the rest is for handing back those that do not.
    pub fn stop(&self, grace: Duration, renew_grace: Duration) {
        if let Some(pusher) = &self.pusher {
            pusher.hand_back_after(grace - HAND_BACK_TIME.min(grace / 2));
        }
        self.tasks.stop_loops();
        self.deliveries.close(renew_grace);
    }

    /// After `stop`, waits until every claimed message has been sent or released.
    pub async fn wait_until_idle(&self) {
        self.tasks.wait().await;
    }
}

/// Returns `None` if the allow list is empty, which turns push off.
fn start_push(
    options: PushOptions,
    queues: &Arc<Queues>,
    metrics: &Arc<Metrics>,
    tasks: &Tasks,
) -> Option<(Arc<Pusher>, Approvals)> {
    let guard = Some(options.guard.clone()).filter(|guard| !guard.allow_list.is_empty())?;
    let (to_check, passed_over) = tokio::sync::mpsc::channel(64);
    let approvals = Approvals { allow_list: guard.allow_list.fingerprint(), to_check };
    tasks.spawn_loop(approve_endpoints(guard, passed_over));
    let pusher = Pusher::new(options, queues.clone(), metrics.clone(), tasks.clone());
    Some((Arc::new(pusher), approvals))
}
