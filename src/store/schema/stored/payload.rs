//! A message's body and headers, or a digest's items, as a protobuf that no script parses.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message as _;

use super::digest::{ItemFraming, ItemHead};
use crate::{
    domain::{
        message::{Body, Digest, Item, Payload},
        time::Time,
    },
    store::schema::declare::Binary,
};

#[derive(prost::Message)]
struct StoredPayload {
    #[prost(bytes = "bytes", optional, tag = "1")]
    data: Option<Bytes>,
    #[prost(string, optional, tag = "2")]
    text: Option<String>,
    #[prost(btree_map = "string, string", tag = "3")]
    headers: BTreeMap<String, String>,
    #[prost(string, tag = "4")]
    digest_key: String,
    #[prost(message, repeated, tag = "5")]
    items: Vec<StoredItem>,
    /// For each item, an `ItemHead` without its tag and length.
    #[prost(bytes = "bytes", repeated, tag = "6")]
    item_heads: Vec<Bytes>,
}

#[derive(prost::Message)]
struct StoredItem {
    #[prost(string, tag = "1")]
    id: String,
    /// A `StoredPayload` with its body and headers.
    #[prost(bytes = "bytes", tag = "2")]
    payload: Bytes,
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
    let Some(digest) = &payload.digest else { return };
    for (index, item) in (0..).zip(&digest.items) {
        let (tag, length) = (ItemFraming::TAG, ItemFraming::LENGTH);
        ItemHead::put(&ItemHead { tag, length, number: 0, index, created: item.created }, out);
        put_item(out, if index == 0 { &digest.key } else { "" }, &item.id, &item.payload);
    }
}

/// Writes a `StoredPayload` that has one item, and lacks its head.
pub fn put_item(out: &mut Vec<u8>, key: &str, id: &str, payload: &Payload) {
    use prost::encoding::{message, string};
    let mut inner = Vec::with_capacity(payload.size() + 8);
    put_payload(&mut inner, payload);
    if !key.is_empty() {
        string::encode(4, &key.to_owned(), out);
    }
    message::encode(5, &StoredItem { id: id.into(), payload: inner.into() }, out);
}

fn read_item((StoredItem { id, payload }, head): (StoredItem, Bytes)) -> Option<Item> {
    // The time is the head's last field.
    let created = Time::decode(head.slice(head.len().checked_sub(7)?..))?;
    Some(Item { id, payload: read_payload(payload)?, created })
}

pub fn read_payload(bytes: Bytes) -> Option<Payload> {
    let StoredPayload { data, text, headers, digest_key: key, items, item_heads } =
        StoredPayload::decode(bytes).ok()?;
    let items: Vec<_> = items.into_iter().zip(item_heads).map(read_item).collect::<Option<_>>()?;
    let digest = (!items.is_empty()).then(|| Digest { key, items }.into());
    Some(Payload { body: data.map(Body::Data).or(text.map(Body::Text)), headers, digest })
}

/// Like `read_payload`, but bytes that cannot be decoded become the body, so that they can be
/// rescued.
pub fn salvage_payload(bytes: Bytes) -> Payload {
    read_payload(bytes.clone())
        .unwrap_or_else(|| Payload { body: Some(Body::Data(bytes)), ..Payload::default() })
}
