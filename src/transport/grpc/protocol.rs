//! Tells gRPC calls from Connect calls, and refuses every other request with an HTTP status.
//!
//! A gRPC error has HTTP status 200, which other clients would take for success. And a web page can
//! make a browser POST `text/plain` to any address, which must not run a call.

use std::time::Duration;

use http::{
    Method, StatusCode, Version,
    header::{CONTENT_TYPE, EXPECT, ORIGIN},
};
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::time::timeout;
use tonic::Status;

use super::{
    connect::{Connect, Refusal, media_type},
    middleware::{Call, Handler, Middleware, Request, Response},
    paths,
};

const DISCARD_TIMEOUT: Duration = Duration::from_secs(1);

pub struct ChooseProtocol(pub Connect);

impl Middleware for ChooseProtocol {
    async fn handle(&self, call: &mut Call, inner: &impl Handler) -> Result<Response, Status> {
        if is_grpc(&call.request) && !call.request.headers().contains_key(ORIGIN) {
            // Reflection has a stream of requests, whose end may not come before the answer.
            let has_one_request = !call.request.uri().path().starts_with(paths::REFLECTION);
            let response = inner.respond(call).await;
            if has_one_request && !call.request.body().is_end_stream() {
                Box::pin(discard_body(&mut call.request)).await;
            }
            return Ok(response);
        }
        // Boxed, so that the future of a gRPC call stays small.
        Ok(Box::pin(self.respond_in_http(call, inner)).await)
    }
}

impl ChooseProtocol {
    async fn respond_in_http(&self, call: &mut Call, inner: &impl Handler) -> Response {
        let response = match is_grpc(&call.request) {
            true => Refusal::from_a_web_page().into(),
            false => self.0.respond(call, inner).await,
        };
        if response.status() != StatusCode::OK {
            discard_body(&mut call.request).await;
        }
        response
    }
}

pub fn is_grpc<B>(request: &http::Request<B>) -> bool {
    let given = media_type(request.headers().get(CONTENT_TYPE));
    request.version() == Version::HTTP_2
        && request.method() == Method::POST
        && ["application/grpc", "application/grpc+proto"]
            .iter()
            .any(|known| given.eq_ignore_ascii_case(known))
}

/// Answering before the body has arrived resets the stream, which hides the answer from curl. A
/// client that waits to be asked for its body is not asked.
async fn discard_body(request: &mut Request) {
    if !request.headers().contains_key(EXPECT) {
        let discard = async { while let Some(Ok(_)) = request.body_mut().frame().await {} };
        let _ = timeout(DISCARD_TIMEOUT, discard).await;
    }
}
