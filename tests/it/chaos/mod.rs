//! Injects seeded faults under load, and then checks the whole history against the delivery
//! guarantees.
//!
//! These runs are short. `scripts/chaos` sets the variables that make them long.

mod business_time;
mod checker;
mod checker_tests;
mod deployment;
mod digest_checker;
mod digests;
mod faults;
mod group_checker;
mod history;
mod load;
mod outbox;
mod packing;
mod push_checker;
mod report;
mod shared;
mod webhooks;
mod workers;

use std::{sync::Arc, time::Duration};

use tokio::sync::Semaphore;

use self::{
    deployment::{Deployment, Store},
    history::{Fault, FaultPeriod, PLAIN, now},
    load::Load,
    shared::Shared,
};
use crate::support::*;

/// A run has three servers under a steady load. With more runs on two cores, claims outlast their leases.
static CONCURRENT_RUNS: Semaphore = Semaphore::const_new(2);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// With `targets`, the store is moved to each in turn, and there are no other faults unless they are asked for.
async fn run_chaos(name: &str, store: Store, targets: Vec<Store>) {
    let seed = setting("CHAOS_SEED", 1);
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut deployment = Deployment::start(store).await;
    let shared = Arc::new(Shared::new(deployment.addresses()));
    let mut load = Load::start(&shared, &mut rng, setting("CHAOS_RATE", 300)).await;

    packing::shorten_pack_after(&shared, deployment.store.nodes()).await;
    let packing = tokio::spawn(packing::keep_packing(shared.clone()));
    until("messages have been delivered", async || shared.history.lock().deliveries.len() > 800)
        .await;
    until("messages have been packed", async || shared.stats(PLAIN).await.packed > 0).await;
    let has_moves = !targets.is_empty();
    for target in targets {
        let start = now();
        deployment.move_to(target, &mut rng).await;
        shared.history.lock().faults.push(FaultPeriod { kind: Fault::Move, start, end: now() });
        let delivered = shared.history.lock().deliveries.len();
        until("the target delivers", async || {
            shared.history.lock().deliveries.len() > delivered + 1_500
        })
        .await;
    }
    let mut kinds = deployment.kinds();
    if let Ok(only) = std::env::var("CHAOS_ONLY") {
        kinds.retain(|kind| only.split(',').any(|name| name == format!("{kind:?}")));
        assert!(!kinds.is_empty(), "CHAOS_ONLY names no fault of this topology");
    }
    let mut remaining = Vec::new();
    for _ in 0..setting("CHAOS_FAULTS", if has_moves { 0 } else { kinds.len() as u64 }) {
        if remaining.is_empty() {
            remaining = kinds.clone();
            rng.shuffle(&mut remaining);
        }
        tokio::time::sleep(ms(rng.u64(500..1_500))).await;
        deployment.inject(remaining.pop().unwrap(), &mut load, &mut rng).await;
    }
    while (shared.history.lock().messages.len() as u64) < setting("CHAOS_MESSAGES", 0) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    load.finish().await;
    let times_packed = packing.await.unwrap();

    let api = Api { client: shared.clients[0].clone(), queue: PLAIN.into() };
    assert_eq!(api.problems().await, NONE);

    let mut history = shared.history.lock();
    history.releases = deployment.releases();
    let report = checker::check(&history);
    println!("{name}, seed {seed}: {report:#?}");
    println!("{} failovers; messages were found packed {times_packed} times", history.failovers);
    assert!(
        report.messages > 0
            && report.faults > 0
            && report.cancelled > 0
            && report.order_checked_during_faults > 0
            && report.ticks > 0
            && report.group_order_checked > 0
            && report.cancelled_by_tag > 0
            && report.poison_messages > 0
            && report.updated > 0
            && report.items > report.digests
            && report.deaths > 0
            && report.replays > 0
            && report.held > 0
            && report.with_a_window > report.held
            && report.pushed > report.push_order_checked
            && report.push_order_checked > 0
    );
    assert_eq!(report.violations, report::Violations::default());
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_one_redis() {
    let _permit = CONCURRENT_RUNS.acquire().await;
    let redis = Redis::with_fake_clock().await;
    let proxy = Proxy::to(Target::Unix(redis.socket())).await;
    run_chaos("one Redis", Store::Single(Shard(vec![redis]), proxy), Vec::new()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_sentinel() {
    let _permit = CONCURRENT_RUNS.acquire().await;
    run_chaos("Sentinel", Store::Sentinel(Sentinels::on(Network::Proxied).await), Vec::new()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_cluster() {
    let _permit = CONCURRENT_RUNS.acquire().await;
    run_chaos("Cluster", Store::Cluster(Cluster::on(Network::Proxied, true).await), Vec::new())
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_through_moves() {
    let _permit = CONCURRENT_RUNS.acquire().await;
    let single = async || {
        let redis = Redis::with_fake_clock().await;
        let proxy = Proxy::to(Target::Unix(redis.socket())).await;
        Store::Single(Shard(vec![redis]), proxy)
    };
    let targets = vec![Store::Cluster(Cluster::start(true).await), single().await];
    run_chaos("moves", single().await, targets).await;
}
