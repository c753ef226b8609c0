//! The gRPC transport: checks requests, calls the engine, and shapes responses.

mod delay_queue;
mod health;
mod listener;
mod request_body;
mod router;
mod schedule_batch;

pub use self::{listener::serve, router::Router};
