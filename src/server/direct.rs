//! Connects a command to a store with no server in between.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args};
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_util::task::AbortOnDropHandle;

use super::{
    checks,
    config::{self, Fsync, RedisArgs, Risks},
    data_dir::DataDir,
    local_redis::LocalRedis,
    memory,
};
use crate::store::{OwnRedis, RedisUrl, Store, StoredFormat};

/// The flags that name a store, which is in an existing Redis or in the server's own.
#[derive(Args)]
pub struct StoreArgs {
    #[command(flatten)]
    redis: RedisArgs,

    /// Use the server's own Redis, which has its data here [default: delayq in the user's data folder]
    #[arg(long, env = "DELAYQ_DATA_DIR", value_name = "DIR", conflicts_with = "redis")]
    data_dir: Option<PathBuf>,

    /// The most memory that an own Redis uses, if no server is running it [default: 60% of what is available]
    #[arg(long, env = "DELAYQ_MAX_MEMORY", value_name = "SIZE", value_parser = memory::parse)]
    max_memory: Option<u64>,
}

/// The same, for the target of a move.
#[derive(Args)]
#[command(group(ArgGroup::new("target").required(true).args(["to", "to_data_dir"])))]
pub struct TargetArgs {
    /// Move to this Redis, whose URL is written as for --redis
    #[arg(long, env = "DELAYQ_TO", value_name = "URL", hide_env_values = true)]
    to: Option<String>,

    /// Move to a server's own Redis, with its data here
    #[arg(long, value_name = "DIR")]
    to_data_dir: Option<PathBuf>,

    /// The start of every key in the target [default: as --prefix]
    #[arg(long, value_name = "PREFIX", value_parser = config::prefix)]
    to_prefix: Option<String>,

    /// As --redis-ca, for the target
    #[arg(long, value_name = "PATH")]
    to_ca: Option<PathBuf>,

    /// As --redis-cert, for the target
    #[arg(long, value_name = "PATH", requires = "to_key")]
    to_cert: Option<PathBuf>,

    /// As --redis-key, for the target
    #[arg(long, value_name = "PATH", requires = "to_cert")]
    to_key: Option<PathBuf>,

    /// As --redis-tls-name, for the target
    #[arg(long, value_name = "NAME", value_parser = config::tls_name)]
    to_tls_name: Option<ServerName<'static>>,

    /// As --redis-password-file, for the target
    #[arg(long, value_name = "PATH")]
    to_password_file: Option<PathBuf>,
}

/// A store, and the own Redis that was started for it if no server was running one.
pub struct Direct {
    pub store: Store,
    /// It has no password.
    pub location: String,
    started: Option<LocalRedis>,
    /// The path of the socket may go through this.
    _folder: Option<DataDir>,
    _replica_checks: Vec<AbortOnDropHandle<()>>,
}

/// Connects to the Redis that `flags` name, if they name one, and changes nothing.
pub async fn connect(flags: &RedisArgs) -> Result<Option<Store>> {
    let Some(url) = flags.url()? else { return Ok(None) };
    Ok(Some(Store::connect_directly(flags.target(url, None), &flags.prefix).await?))
}

impl TargetArgs {
    pub fn beside(self, source: &StoreArgs) -> StoreArgs {
        let redis = RedisArgs {
            min_replicas: if self.to.is_some() {
                source.redis.min_replicas
            } else {
                Default::default()
            },
            redis: self.to,
            prefix: self.to_prefix.unwrap_or_else(|| source.redis.prefix.clone()),
            redis_ca: self.to_ca,
            redis_cert: self.to_cert,
            redis_key: self.to_key,
            redis_tls_name: self.to_tls_name,
            redis_password_file: self.to_password_file,
        };
        StoreArgs { redis, data_dir: self.to_data_dir, max_memory: source.max_memory }
    }
}

impl StoreArgs {
    /// Connects to a store that exists, and is in this version's format.
    pub async fn open_existing(&self) -> Result<Direct> {
        if self.redis.redis.is_none() {
            let folder = self.folder()?;
            ensure!(
                DataDir::has_been_used(&folder),
                "{} holds no data of delayq's; give --data-dir or --redis",
                folder.display()
            );
        }
        let direct = self.open().await?;
        let location = &direct.location;
        match direct.store.migrator.stored_format().await? {
            StoredFormat::Current => Ok(direct),
            StoredFormat::None => {
                bail!("there is no store at {location}; check --prefix and the database's number")
            }
            _ => bail!(
                "the store at {location} is in an older format; follow the changelog's steps to upgrade it first"
            ),
        }
    }

    /// Connects to a place for a new store, and checks its Redis as a server would.
    pub async fn open_target(&self, risks: &Risks) -> Result<Direct> {
        let direct = self.open().await?;
        let format = direct.store.migrator.stored_format().await?;
        ensure!(
            matches!(format, StoredFormat::None | StoredFormat::Current),
            "the target is not empty, since it has a store of an older release"
        );
        checks::before_serving(&direct.store, risks).await?;
        direct.store.migrator.migrate().await?;
        Ok(direct)
    }

    fn folder(&self) -> Result<PathBuf> {
        self.data_dir.clone().map_or_else(DataDir::default_path, Ok)
    }

    async fn open(&self) -> Result<Direct> {
        let (mut started, mut folder) = (None, None);
        let (url, own) = match self.redis.url()? {
            Some(url) => (url, None),
            None => match DataDir::if_in_use(&self.folder()?)? {
                Some(in_use) => {
                    let dir = folder.insert(in_use);
                    let own = OwnRedis::new(dir.path.clone(), Some(dir.replication_id()?));
                    (RedisUrl::unix(dir.socket()?), Some(Arc::new(own)))
                }
                None => {
                    let cap = self.max_memory.unwrap_or_else(memory::default_cap);
                    let redis = started
                        .insert(LocalRedis::start(&self.folder()?, Fsync::Always, cap).await?);
                    (redis.url.clone(), Some(redis.state.clone()))
                }
            },
        };
        let place =
            own.as_ref().map_or_else(|| url.to_string(), |own| own.folder.display().to_string());
        let store =
            Store::connect_directly(self.redis.target(url, own), &self.redis.prefix).await?;
        let track = |primary| {
            AbortOnDropHandle::new(tokio::spawn(store.replication.clone().track(primary)))
        };
        Ok(Direct {
            _replica_checks: store.pubsub.primaries().into_iter().map(track).collect(),
            store,
            location: format!("{place} with the prefix {}", self.redis.prefix),
            started,
            _folder: folder,
        })
    }
}

impl Direct {
    pub async fn close(self) {
        if let Some(redis) = self.started {
            redis.stop().await;
        }
    }
}
