//! The API port, which serves gRPC, and the Connect protocol by translating it to gRPC. `stack.rs`
//! lists the tower layers that a call passes through, and each of those has a file of its own.

mod authentication;
mod call_metrics;
mod connect;
mod connection;
mod deadline;
mod health;
mod listener;
mod middleware;
mod paths;
mod protocol;
mod request_budget;
mod response_budget;
mod stack;
mod starting;
mod stream_body;
mod track_responses;

pub use self::{listener::GrpcServer, starting::serve_while_starting};
