//! The flags of `delayq serve`.

use std::{net::SocketAddr, net::ToSocketAddrs, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, builder::BoolishValueParser};

use crate::domain::{names::QueueName, when};

#[derive(Args)]
pub struct Config {
    /// Where to serve gRPC; port 0 picks a free one
    #[arg(long, env = "DELAYQ_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:50051", value_parser = address)]
    pub listen: SocketAddr,

    /// Use this Redis: redis://, rediss://, redis+unix://, redis+sentinel:// or redis+cluster://
    // A string, because clap would echo a value that fails to parse, password and all.
    #[arg(long, env = "DELAYQ_REDIS", value_name = "URL", hide_env_values = true)]
    pub redis: Option<String>,

    /// Run a Redis of its own, with its data here [default: delayq in the user's data folder]
    #[arg(long, env = "DELAYQ_DATA_DIR", value_name = "DIR", conflicts_with = "redis")]
    pub data_dir: Option<PathBuf>,

    /// How often its own Redis flushes to disk [default: always]
    #[arg(long, env = "DELAYQ_FSYNC", value_name = "WHEN", conflicts_with = "redis")]
    pub fsync: Option<Fsync>,

    /// The start of every key in Redis
    #[arg(long, env = "DELAYQ_PREFIX", default_value = "delayq", value_parser = prefix)]
    pub prefix: String,

    /// Start even if Redis may evict messages when it is full
    #[arg(long, env = "DELAYQ_ALLOW_EVICTION", value_parser = BoolishValueParser::new())]
    pub allow_eviction: bool,

    /// Listen beyond loopback with no authentication
    #[arg(long, env = "DELAYQ_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new())]
    pub allow_anonymous: bool,

    /// How long running calls get to finish when the server stops
    #[arg(long, env = "DELAYQ_GRACE", value_name = "DELAY", default_value = "5s", value_parser = when::delay)]
    pub grace: Duration,

    /// Threads that serve calls [default: half the cores, from 1 to 8]
    #[arg(long, env = "DELAYQ_THREADS", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,

    /// The form of the log on standard error; RUST_LOG sets its level
    #[arg(long, env = "DELAYQ_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Fsync {
    /// Before every answer, so a power cut loses nothing
    #[default]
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
        if !self.listen.ip().is_loopback() {
            ensure!(
                self.redis.is_some() || self.data_dir.is_some(),
                "{} is beyond loopback, so the store must be named: give --redis or --data-dir",
                self.listen
            );
            ensure!(
                self.allow_anonymous,
                "{} is beyond loopback and has no authentication: give --allow-anonymous",
                self.listen
            );
        }
        Ok(())
    }

    /// Redis often shares the machine, and one thread saturates it on most loads.
    pub fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.map_or((cores / 2).clamp(1, 8), usize::from)
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let resolved = text.to_socket_addrs().ok().and_then(|addresses| addresses.min());
    resolved.ok_or("expected HOST:PORT, such as 127.0.0.1:50051")
}

/// Braces would change the hash tags, and with them the slots of a cluster.
fn prefix(text: &str) -> Result<String, &'static str> {
    QueueName::new(text)
        .map(|_| text.into())
        .map_err(|_| "expected 1 to 128 of A-Z a-z 0-9 . _ : -")
}
