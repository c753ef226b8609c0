//! Has Redis rewrite its append-only files, which otherwise hold every write since it last did.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::time::{sleep, timeout};

use super::{
    calls::executor::Executor,
    redis::{Lane, Node, info::read_info},
};
use crate::domain::error::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct RedisFiles {
    pub(super) executor: Arc<Executor>,
}

impl RedisFiles {
    fn own_node(&self) -> Option<Arc<Node>> {
        let redis = &self.executor.redis;
        redis.own.as_ref().and_then(|_| redis.primaries().pop())
    }

    /// Returns whether the files of the server's own Redis have been rewritten by `deadline`. If not, call it again
    /// with the same `has_begun`. With another Redis, there is nothing to do.
    pub async fn rewrite_own(&self, has_begun: &mut bool, deadline: Instant) -> Result<bool> {
        let Some(node) = self.own_node() else { return Ok(true) };
        while Instant::now() < deadline {
            let step = async {
                *has_begun = *has_begun || begin_rewrite(&node).await?;
                Ok::<_, Error>(*has_begun && is_rewritten(&node).await?)
            };
            let silent = |_| Error::Unavailable("Redis does not answer".into());
            if timeout(COMMAND_TIMEOUT, step).await.map_err(silent)?? {
                return Ok(true);
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(false)
    }
}

/// Returns false while an earlier rewrite is under way, since that has the data from when it began.
pub(super) async fn begin_rewrite(node: &Node) -> Result<bool> {
    match node.send(Lane::Admin, &redis::cmd("BGREWRITEAOF")).await.map_err(Error::from) {
        Err(Error::Internal(said)) if said.contains("already in progress") => Ok(false),
        other => other.map(|_| true),
    }
}

async fn is_rewritten(node: &Node) -> Result<bool> {
    let info = read_info(node, Lane::Admin, Some("persistence")).await?;
    if info.is_rewriting() {
        return Ok(false);
    } else if info.has_rewrite_failed() {
        return Err(Error::FailedPrecondition(
            "the data is gone from Redis, but it could not rewrite its files; check the disk, and try again".into(),
        ));
    }
    Ok(true)
}
