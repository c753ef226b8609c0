//! The flags of `delayq serve`.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    num::NonZeroUsize,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum, builder::BoolishValueParser};
use tokio_rustls::rustls::pki_types::{InvalidDnsNameError, ServerName};

use crate::{
    domain::{names::QueueName, push::allow_list::Rule, when},
    store::{MinReplicas, OwnRedis, RedisConfig, RedisTls, RedisUrl},
    transport::TlsFiles,
};

#[derive(Args)]
pub struct Config {
    /// Where to serve the API, in gRPC and plain HTTP; port 0 picks a free one
    #[arg(long, env = "DELAYQ_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:50051", value_parser = address)]
    pub listen: SocketAddr,

    /// Where to serve the dashboard, /metrics, /healthz and /readyz
    #[arg(long, env = "DELAYQ_HTTP_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8051", value_parser = address)]
    pub http_listen: SocketAddr,

    /// The names under which the dashboard is reached, besides localhost and IP addresses
    #[arg(long, env = "DELAYQ_HTTP_HOSTS", value_name = "NAMES", value_delimiter = ',')]
    pub http_hosts: Vec<String>,

    #[command(flatten)]
    pub redis: RedisArgs,

    /// If Redis is unavailable at the start, wait for it instead of exiting
    #[arg(long, env = "DELAYQ_WAIT_FOR_REDIS", value_parser = BoolishValueParser::new())]
    pub wait_for_redis: bool,

    /// Run a Redis of its own, with its data here [default: delayq in the user's data folder]
    #[arg(long, env = "DELAYQ_DATA_DIR", value_name = "DIR", conflicts_with = "redis")]
    pub data_dir: Option<PathBuf>,

    /// For tests: run on a throwaway Redis, with a clock that `delayq advance` moves
    #[arg(long, env = "DELAYQ_SANDBOX", value_parser = BoolishValueParser::new())]
    pub sandbox: bool,

    /// How often its own Redis flushes to disk [default: always]
    #[arg(long, env = "DELAYQ_FSYNC", value_name = "WHEN", conflicts_with = "redis")]
    pub fsync: Option<Fsync>,

    /// The most memory that its own Redis uses for data, such as 2GiB [default: 60% of what is available]
    #[arg(long, env = "DELAYQ_MAX_MEMORY", value_name = "SIZE", conflicts_with = "redis", value_parser = super::memory::parse)]
    pub max_memory: Option<u64>,

    /// Answer NOT_FOUND for a queue that CreateQueue has not made
    #[arg(long, env = "DELAYQ_NO_AUTO_CREATE", value_parser = BoolishValueParser::new())]
    pub no_auto_create: bool,

    #[command(flatten)]
    pub risks: Risks,

    /// Turn push on, to these: host patterns such as *.shop.example, CIDR ranges, or the word public
    #[arg(long, env = "DELAYQ_PUSH_ALLOW", value_name = "LIST", value_delimiter = ',')]
    pub push_allow: Vec<Rule>,

    /// Trust the CAs in this PEM file for push, besides the system's
    #[arg(long, env = "DELAYQ_PUSH_CA", value_name = "PATH", requires = "push_allow")]
    pub push_ca: Option<PathBuf>,

    /// Require one of the bearer tokens in this file, which is read again when it changes
    #[arg(long, env = "DELAYQ_TOKENS", value_name = "PATH")]
    pub tokens: Option<PathBuf>,

    /// Serve TLS on both ports, with this PEM certificate chain
    #[arg(long, env = "DELAYQ_TLS_CERT", value_name = "PATH", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,

    /// The certificate's private key
    #[arg(long, env = "DELAYQ_TLS_KEY", value_name = "PATH", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,

    /// Require a client certificate from this CA
    #[arg(long, env = "DELAYQ_TLS_CLIENT_CA", value_name = "PATH", requires = "tls_cert")]
    pub tls_client_ca: Option<PathBuf>,

    /// Listen beyond loopback with no authentication
    #[arg(long, env = "DELAYQ_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new())]
    pub allow_anonymous: bool,

    /// The most connections to the API; more are closed at once
    #[arg(long, env = "DELAYQ_MAX_CONNECTIONS", value_name = "N", default_value = "20000")]
    pub max_connections: NonZeroUsize,

    /// The most streams and waiting Pulls; more get RESOURCE_EXHAUSTED
    #[arg(long, env = "DELAYQ_MAX_STREAMS", value_name = "N", default_value = "50000")]
    pub max_streams: NonZeroUsize,

    /// How long running calls get to finish when the server stops
    #[arg(long, env = "DELAYQ_GRACE", value_name = "DELAY", default_value = "5s", value_parser = when::delay)]
    pub grace: Duration,

    /// When the server stops, extend the leases that it was renewing by this much
    #[arg(long, env = "DELAYQ_RENEW_GRACE", value_name = "DELAY", default_value = "5m", value_parser = when::delay)]
    pub renew_grace: Duration,

    /// Threads that serve calls [default: half the cores, from 1 to 8]
    #[arg(long, env = "DELAYQ_THREADS", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,

    /// The form of the log on standard error; RUST_LOG sets its level
    #[arg(long, env = "DELAYQ_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

/// The flags that accept a Redis which can lose messages.
#[derive(Args)]
pub struct Risks {
    /// Create or migrate a store even on a Redis that has neither an append-only file nor a replica
    #[arg(long, env = "DELAYQ_ALLOW_DATA_LOSS", value_parser = BoolishValueParser::new())]
    pub allow_data_loss: bool,

