//! The migration to the current format, while servers start, stop and are killed.

use std::process::Command;

use tokio_util::task::AbortOnDropHandle;

use super::{FORMAT_2, RELEASE_0_2_0, fixture, release_0_2_0};
use crate::support::*;

const REGISTRY: &str = "delayq:{registry}:meta";

/// Lets a server get as far as the call for the `count`th use of `step`, and kills it. Another server must then
/// find the whole fixture.
async fn kill_at(step: &str, count: usize) {
    let (sandbox, api, mut redis) =
        fixture::sandbox_at(serve(&ALLOW_LOOPBACK), fixture::opening_time()).await;
    sandbox.process.signal(Signal::STOP);
    fixture::restore(&mut redis, RELEASE_0_2_0);

    let proxy = Proxy::to(Target::Unix(sandbox.own_socket())).await;
    proxy.stop_at(format!("\r\n{step}\r\n").as_bytes(), count);
    let mut doomed = Process::spawn(&mut serve(&["--redis", &proxy.url()]));
    until("it has come to that step", async || proxy.has_stopped()).await;
    doomed.kill();
    let format: String = words(&format!("HGET {REGISTRY} format")).query(&mut redis).unwrap();
    assert_eq!(format, if step == "mark_registry" { "1" } else { "to-3" });

    sandbox.process.signal(Signal::CONT);
    release_0_2_0::check(&mut fixture::opened(RELEASE_0_2_0, sandbox, api, redis).await).await;
}

#[tokio::test]
async fn a_kill_before_any_partition_is_marked_loses_nothing() {
    kill_at("mark_registry", 1).await;
    kill_at("read_definitions", 1).await;
    kill_at("mark_partition", 1).await;
}

#[tokio::test]
async fn a_kill_among_the_partitions_loses_nothing() {
    kill_at("mark_partition", 20).await;
    kill_at("convert_partition", 1).await;
    kill_at("convert_partition", 20).await;
}

#[tokio::test]
async fn a_kill_after_the_partitions_loses_nothing() {
    kill_at("convert_definitions", 1).await;
    kill_at("finish", 1).await;
}

async fn older_store() -> Redis {
    let redis = Redis::start(&[]).await;
    fixture::restore(&mut redis.connect(), FORMAT_2);
    redis
}

#[tokio::test]
async fn servers_that_start_at_once_all_become_ready() {
    let redis = older_store().await;
    let url = redis.url();
    let servers = futures_util::future::join_all((0..4).map(|_| Server::on(&url, &[]))).await;
    let logs: String = servers.iter().map(|it| it.process.stderr()).collect();
    assert_contains(&logs, "the data in Redis is in format 3");
    for server in &servers {
        let api = server.api();
        for name in api.queue_names().await {
            assert_eq!(api.on(&name).queue().await.format, 3);
        }
        assert_eq!(api.problems().await, NONE);
    }
    assert_eq!(redis.ask::<Vec<String>>("KEYS *names-2"), NONE);
    for meta in redis.ask::<Vec<String>>("KEYS *:meta") {
        let fields: Vec<String> = redis.ask(&format!("HKEYS {meta}"));
        let older = ["was_format_2", "groups", "push", "keep_history", "chore_at", "history"];
        assert!(!fields.iter().any(|it| older.contains(&it.as_str())), "{meta}: {fields:?}");
    }
}

#[tokio::test]
async fn nothing_changes_while_an_older_server_is_heard() {
    let redis = older_store().await;
    let (before, mut connection) = (redis.contents(), redis.connect());
    let heartbeats = AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            words("PUBLISH delayq:hints:0 e1234").exec(&mut connection).unwrap();
            tokio::time::sleep(ms(100)).await;
        }
    }));
    let server = Server::starting(serve(&["--redis", &redis.url()])).await;
    until("it says why it waits", async || server.process.stderr().contains("older delayq server"))
        .await;
    let api = server.api();
    assert_eq!(
        api.client.schedule(api.request("a", NOW)).await.unwrap_err().code(),
        Code::Unavailable
    );
    let readiness = server.fetch("/readyz", &[]).await;
    assert_eq!(readiness.status, 503);
    assert_contains(&readiness.text, "older servers");
    assert!(redis.contents() == before);

    drop(heartbeats);
    until("it is ready", async || server.fetch("/readyz", &[]).await.status == 200).await;
    api.schedule("a", NOW).await;
}

#[tokio::test]
async fn a_newer_store_stops_the_server() {
    let redis = Redis::start(&[]).await;
    for format in ["4", "to-4"] {
        redis.ask::<()>(&format!("HSET {REGISTRY} format {format}"));
        let error = run(&mut serve(&["--redis", &redis.url()])).await.error();
        assert_contains(&error, "stored in format 4, and this delayq uses format 3");
    }
}

