//! Serves one connection of the API port, in HTTP/2 or HTTP/1.1, and closes it gracefully at shutdown.

use std::{
    convert::Infallible,
    io::{self, Cursor},
    pin::{Pin, pin},
    time::Duration,
};

use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::Service,
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::middleware::Response;
use crate::{
    domain::limits::{KIB, MIB},
    transport::{Peer, listener::HANDSHAKE_TIMEOUT},
};

/// A silent HTTP/2 client is pinged after this long, and disconnected if as long again passes with
/// no reply.
const KEEPALIVE: Duration = Duration::from_secs(10);
/// An idle HTTP/1.1 connection is closed after this long. Load balancers usually close theirs after a
/// minute, and they must be the first to do so.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const STREAMS_PER_CONNECTION: u32 = 20_000;
/// The preface of HTTP/2 starts with these bytes, and has this length.
const PREFACE_START: &[u8] = b"PRI";
const PREFACE_BYTES: usize = 24;

pub async fn serve<S>(peer: Peer, service: S) -> hyper::Result<()>
where
    S: Service<http::Request<Incoming>, Response = Response, Error = Infallible>,
    S::Future: Send + 'static,
{
    // Pings start only after the client's preface, so that needs a deadline of its own.
    let (mut input, output) = tokio::io::split(peer.socket);
    let handshake = timeout(HANDSHAKE_TIMEOUT, read_start(&mut input));
    let Some(Ok(Ok(start))) = peer.closing.run_until_cancelled(handshake).await else {
        return Ok(());
    };
    let is_http2 = start.starts_with(PREFACE_START);
    let socket = TokioIo::new(tokio::io::join(Cursor::new(start).chain(input), output));
    if is_http2 {
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            // A client that drops all its streams at once is not an attack.
            .max_pending_accept_reset_streams(STREAMS_PER_CONNECTION as usize)
            .initial_stream_window_size(MIB as u32)
            .initial_connection_window_size(4 * MIB as u32)
            .auto_date_header(false)
            .serve_connection(socket, service);
        return run(connection, &peer.closing, http2::Connection::graceful_shutdown).await;
    }
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_buf_size(64 * KIB)
        // hyper then keeps a response's own bytes until they are written, which the budget relies on.
        .writev(true)
        .serve_connection(socket, service);
    run(connection, &peer.closing, http1::Connection::graceful_shutdown).await
}

/// Reads enough to tell the protocol, and the whole preface if that is HTTP/2.
async fn read_start(input: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut start = vec![0; PREFACE_START.len()];
    input.read_exact(&mut start).await?;
    if start == PREFACE_START {
        start.resize(PREFACE_BYTES, 0);
        input.read_exact(&mut start[PREFACE_START.len()..]).await?;
    }
    Ok(start)
}

async fn run<C: Future<Output = hyper::Result<()>>>(
    connection: C,
    closing: &CancellationToken,
    shut_down: fn(Pin<&mut C>),
) -> hyper::Result<()> {
    let mut connection = pin!(connection);
    tokio::select! {
        biased;
        ended = connection.as_mut() => return ended,
        () = closing.cancelled() => shut_down(connection.as_mut()),
    }
    connection.await
}
