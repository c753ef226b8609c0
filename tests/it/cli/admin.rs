//! The operator's commands.

use serde_json::Value;

use crate::support::*;

#[tokio::test]
async fn queues_are_created_changed_listed_and_deleted() {
    let w = World::start().await;
    let cli = async |line: &str| w.server.cli(&line.split(' ').collect::<Vec<_>>()).await;
    assert_contains(&cli("queue list").await.ok(), "no queues yet");
    cli("queue create q --partitions 2 --capacity 5000 --retry 1s,1m").await.ok();
    let changed =
        cli("queue update q --rate-limit 100/m --keep-done 1d --default-retry").await.ok();
    for part in ["100 every 1m", "5,000", "16 attempts"] {
        assert_contains(&changed, part);
    }
    assert_contains(&cli("queue update q").await.error(), "at least one setting");
    cli("queue pause q").await.ok();
    w.fill(1_200, 24 * HOUR + 30 * SECOND).await;
    assert_eq!(
        cli("queue list").await.ok(),
        "QUEUE       SCHEDULED  OVERDUE  LEASED  DEAD  HELD  SUBSCRIBERS  NEXT DUE  STATUS\n\
         q (paused)      1,200        0       0     0     0            0  in 1d     paused\n"
    );
    let shown: Value = serde_json::from_str(&cli("queue show q --json").await.ok()).unwrap();
    assert!(
        shown["stats"]["totals"]["scheduled"] == 1_200
            && shown["settings"]["keep_done"] == "86400s"
    );
    assert_contains(&cli("forecast q --to 3d --bucket 1d").await.ok(), "1,200  ########");

    assert_contains(&cli("queue delete q").await.error(), "holds 1,200 messages; --force");
    let declined = cli("queue delete q --force").await;
    assert_contains(&declined.stderr, "Delete queue q with 1,200 messages? [y/N]");
    assert_eq!((declined.code, w.stats().await.scheduled), (Some(1), 1_200));
    cli("queue delete q --force --yes").await.ok();
    assert_contains(&cli("queue show q").await.error(), "no queue q");
}

#[tokio::test]
async fn purge_and_redrive_show_the_count_and_ask() {
    let w = World::start().await;
    w.fill(30, NOW).await;
    w.nack(&w.pull(12).await, NackAction::Dead, None).await;
    let answering = async |line: &str, input: &[u8]| {
        Process::with_input(&mut w.server.command(&line.split(' ').collect::<Vec<_>>()), input)
            .finish()
            .await
    };
    assert_contains(&answering("purge q", b"y\n").await.error(), "--all");
    assert_eq!(
        answering("purge q --id-prefix 2 --dry-run", b"").await.ok(),
        "11 messages would be purged\n"
    );
    assert_eq!(answering("purge q --all", b"no\n").await.code, Some(1));
    let agreed = answering("redrive q --all --spread 1h", b"y\n").await;
    assert_contains(&agreed.stderr, "Redrive 12 dead letters of queue q?");
    assert_eq!(agreed.ok(), "12 dead letters redriven\n");
    assert_eq!(answering("purge q 0 1 absent --yes", b"").await.ok(), "2 messages purged\n");
    assert_eq!(answering("purge q --due-before 2h --yes", b"").await.ok(), "28 messages purged\n");
}

#[tokio::test]
async fn tables_line_up_and_keep_users_text_inert() {
    let w = World::start().await;
    let hostile = "\u{1b}]0;x\u{7}\r\n";
    w.send(w.request("订单", HOUR).with_text(hostile)).await;
    w.schedule(hostile, HOUR).await;
    let _stream = w.open(SubscribeRequest { consumer: hostile.into(), ..Default::default() }).await;
    w.server
        .cli(&[
            "recurring",
            "put",
            "q",
            hostile,
            "go",
            "--cron",
            "0 9 * * *",
            "--zone",
            "Asia/Tokyo",
        ])
        .await
        .ok();
    for command in [&["list", "q"][..], &["queue", "show", "q"], &["recurring", "list", "q"]] {
        let shown = w.server.cli(command).await.ok();
        assert!(
            shown.contains("\\u{1b}]0;x") && !shown.contains(['\u{1b}', '\u{7}', '\r']),
            "{shown}"
        );
    }
    let table = w.server.cli(&["list", "q"]).await.ok().replace("订单", "wide");
    assert_eq!(
        table.lines().map(|line| line.find("STATE").or(line.find("scheduled"))).collect::<Vec<_>>(),
        [Some(21); 3]
    );
    w.server.cli(&["recurring", "delete", "q", hostile]).await.ok();
    assert_contains(&w.server.cli(&["completions", "bash"]).await.ok(), "redrive");
}

#[tokio::test]
async fn doctor_says_what_could_be_lost_and_how_to_mend_it() {
    let w = World::start().await;
    w.redis.ask::<()>("CONFIG SET appendfsync always");
    let healthy = w.server.cli(&["doctor"]).await.ok();
    for check in ["version", "persistence", "eviction", "memory", "clock"] {
        assert_contains(&healthy, &format!("fine     {check}"));
    }
    w.redis.ask::<()>("CONFIG SET appendonly no maxmemory 1gb maxmemory-policy allkeys-lru");
    let unsafe_redis =
        run(delayq().args(["doctor", "--redis", &w.redis.url(), "--min-replicas", "1"])).await;
    for part in ["Set appendonly yes", "noeviction", "0 online, 1 required", "round trip"] {
        assert_contains(&unsafe_redis.stdout, part);
    }
    assert_contains(&unsafe_redis.error(), "3 dangers");
}

#[tokio::test]
async fn bench_checks_its_messages_and_cleans_up() {
    let w = World::start().await;
    let line = "bench batch single cancel burst fan-out idle --messages 300 --rate 100 --duration 300ms --streams 20 --json";
    let report = w.server.cli(&line.split(' ').collect::<Vec<_>>()).await.ok();
    let measures: Vec<Value> =
        report.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        measures.len() == 10 && measures[1]["name"] == "drain" && measures[1]["messages"] == 300,
        "{report}"
    );
    assert_eq!(
        w.admin().list_queues(ListQueuesRequest::default()).await.unwrap().into_inner().queues,
        []
    );
}

#[tokio::test]
async fn one_retry_flag_leaves_the_rest_of_the_policy() {
    let w = World::start().await;
    w.server.cli(&["queue", "create", "q", "--retry", "1m,1h"]).await.ok();
    w.server.cli(&["queue", "update", "q", "--max-attempts", "9"]).await.ok();
    let shown = w.server.cli(&["queue", "update", "q", "--retry-jitter", "0.5"]).await.ok();
    assert_contains(&shown, "9 attempts: 1m, 1h; jitter 0.5");
}
