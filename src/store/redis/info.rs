//! What Redis says about itself. It comes from INFO, since managed services often forbid CONFIG.

use std::collections::HashMap;

use super::{lane::Lane, node::Node, reply};
use crate::domain::error::Result;

pub struct NodeInfo {
    pub address: String,
    fields: HashMap<String, String>,
}

impl NodeInfo {
    /// What is known of a node that refuses INFO.
    pub fn empty(node: &Node) -> Self {
        Self { address: node.address.to_string(), fields: HashMap::new() }
    }

    /// Empty if the node does not report it.
    pub fn text(&self, field: &str) -> &str {
        self.fields.get(field).map_or("", String::as_str)
    }

    /// `None` if the node does not report it.
    pub fn number(&self, field: &str) -> Option<u64> {
        self.text(field).parse().ok()
    }

    /// Returns `None` if the node does not report its version. Valkey reports a Redis version too.
    pub fn is_supported(&self) -> Option<bool> {
        let major: u32 = self.text("redis_version").split('.').next()?.parse().ok()?;
        Some(major >= 7 && self.text("arch_bits") != "32")
    }

    /// Whether a restart or a crash of this node loses data that it has accepted, with nothing to fall back on.
    pub fn forgets(&self) -> bool {
        self.text("aof_enabled") == "0" && self.number("connected_slaves") == Some(0)
    }

    /// Whether a rewrite of its append-only file is under way, or is about to begin.
    pub fn is_rewriting(&self) -> bool {
        ["aof_rewrite_in_progress", "aof_rewrite_scheduled"].iter().any(|it| self.text(it) == "1")
    }

    pub fn has_rewrite_failed(&self) -> bool {
        self.text("aof_last_bgrewrite_status") == "err"
    }

    /// Counts the replicas that have finished their first copy. `None` if the node does not list them.
    pub fn online_replicas(&self) -> Option<u16> {
        let listed = (0..self.number("connected_slaves")?).map(|n| self.text(&format!("slave{n}")));
        Some(listed.filter(|replica| replica.contains("state=online")).count() as u16)
    }

    /// Whether this process has ever been a replica. A primary that has restarted has not.
    pub fn was_replica(&self) -> bool {
        self.number("total_net_repl_input_bytes") != Some(0)
    }

    /// Whether the node may delete keys that have no TTL, as all keys that hold messages do. Returns
    /// `None` if it does not say.
    pub fn may_evict(&self) -> Option<bool> {
        match self.text("maxmemory_policy") {
            "" => None,
            policy if policy.starts_with("allkeys") => self.number("maxmemory").map(|cap| cap > 0),
            _ => Some(false),
        }
    }
}

/// Reads INFO from one node. Without a `section`, it has the usual ones.
pub async fn read_info(node: &Node, lane: Lane, section: Option<&str>) -> Result<NodeInfo> {
    let text = node.send(lane, redis::cmd("INFO").arg(section)).await?;
    let text: String = redis::from_redis_value(text).map_err(|_| reply::unexpected())?;
    let pairs = text.lines().filter_map(|line| line.split_once(':'));
    let fields = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    Ok(NodeInfo { address: node.address.to_string(), fields })
}
