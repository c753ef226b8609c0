//! With `keep_history`, every transition of a message is recorded, and nothing else.

use crate::support::{EventKind::*, *};

fn keeping() -> QueueSettings {
    QueueSettings { keep_history: span(24 * HOUR), ..Default::default() }
}

async fn kinds(api: &Api, id: &str) -> Vec<EventKind> {
    api.history(id).await.iter().map(Event::kind).collect()
}

#[tokio::test]
async fn a_whole_life_is_recorded_with_attempts_errors_and_due_times() {
    let (_server, api) = sandbox().await;
    api.create(QueueSettings { retry: ladder(&[NOW, NOW]), ..keeping() }).await;
    api.schedule("a", HOUR).await;
    let due =
        api.send(api.request("a", 2 * HOUR).with_conflict(OnConflict::Replace)).await.due_time;
    api.schedule("a", HOUR).await;
    api.hold("a").await.unwrap();
    api.resume("a").await.unwrap();
    api.client.reschedule("q", "a", NOW).await.unwrap();
    api.nack(&[api.take(HOUR).await], NackAction::Postpone, Some(NOW)).await;
    api.nack(&[api.take(HOUR).await], NackAction::Retry, None).await;
    for _ in 0..2 {
        api.take(MINUTE).await;
        api.advance(2 * MINUTE).await;
    }
    api.admin()
        .redrive(RedriveRequest { queue: "q".into(), all: true, ..Default::default() })
        .await
        .unwrap();
    api.drain(1).await;

    let events = api.history("a").await;
    assert_eq!(
        events.iter().map(|it| (it.kind(), it.attempt)).collect::<Vec<_>>(),
        [
            (Scheduled, 0),
            (Replaced, 0),
            (Held, 0),
            (Resumed, 0),
            (Rescheduled, 0),
            (Delivered, 1),
            (Postponed, 1),
            (Delivered, 1),
            (Retried, 1),
            (Delivered, 2),
            (Lapsed, 2),
            (Delivered, 3),
            (Lapsed, 3),
            (Dead, 3),
            (Redriven, 0),
            (Delivered, 1),
            (Acknowledged, 1)
        ]
    );
    assert_eq!(
        (events[1].due_time, &*events[8].error, &*events[13].error, &*events[16].error),
        (due, "it failed", "the lease ran out", "")
    );
    assert!(events.is_sorted_by_key(|it| time(it.time)));
}

#[tokio::test]
async fn every_ending_leaves_a_trace_until_its_time_is_up() {
    let (_server, api) = sandbox().await;
    api.create(QueueSettings { keep_dead: span(HOUR), ..keeping() }).await;
    api.schedule("dead", NOW).await;
    api.nack(&api.pull(1).await, NackAction::Dead, None).await;
    let expires = ScheduleRequest { expire_after: span(SECOND), ..api.request("expired", HOUR) };
    api.send_all([
        expires,
        api.request("cancelled", HOUR),
        api.request("tagged", HOUR).with_tag("t"),
        api.request("purged", HOUR),
    ])
    .await;
    api.cancel("cancelled").await;
    api.client.cancel_by_tag(["q"], "t").await.unwrap();
    api.client
        .purge("q", MessageFilter { id_prefix: "purged".into(), ..Default::default() })
        .await
        .unwrap();
    api.advance(23 * HOUR).await;
    for (id, last) in [
        ("dead", Purged),
        ("expired", Expired),
        ("cancelled", Cancelled),
        ("tagged", Cancelled),
        ("purged", Purged),
    ] {
        assert_eq!(kinds(&api, id).await.last(), Some(&last), "{id}");
    }
    api.advance(2 * HOUR).await;
    assert_eq!(
        (kinds(&api, "purged").await, kinds(&api, "expired").await),
        (vec![], vec![Scheduled, Expired])
    );
    api.schedule("purged", HOUR).await;
    assert_eq!(kinds(&api, "purged").await, [Scheduled]);
}

