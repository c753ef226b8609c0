//! Digests collect items into one message.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn items_collect_until_the_first_claim_and_a_retry_has_the_same_ones() {
    let w = World::start().await;
    w.create(QueueSettings { partitions: 4, ..Default::default() }).await;
    let first = w.send(w.item("user-7", "a", NOW, 0).with_priority(1)).await;
    let binary = ScheduleRequest {
        headers: [("h".into(), "v".into())].into(),
        ..w.item("user-7", "b", HOUR, 0)
    };
    let second = w.send(binary.with_data(vec![0, 255])).await;
    assert_eq!(
        (first.outcome(), second.outcome()),
        (ScheduleOutcome::Created, ScheduleOutcome::Appended)
    );
    assert_eq!((&second.id, &second.uid, second.due_time), (&first.id, &first.uid, first.due_time));
    assert!(first.id.starts_with("user-7@digest-"));
    assert_eq!(item_ids(&w.get(&first.id).await.unwrap()), ["a", "b"]);

    let delivery = w.take(HOUR).await;
    let digest = message(&delivery).clone();
    assert_eq!(
        (&*digest.digest_key, &digest.uid, digest.priority, &digest.body),
        ("user-7", &first.uid, 1, &None)
    );
    assert_eq!((digest.items[0].bytes(), digest.items[1].bytes()), (&b"a"[..], &[0, 255][..]));
    assert_eq!(
        (&*digest.items[1].headers["h"], digest.items[0].create_time),
        ("v", digest.create_time)
    );

    w.nack(&[delivery], NackAction::Release, None).await;
    let next = w.send(w.item("user-7", "c", HOUR, 0)).await;
    assert_eq!(next.outcome(), ScheduleOutcome::Created);
    assert_eq!(message(&w.take(HOUR).await).items, digest.items);
    assert_eq!(w.cancel(&next.id).await, CancelOutcome::Cancelled);
    assert_eq!(w.send(w.item("user-7", "d", HOUR, 0)).await.outcome(), ScheduleOutcome::Created);
}

#[tokio::test]
async fn a_full_digest_falls_due_at_once_and_the_next_item_opens_another() {
    let w = World::start().await;
    let requests = ["a", "b", "a", "c", "d", "e"].map(|id| w.item("k", id, HOUR, 2));
    let mixed =
        [w.request("plain", HOUR)].into_iter().chain(requests).chain([w.request("last", HOUR)]);
    let results: Vec<_> = w.batch(mixed.collect()).await.into_iter().map(Result::unwrap).collect();
    let outcomes: String = results.iter().map(|it| &it.outcome().as_str_name()[17..18]).collect();
    assert_eq!(outcomes, "CCAKCACC");
    for result in &results {
        assert_eq!(w.get(&result.id).await.unwrap().uid, result.uid);
    }
    let due = w.pull(9).await;
    assert_eq!(
        Vec::from_iter(due.iter().map(|it| item_ids(message(it)))),
        [["a", "b"], ["c", "d"]]
    );

    for (id, size) in [("x", 400 << 10), ("y", 400 << 10), ("z", 400 << 10), ("whole", 1 << 20)] {
        w.send(w.item("large", id, HOUR, 0).with_data(vec![7; size])).await;
    }
    assert_eq!(item_ids(message(&w.take(HOUR).await)), ["x", "y"]);
    assert_eq!(item_ids(message(&w.take(HOUR).await)), ["z"]);
    assert_eq!(w.list(in_state(State::Scheduled), 10).await.len(), 4);

    w.send_all((0..100).map(|_| w.item("default", "", HOUR, 0))).await;
    assert_eq!(message(&w.take(HOUR).await).items.len(), 100);
}

#[tokio::test]
async fn with_max_delay_each_item_postpones_it_and_its_expiry_moves_along() {
    let (_server, q) = sandbox().await;
    let add = async |id| {
        let request = q.item("k", id, 10 * MINUTE, 0).with_max_delay(25 * MINUTE);
        time(q.send(ScheduleRequest { expire_after: span(5 * MINUTE), ..request }).await.due_time)
    };
    let first = add("a").await;
    let mut minutes = Vec::new();
    for id in ["b", "c"] {
        q.advance(8 * MINUTE).await;
        minutes.push(add(id).await.duration_since(first).unwrap().as_secs() / 60);
    }
    assert_eq!(minutes, [8, 15]);
    q.advance(8 * MINUTE).await;
    assert_eq!(q.pull(1).await, []);
    q.advance(2 * MINUTE).await;
    assert_eq!(item_ids(message(&q.take(HOUR).await)), ["a", "b", "c"]);

    add("expired").await;
    q.advance(HOUR).await;
    add("fresh").await;
    q.advance(11 * MINUTE).await;
    assert_eq!(item_ids(message(&q.take(HOUR).await)), ["fresh"]);
}

