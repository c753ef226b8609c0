//! The names of all keys and channels in Redis, and the features that bring a partition more keys.

use std::{fmt, ops::BitOr};

use crate::{domain::names::QueueName, store::redis::slot};

/// A set of features that have keys of their own. Each key that is sent costs Redis time, so a script
/// gets only those of the features that its partition uses. The bits are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(pub u16);

pub struct Feature {
    pub name: &'static str,
    pub bit: u16,
    pub keys: &'static [&'static str],
}

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident = $bit:literal $(with $needed:ident)?: $keys:expr;)*) => {
        impl Features {
            $($(#[$doc])* pub const $name: Self = Self(1 << $bit $(| Self::$needed.0)?);)*
            pub const ALL: Self = Self(0 $(| 1 << $bit)*);
        }

        pub const FEATURES: &[Feature] =
            &[$(Feature { name: stringify!($name), bit: 1 << $bit, keys: &$keys }),*];
    };
}

/// The keys that every script on a partition gets. `docs/stored-format.md` says what each key holds. In
/// Lua, a name has underscores, and those that end in a number make a list.
pub const CORE_KEYS: &[&str] = &[
    META,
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
];

features! {
    RECURRING = 0: ["recurring", "recurring-bodies", "recurring-names", "ticks"];
    /// Finding messages by tag or by group.
    INDEX = 1: ["index", "ended-tags", "ended-index", "ended-times"];
    /// Messages with a group, a priority or a window.
    GROUPS = 2 with INDEX: [
        "grouped-due", "group-order", "groups", "group-deadlines", "blocked-groups", "failing-groups", "group-failures",
        "turns-1", "turns-2", "turns-3", "turns-4", "turns-5",
    ];
    PUSH = 3 with GROUPS: [
        "endpoints", "failing-endpoints",
        "endpoint-turns-1", "endpoint-turns-2", "endpoint-turns-3", "endpoint-turns-4", "endpoint-turns-5",
    ];
    HOLDS = 4: ["held"];
    WINDOWS = 5 with GROUPS: ["windows", "window-order"];
    HISTORY = 6: ["history", "history-times"];
    PACKING = 7: ["pages", "page-order", "page-index", "page-deadlines", "damaged-pages", "stale-pages"];
    DIGESTS = 8: ["open-digests", "items", "item-ids", "ended-digests"];
    /// The hash `done` may hold whole records.
    DONE_BODIES = 9: [];
    DEAD_COPIES = 10: ["dead-copies", "dead-copy-bodies"];
}

pub const REGISTRY_KEYS: &[&str] = &[META, "queues", "names", "copies", "audit"];

/// The hash in which a partition or the registry keeps its single values.
pub const META: &str = "meta";

impl Features {
    pub const NONE: Self = Self(0);

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Returns these features if `condition` holds, and otherwise none.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// Returns the names of a partition's keys, in the order in which Lua takes them.
    pub fn keys(self) -> impl Iterator<Item = &'static str> + Clone {
        let used = FEATURES.iter().filter(move |feature| self.0 & feature.bit != 0);
        CORE_KEYS.iter().chain(used.flat_map(|feature| feature.keys)).copied()
    }
}

impl BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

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
#[derive(Clone, Debug)]
pub struct KeyGroup {
    pub slot: u16,
    /// What comes before the name of each key.
    pub start: String,
}

impl KeyGroup {
    pub fn key(&self, name: &str) -> String {
        [&self.start, name].concat()
    }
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
        self.group(&id.to_string())
    }

    /// The registry's hash tag cannot clash with a partition's, since those all contain a slash.
    pub fn registry(&self) -> KeyGroup {
        self.group("registry")
    }

    /// The keys of a primary itself. `tag` is any number whose slot is on that primary.
    pub fn node(&self, tag: u32) -> KeyGroup {
        self.group(&tag.to_string())
    }

    /// The channel of one server. `lua/core/wakeups.lua` builds the same name.
    pub fn server_channel(&self, server_id: u32) -> String {
        format!("{}:{server_id:08x}", self.shared_channel)
    }

    fn group(&self, tag: &str) -> KeyGroup {
        KeyGroup { slot: slot(tag), start: format!("{}:{{{tag}}}:", self.prefix) }
    }
}
