//! Subscribers that run inside the server, for queues whose messages do not go to clients.

mod fan_out;
mod push;
mod supervisor;

pub use self::{
    push::{Guard, PushOptions, Pusher, approve_endpoints},
    supervisor::Sinks,
};