    /// Start even if Redis may evict messages when it is full
    #[arg(long, env = "DELAYQ_ALLOW_EVICTION", value_parser = BoolishValueParser::new())]
    pub allow_eviction: bool,
}

/// The flags that name an existing Redis.
#[derive(Args)]
pub struct RedisArgs {
    /// Use this Redis: redis://, rediss://, redis+unix://, redis+sentinel:// or redis+cluster://
    // A string, because clap would echo a value that fails to parse, password and all.
    #[arg(long, env = "DELAYQ_REDIS", value_name = "URL", hide_env_values = true)]
    pub redis: Option<String>,

    /// The start of every key in Redis
    #[arg(long, env = "DELAYQ_PREFIX", default_value = "delayq", value_parser = prefix)]
    pub prefix: String,

    /// Trust this CA for rediss:// [default: the system's]
    #[arg(long, env = "DELAYQ_REDIS_CA", value_name = "PATH")]
    pub(super) redis_ca: Option<PathBuf>,

    /// A client certificate for rediss://
    #[arg(long, env = "DELAYQ_REDIS_CERT", value_name = "PATH", requires = "redis_key")]
    pub(super) redis_cert: Option<PathBuf>,

    /// The client certificate's private key
    #[arg(long, env = "DELAYQ_REDIS_KEY", value_name = "PATH", requires = "redis_cert")]
    pub(super) redis_key: Option<PathBuf>,

    /// Check Redis's certificates against this name, not against each node's address
    #[arg(long, env = "DELAYQ_REDIS_TLS_NAME", value_name = "NAME", value_parser = tls_name)]
    pub(super) redis_tls_name: Option<ServerName<'static>>,

    /// Take Redis's password from this file, which is read again when it changes
    #[arg(long, env = "DELAYQ_REDIS_PASSWORD_FILE", value_name = "PATH")]
    pub(super) redis_password_file: Option<PathBuf>,

    /// How many of Redis's replicas must have a change before it is answered or delivered; auto is all that are in sync
    #[arg(long, env = "DELAYQ_MIN_REPLICAS", value_name = "N", default_value_t = MinReplicas::Auto)]
    pub(super) min_replicas: MinReplicas,
}

impl RedisArgs {
    pub fn url(&self) -> Result<Option<RedisUrl>> {
        let url = self.redis.as_deref().map(str::parse::<RedisUrl>).transpose();
        let url = url.map_err(|cause| anyhow!("the Redis URL is not valid: {cause}"))?;
        let needs_replicas = matches!(self.min_replicas, MinReplicas::Fixed(1..));
        ensure!(url.is_some() || !needs_replicas, "--min-replicas needs --redis");
        ensure!(
            self.redis_password_file.is_none()
                || url.as_ref().is_some_and(|url| url.login.password.is_none()),
            "--redis-password-file needs a Redis URL that has no password of its own"
        );
        ensure!(
            url.as_ref().is_some_and(|url| url.tls)
                || (self.redis_ca.is_none()
                    && self.redis_cert.is_none()
                    && self.redis_tls_name.is_none()),
            "--redis-ca, --redis-cert and --redis-tls-name need a URL that starts with rediss"
        );
        Ok(url)
    }

    pub fn target(&self, url: RedisUrl, own: Option<Arc<OwnRedis>>) -> RedisConfig {
        let identity = self.redis_cert.clone().zip(self.redis_key.clone());
        let tls =
            RedisTls { ca: self.redis_ca.clone(), identity, name: self.redis_tls_name.clone() };
        RedisConfig {
            url,
            tls,
            password_file: self.redis_password_file.clone(),
            min_replicas: if own.is_some() { MinReplicas::Fixed(0) } else { self.min_replicas },
            own,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Fsync {
    /// Before every answer, so a power cut loses nothing
    Always,
    /// Once a second, so a power cut can lose a second or two
    Everysec,
    /// When the system chooses
    No,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl Config {
    pub fn validate(&self) -> Result<()> {
        let store_named = self.redis.redis.is_some() || self.data_dir.is_some();
        ensure!(
            !(self.sandbox && store_named),
            "--sandbox would move the clock of real messages; unset --redis and --data-dir, and their variables"
        );
        for address in [self.listen, self.http_listen] {
            if address.ip().to_canonical().is_loopback() {
                continue;
            }
            ensure!(
                store_named || self.sandbox,
                "{address} is beyond loopback, so the store must be named: give --redis or --data-dir"
            );
            ensure!(
                self.tokens.is_some() || self.tls_client_ca.is_some() || self.allow_anonymous,
                "{address} is beyond loopback and has no authentication: give --tokens, \
                 --tls-client-ca or --allow-anonymous"
            );
        }
        Ok(())
    }

    pub fn tls(&self) -> Option<TlsFiles> {
        let (certificate, key) = self.tls_cert.clone().zip(self.tls_key.clone())?;
        Some(TlsFiles { certificate, key, client_ca: self.tls_client_ca.clone() })
    }

    /// Returns the number of threads. The default is low because Redis often shares the machine,
    /// and one thread is enough to saturate it under most loads.
    pub fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.map_or((cores / 2).clamp(1, 8), usize::from)
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let resolved = text.to_socket_addrs().ok().and_then(|addresses| addresses.min());
    resolved.ok_or("expected HOST:PORT, such as 127.0.0.1:50051")
}

pub(super) fn tls_name(text: &str) -> Result<ServerName<'static>, InvalidDnsNameError> {
    ServerName::try_from(text.trim().to_owned())
}

/// Parses `--prefix`. It must have no braces, which would change the keys' hash tags and so their
/// slots.
pub(super) fn prefix(text: &str) -> Result<String, &'static str> {
    QueueName::new(text)
        .map(|_| text.into())
        .map_err(|_| "expected 1 to 128 of A-Z a-z 0-9 . _ : -")
}
