//! A Redis at its memory cap can be drained, and draining does not take it far past the cap.

use crate::support::*;

const CAP: u64 = 12 << 20;

async fn capped() -> World {
    let redis = Redis::start(&["--maxmemory", &CAP.to_string()]).await;
    let server = Server::on(&redis.url(), &[]).await;
    World { api: server.api(), server, redis }
}

fn assert_near_cap(redis: &Redis) {
    let used = redis.info("used_memory") - redis.info("mem_not_counted_for_evict");
    assert!(used < CAP * 5 / 4, "{used}");
}

#[tokio::test]
async fn what_is_remembered_of_ended_messages_gives_way_and_the_user_is_told() {
    const COUNT: usize = 70_000;
    let mut w = capped().await;
    w.create(QueueSettings {
        keep_done: span(HOUR),
        keep_history: span(HOUR),
        ..Default::default()
    })
    .await;
    let ids: Vec<_> = (0..COUNT).map(|n| format!("order-{n:010}")).collect();
    for some in ids.chunks(1_000) {
        // Only a packed backlog, or a cap that was lowered, holds this many at once.
        w.redis.ask::<()>("CONFIG SET maxmemory 0");
        w.send_all(some.iter().map(|id| w.request(id, HOUR))).await;
        w.redis.ask::<()>(&format!("CONFIG SET maxmemory {CAP}"));
        let _ = w.client.schedule(w.request("refused when full", HOUR)).await;
        let request = CancelBatchRequest { queue: "q".into(), ids: some.into() };
        w.rpc().cancel_batch(request).await.unwrap();
        assert_near_cap(&w.redis);
    }
    assert_eq!(w.state(&ids[COUNT - 1]).await, Some(State::Cancelled));
    assert_eq!(w.state(&ids[0]).await, None);
    assert!(w.stats().await.totals.unwrap().forgotten > 0);
    assert_eq!(w.problems().await, NONE);
    assert_contains(&w.server.stop().await, "forgotten early");
}

#[tokio::test]
async fn kept_bodies_give_way_before_redis_is_full_and_their_ids_stay() {
    let w = capped().await;
    w.create(keeping_bodies()).await;
    for round in 0..60 {
        let request =
            |number| w.grouped(&format!("g/{round}-{number}"), NOW).with_data(vec![7; 4_000]);
        w.send_all((0..100).map(request)).await;
        w.ack(&w.pull(100).await).await;
    }
    let kept = async |id| w.get(id).await.map(|it| (it.state(), it.body_kept));
    assert_eq!(
        (kept("g/0-0").await, kept("g/59-0").await),
        (Some((State::Done, false)), Some((State::Done, true)))
    );
    assert!(w.stats().await.totals.unwrap().forgotten > 0);
    assert_eq!(w.problems().await, NONE);
}

#[tokio::test]
async fn a_fan_out_source_that_has_filled_redis_pauses_and_then_drains() {
    let w = capped().await;
    let copy_to = vec!["left".into(), "right".into()];
    w.create(QueueSettings {
        copy_to,
        paused: Some(true),
        keep_history: span(HOUR),
        ..Default::default()
    })
    .await;
    let mut accepted = 0;
    loop {
        let results =
            w.batch((0..200).map(|_| w.request("", NOW).with_data(vec![7; 1_000])).collect()).await;
        accepted += results.iter().flatten().count();
        if results.iter().any(Result::is_err) {
            break;
        }
    }
    w.update(QueueSettings { paused: Some(false), ..Default::default() }).await;
    let is_stuck =
        async || w.queue().await.delay_causes().any(|it| it == DelayCause::FanOutFailing);
    until("the copies have used up the reserve", is_stuck).await;
    let claims = async || w.stats().await.totals.unwrap().delivered;
    // What it had claimed before it noticed may go round once more.
    until("it tries one batch at a time, with pauses", async || {
        let (before, started) = (claims().await, std::time::Instant::now());
        until("it tries again", async || claims().await > before + 256).await;
        claims().await <= before + 2 * 256 && started.elapsed() >= SECOND
    })
    .await;
    assert_near_cap(&w.redis);

    let (left, right) = (w.on("left"), w.on("right"));
    tokio::join!(left.drain(accepted), right.drain(accepted));
    until("the source is empty", async || w.stats().await.leased + w.stats().await.scheduled == 0)
        .await;
}

#[tokio::test]
async fn errors_are_cut_short_while_redis_is_past_its_cap() {
    let w = World::start().await;
    w.schedule("a", NOW).await;
    w.redis.ask::<()>("CONFIG SET maxmemory 1");
    until("the server has noticed", async || {
        let (receipts, error) = (vec![w.take(HOUR).await.receipt], "e".repeat(1_000));
        let (action, delay) = (NackAction::Postpone.into(), span(NOW));
        w.rpc()
            .nack(NackRequest { queue: "q".into(), receipts, action, delay, error })
            .await
            .unwrap();
        w.get("a").await.unwrap().last_error.len() == 40
    })
    .await;
}

#[tokio::test]
async fn the_kept_bodies_of_an_idle_queue_give_way_to_another_queue() {
    let w = capped().await;
    w.create(keeping_bodies()).await;
    let large = |api: &Api, id: String| api.request(&id, NOW).with_data(vec![7; 100_000]);
    w.send_all((0..60).map(|number| large(&w, number.to_string()))).await;
    w.drain(60).await;
    let other = w.on("other");
    for number in 0..65 {
        let request = large(&other, number.to_string());
        until("there is room", async || w.client.schedule(request.clone()).await.is_ok()).await;
    }
    assert!(!w.get("0").await.unwrap().body_kept);
    assert_eq!(w.problems().await, NONE);
}

#[tokio::test]
async fn a_full_redis_creates_the_targets_of_a_fan_out_and_no_other_queue() {
    let w = World::start().await;
    w.create(QueueSettings { copy_to: vec!["target".into()], ..Default::default() }).await;
    w.redis.ask::<()>("CONFIG SET maxmemory 1");
    w.on("target").subscribe(1, HOUR).await;
    let request = SubscribeRequest { queue: "other".into(), ..Default::default() };
    assert_eq!(w.rpc().subscribe(request).await.unwrap_err().code(), Code::ResourceExhausted);
}
