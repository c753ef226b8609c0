//! A queue's and a group's status follows from what has happened to their deliveries.

use std::time::UNIX_EPOCH;

use crate::support::*;

async fn status(api: &Api) -> (Condition, String) {
    let status = api.queue().await.status.unwrap();
    (status.condition(), status.error)
}

async fn condition(api: &Api) -> Condition {
    status(api).await.0
}

/// Returns each group that is in trouble, with its error.
async fn troubled_groups(api: &Api) -> Vec<String> {
    let groups =
        api.groups(Default::default()).await.into_iter().map(|it| (it.name, it.status.unwrap()));
    groups
        .filter(|(_, it)| it.in_trouble)
        .map(|(name, it)| format!("{name}: {}", it.error))
        .collect()
}

#[tokio::test]
async fn a_queue_whose_deliveries_fail_says_so_everywhere_until_they_succeed() {
    let (server, api) = sandbox().await;
    api.fill(3, NOW).await;
    api.nack(&api.pull(3).await, NackAction::Retry, Some(HOUR)).await;
    let failing = (Condition::Failing, "it failed".into());
    assert_eq!(status(&api).await, failing);
    assert_contains(&server.cli(&["queue", "list"]).await.ok(), "failing");
    assert_contains(
        &server.cli(&["queue", "show", "q"]).await.ok(),
        "Of its latest 3 deliveries, 3 failed.",
    );
    assert_contains(
        &server.fetch("/metrics", &[]).await.text,
        r#"delayq_status{queue="q",condition="failing"} 1"#,
    );
    api.advance(50 * MINUTE).await;
    assert_eq!(status(&api).await, failing);
    api.advance(11 * MINUTE).await;
    api.ack(&api.pull(3).await).await;
    assert_eq!(condition(&api).await, Condition::OnTime);

    api.fill(3, NOW).await;
    let deliveries = api.pull(3).await;
    api.ack(&deliveries[1..]).await;
    api.nack(&deliveries[..1], NackAction::Retry, Some(HOUR)).await;
    assert_eq!(condition(&api).await, Condition::OnTime, "one failure among successes is normal");
}

#[tokio::test]
async fn a_hung_handler_stalls_its_queue_and_one_that_is_always_slow_does_not() {
    let (_server, api) = sandbox().await;
    api.schedule("first", NOW).await;
    let first = api.take(HOUR).await;
    api.advance(MINUTE).await;
    assert_eq!(condition(&api).await, Condition::OnTime);
    api.advance(4 * MINUTE).await;
    assert_eq!(condition(&api).await, Condition::Stalled);
    api.ack(&[first]).await;
    api.advance(30 * MINUTE).await;
    api.schedule("second", NOW).await;
    api.take(HOUR).await;
    api.advance(6 * MINUTE).await;
    assert_eq!(condition(&api).await, Condition::OnTime);
    api.advance(6 * MINUTE).await;
    assert_eq!(condition(&api).await, Condition::Stalled);
}

#[tokio::test]
async fn a_rate_limit_is_the_cause_even_while_the_only_worker_is_busy() {
    let (_server, api) = sandbox().await;
    let rate_limit = Some(RateLimit { count: 1, per: span(HOUR) });
    api.create(QueueSettings { rate_limit, ..Default::default() }).await;
    api.fill(9, NOW).await;
    let mut stream = api.subscribe(1, 12 * HOUR).await;
    for _ in 0..3 {
        let held = stream.some().await;
        api.advance(MINUTE).await;
        assert_eq!(Vec::from_iter(api.queue().await.delay_causes()), [DelayCause::RateLimit]);
        assert_eq!(condition(&api).await, Condition::RateLimited);
        api.ack(&held).await;
        api.advance(59 * MINUTE).await;
    }
    let held = stream.some().await;
    api.advance(3 * HOUR).await;
    api.ack(&held).await;
    stream.some().await;
    assert_eq!(Vec::from_iter(api.queue().await.delay_causes()), [DelayCause::SubscribersFull]);
    assert_eq!(condition(&api).await, Condition::Behind);
}

#[tokio::test]
async fn what_waits_on_purpose_is_no_trouble_and_hides_none() {
    let (_server, api) = sandbox().await;
    api.advance_to(day(1, "20:00")).await;
    api.create(QueueSettings { window: Some(hours("08:00-21:00")), ..ordered() }).await;
    api.pause_group("idle", true).await;
    api.send_grouped(&["idle/1", "slow/1", "slow/2"]).await;
    let slow = api.take(HOUR).await;
    api.advance(10 * MINUTE).await;
    api.schedule("other", NOW).await;
    api.ack(&api.pull(1).await).await;
    assert_eq!(condition(&api).await, Condition::GroupsBehind);
    assert_eq!(troubled_groups(&api).await, ["slow: "]);
    api.ack(&[slow]).await;
    api.ack(&api.pull(1).await).await;
    assert_eq!(condition(&api).await, Condition::OnTime);

    api.schedule("dead", NOW).await;
    api.nack(&api.pull(1).await, NackAction::Dead, None).await;
    api.advance(HOUR).await;
    assert_eq!(condition(&api).await, Condition::DeadLetters);
    api.cancel("dead").await;
    assert_contains(&api.queue().await.status.unwrap().summary, "closed, and opens in 10h");
    api.update(QueueSettings { paused: Some(true), ..Default::default() }).await;
    assert_eq!(condition(&api).await, Condition::Paused);
}

