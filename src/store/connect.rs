//! Connects to Redis, and builds the store's handles.

use std::sync::Arc;

use tokio::sync::{Notify, mpsc};

use super::{
    bundle,
    calls::{clock_offset::ClockOffset, executor::Executor},
    checks::{consistency::Checker, diagnosis::Diagnostics},
    migrate::Migrator,
    pubsub::connection::PubSub,
    queues::registry::Registry,
    redis::{Redis, RedisConfig},
    redis_files::RedisFiles,
    replication::Replication,
    schema::{keys::Namespace, notices::LeaseUpdate},
};
use crate::metrics::RedisMetrics;

/// How many replies' lease updates may wait to be applied.
const LEASE_UPDATE_BACKLOG: usize = 4_096;

/// The handles on the data under one prefix. Each part of the engine is given those that it uses.
pub struct Store {
    pub registry: Registry,
    pub pubsub: PubSub,
    pub replication: Replication,
    pub migrator: Migrator,
    pub diagnostics: Diagnostics,
    pub checker: Checker,
    pub redis_files: RedisFiles,
    pub clock_offset: ClockOffset,
    /// Changes that this server's own script calls made to the leases of its subscribers.
    pub lease_updates: mpsc::Receiver<Vec<LeaseUpdate>>,
}

impl Store {
    /// Connects a server. `prefix` is the start of every key.
    pub async fn connect(
        config: RedisConfig,
        prefix: &str,
        metrics: RedisMetrics,
    ) -> anyhow::Result<Self> {
        Self::new(config, prefix, metrics, false).await
    }

    /// Connects a command that works on Redis itself, even if the store is closed to servers.
    pub async fn connect_directly(config: RedisConfig, prefix: &str) -> anyhow::Result<Self> {
        Self::new(config, prefix, RedisMetrics::default(), true).await
    }

    async fn new(
        config: RedisConfig,
        prefix: &str,
        metrics: RedisMetrics,
        is_direct: bool,
    ) -> anyhow::Result<Self> {
        let names = Namespace::new(prefix, config.url.login.database);
        let redis = Arc::new(Redis::connect(config).await?);
        let (sender, lease_updates) = mpsc::channel(LEASE_UPDATE_BACKLOG);
        bundle::scripts().for_each(|script| metrics.declare(script.label()));
        let clock_offset = ClockOffset::default();
        let executor = Arc::new(Executor {
            redis,
            names,
            server_id: fastrand::u32(..),
            is_direct,
            clock_offset: clock_offset.clone(),
            metrics,
            lease_updates: sender,
            needs_migration: Notify::new(),
            last_warning: Default::default(),
        });
        let registry = Registry::new(executor.clone());
        Ok(Self {
            checker: Checker { registry: registry.clone() },
            registry,
            migrator: Migrator { executor: executor.clone() },
            diagnostics: Diagnostics { executor: executor.clone() },
            replication: Replication { executor: executor.clone() },
            redis_files: RedisFiles { executor: executor.clone() },
            pubsub: PubSub { executor },
            clock_offset,
            lease_updates,
        })
    }
}
