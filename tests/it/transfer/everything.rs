//! A store that uses every feature, and what it must then go on to do.
//!
//! The fixtures `backup-1.bin` and `format-3.json` hold it, so add to a copy of `fill` instead of changing that.

use std::time::{Duration, SystemTime};

use crate::support::*;

pub const DAY: Duration = Duration::from_hours(24);
pub const PACKED: usize = 700;
pub const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

fn remembering() -> QueueSettings {
    QueueSettings { keep_done: span(300 * DAY), keep_history: span(300 * DAY), ..keeping_bodies() }
}

fn outbox_rows(api: &Api, call_number: u64) -> ApplyOutboxRequest {
    let time = Some((SystemTime::UNIX_EPOCH + 500_000 * HOUR).into());
    let row = |seq: i64| OutboxRow {
        key: Some(OutboxKey { seq, create_time: time }),
        request: Some(outbox_row::Request::Schedule(api.request(&format!("row-{seq}"), DAY))),
    };
    let (outbox_id, rows) = ("shop".into(), (1..=6).map(row).collect());
    ApplyOutboxRequest {
        outbox_id,
        epoch: 1,
        call_number,
        database_time: time,
        rows,
        ..Default::default()
    }
}

/// The server must allow pushes to loopback.
pub async fn fill(api: &Api, url: &str) {
    messages(&api.on("orders")).await;
    groups(&api.on("ordered")).await;
    digests(&api.on("digests")).await;

    let packed = api.on("packed");
    packed.create(QueueSettings { partitions: 2, ..packing(HOUR) }).await;
    let request = |number: usize| match packed.request(&format!("p{number}"), 30 * DAY) {
        request if number == 5 => request.with_text("x".repeat(20_000)),
        request if number == 6 => request.with_text("y".repeat(2_000)).with_tag("t"),
        request => request.with_text(number.to_string()),
    };
    packed.send_all((0..=PACKED).map(request)).await;
    packed.until_packed(PACKED as u64 + 1).await;
    packed.cancel("p7").await;

    let (full, dying) = (api.on("full"), api.on("dying"));
    full.create(QueueSettings { capacity: Some(1), ..Default::default() }).await;
    full.schedule("in the way", DAY).await;
    dying.create(copying_dead_to("full")).await;
    dying.send(dying.request("gone", NOW).with_text("last words").with_tag("t")).await;
    dying.nack(&[dying.take(HOUR).await], NackAction::Dead, None).await;
    dying.cancel("gone").await;

    let hooks = api.on("hooks");
    let push = signed(Push { url: url.into(), ..Default::default() }, SECRET);
    hooks.create(QueueSettings { paused: Some(true), ..pushing(push.clone()) }).await;
    hooks.try_group_push("acme", Push { url: format!("{url}/acme"), ..push }).await.unwrap();
    hooks.send(hooks.grouped("acme/1", NOW)).await;

    let rows = api.on("rows");
    rows.create(QueueSettings { partitions: 2, ..Default::default() }).await;
    rows.admin().apply_outbox(outbox_rows(&rows, 1)).await.unwrap();
    rows.client
        .purge("rows", MessageFilter { id_prefix: "row".into(), ..Default::default() })
        .await
        .unwrap();

    let deleted = api.on("deleted");
    deleted.create(QueueSettings::default()).await;
    deleted.delete(true).await.unwrap();
}

async fn messages(q: &Api) {
    q.create(QueueSettings { partitions: 4, keep_dead: span(300 * DAY), ..remembering() }).await;
    for (id, action) in [("retried", NackAction::Retry), ("dead", NackAction::Dead)] {
        q.send(ScheduleRequest {
            retry: ladder(&[DAY, 2 * DAY]),
            ..q.request(id, NOW).with_tag("t")
        })
        .await;
        q.nack(&[q.take(HOUR).await], action, None).await;
    }
    for (id, size) in [("done", 4), ("done large", 5_000), ("replayed", 4)] {
        q.send(q.request(id, NOW).with_text("d".repeat(size)).with_tag("t")).await;
        q.drain(1).await;
    }
    q.replay(&["replayed"], MessageFilter::default()).await.unwrap();
    q.drain(1).await;
    q.send_all([
        q.request("plain é", DAY).with_text("text"),
        q.request("large", DAY).with_data(vec![0xFF; 700_000]),
        q.request("larger", DAY).with_data(vec![0; 1 << 20]),
        ScheduleRequest {
            headers: [("h".into(), "v".into())].into(),
            ..q.request("urgent", DAY).with_priority(2)
        },
        ScheduleRequest { expire_after: span(DAY), ..q.request("expiring", DAY) },
        ScheduleRequest {
            max_delay: span(2 * DAY),
            ..q.request("debounced", DAY).with_conflict(OnConflict::Replace)
        },
        q.request("windowed", DAY).with_window(hours("09:00-17:00")),
        q.request("held", DAY).with_tag("t"),
        q.request("moved", DAY),
        q.request("edited", DAY),
        q.request("cancelled", DAY).with_tag("t"),
        q.request("purged", DAY).with_tag("t"),
        q.request("due", NOW),
    ])
    .await;
    q.hold("held").await.unwrap();
    q.client.reschedule(&q.queue, "moved", 2 * DAY).await.unwrap();
    q.edit("edited", "new").await.unwrap();
    q.cancel("cancelled").await;
    q.client
        .purge(&q.queue, MessageFilter { id_prefix: "purged".into(), ..Default::default() })
        .await
        .unwrap();
    q.put(Recurring {
        tags: vec!["t".into()],
        overlap: Overlap::Skip.into(),
        ..q.every("monthly", 30 * DAY)
    })
    .await;
    q.put(Recurring { paused: Some(true), ..q.every("paused", DAY) }).await;
}

