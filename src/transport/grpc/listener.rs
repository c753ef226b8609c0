//! Starts the API port, and passes the calls of each connection to the layers.

use std::sync::Arc;

use hyper::service::service_fn;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{
    connection,
    health::HealthService,
    middleware::{Call, Handler},
    response_budget::{ConnectionUsage, ResponseBudget},
    stack,
};
use crate::{
    api::{Api, auth::Authenticator},
    engine::Backpressure,
    metrics::Metrics,
    transport::{Peer, Port},
};

/// Serves both services, health and reflection.
pub struct GrpcServer {
    pub api: Api,
    pub authenticator: Authenticator,
    pub backpressure: Arc<Backpressure>,
    pub metrics: Arc<Metrics>,
    /// Whether Redis takes writes.
    pub health: watch::Receiver<bool>,
    /// Once this is cancelled, health checks fail for good.
    pub stopping: CancellationToken,
}

impl GrpcServer {
    /// Starts serving. The task ends once the port is closing and every call has finished.
    pub fn start(self, port: Port) -> anyhow::Result<tokio::task::JoinHandle<()>> {
        let Self { api, authenticator, backpressure, metrics, health, stopping } = self;
        let standard = stack::standard_services(HealthService { ready: health, stopping })?;
        let service = Arc::new(stack::build(&api, standard, authenticator, metrics.clone())?);
        let budget = ResponseBudget::start(backpressure, metrics.clone());
        Ok(tokio::spawn(port.serve(move |peer: Peer| {
            let (service, metrics) = (service.clone(), metrics.clone());
            let usage = budget.add_connection(peer.address);
            async move {
                metrics.connections.inc();
                let ended = serve_connection(peer, service, usage).await;
                metrics.connections.dec();
                ended
            }
        })))
    }
}

async fn serve_connection(
    peer: Peer,
    service: Arc<impl Handler>,
    usage: Arc<ConnectionUsage>,
) -> hyper::Result<()> {
    let service = service_fn(|request: http::Request<hyper::body::Incoming>| {
        let (service, connection) = (service.clone(), usage.clone());
        let mut call =
            Call { request: request.map(tonic::body::Body::new), connection, access: None };
        // Boxed, since hyper and tokio would otherwise copy the future several times to spawn it.
        Box::pin(async move { Ok(service.respond(&mut call).await) })
    });
    usage.evicted.run_until_cancelled(connection::serve(peer, service)).await.unwrap_or(Ok(()))
}
