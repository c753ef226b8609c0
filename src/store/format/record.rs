//! Records, payloads and progress entries. `lua/lib/record.lua` gives their layouts.

use std::collections::BTreeMap;

use bytes::{Buf, Bytes};
use prost::Message as _;

use super::{
    attributes::{TaggedFields, read_fields},
    encoding::{read_names, take_counted, take_duration, take_number, take_policy, take_time},
};
use crate::domain::{
    attributes::Attributes,
    message::{Body, Payload},
    names::QueueName,
    retry::RetryPolicy,
    time::Time,
    uid::Acceptance,
};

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

/// Like `read_payload`, but bytes that cannot be decoded become the body, so that they can be
/// rescued.
pub fn salvage_payload(bytes: Bytes) -> Payload {
    read_payload(bytes.clone())
        .unwrap_or_else(|| Payload { body: Some(Body::Data(bytes)), ..Payload::default() })
}

/// The fields of a record that come before its payload.
pub struct RecordHeader {
    pub sequence: u64,
    pub acceptance: Acceptance,
    pub due: Time,
    pub created: Time,
    pub expires: Option<Time>,
    pub retry: Option<RetryPolicy>,
    pub attributes: Attributes,
}

/// Reads the header, and leaves the payload in `record`.
pub fn take_header(record: &mut Bytes) -> Option<RecordHeader> {
    const EXPIRES: u8 = 2;
    const POLICY: u8 = 4;
    const LAYOUT_WITH_FIELDS: u8 = 0xB;
    let flags = record.try_get_u8().ok()?;
    let sequence = take_number(record)?;
    let mut header = RecordHeader {
        sequence,
        acceptance: Acceptance(sequence),
        due: take_time(record)?,
        created: take_time(record)?,
        expires: None,
        retry: None,
        attributes: Attributes::default(),
    };
    if flags & EXPIRES != 0 {
        header.expires = take_time(record);
        take_duration(record)?;
    }
    if flags & POLICY != 0 {
        header.retry = take_policy(&take_counted(record)?);
    }
    if flags >> 4 == LAYOUT_WITH_FIELDS {
        let TaggedFields { attributes, accepted, .. } = read_fields(take_counted(record)?);
        (header.attributes, header.acceptance) =
            (attributes, Acceptance(accepted.unwrap_or(sequence)));
    }
    Some(header)
}

/// What is stored about a message once a delivery of it has failed.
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
        // Tagged fields may follow the names, after a zero byte.
        copied: read_names(bytes.split(|byte| *byte == 0).next()?),
    })
}
