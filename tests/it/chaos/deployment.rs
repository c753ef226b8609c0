//! The processes of a run: three servers, and the Redis that they share.

use fastrand::Rng;

use super::history::{ORDERED, PLAIN, POISONED, Release, TARGETS};
use crate::support::*;

pub enum Store {
    Single(Shard, Proxy),
    Sentinel(Sentinels),
    Cluster(Cluster),
}

impl Store {
    pub fn shard(&mut self, index: usize) -> &mut Shard {
        match self {
            Self::Single(shard, _) | Self::Sentinel(Sentinels { shard, .. }) => shard,
            Self::Cluster(cluster) => &mut cluster.shards[index],
        }
    }

    pub fn pick_shard(&self, rng: &mut Rng) -> usize {
        rng.usize(..if matches!(self, Self::Cluster(_)) { 3 } else { 1 })
    }

    pub fn nodes(&self) -> Vec<&Redis> {
        match self {
            Self::Single(shard, _) | Self::Sentinel(Sentinels { shard, .. }) => shard.nodes(),
            Self::Cluster(cluster) => cluster.nodes().collect(),
        }
    }

    fn url(&self) -> String {
        match self {
            Self::Single(_, proxy) => proxy.url(),
            Self::Sentinel(sentinels) => sentinels.url(),
            Self::Cluster(cluster) => cluster.url(),
        }
    }
}

/// A server, and the proxy through which its clients reach it.
pub struct ProxiedServer {
    pub server: Server,
    pub proxy: Proxy,
    url: String,
    /// Those of the processes that were killed.
    earlier_releases: Vec<Release>,
}

/// Its flags say only where things are, and how it logs. A server exits if a busy Redis does not answer in time at
/// start-up, and is then started again, as a supervisor would do.
async fn start_server(address: &str, url: &str) -> Server {
    let mut command = serve(&["--listen", address, "--redis", url, "--log-format", "json"]);
    command.args(ALLOW_LOOPBACK).env("RUST_LOG", "info,delayq::engine::delivery::claim=debug");
    until_some("a server has started", async || {
        let started = Server::try_start(&mut command).await;
        started.inspect_err(|stderr| assert_contains(stderr, "answer in")).ok()
    })
    .await
}

impl ProxiedServer {
    pub async fn kill_and_restart(&mut self) {
        self.server.process.kill();
        self.earlier_releases = self.releases();
        self.server = start_server(&self.server.address, &self.url).await;
    }

    /// The claims on the plain queue that it has logged as released.
    fn releases(&self) -> Vec<Release> {
        let read = |line: &str| {
            let line: serde_json::Value = serde_json::from_str(line).ok()?;
            let time: jiff::Timestamp = line["timestamp"].as_str()?.parse().ok()?;
            let (logged, age) = (time.as_microsecond() as u64, line["age_micros"].as_u64()?);
            let partition = line["partition"].as_u64()? as u32;
            (line["queue"] == PLAIN).then_some(Release { partition, claimed: logged - age..logged })
        };
        let log = self.server.process.stderr();
        log.lines().filter_map(read).chain(self.earlier_releases.iter().cloned()).collect()
    }
}

pub struct Deployment {
    pub servers: Vec<ProxiedServer>,
    pub store: Store,
}

impl Deployment {
    pub async fn start(store: Store) -> Self {
        let mut servers = Vec::new();
        for _ in 0..3 {
            let (address, url) = (format!("127.0.0.1:{}", free_port()), store.url());
            servers.push(ProxiedServer {
                server: start_server(&address, &url).await,
                proxy: Proxy::to(Target::Tcp(address)).await,
                url,
                earlier_releases: Vec::new(),
            });
        }
        let deployment = Self { servers, store };
        deployment.until_whole().await;
        deployment
    }

    /// Moves the store, with other partitions for some queues, and restarts the servers on the target.
    pub async fn move_to(&mut self, target: Store, rng: &mut Rng) {
        let (from, to) = (self.store.url(), target.url());
        let partitions = [POISONED, ORDERED, TARGETS[0]]
            .map(|queue| format!("--partitions={queue}={}", rng.u32(1..8)));
        let mut command = delayq();
        command.args(["move", "--redis", &from, "--to", &to]).args(partitions);
        let mut killed = Process::spawn(&mut command);
        until("the source is closed", async || {
            assert_eq!(killed.exited(), None, "{}", killed.stderr());
            killed.stderr().contains("the source is closed")
        })
        .await;
        killed.kill();
        run(&mut command).await.ok();
        for server in &mut self.servers {
            server.url = to.clone();
            server.kill_and_restart().await;
        }
        self.store = target;
        self.until_whole().await;
    }

    pub fn addresses(&self) -> Vec<String> {
        self.servers.iter().map(|target| target.proxy.address.clone()).collect()
    }

    pub fn releases(&self) -> Vec<Release> {
        self.servers.iter().flat_map(ProxiedServer::releases).collect()
    }

    /// Waits until every primary has its replica again, so that the next fault is the only one.
    pub async fn until_whole(&self) {
        match &self.store {
            Store::Single(..) => return,
            Store::Sentinel(sentinels) => sentinels.until_settled().await,
            Store::Cluster(cluster) => cluster.until_settled().await,
        }
        for target in &self.servers {
            target.server.until_replicas(1).await;
        }
    }
}
