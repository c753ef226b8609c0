//! Injects the faults. Each ends before the next begins.

use std::{ops::Range, sync::atomic::Ordering::Relaxed};

use fastrand::Rng;
use tokio::time::sleep;

use super::{
    deployment::{Deployment, Store},
    history::{CLOCK_STEP, Fault::*, *},
    load::Load,
    shared::Shared,
};
use crate::support::*;

const WITH_REPLICAS: [Fault; 8] = [
    KillPrimary,
    FreezePrimary,
    IsolatePrimary,
    KillLonePrimary,
    RestartPrimary,
    CutReplica,
    KillReplica,
    FreezeReplica,
];

impl Deployment {
    pub fn kinds(&self) -> Vec<Fault> {
        let own = match self.store {
            Store::Single(..) => vec![
                FreezeServer,
                KillWorker,
                FreezeWorker,
                StallClients,
                StallRedis,
                RestartRedis,
                StepClock,
                LoseFileEnd,
                RepeatFileEnd,
                FillDisk,
            ],
            Store::Sentinel(_) => [&WITH_REPLICAS[..], &[KillSentinel]].concat(),
            Store::Cluster(_) => [&WITH_REPLICAS[..], &[Reshard, StopShard]].concat(),
        };
        [vec![KillServer, CutClients, CutRedis, FlushScripts], own].concat()
    }

    /// Injects a fault, waits until it is over, and records it.
    pub async fn inject(&mut self, kind: Fault, load: &mut Load, rng: &mut Rng) {
        let (start, shard) = (now(), self.store.pick_shard(rng));
        let primary = self.store.shard(shard).primary_index();
        self.cause(kind, shard, load, rng).await;
        self.until_whole().await;
        let mut history = load.shared.history.lock();
        history.failovers += u64::from(self.store.shard(shard).primary_index() != primary);
        history.faults.push(FaultPeriod { kind, start, end: now() });
    }

    async fn cause(&mut self, fault: Fault, shard: usize, load: &mut Load, rng: &mut Rng) {
        let (target, worker) = (&mut self.servers[rng.usize(..3)], rng.usize(..load.workers.len()));
        let duration = sleep(ms(rng.u64(500..3_500)));
        match (fault, &mut self.store) {
            (KillServer, _) => target.kill_and_restart().await,
            (FreezeServer, _) => freeze(&target.server.process, duration).await,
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
                let primary = store.shard(shard).primary();
                primary.ask::<()>("CLIENT KILL TYPE normal");
                primary.ask::<()>("CLIENT KILL TYPE pubsub");
            }
            (FlushScripts, store) => store.shard(shard).primary().ask("SCRIPT FLUSH"),
            (RestartRedis, store) => {
                store.shard(shard).0[0].restart().await;
                store.shard(shard).0[0].until_rewritten().await;
            }
            (Reshard, Store::Cluster(cluster)) => {
                cluster.migrate(&format!("{PLAIN}/{}", rng.u32(..PARTITIONS))).await
            }
            (StepClock, store) => {
                let redis = store.shard(shard).primary();
                redis.set_clock(if rng.bool() { CLOCK_STEP } else { -CLOCK_STEP });
                duration.await;
                redis.set_clock(0);
            }
            (LoseFileEnd, store) => {
                let lost = lose_file_end(&mut store.shard(shard).0[0], &load.shared, rng).await;
                load.shared.history.lock().destroyed.push(lost);
            }
            (RepeatFileEnd, store) => repeat_file_end(&mut store.shard(shard).0[0]).await,
            (FillDisk, store) => fill_disk(store.shard(shard).primary(), duration).await,
            (StopShard, store) => stop_shard(store.shard(shard), duration).await,
            (KillSentinel, Store::Sentinel(Sentinels { sentinels, .. })) => {
                let sentinel = &mut sentinels[rng.usize(..3)];
                sentinel.process.kill();
                duration.await;
                sentinel.restart();
            }
            (RestartPrimary, store) => {
                // The longest pauses end while the failover is under way.
                let pause = sleep(ms(rng.u64(..2_500)));
                kill_for(primary_and_replica(store.shard(shard))[0], pause).await;
            }
            (KillReplica, store) => {
                kill_for(primary_and_replica(store.shard(shard))[1], duration).await
            }
            (FreezeReplica, store) => {
                freeze(&primary_and_replica(store.shard(shard))[1].process, duration).await
            }
            (CutReplica, store) => {
                let nodes = store.shard(shard).nodes();
                cut_between(nodes[0], nodes[1]);
                duration.await;
                restore_links(&nodes);
            }
            (IsolatePrimary, store) => {
                let [old, new] = primary_and_replica(store.shard(shard)).map(|node| node.port);
                let nodes = store.nodes();
                let with = |port| *nodes.iter().find(|node| node.port == port).unwrap();
                isolate(with(old), &nodes);
                until("the replica is promoted", async || with(new).is_primary()).await;
                sleep(ms(rng.u64(..2_000))).await;
                restore_links(&nodes);
            }
            (_, store) => fail_over(store.shard(shard), fault).await,
        }
    }
}

fn primary_and_replica(shard: &mut Shard) -> [&mut Redis; 2] {
    let index = shard.primary_index();
    shard.0.get_disjoint_mut([index, 1 - index]).unwrap()
}

async fn freeze(process: &Process, duration: impl Future) {
    process.signal(Signal::STOP);
    duration.await;
    process.signal(Signal::CONT);
}

async fn kill_for(redis: &mut Redis, duration: impl Future) {
    redis.process.kill();
    duration.await;
    redis.restart().await;
}

fn file_length(redis: &Redis) -> u64 {
    std::fs::metadata(append_only_file(redis.dir.path())).unwrap().len()
}

/// Keeps Redis appending to its present file, until it restarts.
async fn stop_rewrites(redis: &Redis) {
    redis.ask::<()>("CONFIG SET auto-aof-rewrite-percentage 0");
    until("no rewrite is under way", async || redis.info("aof_rewrite_in_progress") == 0).await;
}

/// Cuts the file at a random byte, as a power cut would. Returns when the writes that it may have destroyed were made.
async fn lose_file_end(redis: &mut Redis, shared: &Shared, rng: &mut Rng) -> Range<u64> {
    let paused = shared.writes.write().await;
    stop_rewrites(redis).await;
    let (from, length) = (now(), file_length(redis));
    sleep(ms(300)).await;
    redis.process.kill();
    let killed = now();
    redis.restart_from(rng.u64(length..=length.midpoint(file_length(redis)))).await;
    drop(paused);
    redis.until_rewritten().await;
    from..killed
}

async fn repeat_file_end(redis: &mut Redis) {
    const MULTI: &[u8] = b"*1\r\n$5\r\nMULTI\r\n";
    stop_rewrites(redis).await;
    let length = file_length(redis) as usize;
    until("the file has grown", async || file_length(redis) as usize > length).await;
    sleep(ms(300)).await;
    redis.query::<()>(words("SHUTDOWN")).expect_err("Redis ends without an answer");
    let path = append_only_file(redis.dir.path());
    let mut bytes = std::fs::read(&path).unwrap();
    let first_script = (length..bytes.len()).find(|at| bytes[*at..].starts_with(MULTI));
    bytes.extend_from_within(first_script.unwrap_or(bytes.len())..);
    std::fs::write(path, bytes).unwrap();
    redis.restart().await;
    redis.until_rewritten().await;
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
    let [old, new] = primary_and_replica(shard);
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
