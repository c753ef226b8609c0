//! Redis: connections, keys, the stored format, and one script for each transition.

mod answers;
mod claims;
mod format;
mod inspect;
mod keys;
mod messages;
mod partition;
mod redis;
mod registry;
mod reply;
mod scripts;
mod signals;

pub use self::{
    claims::{CLAIM_BYTES, Offer},
    keys::Label,
    partition::{Partition, Reply, SLICE, SLICE_BYTES, StoreError},
    redis::RedisUrl,
    registry::Definition,
    signals::{Hint, HintKind, Listener, News, Notice, Pulse, Signal},
};
use self::{
    keys::{KeyGroup, Namespace},
    redis::Redis,
};

/// One server's handle on the data under one prefix.
pub struct Store {
    redis: Redis,
    names: Namespace,
    registry: KeyGroup,
    /// Random, and new at each start.
    replica: u32,
}

impl Store {
    /// Connects when first used.
    pub fn new(url: &RedisUrl, prefix: &str) -> Self {
        let names = Namespace::new(prefix, url.login.database);
        Self {
            redis: Redis::new(url),
            registry: names.registry(),
            names,
            replica: fastrand::u32(..),
        }
    }

    pub fn replica(&self) -> u32 {
        self.replica
    }
}
