//! Builds the HTTP request for a message, and signs it as <https://www.standardwebhooks.com> specifies.

use std::time::SystemTime;

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Method, Request,
    header::{CONTENT_LENGTH, CONTENT_TYPE, USER_AGENT},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::hmac;
use serde_json::json;

use crate::domain::{
    message::{Body, DEAD_HEADERS, Digest, Item, Message},
    names::QueueName,
    push::{
        endpoint::{Endpoint, Secret},
        headers,
    },
};

/// All but the unreserved characters of a URL.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn build(queue: &QueueName, message: Message, endpoint: &Endpoint) -> Request<Bytes> {
    let (content_type, body) = match (message.payload.digest, message.payload.body) {
        (Some(digest), _) => ("application/json", digest_json(&digest).into()),
        (None, Some(Body::Text(text))) => ("text/plain; charset=utf-8", text.into()),
        (None, Some(Body::Data(data))) => ("application/octet-stream", data),
        (None, None) => ("application/octet-stream", Bytes::new()),
    };
    // Each step overrides the ones before it.
    let mut all = HeaderMap::with_capacity(12);
    all.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    all.insert(USER_AGENT, HeaderValue::from_static(concat!("delayq/", env!("CARGO_PKG_VERSION"))));
    // An error often has several lines, which must not cost a dead letter's copy its header.
    let parse = |(name, value): (&String, &String)| match DEAD_HEADERS.contains(&name.as_str()) {
        true => headers::parse(name, &value.replace(char::is_control, " ")),
        false => headers::parse(name, value),
    };
    for (name, value) in message.payload.headers.iter().flat_map(parse) {
        all.insert(name, value);
    }
    all.extend(endpoint.headers.clone());
    all.insert(CONTENT_LENGTH, body.len().into());

    let webhook_id = format!("msg_{}", message.acceptance.uid(queue.into(), &message.id));
    let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let signature = signatures(&endpoint.secrets, &format!("{webhook_id}.{timestamp}."), &body);
    for (name, text) in [
        ("delayq-queue", queue.to_string()),
        ("delayq-id", utf8_percent_encode(message.id.as_str(), ENCODED).to_string()),
        ("delayq-attempt", message.attempt.to_string()),
        ("delayq-due-time", message.due.timestamp().to_string()),
        ("webhook-id", webhook_id),
        ("webhook-timestamp", timestamp.to_string()),
        ("webhook-signature", signature),
    ] {
        if let Some(value) = HeaderValue::try_from(text).ok().filter(|value| !value.is_empty()) {
            all.insert(name, value);
        }
    }

    let mut request = Request::new(body);
    *request.method_mut() = Method::POST;
    *request.uri_mut() = endpoint.url.as_uri().clone();
    *request.headers_mut() = all;
    request
}

/// The items have the same form as in the HTTP API.
fn digest_json(Digest { key, items }: &Digest) -> String {
    let item = |Item { id, payload, created }: &Item| {
        let mut object = json!({ "id": id, "headers": payload.headers, "createTime": created.timestamp().to_string() });
        match &payload.body {
            Some(Body::Text(text)) => object["text"] = text.as_str().into(),
            Some(Body::Data(data)) => object["data"] = STANDARD.encode(data).into(),
            None => {}
        }
        object
    };
    json!({ "key": key, "items": Vec::from_iter(items.iter().map(item)) }).to_string()
}

/// Returns a signature for each secret, with spaces between them.
fn signatures(secrets: &[Secret], prefix: &str, body: &[u8]) -> String {
    let sign = |Secret(key): &Secret| {
        let mut context = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, key));
        context.update(prefix.as_bytes());
        context.update(body);
        format!("v1,{}", STANDARD.encode(context.sign()))
    };
    secrets.iter().map(sign).collect::<Vec<_>>().join(" ")
}
