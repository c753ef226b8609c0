//! Orders and payments go through an outbox, while relays, the database, the server and Redis fail.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use fastrand::Rng;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::setting;
use crate::{outbox::Shop, support::*};

const WRITERS: u64 = 8;
const QUEUES: [&str; 2] = ["q0", "q1"];

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillRelay,
    FreezeRelay,
    StallRelay,
    RestartDatabase,
    KillServer,
    RestartRedis,
}

/// Returns the statements of a transaction that places some orders, and may pay for some earlier ones.
fn transaction(rng: &mut Rng, orders: &mut std::ops::RangeFrom<u64>, most: usize) -> (String, u64) {
    let placed: Vec<_> = orders.take(rng.usize(1..=most)).collect();
    // With this policy, each time that a row takes effect counts in the queue's total.
    let row = |id: &u64| {
        let options = r#""when":"24h","onConflict":"ON_CONFLICT_REPLACE""#;
        format!(r#"Schedule {{"queue":"q{}","id":"{id}","tags":["{id}"],{options}}}"#, id % 2)
    };
    let values: Vec<_> = placed.iter().map(|id| format!("({id}, 0)")).collect();
    let first = orders.start - rng.u64(1..4 * most as u64);
    let (method, request, last) = match rng.u8(..10) {
        0 => ("CancelByTag", r#"CONCAT('{"queues":["q*"],"tag":"', id, '"}')"#, first),
        _ => (
            "Cancel",
            r#"CONCAT('{"queue":"q', id % 2, '","id":"', id, '"}')"#,
            first + most as u64 / 4,
        ),
    };
    let paid = format!("WHERE id BETWEEN {first} AND {last} AND paid = 0");
    let statements = format!(
        "BEGIN; INSERT INTO orders VALUES {}; {}; \
         INSERT INTO delayq_outbox (method, request) SELECT '{method}', {request} FROM orders {paid}; \
         UPDATE orders SET paid = 1 {paid}",
        values.join(","),
        insert_statement(placed.iter().map(row)),
    );
    (statements, placed.len() as u64)
}

/// The table `orders` shows afterwards which transactions have committed, also where the reply was lost.
async fn write(
    url: String,
    number: u64,
    mut rng: Rng,
    committed: Arc<AtomicU64>,
    stop: CancellationToken,
) {
    let (mut orders, most) =
        ((number + 1) * 1_000_000_000.., setting("CHAOS_RATE", 300) as usize / 30 + 1);
    while !stop.is_cancelled() {
        let work = async {
            let mut sql = Sql::connect(&url).await?;
            while !stop.is_cancelled() {
                let (statements, count) = transaction(&mut rng, &mut orders, most);
                sql.try_run(&statements).await?;
                sleep(ms(if rng.u8(..100) == 0 { 3_000 } else { rng.u64(..200) })).await;
                let commits = rng.u8(..10) > 0;
                sql.try_run(if commits { "COMMIT" } else { "ROLLBACK" }).await?;
                committed.fetch_add(count * u64::from(commits), Relaxed);
            }
            Ok::<_, sqlx::Error>(())
        };
        if work.await.is_err() {
            sleep(ms(100)).await;
        }
    }
}

/// After a long run it can take minutes, so this fails only if the backlog stops shrinking.
async fn wait_for_the_backlog(sql: &mut Sql) {
    let mut left = u64::MAX;
    while left > 0 {
        left = until_some(&format!("fewer than {left} rows are left"), async || {
            sleep(ms(500)).await;
            let count = sql.run("SELECT count(*) FROM delayq_outbox WHERE error IS NULL").await;
            count[0].parse().ok().filter(|count| *count < left)
        })
        .await;
    }
}

async fn run_with_outbox(kind: DatabaseKind) {
    let seed = setting("CHAOS_SEED", 1);
    let (mut rng, mut shop, mut redis) =
        (Rng::with_seed(seed), Shop::start(kind).await, Redis::start(&[]).await);
    let address = format!("127.0.0.1:{}", free_port());
    let mut server = Server::on(&redis.url(), &["--listen", &address]).await;
    server.api().on("q0").create(QueueSettings { partitions: 3, ..Default::default() }).await;
    shop.sql.run("CREATE TABLE orders (id bigint PRIMARY KEY, paid int)").await;
    let (committed, stop) = (Arc::<AtomicU64>::default(), CancellationToken::new());
    let writer = |number| {
        tokio::spawn(write(
            shop.database.url(),
            number,
            rng.fork(),
            committed.clone(),
            stop.clone(),
        ))
    };
    let writers: Vec<_> = (0..WRITERS).map(writer).collect();

    let mut relays = Vec::from_iter((0..3).map(|_| shop.relay(&server)));
    use Fault::*;
    let kinds = [KillRelay, FreezeRelay, StallRelay, RestartDatabase, KillServer, RestartRedis];
    let (faults, mut remaining) = (setting("CHAOS_FAULTS", kinds.len() as u64), Vec::new());
    for _ in 0..faults {
        if remaining.is_empty() {
            remaining = kinds.to_vec();
            rng.shuffle(&mut remaining);
        }
        sleep(ms(rng.u64(100..800))).await;
        let is_active = |relay: &Process| {
            let log = relay.stderr();
            log.rfind("now the active one") > log.rfind("has taken over")
        };
        let active =
            until_some("a relay is active", async || relays.iter().position(is_active)).await;
        match remaining.pop().unwrap() {
            KillRelay => relays[active] = shop.relay(&server),
            FreezeRelay => {
                relays[active].signal(Signal::STOP);
                let others = || relays.iter().enumerate().filter(|it| it.0 != active);
                until("another takes over", async || others().any(|it| is_active(it.1))).await;
                sleep(ms(rng.u64(..500))).await;
                relays[active].signal(Signal::CONT);
            }
            StallRelay => {
                relays[active].signal(Signal::STOP);
                sleep(ms(rng.u64(..500))).await;
                relays[active].signal(Signal::CONT);
            }
            RestartDatabase => shop.database.restart().await,
            KillServer => {
                server.process.kill();
                server = Server::on(&redis.url(), &["--listen", &address]).await;
            }
            RestartRedis => {
                redis.restart().await;
                redis.until_rewritten().await;
            }
        }
        // A relay that starts while the database is down must wait too.
        assert!(relays.iter_mut().all(|relay| relay.exited().is_none()));
    }
    while committed.load(Relaxed) < setting("CHAOS_MESSAGES", 500) {
        sleep(ms(100)).await;
    }
    stop.cancel();
    futures_util::future::try_join_all(writers).await.unwrap();
    shop.sql = shop.database.connect().await;
    wait_for_the_backlog(&mut shop.sql).await;

    let (mut timers, mut scheduled) = (BTreeSet::new(), 0);
    for api in QUEUES.map(|queue| server.api().on(queue)) {
        timers.extend(api.list(MessageFilter::default(), 1_000).await);
        scheduled += api.stats().await.totals.unwrap().scheduled;
    }
    let unpaid = BTreeSet::from_iter(shop.sql.run("SELECT id FROM orders WHERE paid = 0").await);
    let orders: u64 = shop.sql.run("SELECT count(*) FROM orders").await[0].parse().unwrap();
    let paid = orders - unpaid.len() as u64;
    println!(
        "{kind:?}, seed {seed}: {faults} faults, {} rows, {orders} orders, {paid} paid",
        orders + paid
    );
    assert_eq!(
        Vec::from_iter(unpaid.difference(&timers).take(9)),
        [""; 0],
        "these orders have no timer"
    );
    assert_eq!(
        Vec::from_iter(timers.difference(&unpaid).take(9)),
        [""; 0],
        "these are paid or rolled back"
    );
    assert_eq!(scheduled, orders, "some rows took effect twice");
    assert!(paid > 0 && shop.status().await["refused"] == 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_postgres() {
    run_with_outbox(DatabaseKind::Postgres).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_mariadb() {
    run_with_outbox(DatabaseKind::MariaDb).await;
}
