//! A queue's settings as the registry stores them, and as each partition does.

use std::time::Duration;

use bytes::BufMut;
use prost::Message as _;

use super::{
    encoding::{
        put_counted, put_duration, put_number, put_policy, read_names, take_number, take_policy,
        write_names,
    },
    push::{read_push, write_push},
    version::{FIRST_FORMAT, NEWEST_FORMAT, SECOND_FORMAT, WRITER_VERSION, too_new},
    window::{read_window, write_window},
};
use crate::domain::{
    error::{Error, Result},
    names::QueueName,
    routing::PartitionBy,
    settings::{GroupSettings, RateLimit, Settings},
    time::micros,
};

/// Starts the settings of every format after the first. No protobuf starts with it, so a server of
/// version 0.1.0 cannot read such a definition, and therefore cannot change or delete it.
const FORMAT_MARKER: u8 = 0;

/// A queue's entry in the registry.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// Rises each time a queue of this name is created.
    pub generation: u64,
    /// Rises with each change.
    pub revision: u64,
    pub settings: Settings,
    /// The queue is being deleted, and any server that reads this must finish the deletion.
    pub deleting: bool,
    /// The format of the queue's data. It never goes down.
    pub format: u8,
    /// The lowest `WRITER_VERSION` that may change the queue.
    pub min_writer: u16,
    /// Encoded settings that a newer server stored, which are written back as they are.
    pub unknown_fields: Vec<u8>,
}

/// The fields of a definition, as protobuf. A tag that is added here also goes in `is_known`.
#[derive(prost::Message)]
struct StoredSettings {
    #[prost(uint32, tag = "1")]
    partitions: u32,
    #[prost(bool, tag = "2")]
    paused: bool,
    #[prost(bytes = "vec", tag = "3")]
    retry: Vec<u8>,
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
    #[prost(uint32, tag = "14")]
    min_writer: u32,
    #[prost(bool, tag = "15")]
    deleting: bool,
    #[prost(uint64, tag = "16")]
    keep_history: u64,
    #[prost(uint64, tag = "17")]
    pack_after: u64,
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

fn write_rate_limit(limit: Option<RateLimit>) -> (u32, u64) {
    limit.map_or((0, 0), |limit| (limit.count, micros(limit.per)))
}

fn read_rate_limit(count: u32, per: u64) -> Option<RateLimit> {
    (count > 0).then_some(RateLimit { count, per: Duration::from_micros(per) })
}

fn is_known(tag: u32) -> bool {
    matches!(tag, 1..=17)
}

impl Definition {
    /// The definition of a queue that is about to be created. The registry numbers it.
    pub fn new(settings: Settings) -> Self {
        Self {
            generation: 0,
            revision: 0,
            format: Self::format_for(&settings),
            settings,
            deleting: false,
            min_writer: 0,
            unknown_fields: Vec::new(),
        }
    }

    /// Returns the oldest format that can hold these settings.
    pub fn format_for(settings: &Settings) -> u8 {
        let is_newer = settings.groups != GroupSettings::default()
            || settings.partition_by == PartitionBy::Group
            || settings.push.is_some()
            || settings.window.is_some()
            || !settings.keep_history.is_zero()
            || !settings.pack_after.is_zero();
        if is_newer { SECOND_FORMAT } else { FIRST_FORMAT }
    }

    /// Fails if only a newer server may change this queue or its messages.
    pub fn check_writable(&self, queue: &QueueName) -> Result<()> {
        if self.min_writer > WRITER_VERSION {
            return Err(too_new(format_args!("queue {queue}")));
        }
        Ok(())
    }

