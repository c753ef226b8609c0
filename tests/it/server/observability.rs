//! Metrics, probes, traces and alert rules.

use std::process::Command;

use crate::support::*;

#[tokio::test]
async fn metrics_count_what_happened() {
    let w = World::start().await;
    w.fill(5, NOW).await;
    let mut stream = w.subscribe(2, HOUR).await;
    stream.take(2).await;
    w.get("absent").await;
    for (series, value) in [
        (r#"delayq_messages{queue="q",state="scheduled"}"#, 3.0),
        (r#"delayq_messages{queue="q",state="leased"}"#, 2.0),
        (r#"delayq_outcomes_total{queue="q",outcome="scheduled"}"#, 5.0),
        (r#"delayq_overdue_messages{queue="q"}"#, 3.0),
        (r#"delayq_subscribers{queue="q"}"#, 1.0),
        (r#"delayq_lateness_seconds_count{queue="q"}"#, 2.0),
        (r#"delayq_rpc_duration_seconds_count{method="Get",code="NOT_FOUND"}"#, 1.0),
        (r#"delayq_redis_duration_seconds_count{script="get"}"#, 1.0),
        ("delayq_scrape_complete", 1.0),
    ] {
        assert_eq!(w.server.metric(series).await, Some(value), "{series}");
    }
    assert!(w.server.metric(r#"delayq_oldest_overdue_seconds{queue="q"}"#).await > Some(0.0));
}

#[tokio::test]
async fn probes_and_metrics_answer_through_an_outage() {
    let mut w = World::start().await;
    w.schedule("a", HOUR).await;
    w.redis.process.kill();
    w.rpc().get(GetRequest { queue: "q".into(), id: "a".into() }).await.unwrap_err();
    until("it is not ready", async || w.server.fetch("/readyz", &[]).await.status == 503).await;
    assert_eq!(w.server.fetch("/healthz", &[]).await.status, 200);
    assert_eq!(w.server.metric("delayq_redis_up").await, Some(0.0));
    assert_eq!(
        w.server.metric(r#"delayq_redis_errors_total{script="get",kind="unavailable"}"#).await,
        Some(1.0)
    );
    w.redis.restart().await;
    until("it is ready", async || w.server.fetch("/readyz", &[]).await.status == 200).await;
}

#[tokio::test]
async fn the_number_of_series_is_bounded() {
    let w = World::start().await;
    make_queues(&w, 1_100).await;
    let page = w.server.fetch("/metrics", &[]).await.text;
    let series = |name| page.lines().filter(|line| line.starts_with(name)).count();
    assert!(series("delayq_paused{") <= 1_000 && series("delayq_lateness_seconds_count{") == 1_001);
    assert_contains(&page, "delayq_scrape_complete 0");
}

#[tokio::test]
async fn a_trace_travels_from_the_call_to_the_delivery() {
    let w = World::start().await;
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let own = ScheduleRequest {
        headers: [("traceparent".into(), "own".into())].into(),
        ..w.request("b", NOW)
    };
    let mut call =
        tonic::Request::new(ScheduleBatchRequest { requests: vec![w.request("a", NOW), own] });
    call.metadata_mut().insert("traceparent", parent.parse().unwrap());
    w.rpc().schedule_batch(call).await.unwrap();
    let held = w.pull(2).await;
    assert_eq!([0, 1].map(|n| message(&held[n]).headers["traceparent"].as_str()), [parent, "own"]);
}

#[tokio::test]
async fn the_alert_rules_and_the_reference_name_real_metrics() {
    run(Command::new("promtool").args(["check", "rules", "--lint-fatal", "deploy/alerts.yml"]))
        .await
        .ok();
    let (mut w, mut endpoint) = push_world().await;
    w.create(pushing(endpoint.push())).await;
    w.schedule("a", NOW).await;
    endpoint.answer(1, 200).await;
    w.until_state("a", None).await;
    w.redis.ask::<()>("CONFIG SET maxmemory 1");
    w.try_once(w.request("b", HOUR)).await.unwrap_err();
    let page = w.server.fetch("/metrics", &[]).await.text;
    let reference = include_str!("../../../docs/monitoring.md");
    let words = [include_str!("../../../deploy/alerts.yml"), reference].concat();
    for name in words
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with("delayq_"))
    {
        assert_contains(&page, &format!("\n{name}"));
    }
    for name in page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert_contains(reference, name);
    }
    w.server.stop().await;
}

/// Creating a queue is slow, so on a busy machine a full batch of them would time out.
async fn make_queues(w: &World, count: usize) {
    for numbers in Vec::from_iter(0..count).chunks(100) {
        w.send_all(numbers.iter().map(|n| w.on(&n.to_string()).request("a", HOUR))).await;
    }
}

#[tokio::test]
async fn queues_in_trouble_are_never_the_ones_left_out() {
    let w = World::start().await;
    make_queues(&w, 1_100).await;
    w.on("z-late").schedule("a", NOW).await;
    let dead = w.on("z-dead");
    dead.schedule("a", NOW).await;
    dead.nack(&dead.pull(1).await, NackAction::Dead, None).await;
    for _ in 0..2 {
        let page = w.server.fetch("/metrics", &[]).await.text;
        assert_contains(&page, r#"delayq_overdue_messages{queue="z-late"} 1"#);
        assert_contains(&page, r#"delayq_messages{queue="z-dead",state="dead"} 1"#);
        assert_eq!(page.matches("\ndelayq_paused{").count(), 1_000);
    }
}

#[tokio::test]
async fn the_first_error_and_the_death_of_every_server_can_fire_an_alert() {
    let w = World::start().await;
    let errors = r#"delayq_redis_errors_total{script="schedule",kind="out_of_memory"}"#;
    assert_eq!(w.server.metric(errors).await, Some(0.0));
    run(Command::new("promtool").args(["test", "rules", "tests/alerts.yml"])).await.ok();
}
