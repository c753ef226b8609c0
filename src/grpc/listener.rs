//! Accepts HTTP/2 connections, and closes them gracefully.

use std::{io, pin::pin, sync::Arc, time::Duration};

use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::Router;
use crate::domain::limits::MIB;

/// A silent peer is pinged after this long, and dropped when as long again passes with no answer.
const KEEPALIVE: Duration = Duration::from_secs(10);
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
const STREAMS_PER_CONNECTION: u32 = 20_000;

/// Returns once `closing` is cancelled and every connection has finished its calls.
pub async fn serve(listener: TcpListener, router: Router, closing: CancellationToken) {
    let (router, connections) = (Arc::new(router), TaskTracker::new());
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((socket, peer)) => {
                let serving = connection(socket, router.clone(), closing.child_token());
                connections.spawn(async move {
                    if let Err(error) = serving.await {
                        tracing::debug!(%error, %peer, "a connection ended");
                    }
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn connection(
    socket: TcpStream,
    router: Arc<Router>,
    closing: CancellationToken,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let greeting = timeout(GREETING_TIMEOUT, async { socket.peek(&mut [0]).await });
    let Some(greeted) = closing.run_until_cancelled(greeting).await else {
        return Ok(());
    };
    greeted??;
    let service = service_fn(|request| router.call(request));
    let mut connection = pin!(
        http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            // A client that drops all its streams at once is not an attack.
            .max_pending_accept_reset_streams(STREAMS_PER_CONNECTION as usize)
            .initial_stream_window_size(MIB as u32)
            .initial_connection_window_size(4 * MIB as u32)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(socket), service)
    );
    tokio::select! {
        biased;
        ended = connection.as_mut() => return ended.map_err(io::Error::other),
        () = closing.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    connection.await.map_err(io::Error::other)
}
