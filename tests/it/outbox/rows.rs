//! What each row does, and in which order.

use std::time::SystemTime;

use super::*;

on_each_database!(each_method_works_and_bad_rows_block_nothing, only_committed_rows_take_effect);

async fn each_method_works_and_bad_rows_block_nothing(kind: DatabaseKind) {
    let (w, mut shop) = (World::start().await, Shop::start(kind).await);
    let long = "é".repeat(400_000);
    shop.sql
        .insert([
            &on_message("Cancel", "q", "kept"),
            &schedule("q", "kept"),
            "Schedule {",
            "Shedule {}",
            r#"Schedule {"queue":"q","when":"soon 🙂"}"#,
            r#"Schedule {"queue":"q","id":"kept","when":"1h","onConflict":"ON_CONFLICT_FAIL"}"#,
            &on_message("Hold", "q", "missing"),
            &on_message("Cancel", "unused", "missing"),
            r#"Reschedule {"queue":"q","id":"missing","when":"1h"}"#,
            &schedule("q", "cancelled"),
            &on_message("cancel", "q", "cancelled"),
            &schedule("q", "held"),
            &on_message("Hold", "q", "held"),
            &schedule("q", "resumed"),
            &on_message("Hold", "q", "resumed"),
            &on_message("Resume", "q", "resumed"),
            r#"Schedule {"queue":"other","id":"before","when":"1h","tags":["t"]}"#,
            r#"CancelByTag {"queues":["*"],"tag":"t"}"#,
            r#"Schedule {"queue":"other","id":"after","when":"1h","tags":["t"]}"#,
            &format!(r#"Schedule {{"queue":"q","id":"long🙂","when":"1h","text":"{long}"}}"#),
            r#"Reschedule {"queue":"q","id":"long🙂","when":"0s"}"#,
            r#"Schedule {"queue":"unnamed","when":"1h"}"#,
            r#"Schedule {"queue":"unnamed","when":"1h"}"#,
        ])
        .await;
    let relay = shop.relay(&w.server);
    shop.until_waiting(0).await;

    assert_eq!(w.list(MessageFilter::default(), 100).await, ["long🙂", "kept", "resumed", "held"]);
    assert!(message(&w.take(HOUR).await).bytes() == long.as_bytes());
    assert_eq!(w.on("other").list(MessageFilter::default(), 100).await, ["after"]);
    assert_eq!(w.on("unnamed").stats().await.scheduled, 2);
    let status = shop.database.cli(&["status"]).await.ok();
    for part in [
        "refused  5",
        "not valid JSON",
        "did you mean Schedule?",
        "soon",
        "already in",
        "no message",
    ] {
        assert_contains(&status, part);
    }
    assert!(!relay.stderr().contains("soon"), "{}", relay.stderr());

    assert_contains(&shop.database.cli(&["retry", "7", "8"]).await.error(), "[8]");
    w.schedule("missing", HOUR).await;
    assert_contains(&shop.database.cli(&["retry", "7"]).await.stderr, "out of order");
    w.until_state("missing", Some(State::Held)).await;
}

#[tokio::test]
async fn updates_and_items_take_effect_in_order() {
    let (w, mut shop) = (World::start().await, Shop::start(DatabaseKind::Postgres).await);
    let cancelled = w.send(w.item("gone", "first", HOUR, 0)).await.id;
    let item = |key: &str, text: &str| {
        format!(
            r#"Schedule {{"queue":"q","text":"{text}","when":"1h","digest":{{"key":"{key}","maxItems":2}}}}"#
        )
    };
    shop.sql
        .insert([
            r#"Schedule {"queue":"q","id":"a","when":"1h","text":"old","headers":{"h":"v"}}"#,
            r#"Update {"queue":"q","id":"a","text":"new"}"#,
            r#"Update {"queue":"q","id":"missing","text":"new"}"#,
            &item("k", "1"),
            &item("gone", "second"),
            &on_message("Cancel", "q", &cancelled),
            &item("k", "2"),
        ])
        .await;
    let _relay = shop.relay(&w.server);
    shop.until_waiting(0).await;

    let updated = w.get("a").await.unwrap();
    assert_eq!((updated.bytes(), updated.headers.len()), (&b"new"[..], 1));
    assert_eq!(
        Vec::from_iter(message(&w.take(HOUR).await).items.iter().map(Item::bytes)),
        [b"1", b"2"]
    );
    assert_eq!(w.list(in_state(State::Scheduled), 9).await, ["a"]);
    assert_eq!(shop.status().await["refused"], 1);
}

async fn only_committed_rows_take_effect(kind: DatabaseKind) {
    let (w, mut shop) = (World::start().await, Shop::start(kind).await);
    let _relays = [shop.relay(&w.server), shop.relay(&w.server)];
    let (mut slow, mut failing) = (shop.database.connect().await, shop.database.connect().await);
    let started = SystemTime::now();
    slow.run("BEGIN").await;
    failing.run("BEGIN").await;
    w.let_pass(ms(200)).await;
    slow.insert([schedule("q", "slow")]).await;
    let inserted = SystemTime::now();
    failing.insert([schedule("q", "failing")]).await;
    shop.database.cli(&["init"]).await.ok();
    for number in 0..3 {
        shop.sql.insert([schedule("q", number), "Bad {}".into()]).await;
        shop.until_waiting(0).await;
    }
    w.let_pass(3 * SECOND).await;
    failing.run("ROLLBACK").await;
    slow.run("COMMIT").await;
    shop.until_waiting(0).await;

    let mut found = w.list(MessageFilter::default(), 100).await;
    found.sort();
    assert_eq!(found, ["0", "1", "2", "slow"]);
    let due = time(w.get("slow").await.unwrap().due_time);
    assert!(due >= started + ms(200) + HOUR && due < inserted + HOUR + 3 * SECOND);
}

#[tokio::test]
async fn a_request_that_is_not_utf8_is_refused_alone() {
    for kind in [DatabaseKind::Postgres, DatabaseKind::MariaDb] {
        let (w, database) = (World::start().await, Database::start(kind).await);
        let (creation, bad) = match kind {
            DatabaseKind::MariaDb => ("", "CONVERT(X'EDA0BD' USING binary)"),
            _ => ("ENCODING 'SQL_ASCII' TEMPLATE template0", r"convert_from('\xE9', 'SQL_ASCII')"),
        };
        database.connect().await.run(&format!("CREATE DATABASE old {creation}")).await;
        let url = database.url().replace("/shop", "/old");
        database.cli(&["init", "--database", &url]).await.ok();
        let mut sql = Sql::connect(&url).await.unwrap();
        sql.run(&format!(r#"INSERT INTO delayq_outbox (method, request) VALUES ('Schedule', CONCAT('{{"id":"', {bad}, '"}}'))"#)).await;
        sql.insert([schedule("q", "é")]).await;
        let _relay = Process::spawn(&mut database.command(&[
            "run",
            "--database",
            &url,
            "--server",
            &w.server.address,
        ]));
        w.until_state("é", Some(State::Scheduled)).await;
        assert_contains(&database.cli(&["status", "--database", &url]).await.ok(), "UTF-8");
    }
}

#[tokio::test]
async fn the_requests_may_be_stored_as_jsonb() {
    let (w, mut shop) = (World::start().await, Shop::start(DatabaseKind::Postgres).await);
    shop.sql.run("ALTER TABLE delayq_outbox ALTER request TYPE jsonb USING request::jsonb").await;
    shop.sql.insert([schedule("q", "a")]).await;
    let _relay = shop.relay(&w.server);
    w.until_state("a", Some(State::Scheduled)).await;
}

#[tokio::test]
async fn a_delay_counts_from_the_insert_whatever_the_clocks_say() {
    let ((server, api), mut shop) = (sandbox().await, Shop::start(DatabaseKind::Postgres).await);
    let _relay = shop.relay(&server);
    shop.sql.insert([schedule("q", "first")]).await;
    shop.until_waiting(0).await;
    let now = api.advance(240 * HOUR).await;
    let window = r#""window":{"timeZone":"UTC","open":["00:00-24:00"]},"countOpenTime":true"#;
    shop.sql.run("BEGIN").await;
    shop.sql
        .insert([
            &schedule("q", "plain"),
            &format!(r#"Schedule {{"queue":"q","id":"open","when":"1h",{window}}}"#),
            r#"Reschedule {"queue":"q","id":"first","when":"1h"}"#,
        ])
        .await;
    shop.sql
        .run("UPDATE delayq_outbox SET created_at = created_at - interval '40 minutes'; COMMIT")
        .await;
    shop.until_waiting(0).await;
    for id in ["plain", "open", "first"] {
        let left = time(api.get(id).await.unwrap().due_time).duration_since(now).unwrap();
        assert_eq!(left.as_secs() / 120, 10, "{id}");
    }
}

#[tokio::test]
async fn an_ordered_group_keeps_the_order_of_the_inserts_across_many_requests() {
    let (w, mut shop) = (World::start().await, Shop::start(DatabaseKind::Postgres).await);
    let groups = Some(GroupSettings { ordered: true, ..Default::default() });
    w.create(QueueSettings { groups, ..Default::default() }).await;
    let row =
        |number| format!(r#"Schedule {{"queue":"q","id":"{number}","group":"g","when":"1h"}}"#);
    shop.sql.insert((0..6_000).map(row)).await;
    let _relay = shop.relay(&w.server);
    shop.until_waiting(0).await;
    assert!(
        w.list(MessageFilter::default(), 1_000).await
            == Vec::from_iter((0..6_000).map(|it| it.to_string()))
    );
}