#[tokio::test]
async fn what_would_stop_this_version_is_found_before_anything_changes() {
    let redis = older_store().await;
    let (before, url) = (redis.contents(), redis.url());
    let refusal = async |flags: &[&str]| {
        let flags = [&["--redis", url.as_str()], flags].concat();
        let doctor = run(delayq().arg("doctor").args(&flags)).await;
        assert_eq!(doctor.code, Some(1), "{}", doctor.stdout);
        let server = run(&mut serve(&flags)).await;
        assert_eq!(server.code, Some(1), "{}", server.stderr);
        (server.stderr, doctor.stdout)
    };
    redis.ask::<()>("ACL SETUSER default -hscan -zlexcount -zremrangebyscore");
    let (error, doctor) = refusal(&[]).await;
    for said in [error, doctor] {
        assert_contains(&said, "ACL SETUSER default +hscan +zlexcount +zremrangebyscore");
    }
    redis.ask::<()>("ACL SETUSER default +hscan +zlexcount +zremrangebyscore -wait");
    let (error, doctor) = refusal(&["--min-replicas", "1"]).await;
    for said in [error, doctor] {
        assert_contains(&said, "ACL SETUSER default +wait");
    }
    redis.ask::<()>("CONFIG SET appendonly no");
    let (error, doctor) = refusal(&[]).await;
    assert_contains(&error, "--allow-data-loss");
    assert_contains(&doctor, "appendonly yes");
    assert!(redis.contents() == before);

    // Once the store is in use, a restart needs no flag.
    Server::on(&url, &["--allow-data-loss"]).await.stop().await;
    Server::on(&url, &[]).await;
}

fn on(redis: &Redis, mut command: Command) -> Command {
    command.args(["--redis", &redis.url()]);
    command
}

#[tokio::test]
#[ignore = "needs the binary of the latest release, which scripts/test-release builds"]
async fn the_release_is_waited_for_and_is_then_shut_out() {
    let redis = Redis::start(&[]).await;
    let mut old = Server::start(&mut on(&redis, serve_released(&[]))).await;
    let api = old.api();
    api.create(QueueSettings { partitions: 4, ..Default::default() }).await;
    api.fill(100, NOW).await;
    api.on("grouped").send(api.on("grouped").grouped("g/1", HOUR)).await;
    let leased = api.pull(10).await;

    let new = Server::starting(on(&redis, serve(&[]))).await;
    until("it waits", async || new.process.stderr().contains("older delayq server")).await;
    api.schedule("meanwhile", NOW).await;
    // A frozen server sends no heartbeats, and wakes up with its queues still cached.
    old.process.signal(Signal::STOP);
    until("it is ready", async || new.fetch("/readyz", &[]).await.status == 200).await;
    assert_eq!(new.api().ack(&leased).await, NONE);
    new.process.signal(Signal::STOP);
    old.process.signal(Signal::CONT);

    let before = redis.contents();
    let restarted = Server::start(&mut on(&redis, serve_released(&[]))).await;
    for api in [api, restarted.api()] {
        for api in ["q", "grouped", "new"].map(|queue| api.on(queue)) {
            api.client.schedule(api.request("late", NOW)).await.unwrap_err();
            api.try_pull(1, NOW, HOUR).await.unwrap_err();
            api.try_update(QueueSettings { paused: Some(true), ..Default::default() })
                .await
                .unwrap_err();
            api.delete(true).await.unwrap_err();
        }
        api.client.cancel("q", "99").await.unwrap_err();
    }
    old.process.kill();
    drop(restarted);
    assert!(redis.contents() == before);

    new.process.signal(Signal::CONT);
    assert_eq!(new.api().drain(101 - leased.len()).await.len(), 101 - leased.len());
    assert_eq!(new.api().problems().await, NONE);
}

#[tokio::test]
#[ignore = "needs the binary of the latest release, which scripts/test-release builds"]
async fn the_commands_of_the_release_work_on_this_server() {
    let w = World::start().await;
    let old = async |line: &str| {
        run(released().env("DELAYQ_SERVER", &w.server.address).args(line.split(' '))).await.ok()
    };
    old("queue create q --keep-history 1h").await;
    old("schedule q --in 1h --id a --tag t --group g hello").await;
    old("schedule q --in 1h --id b hello").await;
    assert_contains(&old("get q a").await, "hello");
    assert_contains(&old("queue list").await, "q");
    // The client reads the queue's format before it purges by tag.
    old("purge q --tag t --yes").await;
    assert_contains(&old("cancel q b").await, "cancelled");
    assert_eq!((w.state("a").await, w.state("b").await), (None, None));
}
