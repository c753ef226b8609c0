//! The state that the operator's calls share.

use std::sync::Arc;

use crate::{
    engine::{
        backpressure::Backpressure, clock::RedisClock, peers::PeerQueries, queues::Queues,
        sinks::Guard,
    },
    store::{RedisFiles, Registry},
};

/// Inspects and changes queues. Its methods are in the files beside this one.
pub struct Admin {
    pub registry: Registry,
    pub queues: Arc<Queues>,
    pub peers: Arc<PeerQueries>,
    pub backpressure: Arc<Backpressure>,
    pub clock: RedisClock,
    pub push_guard: Guard,
    pub redis_files: RedisFiles,
}
