//! Seeded faults under load, and a check of the whole history against the promises.
//!
//! These runs are short. `scripts/chaos` sets the variables that make them long.

mod checker;
mod faults;
mod history;
mod load;
mod planted;

use std::{sync::Arc, time::Duration};

use self::{
    faults::{Stage, Store},
    history::{Window, now},
    load::{Load, Shared},
};
use crate::support::*;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

async fn play(name: &str, store: Store) {
    let (seed, min_replicas) = (setting("CHAOS_SEED", 1), setting("CHAOS_MIN_REPLICAS", 1));
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut stage = Stage::set(store, min_replicas).await;
    let shared = Arc::new(Shared::new(stage.addresses()));
    let mut load = Load::start(&shared, &mut rng, setting("CHAOS_RATE", 300)).await;

    let kinds = stage.kinds();
    let mut deck = Vec::new();
    for _ in 0..setting("CHAOS_FAULTS", kinds.len() as u64) {
        if deck.is_empty() {
            deck = kinds.clone();
            rng.shuffle(&mut deck);
        }
        tokio::time::sleep(ms(rng.u64(500..1_500))).await;
        let (kind, start) = (deck.pop().unwrap(), now());
        stage.inflict(kind, &mut load, &mut rng).await;
        shared.history.lock().faults.push(Window { kind, start, end: now() });
    }
    while (shared.history.lock().messages.len() as u64) < setting("CHAOS_MESSAGES", 0) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    load.finish().await;

    let history = shared.history.lock();
    let verdict = checker::check(&history);
    println!("{name}, seed {seed}, --min-replicas {min_replicas}: {verdict:#?}");
    assert!(
        verdict.messages > 0
            && verdict.faults > 0
            && verdict.cancelled > 0
            && verdict.order_checked > 0
            && verdict.ticks > 0
    );
    let mut expected = checker::Violations::default();
    if min_replicas == 0 {
        let found = &verdict.violations;
        (expected.lost, expected.delivered_after_cancelled) =
            (found.lost, found.delivered_after_cancelled);
    }
    assert_eq!(verdict.violations, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_one_redis() {
    let redis = Redis::start(&[]).await;
    let proxy = Proxy::to(Target::Unix(redis.socket())).await;
    play("one Redis", Store::Single(Shard(vec![redis]), proxy)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_sentinel() {
    play("Sentinel", Store::Sentinel(Sentinels::start().await)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_cluster() {
    play("Cluster", Store::Cluster(Cluster::start(true).await)).await;
}
