//! A move loses nothing, and the two stores never deliver at once.

use super::{answers::Answers, backup_path, direct, everything, failure};
use crate::support::*;

/// Starts a Redis whose user has only the documented commands, and returns its URL.
async fn managed_redis() -> (Redis, String) {
    let redis = Redis::with_port(&[]).await;
    let rule = include_str!("../../../docs/deployment.md").split("ACL SETUSER").nth(1).unwrap();
    let rule = Vec::from_iter(rule.split("```").next().unwrap().split_whitespace()).join(" ");
    redis.ask::<()>(&format!("ACL SETUSER {}", rule.replace("PASSWORD", "hunter2")));
    let url = format!("redis://delayq:hunter2@{}", redis.address());
    (redis, url)
}

#[tokio::test]
async fn a_store_goes_from_its_own_redis_to_a_managed_one_to_a_cluster_and_back() {
    let (home, mut endpoint) = (tempfile::TempDir::new().unwrap(), Endpoint::start().await);
    let [first, last] =
        ["first", "last"].map(|name| home.path().join(name).to_str().unwrap().to_owned());
    let ((managed, managed_url), cluster) = (managed_redis().await, Cluster::start(true).await);
    let cluster_url = cluster.url();
    let mut server = Server::start(serve(&ALLOW_LOOPBACK).args(["--data-dir", &first])).await;
    everything::fill(&server.api(), &endpoint.url).await;
    let before = Answers::of(&server.api()).await;

    let steps: [(&[&str], [&str; 2]); 3] = [
        (&["--data-dir", &first, "--to", &managed_url], ["--redis", &managed_url]),
        (
            &[
                "--redis",
                &managed_url,
                "--to",
                &cluster_url,
                "--partitions",
                "orders=12",
                "--partitions",
                "packed=6",
            ],
            ["--redis", &cluster_url],
        ),
        (
            &["--redis", &cluster_url, "--to-data-dir", &last, "--partitions", "packed=1"],
            ["--data-dir", &last],
        ),
    ];
    for (flags, target) in steps {
        let moved = direct(&[&["move"], flags].concat()).await;
        assert!(!moved.stdout.contains("hunter2") && !moved.stderr.contains("hunter2"));
        assert_contains(&moved.ok(), "moved 8 queues, 722 messages");
        let old = server.api().on("orders");
        for refused in [
            old.try_once(old.request("late", NOW)).await,
            old.on("new").try_once(old.on("new").request("", NOW)).await,
        ] {
            let status = refused.unwrap_err();
            assert!(
                status.code() == Code::Unavailable && status.message().contains("delayq move"),
                "{status}"
            );
        }
        server.stop().await;
        server = Server::start(serve(&ALLOW_LOOPBACK).args(target)).await;
        before.assert_same(&server.api()).await;
    }
    // The deep check that the test runs also tries this optional command.
    let denied = managed.ask::<Vec<redis::Value>>("ACL LOG");
    assert!(denied.iter().all(|entry| format!("{entry:?}").contains("config|get")), "{denied:?}");

    let (_folder, file) = backup_path();
    let running = direct(&["backup", &file, "--data-dir", &last]).await.ok();
    server.stop().await;
    let stopped = direct(&["backup", &file, "--data-dir", &last]).await.ok();
    assert_eq!(running.split(", in ").next(), stopped.split(", in ").next());
    let server = Server::start(serve(&ALLOW_LOOPBACK).args(["--data-dir", &last])).await;
    assert_eq!(
        server.api().on("ordered").cancel("c/2").await,
        CancelOutcome::Cancelled,
        "no claim was lost"
    );
    everything::check_what_follows(&server.api(), Some(&mut endpoint)).await;
}

#[tokio::test]
async fn it_stops_claims_and_waits_for_leases_and_what_is_still_leased_uses_no_attempt() {
    let (w, target) = (World::start().await, Redis::start(&[]).await);
    w.send_all(["finishes", "hangs"].map(|id| w.request(id, NOW))).await;
    let leased = w.pull(2).await;
    let flags =
        ["move", "--redis", &w.redis.url(), "--to", &target.url(), "--grace"].map(String::from);
    let mut patient = Process::spawn(delayq().args(&flags).arg("1h"));
    let has_stopped_claims = async || w.redis.ask::<bool>("HEXISTS delayq:{q/0}:meta closed");
    until("claims have stopped", has_stopped_claims).await;
    w.send_all(["waits", "cancelled"].map(|id| w.request(id, NOW))).await;
    assert_eq!((w.pull(9).await, w.ack(&leased[..1]).await), (vec![], vec![]));
    assert_eq!(w.cancel("cancelled").await, CancelOutcome::Cancelled);
    assert!(w.queue().await.delay_causes().eq([DelayCause::Moving]));
    assert_contains(&w.server.cli(&["doctor"]).await.stdout, "has stopped all claims");
    patient.signal(Signal::INT);
    assert_contains(&failure(patient.finish().await), "the source serves again");
    assert!(!has_stopped_claims().await);

    assert_contains(&run(delayq().args(&flags).arg("0s")).await.ok(), "1 message was still leased");
    let server = Server::on(&target.url(), &[]).await;
    assert_eq!(server.api().cancel("waits").await, CancelOutcome::Cancelled);
    let again = server.api().pull(9).await;
    assert_eq!((ids(&again), message(&again[0]).attempt), (vec!["hangs"], 1));
}

