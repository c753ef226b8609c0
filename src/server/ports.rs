//! The two ports, and how many connections each may have.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::watch,
};
use tokio_util::sync::CancellationToken;

use super::config::Config;
use crate::{
    dashboard,
    transport::{Port, Protocol, Tls, grpc, watch_tls},
};

const HTTP_CONNECTIONS: usize = 256;
const PUSH_CONNECTIONS: usize = 20_000;
/// The most file descriptors that are kept for Redis, timers and files.
const MAX_RESERVED_FILES: usize = 4_096;
/// A start that is quicker than this makes its first clients wait, instead of refusing them.
const QUICK_START: Duration = Duration::from_millis(500);

/// They are bound before Redis is touched, so that a mistake in them fails at once.
pub struct Ports {
    pub tls: Option<watch::Receiver<Arc<Tls>>>,
    pub grpc: Arc<TcpListener>,
    pub http: Arc<TcpListener>,
    pub grpc_connections: usize,
    /// How many connections push may open.
    pub push_connections: usize,
    http_connections: usize,
}

impl Ports {
    pub fn bind(config: &Config) -> Result<Self> {
        // Clients must not take the descriptors that the probes, or a reconnection to Redis, need.
        let files = raise_file_limit();
        let http_connections = HTTP_CONNECTIONS.min(files / 8);
        let push_connections =
            if config.push_allow.is_empty() { 0 } else { PUSH_CONNECTIONS.min(files / 4) };
        let for_clients =
            files - http_connections - push_connections - MAX_RESERVED_FILES.min(files * 3 / 8);
        Ok(Self {
            tls: config.tls().map(watch_tls).transpose()?,
            grpc: bind(config.listen, "--listen")?,
            http: bind(config.http_listen, "--http-listen")?,
            grpc_connections: for_clients.min(config.max_connections.get()),
            push_connections,
            http_connections,
        })
    }

    /// Returns the gRPC port and the HTTP port, which take connections until `closing` is cancelled.
    pub fn open(&self, closing: &CancellationToken) -> (Port, Port) {
        let port = |listener: &Arc<TcpListener>, protocol, max_connections| Port {
            listener: listener.clone(),
            protocol,
            tls: self.tls.clone(),
            max_connections,
            closing: closing.clone(),
        };
        (
            port(&self.grpc, Protocol::Grpc, self.grpc_connections),
            port(&self.http, Protocol::Http, self.http_connections),
        )
    }

    /// Runs `starting`. If that takes a while, probes are told that the server is alive and not ready.
    pub async fn answer_probes_during<T>(&self, starting: impl Future<Output = T>) -> T {
        let closing = CancellationToken::new();
        let ((grpc, http), _close_on_return) = (self.open(&closing), closing.clone().drop_guard());
        tokio::spawn(async move {
            if closing.run_until_cancelled(tokio::time::sleep(QUICK_START)).await.is_some() {
                tokio::join!(
                    grpc::serve_while_starting(grpc),
                    dashboard::serve_while_starting(http)
                );
            }
        });
        starting.await
    }
}

fn bind(address: SocketAddr, flag: &str) -> Result<Arc<TcpListener>> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // Every client of a restarted server comes back at once.
        socket.listen(4_096)
    };
    listen()
        .map(Arc::new)
        .with_context(|| format!("cannot listen on {address} (choose another with {flag})"))
}

/// Returns the new limit. Each connection takes a descriptor, and the usual soft limit is 1,024.
fn raise_file_limit() -> usize {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
    getrlimit(Resource::Nofile)
        .current
        .map_or(u32::MAX as usize, |files| files.min(u32::MAX.into()) as usize)
}