#[tokio::test]
async fn a_repeated_item_is_kept_until_ten_minutes_after_its_digest_has_ended() {
    let (_server, q) = sandbox().await;
    let send = async |key| q.send(q.item(key, "a", HOUR, 0)).await;
    let (done, cancelled) = (send("k").await, send("other").await);
    assert_eq!(cancelled.outcome(), ScheduleOutcome::Created, "an id counts under its key");
    q.advance(2 * HOUR).await;
    q.cancel(&cancelled.id).await;
    let delivery = q.take(HOUR).await;
    assert_eq!(send("k").await.state(), State::Leased);
    q.ack(&[delivery]).await;

    q.advance(9 * MINUTE).await;
    for (key, first, state) in [("k", done, State::Done), ("other", cancelled, State::Cancelled)] {
        let again = send(key).await;
        assert_eq!(
            (again.outcome(), again.state(), again.id, again.uid),
            (ScheduleOutcome::Kept, state, first.id, first.uid)
        );
    }
    q.advance(2 * MINUTE).await;
    assert_eq!(send("k").await.outcome(), ScheduleOutcome::Created);
}

#[tokio::test]
async fn a_held_or_rescheduled_digest_stays_open() {
    let w = World::start().await;
    let add = async |id| w.send(w.item("k", id, HOUR, 4).with_max_delay(9 * HOUR)).await;
    let id = add("a").await.id;
    let moved = w.client.reschedule("q", &id, 5 * HOUR).await.unwrap();
    assert_eq!(time(add("b").await.due_time), moved);
    w.hold(&id).await.unwrap();
    assert_eq!((add("c").await.state(), add("d").await.state()), (State::Held, State::Held));
    assert_eq!(w.pull(1).await, []);
    w.resume(&id).await.unwrap();
    assert_eq!(item_ids(message(&w.take(HOUR).await)), ["a", "b", "c", "d"]);
}

#[tokio::test]
async fn a_digest_whose_claim_redis_may_have_lost_takes_no_more_items() {
    let mut redis = Redis::start(&["--appendfsync", "always"]).await;
    let server = Server::on(&redis.url(), &[]).await;
    let q = server.api();
    q.send(q.item("k", "a", NOW, 0)).await;
    let length = redis.file_length().await;
    let first = q.take(HOUR).await;
    redis.restart_from(length).await;

    let next =
        until_some("Redis is back", async || q.try_once(q.item("k", "b", HOUR, 0)).await.ok())
            .await;
    assert_ne!(next.id, message(&first).id);
    assert_eq!(message(&q.take(HOUR).await).items, message(&first).items);
}

#[tokio::test]
async fn what_makes_no_sense_is_refused_with_both_fields() {
    let w = World::start().await;
    let item = |key: &str| w.item(key, "", HOUR, 0);
    assert_invalid(
        w.try_once(item("k").with_conflict(OnConflict::Keep)).await,
        "on_conflict",
        "digest",
    );
    let moved = ScheduleRequest { origin: Some(Origin::default()), ..item("k") };
    assert_invalid(w.try_once(moved).await, "origin", "digest");
    assert_invalid(w.try_once(item("")).await, "digest.key", "required");
    assert_invalid(w.try_once(item(&"k".repeat(201))).await, "digest.key", "200");
    assert_invalid(w.try_once(w.item("k", "", HOUR, 1_001)).await, "digest.max_items", "1000");

    let id = w.send(item("k").with_group("g").with_tag("a").with_tag("b")).await.id;
    assert_invalid(w.try_once(item(&id)).await, "digest.key", "id of a digest");
    assert_eq!(w.send(item("k").with_group("g").with_tag("b").with_tag("a")).await.id, id);
    for other in [item("k").with_group("g").with_tag("a"), item("k").with_tag("a").with_tag("b")] {
        let refused = w.try_once(other).await.unwrap_err();
        assert_eq!(refused.code(), Code::FailedPrecondition);
        assert_contains(refused.message(), "group or tags");
    }

    let small = w.on("small");
    small.create(by_group(1, QueueSettings { capacity: Some(1), ..Default::default() })).await;
    let grouped = |key| small.item(key, "", HOUR, 0).with_group("g");
    assert_invalid(small.try_once(grouped("k")).await, "digest.key", "g/");
    small.send_all([grouped("g/k"), grouped("g/k")]).await;
    assert_eq!(
        small.try_once(grouped("g/other")).await.unwrap_err().code(),
        Code::ResourceExhausted
    );
}

