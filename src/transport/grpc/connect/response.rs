//! Turns a gRPC response into a Connect response.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderValue, header::CONTENT_TYPE};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use serde_json::json;
use tonic::{Code, Status, body::Body};

use super::{
    errors,
    errors::Refusal,
    format::{Format, frame, unframe},
    json,
};
use crate::transport::grpc::{middleware::Response, response_budget::ConnectionUsage};

const END_OF_STREAM: u8 = 2;

pub async fn translate(grpc: Response, format: Format, usage: Arc<ConnectionUsage>) -> Response {
    let content_type = HeaderValue::from_static(format.content_type());
    let (early_status, body) = (Status::from_header_map(grpc.headers()), grpc.into_body());
    let mut messages = Messages { body, early_status, format, usage };
    let body = if messages.format.is_stream() {
        messages.into_stream()
    } else {
        match messages.only_one().await {
            Ok(bytes) => Body::new(Full::new(bytes)),
            Err(status) => return Refusal::from(status).into(),
        }
    };
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}

/// The messages of a gRPC response. The layers further in put each in a chunk of its own.
struct Messages {
    body: Body,
    /// The status of a call that failed before it sent any message.
    early_status: Option<Status>,
    format: Format,
    usage: Arc<ConnectionUsage>,
}

impl Messages {
    /// Returns the next gRPC frame, or else the status that ended the call.
    async fn next_frame(&mut self) -> Result<Bytes, Status> {
        if let Some(status) = self.early_status.take() {
            return Err(status);
        }
        let unfinished = || Status::internal("the response has no status");
        let chunk = self.body.frame().await.ok_or_else(unfinished)??;
        chunk.into_data().map_err(|trailers| {
            trailers.trailers_ref().and_then(Status::from_header_map).unwrap_or_else(unfinished)
        })
    }

    async fn encode(&mut self, grpc_frame: &Bytes) -> Result<Bytes, Status> {
        let split = || Status::internal("the response is not a whole message");
        let (_, message) = unframe(grpc_frame).ok_or_else(split)?;
        match self.format.is_json {
            true => Ok(json::from_protobuf(self.format.method.output(), message).await?),
            false => Ok(message),
        }
    }

    async fn only_one(&mut self) -> Result<Bytes, Status> {
        let grpc_frame = self.next_frame().await?;
        let message = self.encode(&grpc_frame).await?;
        // Protobuf is a part of the frame, which is already charged to the response budget.
        Ok(if self.format.is_json { self.usage.track(message) } else { message })
    }

    async fn next_in_stream(&mut self) -> Result<Bytes, Status> {
        let grpc_frame = self.next_frame().await?;
        if !self.format.is_json {
            return Ok(grpc_frame);
        }
        let message = self.encode(&grpc_frame).await?;
        let bytes = self.usage.track(frame(0, &message));
        Ok(Bytes::from_owner(Translated { bytes, _original: grpc_frame }))
    }

    fn into_stream(self) -> Body {
        let frames = stream::unfold(Some(self), |messages: Option<Self>| async {
            let mut messages = messages?;
            let (bytes, rest) = match messages.next_in_stream().await {
                Ok(bytes) => (bytes, Some(messages)),
                Err(status) => (end_of_stream(&status), None),
            };
            Some((Ok::<_, Status>(Frame::data(bytes)), rest))
        });
        Body::new(StreamBody::new(frames))
    }
}

/// A stream claims more only when its last frame has been dropped. So the original is kept until the
/// socket has taken the translation.
struct Translated {
    bytes: Bytes,
    _original: Bytes,
}

impl AsRef<[u8]> for Translated {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn end_of_stream(status: &Status) -> Bytes {
    let end = match status.code() {
        Code::Ok => json!({}),
        _ => json!({ "error": errors::to_json(status) }),
    };
    frame(END_OF_STREAM, end.to_string().as_bytes())
}
