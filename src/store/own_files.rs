//! Has the server's own Redis rewrite its files, which otherwise hold every write since it last did.

use std::sync::Arc;

use super::{
    calls::executor::Executor,
    redis::{Lane, Node, info::read_info},
};
use crate::domain::error::{Error, Result};

/// With another Redis, there is nothing to do.
#[derive(Clone)]
pub struct OwnFiles {
    pub(super) executor: Arc<Executor>,
}

impl OwnFiles {
    fn node(&self) -> Option<Arc<Node>> {
        let redis = &self.executor.redis;
        redis.own.as_ref().and_then(|_| redis.primaries().pop())
    }

    /// Returns false while an earlier rewrite is under way, since that has the data from when it began.
    pub async fn begin_rewrite(&self) -> Result<bool> {
        let Some(node) = self.node() else { return Ok(true) };
        match node.send(Lane::Admin, &redis::cmd("BGREWRITEAOF")).await.map_err(Error::from) {
            Err(Error::Internal(said)) if said.contains("already in progress") => Ok(false),
            other => other.map(|_| true),
        }
    }

    pub async fn is_rewritten(&self) -> Result<bool> {
        let Some(node) = self.node() else { return Ok(true) };
        let info = read_info(&node, Lane::Admin, Some("persistence")).await?;
        if ["aof_rewrite_in_progress", "aof_rewrite_scheduled"].map(|it| info.text(it)) != ["0"; 2]
        {
            return Ok(false);
        } else if info.text("aof_last_bgrewrite_status") != "ok" {
            return Err(Error::FailedPrecondition(
                "the messages are erased from Redis, but it could not rewrite its files; check the disk, and erase again".into(),
            ));
        }
        Ok(true)
    }
}
