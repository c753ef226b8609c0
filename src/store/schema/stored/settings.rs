//! A queue's settings, as the registry stores them and as each partition's scripts read them.

use std::time::Duration;

use bytes::Bytes;

use super::{
    push::{read_push, write_push},
    retry::{read_policy, write_policy},
    window::{read_window, write_window},
};
use crate::{
    domain::{
        names::QueueName,
        rate_limit::RateLimit,
        routing::PartitionBy,
        settings::{GroupSettings, Settings},
        time::micros,
    },
    store::schema::{declare::*, keys::Features},
};

/// The settings in a queue's definition.
#[derive(prost::Message)]
pub struct StoredSettings {
    #[prost(uint32, tag = "1")]
    partitions: u32,
    #[prost(bool, tag = "2")]
    paused: bool,
    #[prost(bytes = "bytes", tag = "3")]
    retry: Bytes,
    #[prost(uint64, tag = "4")]
    capacity: u64,
    #[prost(uint64, tag = "5")]
    keep_done: u64,
    #[prost(uint64, tag = "6")]
    keep_dead: u64,
    #[prost(uint32, tag = "7")]
    rate_count: u32,
    #[prost(uint64, tag = "8")]
    rate_per: u64,
    #[prost(string, tag = "9")]
    copy_to: String,
    #[prost(message, optional, tag = "10")]
    groups: Option<StoredGroupSettings>,
    #[prost(bool, tag = "11")]
    partition_by_group: bool,
    #[prost(bytes = "vec", tag = "12")]
    push: Vec<u8>,
    #[prost(bytes = "vec", tag = "13")]
    window: Vec<u8>,
    #[prost(bool, tag = "15")]
    pub deleting: bool,
    #[prost(uint64, tag = "16")]
    keep_history: u64,
    #[prost(uint64, tag = "17")]
    pack_after: u64,
    #[prost(bool, tag = "18")]
    keep_done_bodies: bool,
    #[prost(string, tag = "19")]
    copy_dead_to: String,
}

#[derive(prost::Message)]
struct StoredGroupSettings {
    #[prost(uint32, tag = "1")]
    concurrency: u32,
    #[prost(uint32, tag = "2")]
    rate_count: u32,
    #[prost(uint64, tag = "3")]
    rate_per: u64,
    #[prost(bool, tag = "4")]
    ordered: bool,
}

schema! {
    /// One partition's share of the settings. A setting that is off is left out, so a new one needs no
    /// migration.
    map PartitionSettings {
        paused: bool,
        /// The queue's retry `Policy`.
        policy: Bytes,
        capacity: Option<u64>,
        keep_done: Option<Duration>,
        keep_done_bodies: bool,
        keep_dead: Option<Duration>,
        keep_history: Option<Duration>,
        pack_after: Option<Duration>,
        /// The microseconds between two claims that the rate limit asks for.
        interval: Option<f64>,
        /// The fan-out targets, each after a space.
        copy_to: Option<String>,
        copy_dead_to: Option<String>,
        /// It is set on a push queue.
        push_concurrency: Option<u32>,
        /// The push queue has no endpoint of its own.
        groups_only: bool,
        has_window: bool,
        ordered: bool,
        group_concurrency: Option<u32>,
        group_interval: Option<f64>,
    }
}

fn unless_default<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

impl From<&Settings> for PartitionSettings {
    fn from(settings: &Settings) -> Self {
        let interval = |limit: RateLimit| 1e6 / limit.per_second();
        Self {
            paused: settings.paused,
            policy: write_policy(&settings.retry),
            capacity: unless_default(settings.capacity.div_ceil(settings.partitions as u64)),
            keep_done: unless_default(settings.keep_done),
            keep_done_bodies: settings.keep_done_bodies,
            keep_dead: unless_default(settings.keep_dead),
            keep_history: unless_default(settings.keep_history),
            pack_after: unless_default(settings.pack_after),
            interval: settings.rate_limit.map(|limit| interval(limit) * settings.partitions as f64),
            copy_to: unless_default(write_names(&settings.copy_to)),
            copy_dead_to: settings.copy_dead_to.as_ref().map(QueueName::to_string),
            push_concurrency: settings.push.as_ref().map(|push| push.concurrency),
            groups_only: settings.pushes_only_to_groups(),
            has_window: settings.window.is_some(),
            ordered: settings.groups.ordered,
            group_concurrency: unless_default(settings.groups.concurrency),
            group_interval: settings.groups.rate_limit.map(interval),
        }
    }
}

