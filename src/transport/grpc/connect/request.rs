//! Turns the body of a Connect call into a gRPC frame.

use std::io::Read;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use tonic::{Status, body::Body};

use super::{
    format::{Format, frame, unframe},
    json,
};
use crate::{
    api::request_memory,
    domain::{error::Error, limits},
    transport::grpc::{
        middleware::{Call, Handler, Middleware, Response},
        request_budget::too_large,
    },
};

const COMPRESSED: u8 = 1;

/// It must be inside `RequestBudget`, which has then read the whole body.
pub struct DecodeConnect;

impl Middleware for DecodeConnect {
    async fn handle(&self, call: &mut Call, inner: &impl Handler) -> Result<Response, Status> {
        if let Some(format) = call.request.extensions_mut().remove::<Format>() {
            Box::pin(translate(call, format)).await?;
        }
        Ok(inner.respond(call).await)
    }
}

async fn translate(call: &mut Call, format: Format) -> Result<(), Status> {
    let mut message = std::mem::take(call.request.body_mut()).collect().await?.to_bytes();
    let mut is_gzip = is_gzip(call.request.headers(), &format)?;
    if format.is_stream() {
        let unframed = || {
            Error::invalid("request", "must be one message, after a flags byte and a 4-byte length")
        };
        let flags;
        (flags, message) = unframe(&message).ok_or_else(unframed)?;
        is_gzip &= flags & COMPRESSED != 0;
    }
    if is_gzip && !message.is_empty() {
        message = decompress(&message)?;
        request_memory::cover_decoded(message.len())?;
    }
    if format.is_json {
        message = json::to_protobuf(format.method.input(), message).await?;
    }
    *call.request.body_mut() = Body::new(Full::new(frame(0, &message)));
    Ok(())
}

fn is_gzip(headers: &HeaderMap, format: &Format) -> Result<bool, Status> {
    let name = if format.is_stream() { "connect-content-encoding" } else { "content-encoding" };
    match headers.get(name).map(|value| value.as_bytes().to_ascii_lowercase()).as_deref() {
        None | Some(b"identity") => Ok(false),
        Some(b"gzip") => Ok(true),
        Some(_) => Err(Status::unimplemented(format!("{name} must be gzip or identity"))),
    }
}

fn decompress(compressed: &[u8]) -> Result<Bytes, Error> {
    let mut bytes = Vec::new();
    MultiGzDecoder::new(compressed)
        .take(limits::REQUEST_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Error::invalid("request", format!("is not valid gzip: {error}")))?;
    if bytes.len() > limits::REQUEST_BYTES { Err(too_large()) } else { Ok(bytes.into()) }
}
