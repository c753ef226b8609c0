//! Puts the tower layers around the services.

use std::sync::Arc;

use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;
use tower::ServiceBuilder;

use super::{
    authentication::Authenticate,
    call_metrics::RecordCalls,
    connect::{Connect, DecodeConnect},
    deadline::EnforceDeadline,
    health::HealthService,
    middleware::{Call, Handler, Middleware, Response, Tonic},
    paths,
    protocol::ChooseProtocol,
    request_budget::RequestBudget,
    stream_body::EncodeStreams,
    track_responses::TrackResponses,
};
use crate::{
    api::{Api, auth::Authenticator, grpc},
    metrics::Metrics,
    proto::DESCRIPTORS,
};

/// Builds the service that takes every call on the API port. `standard` has health and reflection.
pub fn build(
    api: &Api,
    standard: Routes,
    authenticator: Authenticator,
    metrics: Arc<Metrics>,
) -> anyhow::Result<impl Handler + use<>> {
    let delay_queue = grpc::delay_queue_service(api.delay_queue.clone());
    let admin = grpc::admin_service(api.admin.clone());
    let own = ServiceBuilder::new()
        .layer(TrackResponses.into_layer())
        .layer(EncodeStreams.into_layer())
        .layer(RequestBudget::default().into_layer())
        .layer(DecodeConnect.into_layer())
        .service(Route {
            prefix: "/delayq.v1.Admin/",
            matching: Tonic(admin),
            other: Tonic(delay_queue),
        });
    Ok(ServiceBuilder::new()
        .layer(ChooseProtocol(Connect::new(authenticator.clone())?).into_layer())
        .layer(RecordCalls::new(metrics).into_layer())
        .layer(EnforceDeadline.into_layer())
        .layer(Authenticate(authenticator).into_layer())
        .service(Route { prefix: paths::STANDARD, matching: Tonic(standard), other: own }))
}

/// Returns the health and reflection services.
pub fn standard_services(health: HealthService) -> anyhow::Result<Routes> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let gzip = tonic::codec::CompressionEncoding::Gzip;
    Ok(Routes::new(HealthServer::new(health).accept_compressed(gzip))
        .add_service(reflection().build_v1()?.accept_compressed(gzip))
        .add_service(reflection().build_v1alpha()?.accept_compressed(gzip))
        .prepare())
}

/// Sends calls whose path starts with `prefix` to `matching`, and the rest to `other`.
struct Route<A, B> {
    prefix: &'static str,
    matching: A,
    other: B,
}

impl<A: Handler, B: Handler> Handler for Route<A, B> {
    async fn respond(&self, call: &mut Call) -> Response {
        match call.request.uri().path().starts_with(self.prefix) {
            true => self.matching.respond(call).await,
            false => self.other.respond(call).await,
        }
    }
}
