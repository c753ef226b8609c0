//! Sends script calls to Redis for all of the store's handles.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use redis::Cmd;
use tokio::sync::{Notify, mpsc};

use super::clock_offset::ClockOffset;
use crate::{
    domain::{
        error::{Error, Result},
        names::QueueName,
    },
    metrics::RedisMetrics,
    store::{
        bundle::Bundle,
        redis::{Redis, reply},
        schema::{
            declare::{Reply, Script, ScriptInfo, WhenFull},
            keys::Namespace,
            notices::LeaseUpdate,
            scripts::call::CallResult,
        },
    },
};

/// What the handles of one store share: the connections, the key prefix and this server's id.
pub struct Executor {
    pub redis: Arc<Redis>,
    pub names: Namespace,
    /// Tells this server from the others on the same Redis. It is random, and new at each start.
    pub server_id: u32,
    /// It belongs to a command that works on Redis itself, and not to a server.
    pub is_direct: bool,
    pub clock_offset: ClockOffset,
    pub metrics: RedisMetrics,
    pub lease_updates: mpsc::Sender<Vec<LeaseUpdate>>,
    /// It is notified when a call finds the registry in an older format.
    pub needs_migration: Notify,
    /// When `warn_of_forgetting` last logged.
    pub last_warning: Mutex<Option<Instant>>,
}

impl Executor {
    /// It logs at most once a minute.
    pub fn warn_of_forgetting(&self, queue: &QueueName) {
        let mut last = self.last_warning.lock();
        if last.is_none_or(|at| at.elapsed() > Duration::from_secs(60)) {
            *last = Some(Instant::now());
            tracing::warn!(%queue, "Redis is at its memory cap, so the oldest done bodies, ended ids and histories are forgotten early");
        }
    }

    /// Runs `command`, which is a call of that script, and records how long it took.
    pub async fn run(&self, info: &ScriptInfo, slot: u16, command: &Cmd) -> Result<CallResult> {
        if !matches!(info.when_full, WhenFull::Run)
            && let Some(reason) = self.redis.own.as_ref().and_then(|own| own.lost_folder())
        {
            return Err(Error::Unavailable(reason));
        }
        let started = Instant::now();
        let sent = self.redis.send(slot, info.lane, command, &Bundle::of(info).source);
        let value = sent.await.map_err(|error| self.redis.explain(error));
        self.metrics.record(info.label(), started.elapsed(), value.as_ref().err());
        let mut result = CallResult::read(value?).ok_or_else(reply::unexpected)?;
        // If the channel is full the notices are dropped, and reconciliation makes up for them within a second.
        let notices: Vec<_> = result.lease_updates.take().into_iter().flatten().collect();
        if !notices.is_empty() {
            let _ = self.lease_updates.try_send(notices);
        }
        Ok(result)
    }
}

impl CallResult {
    /// Returns the reply of the script `S`, which has run.
    pub fn into_reply<S: Script>(self) -> Result<S::Reply> {
        S::Reply::read(self.reply.unwrap_or(redis::Value::Nil)).ok_or_else(reply::unexpected)
    }
}
