//! Serves the API port while the server waits for Redis: it is alive, and not ready.

use hyper::{body::Incoming, service::service_fn};
use tokio::{sync::watch, time::sleep};
use tonic::Status;
use tonic_health::pb::health_server::HealthServer;
use tower::ServiceExt;

use super::{connect::Refusal, connection, health::HealthService, paths, protocol::is_grpc};
use crate::transport::listener::{HANDSHAKE_TIMEOUT, Peer, Port};

/// Returns once the port is closing. Its clients are then asked to connect again.
pub async fn serve_while_starting(port: Port) {
    let (_never_ready, ready) = watch::channel(false);
    let health = HealthServer::new(HealthService { ready, stopping: port.closing.clone() });
    port.serve(move |peer| serve_connection(peer, health.clone())).await;
}

async fn serve_connection(peer: Peer, health: HealthServer<HealthService>) -> hyper::Result<()> {
    let service = service_fn(move |request: http::Request<Incoming>| {
        let health = health.clone();
        async move {
            let waiting = Status::unavailable(
                "the server is waiting for Redis, or for a migration, a move or a restore of its data; its log says more",
            );
            if !is_grpc(&request) {
                Ok(Refusal::from(waiting).into())
            } else if request.uri().path().starts_with(paths::HEALTH) {
                health.oneshot(request.map(tonic::body::Body::new)).await
            } else {
                Ok(waiting.into_http())
            }
        }
    });
    let closing = peer.closing.clone();
    let overdue = async {
        closing.cancelled().await;
        sleep(HANDSHAKE_TIMEOUT).await;
    };
    tokio::select! {
        ended = connection::serve(peer, service) => ended,
        () = overdue => Ok(()),
    }
}
