//! The stored format, as far as Rust writes or reads it. The scripts' side is in `lua/lib`.
//!
//! Nothing here depends on the API's messages, so that either can change without the other.

use std::{collections::BTreeMap, time::Duration};

use bytes::{Buf, BufMut, Bytes};
use prost::Message as _;

use crate::domain::{
    message::{Body, Payload},
    names::QueueName,
    retry::RetryPolicy,
    settings::{RateLimit, Settings},
    time::{Due, Time, micros},
};

/// Scripts refuse data of any other version.
pub const VERSION: u8 = 1;

/// Times, durations and sequence numbers take seven bytes, big-endian.
pub fn put_number(out: &mut Vec<u8>, number: u64) {
    out.put_uint(number, 7);
}

pub fn put_duration(out: &mut Vec<u8>, duration: Duration) {
    put_number(out, micros(duration));
}

pub fn take_number(bytes: &mut impl Buf) -> Option<u64> {
    bytes.try_get_uint(7).ok()
}

pub fn take_time(bytes: &mut impl Buf) -> Option<Time> {
    take_number(bytes).map(Time)
}

fn take_duration(bytes: &mut impl Buf) -> Option<Duration> {
    take_number(bytes).map(Duration::from_micros)
}

pub fn put_due(out: &mut Vec<u8>, due: Due) {
    let (kind, number) = match due {
        Due::After(delay) => (1, micros(delay)),
        Due::At(time) => (0, time.0),
        Due::Since(time) => (2, time.0),
    };
    out.put_u8(kind);
    put_number(out, number);
}

/// Each name after a space, which no name contains.
pub fn write_names(names: &[QueueName]) -> String {
    names.iter().flat_map(|name| [" ", name.as_str()]).collect()
}

pub fn read_names(bytes: &[u8]) -> Vec<QueueName> {
    String::from_utf8_lossy(bytes)
        .split(' ')
        .skip(1)
        .filter_map(|name| QueueName::new(name).ok())
        .collect()
}

pub fn put_counted(out: &mut Vec<u8>, bytes: impl AsRef<[u8]>) {
    out.put_u16(bytes.as_ref().len() as u16);
    out.put_slice(bytes.as_ref());
}

pub fn put_policy(out: &mut Vec<u8>, policy: &RetryPolicy) {
    out.put_u32(policy.max_attempts());
    out.put_f64(policy.jitter());
    for delay in policy.delays() {
        put_duration(out, *delay);
    }
}

pub fn take_policy(mut bytes: &[u8]) -> Option<RetryPolicy> {
    let (max_attempts, jitter) = (bytes.try_get_u32().ok()?, bytes.try_get_f64().ok()?);
    let delays = std::iter::from_fn(|| take_duration(&mut bytes)).collect();
    RetryPolicy::new(max_attempts, delays, Some(jitter)).ok()
}

#[derive(prost::Message)]
struct StoredPayload {
    #[prost(bytes = "bytes", optional, tag = "1")]
    data: Option<Bytes>,
    #[prost(string, optional, tag = "2")]
    text: Option<String>,
    #[prost(btree_map = "string, string", tag = "3")]
    headers: BTreeMap<String, String>,
}

/// Writes a `StoredPayload` without copying the payload into one first.
pub fn put_payload(out: &mut Vec<u8>, payload: &Payload) {
    use prost::encoding::{btree_map, bytes, string};
    match &payload.body {
        Some(Body::Data(data)) => bytes::encode(1, data, out),
        Some(Body::Text(text)) => string::encode(2, text, out),
        None => {}
    }
    let (encode, length) = (string::encode, string::encoded_len);
    btree_map::encode(encode, length, encode, length, 3, &payload.headers, out);
}

pub fn read_payload(bytes: Bytes) -> Option<Payload> {
    let StoredPayload { data, text, headers } = StoredPayload::decode(bytes).ok()?;
    Some(Payload { body: data.map(Body::Data).or(text.map(Body::Text)), headers })
}

/// The bytes themselves stand in for a payload that cannot be read, so that it can be rescued.
pub fn salvage_payload(bytes: Bytes) -> Payload {
    read_payload(bytes.clone())
        .unwrap_or_else(|| Payload { body: Some(Body::Data(bytes)), ..Payload::default() })
}

/// The start of a record.
pub struct Head {
    pub sequence: u64,
    pub due: Time,
    pub created: Time,
    pub expires: Option<Time>,
    pub retry: Option<RetryPolicy>,
}

