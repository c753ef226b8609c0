//! A backup is taken while servers serve, and restores to a store that answers as the old one did.

use std::{collections::BTreeSet, fs, os::unix::fs::PermissionsExt};

use super::{answers::Answers, backup_path, direct, everything, failure};
use crate::support::*;

const FIXTURE: &str = "tests/fixtures/backup-1.bin";

#[tokio::test]
async fn a_restored_store_answers_as_the_old_one_did_with_any_partitions() {
    let ((w, mut endpoint), (_folder, file)) = (push_world().await, backup_path());
    everything::fill(&w, &endpoint.url).await;
    let before = Answers::of(&w).await;
    let said = direct(&["backup", &file, "--redis", &w.redis.url()]).await.ok();
    assert_contains(
        &said,
        "backed up 8 queues, 722 messages, 2 schedules, 5 ended ids and 20 histories",
    );
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    before.assert_same(&w).await;
    let before = before.with_seen(&[
        "hooks: acme/1",
        "orders: due",
        "ordered: a/second",
        "ordered: b/",
        "ordered: c/2",
    ]);

    let other = "--partitions orders=3 --partitions packed=1 --partitions digests=1 --partitions rows=6 \
                 --partitions ordered=4 --partition-by-group ordered";
    for flags in ["", other] {
        let redis = Redis::start(&[]).await;
        let url = redis.url();
        direct(&Vec::from_iter(
            ["restore", &file, "--redis", &url].into_iter().chain(flags.split_whitespace()),
        ))
        .await
        .ok();
        let server = Server::on(&url, &ALLOW_LOOPBACK).await;
        let api = server.api();
        assert_eq!(
            api.on("orders").queue().await.settings.unwrap().partitions,
            if flags.is_empty() { 4 } else { 3 }
        );
        api.on("packed").until_packed(everything::PACKED as u64).await;
        before.assert_same(&api).await;
        everything::check_what_follows(&api, Some(&mut endpoint)).await;
    }
}

#[tokio::test]
#[ignore = "writes a fixture to the path in WRITE_FIXTURE"]
async fn write_the_fixture() {
    let redis = Redis::in_2100(0).await;
    let server = Server::on(&redis.url(), &ALLOW_LOOPBACK).await;
    everything::fill(&server.api(), "http://127.0.0.1:1").await;
    direct(&["backup", &std::env::var("WRITE_FIXTURE").unwrap(), "--redis", &redis.url()])
        .await
        .ok();
}

#[tokio::test]
async fn the_fixture_restores() {
    let redis = Redis::in_2100(60).await;
    assert_contains(
        &direct(&["restore", FIXTURE, "--redis", &redis.url()]).await.ok(),
        "8 queues, 722 messages",
    );
    let server = Server::on(&redis.url(), &ALLOW_LOOPBACK).await;
    everything::check_what_follows(&server.api(), None).await;
}

#[tokio::test]
async fn it_has_every_message_that_is_pending_throughout_whatever_happens_to_it() {
    const COUNT: usize = 6_000;
    let (w, (_folder, file)) = (World::start().await, backup_path());
    let target = w.on("a-target");
    w.create(QueueSettings { partitions: 2, ..packing(HOUR) }).await;
    w.fill(COUNT, 2 * HOUR).await;
    w.until_packed(COUNT as u64).await;
    w.cancel("0").await;
    let source = w.on("source");
    let copying = QueueSettings { copy_to: vec![target.queue.clone()], ..Default::default() };
    source
        .create(QueueSettings { rate_limit: Some(RateLimit { count: 200, per: None }), ..copying })
        .await;
    source.fill(3_000, NOW).await;

    let proxy = Proxy::to(Target::Unix(w.redis.socket())).await;
    proxy.delay(ms(10));
    let changing = async {
        let mut rng = fastrand::Rng::with_seed(3);
        loop {
            for _ in 0..20 {
                let delay = [NOW, 2 * HOUR, 3 * HOUR][rng.usize(..3)];
                let _ = w.client.reschedule("q", &rng.usize(1..COUNT).to_string(), delay).await;
            }
            let due = w.pull(20).await;
            if !due.is_empty() {
                w.nack(&due, [NackAction::Release, NackAction::Dead][rng.usize(..2)], None).await;
            }
            w.update(packing([NOW, HOUR][rng.usize(..2)])).await;
        }
    };
    tokio::select! {
        finished = async { direct(&["backup", &file, "--redis", &proxy.url()]).await } => drop(finished.ok()),
        () = changing => {}
    }

    let restored = World::start().await;
    direct(&["restore", &file, "--redis", &restored.redis.url()]).await.ok();
    let stats = restored.stats().await;
    assert_eq!((stats.scheduled + stats.dead, restored.get("0").await), (COUNT as u64 - 1, None));
    restored.on("source").update(QueueSettings { paused: Some(true), ..Default::default() }).await;
    let mut fanned_out = BTreeSet::new();
    for queue in ["source", "a-target"] {
        fanned_out.extend(restored.on(queue).list(MessageFilter::default(), 1_000).await);
    }
    assert_eq!(fanned_out.len(), 3_000);
}

