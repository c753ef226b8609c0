//! Which headers a push request may carry.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue};

use crate::domain::{
    error::{Error, Quoted, Result},
    limits,
    limits::KIB,
};

const MAX_CONFIGURED: usize = 32;
const MAX_CONFIGURED_BYTES: usize = 4 * KIB;

/// These belong to the connection, to the signature, or to delayq's own account of the message.
const RESERVED: [&str; 19] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
    "delayq-attempt",
    "delayq-due-time",
    "delayq-id",
    "delayq-queue",
];

/// Returns a header that a user may set, or else what is wrong with it.
pub fn parse(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let name = HeaderName::try_from(name).map_err(|_| "is not a legal name in HTTP")?;
    if RESERVED.contains(&name.as_str()) {
        return Err("is set by delayq itself");
    }
    let value = HeaderValue::from_bytes(value.as_bytes())
        .map_err(|_| "has a control character in its value")?;
    Ok((name, value))
}

/// Checks the headers of an endpoint. Their values are marked as sensitive, which hides them from
/// `Debug`.
pub fn configured(field: &str, given: &BTreeMap<String, String>) -> Result<HeaderMap> {
    limits::at_most(field, given.len(), MAX_CONFIGURED, "headers")?;
    let bytes = given.iter().map(|(name, value)| name.len() + value.len()).sum();
    limits::at_most(field, bytes, MAX_CONFIGURED_BYTES, "bytes in all")?;
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        // A whole header that was typed as a name would hold its secret.
        let shown = Quoted(name.trim().split([':', '=', ' ']).next().unwrap_or_default());
        let invalid = |problem| Error::invalid(field, format!("the header {shown} {problem}"));
        let (name, mut value) = parse(name.trim(), value.trim()).map_err(invalid)?;
        value.set_sensitive(true);
        if headers.insert(name, value).is_some() {
            return Err(invalid("is given twice"));
        }
    }
    Ok(headers)
}