#[tokio::test]
async fn an_abort_opens_the_source_again_unless_the_target_has_served() {
    let (w, target, other) = (World::start().await, Redis::start(&[]).await, World::start().await);
    let (from, to, elsewhere) = (w.redis.url(), target.url(), other.redis.url());
    let moving = async |to: &str, more: &[&str]| {
        direct(&[&["move", "--redis", &from, "--to", to], more].concat()).await
    };
    w.schedule("a", NOW).await;
    let mut stream = w.on("idle").subscribe(1, HOUR).await;
    moving(&to, &[]).await.ok();
    assert_contains(&w.server.cli(&["doctor"]).await.stdout, "has moved it");
    assert_contains(&direct(&["doctor", "--redis", &from]).await.stdout, "has moved it");
    assert_contains(&moving(&to, &[]).await.ok(), "already been moved");
    assert_contains(&moving(&elsewhere, &[]).await.error(), "another target");
    assert_contains(&moving(&elsewhere, &["--abort"]).await.error(), "not the target");
    direct(&["doctor", "--deep", "--redis", &to]).await;
    assert_contains(&moving(&to, &["--abort"]).await.ok(), "serves again");
    assert!(!target.ask::<bool>("EXISTS delayq:{q/0}:records"));
    w.on("idle").schedule("b", NOW).await;
    w.on("idle").ack(&stream.take(1).await).await;

    let server = Server::starting(serve(&["--redis", &to])).await;
    until("it says why it waits", async || server.process.stderr().contains("did not finish"))
        .await;
    moving(&to, &[]).await.ok();
    until("it serves", async || server.fetch("/readyz", &[]).await.status == 200).await;
    assert_contains(&moving(&to, &["--abort"]).await.error(), "has used the target");
    assert_eq!(ids(&server.api().pull(9).await), ["a"]);

    direct(&["move", "--redis", &to, "--to", &to, "--to-prefix", "next", "--grace", "0s"])
        .await
        .ok();
    assert_contains(&moving(&to, &["--abort"]).await.error(), "has used the target");
}

#[tokio::test]
async fn the_old_copy_is_deleted_once_the_target_has_served_and_the_store_can_then_come_back() {
    let (w, target) = (World::start().await, Redis::start(&[]).await);
    let (from, to) = (w.redis.url(), target.url());
    let moving = async |from: &str, to: &str, more: &[&str]| {
        direct(&[&["move", "--redis", from, "--to", to], more].concat()).await
    };
    w.schedule("a", NOW).await;
    moving(&from, &to, &[]).await.ok();
    assert_contains(&moving(&from, &to, &["--delete-source"]).await.error(), "no server has used");
    Server::on(&to, &[]).await.stop().await;
    assert_contains(&moving(&to, &from, &["--delete-source"]).await.error(), "has not been moved");
    assert_contains(&moving(&to, &from, &[]).await.error(), "--delete-source");
    let (_folder, file) = backup_path();
    let backup = async || failure(direct(&["backup", &file, "--redis", &from]).await);
    assert_contains(&backup().await, "the file is written");
    moving(&from, &to, &["--delete-source"]).await.ok();
    assert_contains(&backup().await, "moved and then deleted");
    assert!(!w.redis.ask::<bool>("EXISTS delayq:{q/0}:records"));
    assert_eq!(w.try_once(w.request("late", NOW)).await.unwrap_err().code(), Code::Unavailable);
    moving(&to, &from, &[]).await.ok();
    assert_eq!(ids(&Server::on(&from, &[]).await.api().pull(9).await), ["a"]);
}

#[tokio::test]
async fn partitions_that_would_split_a_group_are_refused_and_the_source_serves_on() {
    let (w, target) = (World::start().await, Redis::start(&[]).await);
    w.send(w.request("no prefix", HOUR).with_group("g")).await;
    let flags = ["move", "--redis", &w.redis.url(), "--to", &target.url()].map(String::from);
    for (more, cause) in [
        ("--partitions typo=2", "no queue typo"),
        ("--partitions q=2", "--partition-by-group q"),
        ("--partitions q=2 --partition-by-group q", "must start with \"g/\""),
    ] {
        let refused = run(delayq().args(&flags).args(more.split(' '))).await;
        assert!(!refused.stderr.contains("stopping claims"), "{}", refused.stderr);
        assert_contains(&failure(refused), cause);
        assert_eq!(w.state("no prefix").await, Some(State::Scheduled));
    }
    run(delayq().args(&flags)).await.ok();
    let repeated = run(delayq().args(&flags).args(["--partitions", "q=2"])).await;
    assert_contains(&failure(repeated), "other partitions than these");
}
