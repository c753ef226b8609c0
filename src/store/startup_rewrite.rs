//! Has each primary rewrite its append-only file once after it has started.
//!
//! A crash can cut a script's writes short. Redis then ignores them, but leaves the first ones in its file, and
//! applies those at its next start. Nothing tells a client whether that has happened, so every start is treated alike.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{
    pubsub::connection::Primary,
    redis::{Lane, Node, info::read_info},
    redis_files::{RedisFiles, begin_rewrite},
};
use crate::domain::error::{Error, Result};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Each failed rewrite leaves Redis with one more file, so the pause between tries doubles up to this.
const MAX_PAUSE: Duration = Duration::from_mins(30);

impl RedisFiles {
    /// Watches `primary` until the future is dropped. The server's own Redis needs no rewrite, because such writes
    /// are cut off before it starts.
    pub async fn rewrite_after_each_start(self, Primary(node): Primary) {
        let mut pending = Some(PendingRewrite::new());
        while self.executor.redis.own.is_none() {
            if let Err(error) = check(&node, &mut pending).await {
                tracing::debug!(%error, node = %node.address, "cannot check Redis's append-only file");
            }
            sleep(CHECK_INTERVAL).await;
        }
    }
}

async fn check(node: &Node, pending: &mut Option<PendingRewrite>) -> Result<()> {
    let info = read_info(node, Lane::Admin, Some("persistence")).await?;
    if info.text("aof_enabled") != "1" || info.text("loading") == "1" || info.is_rewriting() {
        return Ok(());
    } else if info.text("aof_rewrites") == "0" {
        return pending.get_or_insert_with(PendingRewrite::new).begin(node).await;
    } else if let Some(pending) = pending.as_mut().filter(|_| info.has_rewrite_failed()) {
        pending.warn(node, "its latest rewrite has failed");
        return pending.begin(node).await;
    }
    *pending = None;
    Ok(())
}

/// A rewrite that is needed, and has not been seen to succeed.
struct PendingRewrite {
    next_try: Instant,
    pause: Duration,
    has_warned: bool,
}

impl PendingRewrite {
    fn new() -> Self {
        Self { next_try: Instant::now(), pause: CHECK_INTERVAL, has_warned: false }
    }

    /// It does nothing during the pause that follows a try.
    async fn begin(&mut self, node: &Node) -> Result<()> {
        if Instant::now() < self.next_try {
            return Ok(());
        }
        match begin_rewrite(node).await {
            Err(error @ Error::Unavailable(_)) => return Err(error),
            Err(refusal) => self.warn(node, &refusal.to_string()),
            Ok(_) => {}
        }
        (self.next_try, self.pause) = (Instant::now() + self.pause, MAX_PAUSE.min(2 * self.pause));
        Ok(())
    }

    fn warn(&mut self, node: &Node, reason: &str) {
        if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!(
                node = %node.address,
                reason,
                "Redis has not rewritten its append-only file; if it has crashed, run BGREWRITEAOF before it next restarts"
            );
        }
    }
}