    /// Encodes all but the generation and the revision, which the registry's script puts in front.
    pub(in crate::store) fn encode(&self) -> Vec<u8> {
        let (settings, mut retry) = (&self.settings, Vec::new());
        put_policy(&mut retry, &settings.retry);
        let (rate_count, rate_per) = write_rate_limit(settings.rate_limit);
        let groups = (settings.groups != GroupSettings::default()).then(|| {
            let GroupSettings { concurrency, rate_limit, ordered } = settings.groups;
            let (rate_count, rate_per) = write_rate_limit(rate_limit);
            StoredGroupSettings { concurrency, rate_count, rate_per, ordered }
        });
        let stored = StoredSettings {
            partitions: settings.partitions as u32,
            paused: settings.paused,
            retry,
            capacity: settings.capacity,
            keep_done: micros(settings.keep_done),
            keep_history: micros(settings.keep_history),
            pack_after: micros(settings.pack_after),
            keep_dead: micros(settings.keep_dead),
            rate_count,
            rate_per,
            groups,
            partition_by_group: settings.partition_by == PartitionBy::Group,
            copy_to: write_names(&settings.copy_to),
            push: write_push(settings.push.as_ref()),
            window: write_window(settings.window.as_ref()),
            min_writer: self.min_writer.into(),
            deleting: self.deleting,
        };
        let marker: &[u8] =
            if self.format == FIRST_FORMAT { &[] } else { &[FORMAT_MARKER, self.format] };
        [marker, &stored.encode_to_vec(), &self.unknown_fields].concat()
    }

    /// Decodes a whole entry of the registry.
    pub(in crate::store) fn decode(queue: &QueueName, mut entry: &[u8]) -> Result<Self> {
        let damaged = || Error::Internal(format!("the definition of queue {queue} is damaged"));
        let generation = take_number(&mut entry).ok_or_else(damaged)?;
        let revision = take_number(&mut entry).ok_or_else(damaged)?;
        let (format, fields) = match entry {
            [FORMAT_MARKER, format, fields @ ..] => (*format, fields),
            fields => (FIRST_FORMAT, fields),
        };
        if format > NEWEST_FORMAT {
            return Err(too_new(format_args!("queue {queue}")));
        }
        let stored = StoredSettings::decode(fields).map_err(|_| damaged())?;
        Ok(Self {
            generation,
            revision,
            settings: stored.to_settings().ok_or_else(damaged)?,
            deleting: stored.deleting,
            format,
            min_writer: stored.min_writer.try_into().unwrap_or(u16::MAX),
            unknown_fields: unknown_fields(fields).ok_or_else(damaged)?,
        })
    }
}

impl StoredSettings {
    fn to_settings(&self) -> Option<Settings> {
        let groups = self.groups.as_ref().map(|groups| GroupSettings {
            concurrency: groups.concurrency,
            rate_limit: read_rate_limit(groups.rate_count, groups.rate_per),
            ordered: groups.ordered,
        });
        Some(Settings {
            partitions: Some(self.partitions as usize).filter(|count| (1..=256).contains(count))?,
            paused: self.paused,
            retry: take_policy(&self.retry)?,
            capacity: self.capacity,
            keep_done: Duration::from_micros(self.keep_done),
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
            push: if self.push.is_empty() { None } else { Some(read_push(&self.push)?) },
            window: if self.window.is_empty() { None } else { Some(read_window(&self.window)?) },
        })
    }
}

/// Returns the fields that `StoredSettings` lacks, which prost drops when it decodes.
fn unknown_fields(mut fields: &[u8]) -> Option<Vec<u8>> {
    use prost::encoding::{DecodeContext, decode_key, skip_field};
    let mut unknown = Vec::new();
    while !fields.is_empty() {
        let start = fields;
        let (tag, kind) = decode_key(&mut fields).ok()?;
        skip_field(kind, tag, &mut fields, DecodeContext::default()).ok()?;
        if !is_known(tag) {
            unknown.extend_from_slice(&start[..start.len() - fields.len()]);
        }
    }
    Some(unknown)
}

/// One partition's share of the settings, as its scripts read it.
pub fn partition_settings(settings: &Settings) -> Vec<u8> {
    let mut out = vec![settings.paused.into()];
    put_number(&mut out, settings.capacity.div_ceil(settings.partitions as u64));
    put_duration(&mut out, settings.keep_done);
    put_duration(&mut out, settings.keep_dead);
    out.put_f64(
        settings
            .rate_limit
            .map_or(0.0, |limit| 1e6 * settings.partitions as f64 / limit.per_second()),
    );
    put_counted(&mut out, write_names(&settings.copy_to));
    put_policy(&mut out, &settings.retry);
    out
}
