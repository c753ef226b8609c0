//! What each call means: it checks the request and the caller's rights, calls the engine, and
//! builds the response. It knows nothing of sockets, and both the gRPC port and the dashboard use it.

mod admin;
mod audit;
pub mod auth;
mod caller;
pub mod codec;
pub mod convert;
mod delay_queue;
mod erasure;
pub mod grpc;
mod monitoring;
pub mod request_memory;
mod schedule;
mod subscribe;
pub mod tokens;
mod views;

use std::sync::Arc;

pub use self::{admin::AdminApi, caller::Caller, delay_queue::DelayQueueApi, subscribe::Responses};
use self::{auth::Authenticator, monitoring::Monitoring};
use crate::{engine::Engine, metrics::Metrics};

/// The handlers of the two services, and the state of the server.
#[derive(Clone)]
pub struct Api {
    pub delay_queue: Arc<DelayQueueApi>,
    pub admin: Arc<AdminApi>,
    pub monitoring: Arc<Monitoring>,
}

impl Api {
    pub fn new(engine: &Engine, authenticator: Authenticator, metrics: Arc<Metrics>) -> Self {
        Self {
            delay_queue: Arc::new(DelayQueueApi {
                messages: engine.messages.clone(),
                tag_canceller: engine.tag_canceller.clone(),
                deliveries: engine.deliveries.clone(),
                authenticator,
            }),
            monitoring: Arc::new(Monitoring {
                admin: engine.admin.clone(),
                sandbox: engine.sandbox.clone(),
                health: engine.health.watch(),
                replication: engine.replication.clone(),
                survey: Default::default(),
                metrics,
            }),
            admin: Arc::new(AdminApi {
                admin: engine.admin.clone(),
                sandbox: engine.sandbox.clone(),
                diagnostics: engine.diagnostics.clone(),
                checker: engine.checker.clone(),
                outbox: engine.outbox.clone(),
                audit_log: engine.audit_log.clone(),
            }),
        }
    }
}
