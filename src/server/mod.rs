//! Assembles a server from its configuration, and takes it down again.

mod aof;
mod checks;
mod config;
mod data_dir;
mod direct;
mod inventory;
mod local_redis;
pub mod logging;
mod memory;
mod ports;
mod push;
mod repair;

use std::{io, io::Write, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use self::{config::Fsync, data_dir::DataDir, local_redis::LocalRedis, ports::Ports};
pub use self::{
    config::{Config, LogFormat, RedisArgs, Risks},
    direct::{Direct, StoreArgs, TargetArgs, connect},
    repair::repair,
};
use crate::{
    api::{Api, auth::Authenticator},
    dashboard,
    domain::error::Error,
    engine::{Engine, Options, PushOptions},
    metrics::Metrics,
    store::{OwnRedis, RedisUrl, Store},
    transport::{grpc::GrpcServer, watch_tokens},
};

const REDIS_RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Serves until `stopping` is cancelled.
pub async fn run(config: Config, stopping: CancellationToken) -> Result<()> {
    config.validate()?;
    let url = config.redis.url()?;
    let authenticator = Authenticator::new(config.tokens.as_deref().map(watch_tokens).transpose()?);
    let ports = Ports::bind(&config)?;
    let push = push::options(&config, ports.push_connections)?;
    let temporary =
        config.sandbox.then(|| tempfile::TempDir::with_prefix("delayq-sandbox-")).transpose();
    let temporary = temporary.context("cannot make a folder for the sandbox")?;

    let (metrics, mut own_redis) = (Arc::<Metrics>::default(), None);
    let starting = ports.answer_probes_during(async {
        if let Some(url) = url {
            return Ok((
                start_engine(&config, &url, None, &push, &metrics).await?,
                url.to_string(),
            ));
        }
        let redis = own_redis
            .insert(start_own_redis(&config, temporary.as_ref().map(|it| it.path())).await?);
        let kind = if config.sandbox { "a sandbox, deleted on exit" } else { "its own Redis" };
        let engine = start_engine(&config, &redis.url, Some(&redis.state), &push, &metrics).await?;
        anyhow::Ok((engine, format!("{} ({kind})", redis.state.folder.display())))
    });
    let served = match stopping.run_until_cancelled(starting).await {
        Some(Ok((engine, location))) => {
            serve(&config, ports, authenticator, engine, metrics, &location, stopping).await
        }
        Some(Err(error)) => Err(error),
        None => Ok(()),
    };
    if let Some(redis) = own_redis {
        redis.stop().await;
    }
    served
}

async fn start_own_redis(config: &Config, sandbox: Option<&Path>) -> Result<LocalRedis> {
    let (folder, fsync) = match sandbox {
        Some(folder) => (folder.into(), Fsync::No),
        None => (config.data_dir.clone().map_or_else(DataDir::default_path, Ok)?, Fsync::Always),
    };
    LocalRedis::start(
        &folder,
        config.fsync.unwrap_or(fsync),
        config.max_memory.unwrap_or_else(memory::default_cap),
    )
    .await
}

/// Connects to Redis and checks it. With `--wait-for-redis`, it tries until Redis is available.
async fn start_engine(
    config: &Config,
    url: &RedisUrl,
    own: Option<&Arc<OwnRedis>>,
    push: &PushOptions,
    metrics: &Arc<Metrics>,
) -> Result<Engine> {
    let attempt = async || {
        let store = Store::connect(
            config.redis.target(url.clone(), own.cloned()),
            &config.redis.prefix,
            metrics.redis.clone(),
        )
        .await?;
        checks::before_serving(&store, &config.risks).await?;
        store.migrator.migrate().await?;
        store.registry.until_open().await?;
        let options = Options {
            auto_create: !config.no_auto_create,
            max_streams: config.max_streams.get(),
            sandbox: config.sandbox,
            push: push.clone(),
        };
        anyhow::Ok(Engine::start(store, options, metrics.clone()).await?)
    };
    let mut logged = String::new();
    loop {
        let error = match attempt().await {
            Err(error)
                if config.wait_for_redis
                    && matches!(error.downcast_ref(), Some(Error::Unavailable(_))) =>
            {
                error.to_string()
            }
            other => return other,
        };
        if error != logged {
            tracing::warn!(error, "waiting for Redis");
            logged = error;
        }
        tokio::time::sleep(REDIS_RETRY_PAUSE).await;
    }
}

async fn serve(
    config: &Config,
    ports: Ports,
    authenticator: Authenticator,
    engine: Engine,
    metrics: Arc<Metrics>,
    location: &str,
    stopping: CancellationToken,
) -> Result<()> {
    let api = Api::new(&engine, authenticator.clone(), metrics.clone());
    let grpc = GrpcServer {
        api: api.clone(),
        authenticator: authenticator.clone(),
        backpressure: engine.backpressure.clone(),
        metrics,
        health: engine.health.watch(),
        stopping: stopping.clone(),
    };
    let site = dashboard::Site {
        api,
        authenticator: authenticator.clone(),
        api_port: ports.grpc.local_addr()?.port(),
        hosts: config.http_hosts.clone(),
        stopping: stopping.clone(),
    };
    announce(&ports, &authenticator, location)?;
    let closing = CancellationToken::new();
    let (grpc_port, http_port) = ports.open(&closing);
    drop(ports);
    let (calls, pages) = (grpc.start(grpc_port)?, tokio::spawn(dashboard::serve(http_port, site)));

    stopping.cancelled().await;
    tracing::info!("stopping");
    engine.stop(config.grace, config.renew_grace);
    closing.cancel();
    let draining = async {
        let _ = tokio::join!(calls, pages);
        engine.wait_until_idle().await;
    };
    if tokio::time::timeout(config.grace, draining).await.is_err() {
        tracing::warn!("the grace period is over; closing the connections that are left");
    }
    Ok(())
}

fn announce(ports: &Ports, authenticator: &Authenticator, location: &str) -> io::Result<()> {
    let (address, http) = (ports.grpc.local_addr()?, ports.http.local_addr()?);
    let (scheme, plaintext) =
        if ports.tls.is_some() { ("https", "") } else { ("http", " -plaintext") };
    let token = if authenticator.requires_token() {
        " -H \"authorization: Bearer $DELAYQ_TOKEN\""
    } else {
        ""
    };
    let (request, version) =
        (r#"{"queue":"demo","text":"hello","when":"5s"}"#, env!("CARGO_PKG_VERSION"));
    let banner = format!(
        "delayq {version} is ready\n  \
         gRPC       {address}\n  \
         dashboard  {scheme}://{http}\n  \
         data       {location}\n  \
         with curl  curl{token} --json '{request}' {scheme}://{address}/delayq.v1.DelayQueue/Schedule\n  \
         try        grpcurl{plaintext}{token} -d '{request}' {address} delayq.v1.DelayQueue/Schedule\n"
    );
    let _ = io::stdout().write_all(banner.as_bytes());
    tracing::info!(%address, %http, data = location, version, max_connections = ports.grpc_connections, "serving");
    Ok(())
}
