//! The processes of a run, and what is done to them. One fault is over before the next begins.

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use tokio::time::sleep;

use self::Fault::*;
use super::{history::*, load::Load};
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    KillServer,
    FreezeServer,
    KillWorker,
    FreezeWorker,
    CutClients,
    StallClients,
    CutRedis,
    StallRedis,
    FlushScripts,
    RestartRedis,
    KillPrimary,
    FreezePrimary,
    /// It loses its replica first, and goes on taking writes for a moment.
    KillLonePrimary,
    Reshard,
}

impl Fault {
    pub fn is_failover(self) -> bool {
        matches!(self, KillPrimary | FreezePrimary | KillLonePrimary)
    }
}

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
struct Replica {
    server: Server,
    flags: Vec<String>,
    proxy: Proxy,
}

pub struct Stage {
    replicas: Vec<Replica>,
    store: Store,
}

async fn start(flags: &[String]) -> Server {
    Server::start(serve(&[]).args(flags)).await
}

impl Stage {
    pub async fn set(store: Store, min_replicas: u64) -> Self {
        let (url, min_replicas) = match &store {
            Store::Single(_, proxy) => (proxy.url(), 0),
            Store::Sentinel(sentinels) => (sentinels.url(), min_replicas),
            Store::Cluster(cluster) => (cluster.url(), min_replicas),
        };
        let mut replicas = Vec::new();
        for _ in 0..3 {
            let address = format!("127.0.0.1:{}", free_port());
            let flags = vec![
                format!("--listen={address}"),
                format!("--redis={url}"),
                format!("--min-replicas={min_replicas}"),
            ];
            replicas.push(Replica {
                server: start(&flags).await,
                flags,
                proxy: Proxy::to(Target::Tcp(address)).await,
            });
        }
        Self { replicas, store }
    }

    pub fn addresses(&self) -> Vec<String> {
        self.replicas.iter().map(|replica| replica.proxy.address.clone()).collect()
    }

    pub fn kinds(&self) -> Vec<Fault> {
        let own: &[Fault] = match self.store {
            Store::Single(..) => {
                &[FreezeServer, KillWorker, FreezeWorker, StallClients, StallRedis, RestartRedis]
            }
            Store::Sentinel(_) => &[KillPrimary, FreezePrimary, KillLonePrimary],
            Store::Cluster(_) => &[KillPrimary, FreezePrimary, KillLonePrimary, Reshard],
        };
        [&[KillServer, CutClients, CutRedis, FlushScripts], own].concat()
    }

    pub async fn inflict(&mut self, fault: Fault, load: &mut Load, rng: &mut Rng) {
        let (replica, worker) =
            (&mut self.replicas[rng.usize(..3)], rng.usize(..load.workers.len()));
        let a_while = sleep(ms(rng.u64(500..3_500)));
        match (fault, &mut self.store) {
            (KillServer, _) => {
                replica.server.process.kill();
                replica.server = start(&replica.flags).await;
            }
            (FreezeServer, _) => {
                replica.server.process.signal(Signal::STOP);
                a_while.await;
                replica.server.process.signal(Signal::CONT);
            }
            (KillWorker, _) => load.workers[worker] = load.worker(worker, rng),
            (FreezeWorker, _) => {
                load.workers[worker].frozen.store(true, Relaxed);
                a_while.await;
                load.workers[worker].frozen.store(false, Relaxed);
            }
            (CutClients, _) => replica.proxy.cut(),
            (StallClients, _) => stall(&replica.proxy, a_while).await,
            (StallRedis, Store::Single(_, proxy)) => stall(proxy, a_while).await,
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
            (_, store) => fail_over(store.shard(rng), fault).await,
        }
        match &self.store {
            Store::Single(..) => {}
            Store::Sentinel(sentinels) => sentinels.until_settled().await,
            Store::Cluster(cluster) => cluster.until_settled().await,
        }
    }
}

async fn stall(proxy: &Proxy, a_while: impl Future) {
    proxy.silence(false);
    a_while.await;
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
