//! A delay queue as a gRPC service, on Redis sorted sets: its Rust client, and the server itself.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use delayq::{Client, proto::ScheduleRequest};
//!
//! # async fn example() -> Result<(), tonic::Status> {
//! let client = Client::new("127.0.0.1:50051")?;
//! let timeout = ScheduleRequest::new("orders", Duration::from_mins(15)).with_id("order-42");
//! client.schedule(timeout).await?;
//!
//! let close_order = |message: delayq::proto::Message| async move {
//!     println!("closing {}", message.id);
//!     Ok(())
//! };
//! client.worker("orders").run(close_order, std::future::pending()).await
//! # }
//! ```

// Imports run one way: each module uses only those above it.
mod domain;
mod pem;

mod gate;
mod metrics;
pub mod proto;

mod client;
mod store;

mod engine;

mod grpc;
mod web;

mod server;

#[doc(hidden)]
pub mod cli;

pub use client::{Client, Credentials, Due, Failure, Transport, Worker};