async fn groups(q: &Api) {
    q.create(ordered()).await;
    q.send(q.grouped("a/first", NOW)).await;
    q.nack(&[q.take(HOUR).await], NackAction::Retry, Some(DAY)).await;
    q.pause_group("b", true).await;
    let rate_limit = Some(RateLimit { count: 1, per: span(DAY) });
    q.put_group("c", PutGroupRequest { rate_limit, ..Default::default() }).await.unwrap();
    q.send(q.grouped("c/1", NOW)).await;
    q.drain(1).await;
    q.send_all(["a/second", "b/3", "b/1", "b/2", "c/2"].map(|id| q.grouped(id, NOW))).await;
}

async fn digests(q: &Api) {
    q.create(QueueSettings { partitions: 2, ..remembering() }).await;
    q.send_all(["a", "b"].map(|id| q.item("sent", id, NOW, 0).with_tag("t"))).await;
    q.drain(1).await;
    q.send_all(["a", "b"].map(|id| q.item("open", id, DAY, 3))).await;
}

/// It changes the store, so it runs once.
pub async fn check_what_follows(api: &Api, endpoint: Option<&mut Endpoint>) {
    let ordered = api.on("ordered");
    assert_eq!(ordered.pull(9).await, [], "a retry, a pause and a rate limit hold the groups back");
    ordered.pause_group("b", false).await;
    assert_eq!(ids(&ordered.drain(3).await), ["b/3", "b/1", "b/2"]);

    let digests = api.on("digests");
    for (key, id, outcome) in
        [("sent", "a", "KEPT"), ("open", "b", "KEPT"), ("open", "c", "APPENDED")]
    {
        assert_contains(
            digests.send(digests.item(key, id, DAY, 3)).await.outcome().as_str_name(),
            outcome,
        );
    }
    assert_eq!(item_ids(message(&digests.take(HOUR).await)), ["a", "b", "c"]);

    let orders = api.on("orders");
    assert_eq!(orders.cancel("done").await, CancelOutcome::AlreadyDone);
    assert_eq!(orders.cancel("plain é").await, CancelOutcome::Cancelled);
    assert_eq!(orders.replay(&["done large"], MessageFilter::default()).await.unwrap(), 1);
    assert_eq!(
        orders.drain(2).await.iter().map(|it| message(it).bytes().len()).sum::<usize>(),
        5_000
    );

    let packed = api.on("packed");
    assert_eq!(packed.get("p5").await.unwrap().bytes().len(), 20_000);
    assert_eq!((packed.stats().await.scheduled, packed.get("p7").await), (PACKED as u64, None));

    let (full, rows) = (api.on("full"), api.on("rows"));
    full.cancel("in the way").await;
    assert_eq!(message(&full.take(HOUR).await).bytes(), b"last words");
    rows.admin().apply_outbox(outbox_rows(&rows, 2)).await.unwrap();
    assert_eq!(rows.stats().await.scheduled, 0, "no row takes effect twice");

    if let Some(endpoint) = endpoint {
        api.on("hooks").update(QueueSettings { paused: Some(false), ..Default::default() }).await;
        assert!(endpoint.next().await.is_signed_with(SECRET));
    }
    let erase =
        EraseRequest { tag: "t".into(), queues: vec!["orders".into()], ..Default::default() };
    let erased = api.admin().erase(erase).await.unwrap().into_inner();
    assert_eq!((erased.messages, erased.histories, erased.schedules), (6, 8, 1));
    assert_eq!(api.problems().await, NONE);
}
