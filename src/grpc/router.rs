//! Hands each call to its service.

use std::{convert::Infallible, sync::Arc};

use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use tonic::{
    body::Body,
    codegen::{BoxFuture, Service},
    service::Routes,
};

use super::{delay_queue, health, request_body::RequestBody};
use crate::{
    domain::limits,
    engine::Engine,
    proto::{DESCRIPTORS, delay_queue_server::DelayQueueServer},
};

pub struct Router {
    delay_queue: DelayQueueServer<delay_queue::Service>,
    /// The services that are not on the hot path.
    others: Routes,
}

impl Router {
    /// Health turns off for good once `stopping` is cancelled.
    pub async fn new(
        engine: &Arc<Engine>,
        stopping: CancellationToken,
    ) -> Result<Self, tonic_reflection::server::Error> {
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        Ok(Self {
            delay_queue: DelayQueueServer::new(delay_queue::Service(engine.clone()))
                .max_decoding_message_size(limits::REQUEST_BYTES),
            others: Routes::new(health::service(engine.health(), stopping).await)
                .add_service(reflection().build_v1()?)
                .add_service(reflection().build_v1alpha()?)
                .prepare(),
        })
    }

    pub(super) fn call(
        &self,
        request: http::Request<Incoming>,
    ) -> BoxFuture<http::Response<Body>, Infallible> {
        if request.uri().path().starts_with("/delayq.v1.DelayQueue/") {
            self.delay_queue.clone().call(request.map(RequestBody::new))
        } else {
            Box::pin(self.others.clone().call(request))
        }
    }
}
