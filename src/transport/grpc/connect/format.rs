//! How the messages of one Connect call are encoded, as its headers say.

use bytes::{BufMut, Bytes};
use http::{HeaderMap, HeaderValue, StatusCode, header::CONTENT_TYPE};
use prost_reflect::MethodDescriptor;
use tonic::Status;

use super::errors::Refusal;
use crate::{domain::error::Quoted, transport::grpc::stream_body::FRAME_HEADER_BYTES};

/// It travels in the extensions of the translated request.
#[derive(Clone)]
pub struct Format {
    pub method: MethodDescriptor,
    /// If false, messages are in protobuf.
    pub is_json: bool,
}

/// Returns a content type without its parameters, or nothing if there is none.
pub fn media_type(content_type: Option<&HeaderValue>) -> &str {
    let text = content_type.and_then(|value| value.to_str().ok()).unwrap_or_default();
    text.split(';').next().unwrap_or_default().trim()
}

impl Format {
    pub fn new(method: MethodDescriptor, headers: &HeaderMap) -> Result<Self, Refusal> {
        let given = media_type(headers.get(CONTENT_TYPE));
        let formats = [true, false].map(|is_json| Self { method: method.clone(), is_json });
        let found = formats.into_iter().find(|it| given.eq_ignore_ascii_case(it.content_type()));
        found.ok_or_else(|| unsupported(&method, given))
    }

    /// A streaming call has each message in a frame, as gRPC does.
    pub fn is_stream(&self) -> bool {
        self.method.is_server_streaming()
    }

    pub fn content_type(&self) -> &'static str {
        match (self.is_stream(), self.is_json) {
            (false, true) => "application/json",
            (false, false) => "application/proto",
            (true, true) => "application/connect+json",
            (true, false) => "application/connect+proto",
        }
    }
}

fn unsupported(method: &MethodDescriptor, given: &str) -> Refusal {
    let problem = match given {
        "" => "the request has no content type".into(),
        other => format!("{} does not take the content type {}", method.name(), Quoted(other)),
    };
    let advice = if given.starts_with("application/grpc") {
        "gRPC needs HTTP/2 from end to end, and gRPC-Web is not served"
    } else if method.is_server_streaming() {
        "it is a stream, which needs a gRPC or Connect client (application/connect+json or \
         application/connect+proto); with plain HTTP, call Pull or set up push"
    } else {
        "send a JSON object with \"Content-Type: application/json\", as curl --json does"
    };
    let status = Status::invalid_argument(format!("{problem}; {advice}"));
    Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, status)
}

/// Puts flags and a length in front of a message. gRPC and Connect's streams frame messages alike.
pub fn frame(flags: u8, message: &[u8]) -> Bytes {
    let mut bytes = Vec::with_capacity(FRAME_HEADER_BYTES + message.len());
    bytes.put_u8(flags);
    bytes.put_u32(message.len() as u32);
    bytes.put_slice(message);
    bytes.into()
}

/// Returns the flags and the message, if `bytes` is exactly one frame.
pub fn unframe(bytes: &Bytes) -> Option<(u8, Bytes)> {
    let (&[flags, ref length @ ..], message) = bytes.split_first_chunk::<FRAME_HEADER_BYTES>()?;
    (u32::from_be_bytes(*length) as usize == message.len())
        .then(|| (flags, bytes.slice(FRAME_HEADER_BYTES..)))
}
