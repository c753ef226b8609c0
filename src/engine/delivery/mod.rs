//! Gets due messages from Redis to subscribers.
//!
//! A `watcher` runs for each partition that has subscribers on this server. It sleeps until the
//! earliest due time (`wakeup`, `timer`), reserves credit from the `subscribers` (`flow_control`),
//! and makes a `claim`, or several at once if Redis is far away (`pipelining`). The transport takes
//! the claimed messages from a `subscription`. The `dispatcher` finds the subscribers and watchers that
//! an event from Redis concerns, and `reconcile` makes up for events that were lost.

mod claim;
mod dispatcher;
mod flow_control;
mod gather;
mod isolation;
mod pipelining;
mod pull;
mod recent_pulls;
mod reconcile;
mod renewal;
mod service;
mod subscribers;
mod subscription;
mod timer;
mod wakeup;
mod watcher;

pub use self::{
    claim::{Approvals, Claimer},
    dispatcher::Dispatcher,
    reconcile::{apply_lease_updates, reconcile_leases},
    service::Deliveries,
    subscription::Subscription,
};
