//! The names of all keys and channels in Redis.

use std::fmt;

use crate::{domain::names::QueueName, store::redis::slot};

/// In the order in which `lua/lib/context.lua` takes them.
const PARTITION_KEYS: [&str; 15] = [
    "meta",
    "due",
    "records",
    "bodies",
    "progress",
    "expiry",
    "leases",
    "lease-ends",
    "dead",
    "done",
    "done-times",
    "recurring",
    "recurring-bodies",
    "recurring-names",
    "ticks",
];

/// How many of `PARTITION_KEYS`, from the start, a script needs if it does not touch schedules.
pub const MESSAGE_KEYS: usize = 11;

/// The keys that follow `PARTITION_KEYS` in format 2.
const GROUP_KEYS: [&str; 28] = [
    "index",
    "grouped-due",
    "group-order",
    "groups",
    "group-deadlines",
    "blocked-groups",
    "turns-1",
    "turns-2",
    "turns-3",
    "turns-4",
    "turns-5",
    "endpoint-turns-1",
    "endpoint-turns-2",
    "endpoint-turns-3",
    "endpoint-turns-4",
    "endpoint-turns-5",
    "endpoints",
    "failing-endpoints",
    "held",
    "windows",
    "window-order",
    "history",
    "history-times",
    "pages",
    "page-order",
    "page-index",
    "page-deadlines",
    "damaged-pages",
];

/// Names one partition of a queue. It is the same in every generation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PartitionId {
    pub queue: QueueName,
    pub index: usize,
}

impl PartitionId {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (queue, index) = str::from_utf8(text).ok()?.split_once('/')?;
        Some(Self { queue: QueueName::new(queue).ok()?, index: index.parse().ok()? })
    }
}

impl fmt::Display for PartitionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.queue, self.index)
    }
}

/// Keys that share a hash tag, so that one script can use them together on a cluster.
#[derive(Debug)]
pub struct KeyGroup {
    pub slot: u16,
    pub keys: Vec<String>,
}

pub struct Namespace {
    prefix: String,
    /// The channel that every server subscribes to. Pub/sub ignores database numbers, so the name
    /// includes the number.
    pub shared_channel: String,
}

impl Namespace {
    pub fn new(prefix: &str, database: u16) -> Self {
        Self { prefix: prefix.into(), shared_channel: format!("{prefix}:hints:{database}") }
    }

    pub fn partition(&self, id: &PartitionId) -> KeyGroup {
        self.group(&id.to_string(), &PARTITION_KEYS)
    }

    /// Returns all the keys of a partition in format 2.
    pub fn partition_in_format_2(&self, id: &PartitionId) -> Vec<String> {
        self.group(&id.to_string(), &[&PARTITION_KEYS[..], &GROUP_KEYS].concat()).keys
    }

    /// The registry's hash tag cannot clash with a partition's, since those all contain a slash.
    pub fn registry(&self) -> KeyGroup {
        self.group("registry", &["queues", "names", "meta", "copies", "names-2"])
    }

    /// A key that is never written. Naming it makes a cluster check that it can serve the tag's slot.
    pub fn heartbeat_key(&self, tag: u32) -> String {
        format!("{}:{{{tag}}}:heartbeat", self.prefix)
    }

    pub fn server_channel(&self, server_id: u32) -> String {
        format!("{}:{server_id:08x}", self.shared_channel)
    }

    fn group(&self, tag: &str, names: &[&str]) -> KeyGroup {
        let keys = names.iter().map(|name| format!("{}:{{{tag}}}:{name}", self.prefix));
        KeyGroup { slot: slot(tag), keys: keys.collect() }
    }
}