#[tokio::test]
async fn cancelling_many_large_digests_leaves_nothing_behind() {
    let w = World::start().await;
    let item = |number: u32| w.item(&(number / 900).to_string(), "", HOUR, 1_000).with_tag("t");
    w.send_all((0..12 * 900).map(item)).await;
    assert_eq!(w.client.cancel_by_tag(["q"], "t").await.unwrap().cancelled, 12);
    until("the items have gone", async || w.redis.ask::<u64>("ZCARD delayq:{q/0}:items") == 0)
        .await;
}

#[tokio::test]
async fn fan_out_and_push_carry_the_items() {
    let (w, mut endpoint) = push_world().await;
    w.on("pushed").create(pushing(endpoint.push())).await;
    w.create(QueueSettings {
        copy_to: vec!["pulled".into(), "pushed".into()],
        ..Default::default()
    })
    .await;
    w.send_all([w.item("k", "a", HOUR, 2), w.item("k", "b", HOUR, 2).with_data(vec![255])]).await;
    let pulled = w.on("pulled").take(HOUR).await;
    let times = Vec::from_iter(
        message(&pulled)
            .items
            .iter()
            .map(|it| jiff::Timestamp::try_from(time(it.create_time)).unwrap().to_string()),
    );

    let posted = endpoint.next().await;
    assert_eq!(posted.header("content-type"), "application/json");
    let items = json!([
        { "id": "a", "text": "a", "headers": {}, "createTime": times[0] },
        { "id": "b", "data": "/w==", "headers": {}, "createTime": times[1] },
    ]);
    assert_eq!(
        serde_json::from_slice::<Value>(&posted.body).unwrap(),
        json!({ "key": "k", "items": items })
    );
}

#[tokio::test]
async fn the_commands_add_export_import_and_handle_a_digest() {
    let w = World::start().await;
    let add = async |id| {
        w.server.cli(&["schedule", "q", id, "--id", id, "--digest", "k", "--in", "0s"]).await.ok()
    };
    assert_contains(&add("a").await, "scheduled k@digest-");
    assert_contains(&add("b").await, "added to k@digest-");
    assert_contains(&add("b").await, "already in k@digest-");
    assert_contains(&w.server.cli(&["list", "q"]).await.ok(), "2 items: a | b");

    let exported = w.server.cli(&["export", "q"]).await.ok();
    let import = ["import", "file", "-", "--queue", "other"];
    Process::with_input(&mut w.server.command(&import), exported.as_bytes()).finish().await.ok();
    let (copy, original) =
        (w.on("other").take(Duration::from_millis(100)).await, w.take(HOUR).await);
    assert_eq!(
        (&message(&copy).items, &*message(&copy).digest_key),
        (&message(&original).items, "k")
    );

    let handled = w.server.cli(&["subscribe", "other", "--count", "1", "--exec", "cat"]).await.ok();
    let handled: Value = serde_json::from_str(&handled).unwrap();
    assert_eq!((&handled["key"], &handled["items"][1]["text"]), (&json!("k"), &json!("b")));
}

#[tokio::test]
async fn later_items_do_not_move_a_digest_out_of_its_window() {
    let (_server, q) = sandbox().await;
    q.advance_to(day(1, "20:00")).await;
    for (key, max_items, max_delay) in [("full", 2, None), ("lull", 0, span(HOUR))] {
        let item = |id| ScheduleRequest { max_delay, ..q.item(key, id, MINUTE, max_items) };
        q.send(item("a").with_window(hours("09:00-17:00"))).await;
        assert_eq!(q.send(item("b")).await.due_time, Some(day(2, "09:00").into()));
    }
}