/// Leaves `record` at its payload.
pub fn take_head(record: &mut Bytes) -> Option<Head> {
    const EXPIRES: u8 = 2;
    const POLICY: u8 = 4;
    let flags = record.try_get_u8().ok()?;
    let mut head = Head {
        sequence: take_number(record)?,
        due: take_time(record)?,
        created: take_time(record)?,
        expires: None,
        retry: None,
    };
    if flags & EXPIRES != 0 {
        head.expires = take_time(record);
        take_duration(record)?;
    }
    if flags & POLICY != 0 {
        head.retry = take_policy(&take_counted(record)?);
    }
    Some(head)
}

fn take_counted(bytes: &mut Bytes) -> Option<Bytes> {
    let length = bytes.try_get_u16().ok()?.into();
    (length <= bytes.len()).then(|| bytes.split_to(length))
}

/// What earlier deliveries left behind.
pub struct Progress {
    pub attempts: u32,
    pub due: Time,
    pub last_error: String,
    pub copied: Vec<QueueName>,
}

pub fn read_progress(mut bytes: Bytes) -> Option<Progress> {
    Some(Progress {
        attempts: bytes.try_get_u32().ok()?,
        due: take_time(&mut bytes)?,
        last_error: String::from_utf8_lossy(&take_counted(&mut bytes)?).into_owned(),
        copied: read_names(&bytes),
    })
}

/// Settings as the registry keeps them.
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
    #[prost(bool, tag = "15")]
    deleting: bool,
}

pub fn write_settings(settings: &Settings, deleting: bool) -> Vec<u8> {
    let mut retry = Vec::new();
    put_policy(&mut retry, &settings.retry);
    StoredSettings {
        partitions: settings.partitions as u32,
        paused: settings.paused,
        retry,
        capacity: settings.capacity,
        keep_done: micros(settings.keep_done),
        keep_dead: micros(settings.keep_dead),
        rate_count: settings.rate_limit.map_or(0, |limit| limit.count),
        rate_per: settings.rate_limit.map_or(0, |limit| micros(limit.per)),
        copy_to: write_names(&settings.copy_to),
        deleting,
    }
    .encode_to_vec()
}

/// Also says whether the queue is being deleted.
pub fn read_settings(bytes: &[u8]) -> Option<(Settings, bool)> {
    let stored = StoredSettings::decode(bytes).ok()?;
    let settings = Settings {
        partitions: Some(stored.partitions as usize).filter(|count| (1..=256).contains(count))?,
        paused: stored.paused,
        retry: take_policy(&stored.retry)?,
        capacity: stored.capacity,
        keep_done: Duration::from_micros(stored.keep_done),
        keep_dead: Duration::from_micros(stored.keep_dead),
        rate_limit: Some(RateLimit {
            count: stored.rate_count,
            per: Duration::from_micros(stored.rate_per),
        })
        .filter(|limit| limit.count > 0),
        copy_to: read_names(stored.copy_to.as_bytes()),
    };
    Some((settings, stored.deleting))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back_and_no_damage_causes_a_panic() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..3_000 {
            let mut text = || (0..rng.usize(..20)).map(|_| rng.char(..)).collect::<String>();
            let bodies = [None, Some(Body::Text(text())), Some(Body::Data(text().into()))];
            let headers = [(text(), text()), (text(), text())].into();
            let payload = Payload { body: rng.choice(bodies).unwrap(), headers };
            let settings = Settings {
                capacity: rng.u64(..),
                rate_limit: RateLimit::new(rng.u32(..3), None).unwrap(),
                copy_to: (0..rng.u8(..3))
                    .map(|n| QueueName::new(&n.to_string()).unwrap())
                    .collect(),
                ..Settings::default()
            };
            let (mut of_payload, of_settings) = (Vec::new(), write_settings(&settings, true));
            put_payload(&mut of_payload, &payload);
            assert_eq!(read_payload(of_payload.clone().into()), Some(payload));
            assert_eq!(read_settings(&of_settings), Some((settings, true)));

            let mut damaged = rng.choice([of_payload, of_settings]).unwrap();
            let at = rng.usize(..damaged.len());
            damaged[at] = rng.u8(..);
            damaged.truncate(rng.usize(at..=damaged.len()));
            let damaged = Bytes::from(damaged);
            take_head(&mut damaged.clone());
            read_progress(damaged.clone());
            read_settings(&damaged);
            assert!(salvage_payload(damaged.clone()).size() <= damaged.len());
        }
    }
}
