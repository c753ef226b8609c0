//! The processes of a run, and the faults injected into them. Each fault ends before the next
//! begins.

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use tokio::time::sleep;

use super::{
    history::{CLOCK_STEP, Fault::*, *},
    load::Load,
    shared::Shared,
};
use crate::support::*;

pub enum Store {
    Single(Shard, Proxy),
    Sentinel(Sentinels),
    Cluster(Cluster),
}

impl Store {
    fn shard(&mut self, rng: &mut Rng) -> &mut Shard {
        match self {
            Self::Single(shard, _) | Self::Sentinel(Sentinels { shard, .. }) => shard,
            Self::Cluster(cluster) => &mut cluster.shards[rng.usize(..3)],
        }
    }
}

/// A server, and the proxy through which its clients reach it.
struct ProxiedServer {
    server: Server,
    flags: Vec<String>,
    proxy: Proxy,
}

/// Three servers and the Redis that they share.
pub struct Deployment {
    servers: Vec<ProxiedServer>,
    store: Store,
}

async fn start(flags: &[String]) -> Server {
    Server::start(serve(&[]).args(flags)).await
}

impl Deployment {
    pub async fn start(store: Store, min_replicas: u64) -> Self {
        let (url, min_replicas) = match &store {
            Store::Single(_, proxy) => (proxy.url(), 0),
            Store::Sentinel(sentinels) => (sentinels.url(), min_replicas),
            Store::Cluster(cluster) => (cluster.url(), min_replicas),
        };
        let mut servers = Vec::new();
        for _ in 0..3 {
            let address = format!("127.0.0.1:{}", free_port());
            let flags = vec![
                format!("--listen={address}"),
                format!("--redis={url}"),
                format!("--min-replicas={min_replicas}"),
                "--push-allow=127.0.0.1".into(),
            ];
            servers.push(ProxiedServer {
                server: start(&flags).await,
                flags,
                proxy: Proxy::to(Target::Tcp(address)).await,
            });
        }
        Self { servers, store }
    }

    pub fn addresses(&self) -> Vec<String> {
        self.servers.iter().map(|target| target.proxy.address.clone()).collect()
    }

    pub fn redis_nodes(&self) -> Vec<&Redis> {
        match &self.store {
            Store::Single(shard, _) | Store::Sentinel(Sentinels { shard, .. }) => {
                shard.0.iter().collect()
            }
            Store::Cluster(cluster) => cluster.shards.iter().flat_map(|shard| &shard.0).collect(),
        }
    }

    pub fn kinds(&self) -> Vec<Fault> {
        let own: &[Fault] = match self.store {
            Store::Single(..) => &[
                FreezeServer,
                KillWorker,
                FreezeWorker,
                StallClients,
                StallRedis,
                RestartRedis,
                StepClock,
                LoseFileEnd,
                FillDisk,
            ],
            Store::Sentinel(_) => &[KillPrimary, FreezePrimary, KillLonePrimary],
            Store::Cluster(_) => &[KillPrimary, FreezePrimary, KillLonePrimary, Reshard, StopShard],
        };
        [&[KillServer, CutClients, CutRedis, FlushScripts], own].concat()
    }

    pub async fn inject(&mut self, fault: Fault, load: &mut Load, rng: &mut Rng) {
        let (target, worker) = (&mut self.servers[rng.usize(..3)], rng.usize(..load.workers.len()));
        let duration = sleep(ms(rng.u64(500..3_500)));
        match (fault, &mut self.store) {
            (KillServer, _) => {
                target.server.process.kill();
                target.server = start(&target.flags).await;
            }
            (FreezeServer, _) => {
                target.server.process.signal(Signal::STOP);
                duration.await;
                target.server.process.signal(Signal::CONT);
            }
            (KillWorker, _) => load.workers[worker] = load.worker(worker, rng),
            (FreezeWorker, _) => {
                load.workers[worker].frozen.store(true, Relaxed);
                duration.await;
                load.workers[worker].frozen.store(false, Relaxed);
            }
            (CutClients, _) => target.proxy.cut(),
            (StallClients, _) => stall(&target.proxy, duration).await,
            (StallRedis, Store::Single(_, proxy)) => stall(proxy, duration).await,
            (CutRedis, store) => {
                let primary = store.shard(rng).primary();
                primary.ask::<()>("CLIENT KILL TYPE normal");
                primary.ask::<()>("CLIENT KILL TYPE pubsub");
            }
            (FlushScripts, store) => store.shard(rng).primary().ask("SCRIPT FLUSH"),
            (RestartRedis, store) => store.shard(rng).0[0].restart().await,
            (Reshard, Store::Cluster(cluster)) => {
                cluster.migrate(&format!("{PLAIN}/{}", rng.u32(..PARTITIONS))).await
            }
            (StepClock, store) => {
                let redis = store.shard(rng).primary();
                redis.set_clock(if rng.bool() { CLOCK_STEP } else { -CLOCK_STEP });
                duration.await;
                redis.set_clock(0);
            }
            (LoseFileEnd, store) => lose_file_end(&mut store.shard(rng).0[0], &load.shared).await,
            (FillDisk, store) => fill_disk(store.shard(rng).primary(), duration).await,
            (StopShard, store) => stop_shard(store.shard(rng), duration).await,
            (_, store) => fail_over(store.shard(rng), fault).await,
        }
        match &self.store {
            Store::Single(..) => {}
            Store::Sentinel(sentinels) => sentinels.until_settled().await,
            Store::Cluster(cluster) => cluster.until_settled().await,
        }
    }
}

fn file_length(redis: &Redis) -> u64 {
    std::fs::metadata(append_only_file(redis.dir.path())).unwrap().len()
}

async fn lose_file_end(redis: &mut Redis, shared: &Shared) {
    let _paused = shared.writes.write().await;
    // A rewrite would move the lost writes to another file.
    redis.ask::<()>("CONFIG SET auto-aof-rewrite-percentage 0");
    until("no rewrite is under way", async || redis.info("aof_rewrite_in_progress") == 0).await;
    let length = file_length(redis);
    sleep(ms(300)).await;
    redis.restart_from(length).await;
}

async fn fill_disk(redis: &Redis, duration: impl Future) {
    limit_file_size(redis.process.id(), Some(file_length(redis)));
    duration.await;
    limit_file_size(redis.process.id(), None);
    until("it writes again", async || redis.says("INFO persistence", "aof_last_write_status:ok"))
        .await;
}

async fn stop_shard(shard: &mut Shard, duration: impl Future) {
    let primary = shard.primary_index();
    for index in [1 - primary, primary] {
        shard.0[index].process.kill();
    }
    duration.await;
    sleep(5 * SECOND).await;
    for index in [primary, 1 - primary] {
        shard.0[index].restart().await;
    }
}

async fn stall(proxy: &Proxy, duration: impl Future) {
    proxy.silence(false);
    duration.await;
    proxy.cut();
}

async fn fail_over(shard: &mut Shard, fault: Fault) {
    let index = shard.primary_index();
    let [old, new] = shard.0.get_disjoint_mut([index, 1 - index]).unwrap();
    if fault == KillLonePrimary {
        new.ask::<()>("CONFIG SET masterauth wrong");
        new.ask::<()>("CLIENT KILL TYPE master");
        sleep(ms(300)).await;
    }
    old.process.signal(if fault == FreezePrimary { Signal::STOP } else { Signal::KILL });
    until("the replica is promoted", async || new.is_primary()).await;
    new.ask::<()>("CONFIG SET masterauth ");
    if fault == FreezePrimary {
        old.process.signal(Signal::CONT);
    } else {
        old.restart().await;
    }
}
