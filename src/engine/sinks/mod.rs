//! Subscribers that run inside the server, for messages that do not go to clients.

mod dead_copies;
mod fan_out;
mod push;
mod supervisor;

pub use self::{
    dead_copies::DeadCopier,
    push::{Guard, PushOptions, Pusher, approve_endpoints},
    supervisor::Sinks,
};