/// Returns the features whose keys a partition with these settings needs.
pub fn features_of(settings: &Settings) -> Features {
    Features::PUSH.when(settings.push.is_some())
        | Features::WINDOWS.when(settings.window.is_some())
        | Features::HISTORY.when(!settings.keep_history.is_zero())
        | Features::PACKING.when(!settings.pack_after.is_zero())
        | Features::DONE_BODIES.when(settings.keep_done_bodies)
        | Features::DEAD_COPIES.when(settings.copy_dead_to.is_some())
}

fn write_rate_limit(limit: Option<RateLimit>) -> (u32, u64) {
    limit.map_or((0, 0), |limit| (limit.count, micros(limit.per)))
}

fn read_rate_limit(count: u32, per: u64) -> Option<RateLimit> {
    (count > 0).then_some(RateLimit { count, per: Duration::from_micros(per) })
}

impl StoredSettings {
    pub fn new(settings: &Settings, deleting: bool) -> Self {
        let (rate_count, rate_per) = write_rate_limit(settings.rate_limit);
        let groups = unless_default(settings.groups).map(|groups| {
            let GroupSettings { concurrency, rate_limit, ordered } = groups;
            let (rate_count, rate_per) = write_rate_limit(rate_limit);
            StoredGroupSettings { concurrency, rate_count, rate_per, ordered }
        });
        Self {
            partitions: settings.partitions as u32,
            paused: settings.paused,
            retry: write_policy(&settings.retry),
            capacity: settings.capacity,
            keep_done: micros(settings.keep_done),
            keep_done_bodies: settings.keep_done_bodies,
            keep_history: micros(settings.keep_history),
            pack_after: micros(settings.pack_after),
            keep_dead: micros(settings.keep_dead),
            rate_count,
            rate_per,
            groups,
            partition_by_group: settings.partition_by == PartitionBy::Group,
            copy_to: write_names(&settings.copy_to),
            copy_dead_to: settings
                .copy_dead_to
                .as_ref()
                .map(QueueName::to_string)
                .unwrap_or_default(),
            push: write_push(settings.push.as_ref()),
            window: write_window(settings.window.as_ref()),
            deleting,
        }
    }

    /// Returns `None` if they are damaged.
    pub fn to_settings(&self) -> Option<Settings> {
        let groups = self.groups.as_ref().map(|groups| GroupSettings {
            concurrency: groups.concurrency,
            rate_limit: read_rate_limit(groups.rate_count, groups.rate_per),
            ordered: groups.ordered,
        });
        Some(Settings {
            partitions: Some(self.partitions as usize).filter(|count| (1..=256).contains(count))?,
            paused: self.paused,
            retry: read_policy(self.retry.clone())?,
            capacity: self.capacity,
            keep_done: Duration::from_micros(self.keep_done),
            keep_done_bodies: self.keep_done_bodies,
            keep_history: Duration::from_micros(self.keep_history),
            pack_after: Duration::from_micros(self.pack_after),
            keep_dead: Duration::from_micros(self.keep_dead),
            rate_limit: read_rate_limit(self.rate_count, self.rate_per),
            groups: groups.unwrap_or_default(),
            partition_by: if self.partition_by_group {
                PartitionBy::Group
            } else {
                PartitionBy::Id
            },
            copy_to: read_names(self.copy_to.as_bytes()),
            copy_dead_to: QueueName::new(&self.copy_dead_to).ok(),
            push: if self.push.is_empty() { None } else { Some(read_push(&self.push)?) },
            window: if self.window.is_empty() { None } else { Some(read_window(&self.window)?) },
        })
    }
}

/// Writes each name after a space, which no name contains.
pub fn write_names(names: &[QueueName]) -> String {
    names.iter().flat_map(|name| [" ", name.as_str()]).collect()
}

pub fn read_names(bytes: &[u8]) -> Vec<QueueName> {
    String::from_utf8_lossy(bytes).split(' ').skip(1).flat_map(QueueName::new).collect()
}