#[tokio::test]
async fn the_actor_is_the_consumer_or_else_the_token() {
    let (w, _file) = world_with_tokens().await;
    let [root, shop, worker] =
        ["root", "produce", "consume"].map(|name| with_token(&w.server, name));
    root.create(keeping()).await;
    let by_turns = (0..100).map(|n| [&root, &shop][n % 2]).enumerate();
    futures_util::future::join_all(
        by_turns.map(async |(n, api)| api.schedule(&n.to_string(), HOUR).await),
    )
    .await;
    for n in 0..100 {
        assert_eq!(root.history(&n.to_string()).await[0].actor, ["root", "produce"][n % 2]);
    }
    shop.schedule("a", NOW).await;
    worker.nack(&worker.pull(1).await, NackAction::Retry, Some(NOW)).await;
    let mut stream =
        worker.open(SubscribeRequest { consumer: "mailer-1".into(), ..Default::default() }).await;
    worker.nack(&stream.some().await, NackAction::Dead, None).await;
    root.cancel("a").await;
    let actors: Vec<_> = root.history("a").await.into_iter().map(|it| it.actor).collect();
    assert_eq!(actors, ["produce", "consume", "consume", "mailer-1", "mailer-1", "root"]);
}

#[tokio::test]
async fn it_keeps_the_last_fifty_events_and_goes_when_turned_off() {
    let w = World::start().await;
    w.create(keeping()).await;
    for _ in 0..2 {
        w.send_all((0..30).map(|_| w.request("a", HOUR).with_conflict(OnConflict::Replace))).await;
    }
    w.cancel("a").await;
    assert_eq!(kinds(&w, "a").await, [&[Replaced; 49][..], &[Cancelled]].concat());
    w.update(QueueSettings { keep_history: span(NOW), ..Default::default() }).await;
    until("the history has gone", async || w.redis.data_keys().is_empty()).await;
}

#[tokio::test]
async fn a_full_redis_drains_and_a_damaged_history_stops_nothing() {
    let w = World::start().await;
    w.create(keeping()).await;
    w.fill(2_000, NOW).await;
    w.redis.edit("delayq:{q/0}:history", "7", |bytes| (bytes[7], bytes[26]) = (255, 255));
    w.redis.ask::<()>("CONFIG SET maxmemory 1");
    w.drain(2_000).await;
    // Its earlier events may have made room for those of other messages.
    assert_eq!(kinds(&w, "1999").await.last(), Some(&Acknowledged));
}

#[tokio::test]
async fn the_commands_find_an_id_that_has_ended_and_print_its_timeline() {
    let w = World::start().await;
    w.schedule("a", HOUR).await;
    assert_contains(&w.server.cli(&["history", "q", "a"]).await.stderr, "--keep-history 7d");
    w.server.cli(&["queue", "update", "q", "--keep-history", "7d"]).await.ok();
    w.client.reschedule("q", "a", day(1, "12:00")).await.unwrap();
    w.cancel("a").await;
    assert_contains(&w.server.cli(&["find", "a"]).await.ok(), "q      a   cancelled");
    let timeline = w.server.cli(&["history", "q", "a", "--zone", "Asia/Tokyo"]).await.ok();
    assert_contains(timeline.lines().nth(1).unwrap(), "due 2085-01-01 21:00:00 +09:00");
}

#[tokio::test]
async fn a_worker_that_pulls_is_named_too() {
    let w = World::start().await;
    w.create(QueueSettings { keep_history: span(HOUR), ..Default::default() }).await;
    w.schedule("a", NOW).await;
    w.server.cli(&["subscribe", "q", "--count", "1", "--consumer", "worker-7"]).await.ok();
    let actors = Vec::from_iter(w.history("a").await.into_iter().map(|event| event.actor));
    assert_eq!(actors, ["", "worker-7", "worker-7"]);
}