#[tokio::test]
async fn cancel_allows_for_deliveries_since_the_backup_and_a_lease_costs_no_attempt() {
    let (w, restored) = (World::start().await, World::start().await);
    w.schedule("leased", NOW).await;
    w.take(HOUR).await;
    w.send_all([w.request("due", NOW), w.request("later", HOUR)]).await;
    let pipe = format!(
        "\"$0\" backup - --redis {} | \"$0\" restore - --redis {}",
        w.redis.url(),
        restored.redis.url()
    );
    run(std::process::Command::new("bash")
        .args(["-o", "pipefail", "-c", &pipe])
        .arg(delayq().get_program()))
    .await
    .ok();
    assert_eq!(restored.cancel("due").await, CancelOutcome::Interrupted);
    assert_eq!(restored.cancel("later").await, CancelOutcome::Cancelled);
    let again = restored.take(HOUR).await;
    assert_eq!((&*message(&again).id, message(&again).attempt), ("leased", 1));
}

#[tokio::test]
async fn a_damaged_file_and_a_store_that_is_not_empty_are_refused() {
    let (w, (folder, file)) = (World::start().await, backup_path());
    let (url, empty) = (w.redis.url(), Redis::start(&[]).await);
    w.fill(100, HOUR).await;
    direct(&["backup", &file, "--redis", &url]).await.ok();
    assert_contains(&direct(&["restore", &file, "--redis", &url]).await.error(), "not empty");
    assert_eq!(w.stats().await.scheduled, 100);
    assert_contains(
        &direct(&["backup", &file, "--redis", &url, "--prefix", "typo"]).await.error(),
        "no store",
    );

    let (whole, bad) = (fs::read(&file).unwrap(), folder.path().join("bad"));
    let mut changed = whole.clone();
    changed[whole.len() / 2] ^= 1;
    for (bytes, cause) in [
        (&whole[..whole.len() - 1], "cut short"),
        (&changed, "damaged"),
        (b"[queues]", "not a backup"),
    ] {
        fs::write(&bad, bytes).unwrap();
        assert_contains(
            &direct(&["restore", bad.to_str().unwrap(), "--redis", &empty.url()]).await.error(),
            cause,
        );
        assert_eq!(empty.contents().len(), 0);
    }
    assert_contains(
        &direct(&["backup", bad.to_str().unwrap(), "--redis", &url]).await.error(),
        "is not a backup",
    );

    let mut piped =
        Process::with_input(delayq().args(["restore", "-", "--redis", &empty.url()]), &changed);
    assert_contains(&piped.finish().await.error(), "damaged");
    let server = Server::starting(serve(&["--redis", &empty.url()])).await;
    until("it says why it waits", async || server.process.stderr().contains("did not finish"))
        .await;
    direct(&["restore", &file, "--redis", &empty.url()]).await.ok();
    until("it serves", async || server.fetch("/readyz", &[]).await.status == 200).await;
    assert_eq!(server.api().stats().await.scheduled, 100);
}

#[tokio::test]
async fn a_full_disk_keeps_the_last_backup_and_a_full_redis_is_named() {
    let (w, (folder, file)) = (World::start().await, backup_path());
    let url = w.redis.url();
    w.schedule("first", HOUR).await;
    direct(&["backup", &file, "--redis", &url]).await.ok();
    let (first, mut rng) = (fs::read(&file).unwrap(), fastrand::Rng::with_seed(1));
    let random = Vec::from_iter((0..200_000).map(|_| rng.u8(..)));
    for _ in 0..100 {
        w.send(w.request("", HOUR).with_data(random.clone())).await;
    }
    let mut limited =
        in_shell("trap '' XFSZ; ulimit -f 100", delayq().args(["backup", &file, "--redis", &url]));
    assert_contains(&run(&mut limited).await.error(), "cannot write");
    assert_eq!((fs::read(&file).unwrap(), folder.path().read_dir().unwrap().count()), (first, 1));

    direct(&["backup", &file, "--redis", &url]).await.ok();
    let small = Redis::start(&["--maxmemory", "10mb"]).await;
    assert_contains(
        &direct(&["restore", &file, "--redis", &small.url()]).await.error(),
        "out of memory",
    );
    let moving = failure(direct(&["move", "--redis", &url, "--to", &small.url()]).await);
    assert!(moving.contains("out of memory") && moving.contains("serves again"), "{moving}");
    w.schedule("second", HOUR).await;
    small.ask::<()>("CONFIG SET maxmemory 0");
    assert_contains(
        &direct(&["restore", &file, "--redis", &small.url()]).await.ok(),
        "101 messages",
    );
}

#[tokio::test]
async fn a_damaged_record_is_carried_and_a_damaged_page_is_reported() {
    let (mut w, (_folder, file), restored) =
        (World::start().await, backup_path(), World::start().await);
    w.server.expect_damage();
    w.create(packing(HOUR)).await;
    w.fill(100, 2 * HOUR).await;
    w.until_packed(100).await;
    w.schedule("hurt", MINUTE).await;
    w.redis.edit("delayq:{q/0}:records", "hurt", |bytes| bytes.truncate(3));
    w.redis.edit("delayq:{q/0}:pages", "1:data", |bytes| *bytes.last_mut().unwrap() ^= 1);
    let (from, to) = (w.redis.url(), restored.redis.url());
    assert_contains(
        &failure(direct(&["move", "--redis", &from, "--to", &to]).await),
        "1 damaged page",
    );
    assert_contains(&direct(&["backup", &file, "--redis", &from]).await.error(), "1 damaged page");
    direct(&["restore", &file, "--redis", &to]).await.ok();
    assert_eq!(restored.state("hurt").await, Some(State::Dead));
}
