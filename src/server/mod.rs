//! Assembles a server from its configuration, and takes it down again.

mod config;
mod data_dir;
mod local_redis;
pub mod logging;

use std::{
    io::{self, Write},
    net::SocketAddr,
};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::config::{Config, LogFormat};
use self::{data_dir::DataDir, local_redis::LocalRedis};
use crate::{
    engine::{Engine, Options},
    grpc,
    store::{RedisUrl, Store},
};

/// Serves until `stopping` is cancelled.
pub async fn run(config: Config, stopping: CancellationToken) -> Result<()> {
    config.validate()?;
    let url = config.redis.as_deref().map(str::parse::<RedisUrl>).transpose();
    let url = url.map_err(|cause| anyhow!("the Redis URL is not valid: {cause}"))?;
    raise_file_limit();
    let listener = bind(config.listen, "--listen").await?;
    if let Some(url) = url {
        return serve(&config, listener, &url, &url.to_string(), stopping).await;
    }

    let folder = config.data_dir.clone().map_or_else(DataDir::default_path, Ok)?;
    let starting = LocalRedis::start(&folder, config.fsync.unwrap_or_default());
    let Some(redis) = stopping.run_until_cancelled(starting).await.transpose()? else {
        return Ok(());
    };
    let place = format!("{} (its own Redis)", redis.folder.display());
    let served = serve(&config, listener, &redis.url, &place, stopping).await;
    redis.stop().await;
    served
}

async fn serve(
    config: &Config,
    listener: TcpListener,
    url: &RedisUrl,
    place: &str,
    stopping: CancellationToken,
) -> Result<()> {
    let store = Store::new(url, &config.prefix);
    check_redis(&store, config).await?;
    let engine = Engine::start(store, Options { auto_create: true }).await?;
    let router = grpc::Router::new(&engine, stopping.clone()).await?;
    let address = listener.local_addr()?;
    let closing = CancellationToken::new();
    let serving = tokio::spawn(grpc::serve(listener, router, closing.clone()));
    announce(address, place);
    tracing::info!(%address, data = place, version = env!("CARGO_PKG_VERSION"), "serving");

    stopping.cancelled().await;
    tracing::info!("stopping");
    engine.stop();
    closing.cancel();
    let draining = async {
        let _ = serving.await;
        engine.settled().await;
    };
    if tokio::time::timeout(config.grace, draining).await.is_err() {
        tracing::warn!("the grace period is over; closing the connections that are left");
    }
    Ok(())
}

async fn bind(address: SocketAddr, flag: &str) -> Result<TcpListener> {
    let bound = TcpListener::bind(address).await;
    bound.with_context(|| format!("cannot listen on {address} (choose another with {flag})"))
}

async fn check_redis(store: &Store, config: &Config) -> Result<()> {
    for node in store.inspect().await? {
        let address = &node.address;
        ensure!(
            node.is_supported(),
            "Redis at {address} is version {} ({}-bit); delayq needs 64-bit Redis 7.0 or later, or Valkey",
            node.text("redis_version"),
            node.text("arch_bits")
        );
        ensure!(
            config.allow_eviction || !node.may_evict(),
            "Redis at {address} has a memory cap and the eviction policy {}, so it would silently \
             delete messages when full; set maxmemory-policy to noeviction, or give --allow-eviction",
            node.text("maxmemory_policy")
        );
        if node.text("aof_enabled") == "0" {
            tracing::warn!(
                address,
                "Redis has no append-only file, so a crash loses recent messages"
            );
        }
    }
    Ok(())
}

/// Each connection takes a descriptor, and the usual soft limit is 1,024.
fn raise_file_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
}

fn announce(address: SocketAddr, place: &str) {
    let request = r#"{"queue":"demo","text":"hello","when":"5s"}"#;
    let _ = writeln!(
        io::stdout(),
        "delayq {} is ready\n  \
         gRPC       {address}\n  \
         data       {place}\n  \
         try        grpcurl -plaintext -d '{request}' {address} delayq.v1.DelayQueue/Schedule",
        env!("CARGO_PKG_VERSION")
    );
}