#[tokio::test]
async fn a_group_is_failing_from_its_first_failure_until_it_has_recovered() {
    let (server, api) = sandbox().await;
    api.send_grouped(&["good/1", "good/2", "good/3"]).await;
    api.ack(&api.pull(3).await).await;
    api.send_grouped(&["bad/1", "bad/2"]).await;
    api.send(api.grouped("bad/later", 24 * HOUR)).await;
    api.nack(&api.pull(2).await, NackAction::Retry, Some(NOW)).await;
    assert_eq!(status(&api).await, (Condition::GroupsFailing, "it failed".into()));
    assert_contains(&server.cli(&["group", "list", "q", "--in-trouble"]).await.ok(), "it failed");
    let retries = api.pull(2).await;
    api.ack(&retries[..1]).await;
    assert_eq!(troubled_groups(&api).await, ["bad: it failed"]);
    api.ack(&retries[1..]).await;
    assert_eq!((troubled_groups(&api).await, condition(&api).await), (vec![], Condition::OnTime));

    api.send_grouped(&["gone/1"]).await;
    api.nack(&api.pull(1).await, NackAction::Dead, None).await;
    assert_eq!(api.stats().await.failing_groups, 1);
    api.cancel("gone/1").await;
    assert_eq!(api.stats().await.failing_groups, 0);
    assert_eq!(api.problems().await, NONE);
}

#[tokio::test]
async fn groups_are_listed_with_the_error_of_the_endpoint_that_their_messages_go_to() {
    let ((_server, api), mut endpoint) =
        (sandbox_with(&ALLOW_LOOPBACK).await, Endpoint::start().await);
    let retry = Some(RetryPolicy { delays: vec![span(HOUR).unwrap()], ..Default::default() });
    api.create(QueueSettings { retry, ..pushing(endpoint.push()) }).await;
    api.send(api.grouped("waiting/1", HOUR)).await;
    api.send_grouped(&["picky/1"]).await;
    endpoint.answer(1, 400).await;
    until("the group is listed", async || troubled_groups(&api).await == ["picky: HTTP 400"]).await;
    assert_eq!(condition(&api).await, Condition::GroupsFailing);
    api.cancel("picky/1").await;

    api.fill(5, NOW).await;
    endpoint.answer(5, 503).await;
    until("the group is listed", async || troubled_groups(&api).await == ["waiting: HTTP 503"])
        .await;
    let blocked = api.groups(ListGroupsRequest { blocked_only: true, ..Default::default() }).await;
    assert_eq!(Vec::from_iter(blocked.iter().map(Group::block_reason)), [BlockReason::Endpoint]);
}

#[tokio::test]
async fn a_slow_worker_is_the_cause_on_a_partitioned_queue_with_a_rate_limit() {
    let (_server, api) = sandbox().await;
    let rate_limit = Some(RateLimit { count: 1, per: span(MINUTE) });
    api.create(QueueSettings { rate_limit, partitions: 4, ..Default::default() }).await;
    api.fill(200, NOW).await;
    for (minutes, cause) in [(1, DelayCause::RateLimit), (3, DelayCause::SubscribersFull)] {
        // Each claim comes at the start of a partition's slice.
        let now = api.advance(NOW).await.duration_since(UNIX_EPOCH).unwrap().as_secs();
        for step in 1..=12 {
            api.advance_to(UNIX_EPOCH + MINUTE * (now / 60 + step * minutes) as u32).await;
            api.ack(&[api.take(HOUR).await]).await;
        }
        assert_eq!(Vec::from_iter(api.queue().await.delay_causes()), [cause]);
    }
}

#[tokio::test]
async fn failures_in_a_row_outweigh_the_successes_before_them() {
    let (_server, api) = sandbox().await;
    api.fill(35, NOW).await;
    api.ack(&api.pull(30).await).await;
    api.nack(&api.pull(5).await, NackAction::Retry, Some(HOUR)).await;
    api.advance(11 * SECOND).await;
    assert_eq!(condition(&api).await, Condition::Failing);
}

#[tokio::test]
async fn a_group_is_not_in_trouble_while_its_queue_waits_on_purpose() {
    let (_server, api) = sandbox().await;
    api.advance_to(day(1, "22:00")).await;
    let rate_limit = Some(RateLimit { count: 1, per: span(HOUR) });
    for (name, settings, expected) in [
        ("paused", QueueSettings { paused: Some(true), ..Default::default() }, Condition::Paused),
        (
            "night",
            QueueSettings { window: Some(hours("08:00-21:00")), ..Default::default() },
            Condition::WindowClosed,
        ),
        ("slow", QueueSettings { rate_limit, ..Default::default() }, Condition::RateLimited),
    ] {
        let api = api.on(name);
        api.create(settings).await;
        api.send_grouped(&["g/1", "g/2"]).await;
        api.pull(1).await;
        api.advance(MINUTE + SECOND).await;
        assert_eq!(api.group("g").await.status.unwrap().condition(), expected);
    }
}

#[tokio::test]
async fn an_erasure_removes_only_the_errors_of_its_own_tag_from_the_statuses() {
    let w = World::start().await;
    w.send_all(["a", "b"].map(|name| w.grouped(&format!("{name}/1"), NOW).with_tag(name))).await;
    w.send(w.grouped("a/later", HOUR)).await;
    w.nack(&w.pull(2).await, NackAction::Retry, Some(HOUR)).await;
    w.server.cli(&["erase", "--tag", "a", "--yes"]).await.ok();
    assert_eq!(troubled_groups(&w).await, ["a: (the error has been erased)", "b: it failed"]);
}
