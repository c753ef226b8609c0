//! Checks at start-up that Redis is supported, and will keep messages. They come before any change, so that
//! an older server can go on serving if one fails.

use anyhow::{Result, ensure};

use super::config::Risks;
use crate::store::{Store, StoredFormat};

pub async fn before_serving(store: &Store, risks: &Risks) -> Result<()> {
    let (redis, allow_eviction) = (&store.diagnostics, risks.allow_eviction);
    let nodes = redis.node_info().await;
    // A cluster with a shard down still serves the others.
    if let [.., Err(error)] = nodes.as_slice()
        && nodes.iter().all(Result::is_err)
    {
        return Err(error.clone().into());
    }
    let nodes: Vec<_> = nodes.into_iter().flatten().collect();
    for node in &nodes {
        let address = &node.address;
        ensure!(
            node.is_supported() != Some(false),
            "Redis at {address} is version {} ({}-bit); delayq needs 64-bit Redis 7.0 or later, or Valkey",
            node.text("redis_version"),
            node.text("arch_bits")
        );
        ensure!(
            allow_eviction || node.may_evict() != Some(true),
            "Redis at {address} has a memory cap and the eviction policy {}, so it would silently \
             delete messages when full; set maxmemory-policy to noeviction, or give --allow-eviction",
            node.text("maxmemory_policy")
        );
        ensure!(
            redis.is_cluster() || node.text("cluster_enabled") != "1",
            "Redis at {address} is part of a cluster; start the URL with redis+cluster://"
        );
        ensure!(
            ![node.text("redis_mode"), node.text("server_mode")].contains(&"sentinel"),
            "Redis at {address} is a sentinel; use redis+sentinel://HOST:PORT/NAME"
        );
        if node.may_evict().is_none() {
            tracing::warn!(
                address,
                "Redis does not say whether it evicts keys; make sure that its policy is noeviction"
            );
        }
        match node.text("aof_enabled") {
            "0" => tracing::warn!(
                address,
                "Redis has no append-only file, so a crash loses recent messages"
            ),
            "" => tracing::warn!(
                address,
                "Redis does not say whether it has an append-only file; make sure that it keeps its data"
            ),
            _ => {}
        }
    }
    let mut refusals = redis.refusals().await;
    // A store that is in use is not refused, or no server could restart while a replica is down.
    if let Some(node) = nodes.iter().find(|node| node.forgets() && !risks.allow_data_loss)
        && matches!(store.migrator.stored_format().await?, StoredFormat::None | StoredFormat::Older)
    {
        refusals.push(format!(
            "Redis at {} has neither an append-only file nor a replica, so a restart would lose messages; run \
             CONFIG SET appendonly yes and then CONFIG REWRITE there, or give --allow-data-loss",
            node.address
        ));
    }
    ensure!(refusals.is_empty(), "{}", refusals.join(". "));
    Ok(())
}
