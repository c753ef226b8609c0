//! Makes a tower layer out of one async function.
//!
//! The layers lend each other one `Call`, and form a single future. As tower services they would each
//! box a future and move the request, which cost the server a quarter of its time on small calls.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use futures_util::FutureExt;
use http::HeaderMap;
use http_body::Frame;
use tonic::{Code, Status, body::Body};
use tower::{Layer, Service};

use super::response_budget::ConnectionUsage;
use crate::{api::grpc::Identity, domain::access::Access};

pub type Request = http::Request<Body>;
pub type Response = http::Response<Body>;

/// A request on its way through the layers.
pub struct Call {
    pub request: Request,
    pub connection: Arc<ConnectionUsage>,
    /// The caller's rights, once they are known.
    pub access: Option<Access>,
}

/// A gRPC service. It reports a failure as a response with a status, and never as an error.
pub trait Handler: Send + Sync + 'static {
    fn respond(&self, call: &mut Call) -> impl Future<Output = Response> + Send;
}

/// One of tonic's servers, which is always ready for a call.
pub struct Tonic<S>(pub S);

impl<S> Handler for Tonic<S>
where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static,
{
    fn respond(&self, call: &mut Call) -> impl Future<Output = Response> + Send {
        if let Some(access) = call.access.take() {
            call.request
                .extensions_mut()
                .insert(Identity { access, address: call.connection.address });
        }
        self.0.clone().call(std::mem::take(&mut call.request)).map(|Ok(response)| response)
    }
}

/// Code that runs around every call. An error ends the call with that status.
pub trait Middleware: Send + Sync + Sized + 'static {
    fn handle(
        &self,
        call: &mut Call,
        inner: &impl Handler,
    ) -> impl Future<Output = Result<Response, Status>> + Send;

    fn into_layer(self) -> MiddlewareLayer<Self> {
        MiddlewareLayer(Arc::new(self))
    }
}

pub struct MiddlewareLayer<M>(Arc<M>);

impl<M, H> Layer<H> for MiddlewareLayer<M> {
    type Service = Layered<M, H>;

    fn layer(&self, inner: H) -> Self::Service {
        Layered { middleware: self.0.clone(), inner }
    }
}

/// A handler with a middleware around it.
pub struct Layered<M, H> {
    middleware: Arc<M>,
    inner: H,
}

impl<M: Middleware, H: Handler> Handler for Layered<M, H> {
    async fn respond(&self, call: &mut Call) -> Response {
        self.middleware.handle(call, &self.inner).await.unwrap_or_else(Status::into_http)
    }
}

/// Returns the status of a call that failed before it sent any message, and otherwise `Ok`.
pub fn early_status(response: &Response) -> Code {
    let header = response.headers().get(Status::GRPC_STATUS);
    header.map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()))
}

/// Builds the trailers that end a stream with `status`.
pub fn trailers(status: &Status) -> Result<Frame<Bytes>, Status> {
    let mut trailers = HeaderMap::new();
    status.add_header(&mut trailers)?;
    Ok(Frame::trailers(trailers))
}
