//! What the fixture of format 2 holds: a queue for each feature that the format adds.

use std::time::{Duration, UNIX_EPOCH};

use redis::Commands;

use super::fixture::{Opened, acknowledge};
use crate::support::*;

const PACKED: usize = 300;
/// It is as long as the address of any endpoint that a test starts.
const STORED_ADDRESS: &str = "127.0.0.1:10000";

/// Returns the receipt of `leased/1`.
pub async fn store(api: &Api) -> Vec<String> {
    store_pages(&api.on("pages")).await;
    store_timers(&api.on("timers")).await;
    store_endpoints(&api.on("push")).await;
    api.on("night")
        .create(QueueSettings { window: Some(hours("22:00-23:00")), ..Default::default() })
        .await;
    api.on("night").schedule("waiting", NOW).await;
    store_groups(&api.on("groups")).await
}

/// The checks move the clock forward, so their order matters.
pub async fn check(Opened { api, receipts, redis, .. }: &mut Opened) {
    api.advance(MINUTE).await;
    check_endpoints(&api.on("push"), redis).await;
    check_groups(&api.on("groups"), &receipts[0]).await;
    check_timers(&api.on("timers")).await;
    assert!(api.on("night").pull(1).await.is_empty());
    api.advance_to(UNIX_EPOCH + Duration::from_secs(4_102_444_800) + 22 * HOUR).await;
    assert_eq!(ids(&[api.on("night").take(HOUR).await]), ["waiting"]);
    check_pages(&api.on("pages")).await;
}

fn group_settings() -> GroupSettings {
    let rate_limit = Some(RateLimit { count: 1_000, per: span(SECOND) });
    GroupSettings { ordered: true, rate_limit, ..Default::default() }
}

async fn store_groups(api: &Api) -> Vec<String> {
    let settings = QueueSettings {
        retry: ladder(&[HOUR]),
        keep_done: span(48 * HOUR),
        keep_history: span(48 * HOUR),
        ..for_groups(group_settings())
    };
    api.create(by_group(2, settings)).await;
    let take = async |id| {
        api.send_grouped(&[id]).await;
        [api.take(3 * HOUR).await]
    };
    api.ack(&take("done/1").await).await;
    api.nack(&take("dead/1").await, NackAction::Dead, None).await;
    api.nack(&take("retried/1").await, NackAction::Retry, None).await;
    let leased = take("leased/1").await;
    api.pause_group("paused", true).await;
    api.send_grouped(&["leased/2", "retried/2", "paused/1"]).await;
    receipts(&leased)
}

async fn check_groups(api: &Api, receipt: &str) {
    let queue = api.queue().await;
    let settings = queue.settings.unwrap();
    assert_eq!((queue.format, settings.partition_by()), (2, PartitionBy::Group));
    assert_eq!(settings.groups.unwrap().rate_limit, group_settings().rate_limit);
    assert_eq!((api.group("dead").await.dead, api.group("leased").await.running), (1, 1));
    assert_eq!(api.state("done/1").await, Some(State::Done));
    let kinds: Vec<_> = api.history("done/1").await.iter().map(Event::kind).collect();
    assert_eq!(kinds, [EventKind::Scheduled, EventKind::Delivered, EventKind::Acknowledged]);

    assert!(api.pull(10).await.is_empty());
    acknowledge(api, receipt).await;
    assert_eq!(ids(&api.drain(1).await), ["leased/2"]);
    api.pause_group("paused", false).await;
    assert_eq!(ids(&api.drain(1).await), ["paused/1"]);
    api.advance(2 * HOUR).await;
    assert_eq!(ids(&api.drain(2).await), ["retried/1", "retried/2"]);
}

async fn store_timers(api: &Api) {
    api.send_all([
        api.request("ordinary", NOW),
        api.request("urgent", NOW).with_priority(2),
        api.request("tagged", HOUR).with_tag("order-42"),
        api.request("debounced", HOUR).with_max_delay(4 * HOUR),
        api.request("held", 10 * HOUR),
        api.request("morning", NOW).with_window(hours("09:00-10:00").closed_on("2100-01-02")),
    ])
    .await;
    api.hold("held").await.unwrap();
    api.put(Recurring {
        rule: Some(recurring::Rule::Cron("0 5-6 1 1 *".into())),
        overlap: Overlap::Skip.into(),
        group: "reports".into(),
        tags: vec!["report".into()],
        ..api.every("yearly", HOUR)
    })
    .await;
}

async fn check_timers(api: &Api) {
    assert_eq!(api.client.cancel_by_tag([&api.queue], "order-42").await.unwrap().cancelled, 1);
    let debounced = api.get("debounced").await.unwrap();
    assert_eq!(time(debounced.deadline_time), time(debounced.create_time) + 4 * HOUR);
    assert_eq!(ids(&api.drain(3).await), ["urgent", "ordinary", "debounced"]);
    assert_eq!(api.get("morning").await.unwrap().window.unwrap().closed_dates, ["2100-01-02"]);

    api.advance(3 * HOUR).await;
    let tick = api.take(12 * HOUR).await;
    assert_eq!(
        (&*message(&tick).group, &*message(&tick).tags),
        ("reports", &["report".to_owned()][..])
    );
    // The second tick is skipped, since the first is still running.
    api.advance(4 * HOUR).await;
    assert_eq!(ids(&api.pull(10).await), ["morning"]);

    let remaining = Duration::try_from(api.get("held").await.unwrap().remaining.unwrap()).unwrap();
    assert!((9 * HOUR..=10 * HOUR).contains(&remaining));
    assert!(api.resume("held").await.unwrap() > api.advance(NOW).await + 9 * HOUR);
}

/// The messages are not due yet, so nothing is sent to the stored URL.
async fn store_endpoints(api: &Api) {
    let headers = [("x-team".into(), "billing".into())].into();
    let push = Push { url: format!("http://{STORED_ADDRESS}/hook"), headers, ..Default::default() };
    api.create(pushing(signed(push.clone(), SECRET))).await;
    api.try_group_push("own", signed(push, OTHER_SECRET)).await.unwrap();
    api.send_all([api.request("shared", HOUR), api.grouped("own/1", HOUR)]).await;
}

async fn check_endpoints(api: &Api, redis: &mut redis::Connection) {
    let mut endpoint = Endpoint::start().await;
    // Stored secrets do not follow a URL to another port, so the port is changed in Redis.
    let (key, address) = ("delayq:{push/0}:endpoints", endpoint.url.split('/').nth(2).unwrap());
    for name in ["", "own"] {
        let mut stored: Vec<u8> = redis.hget(key, name).unwrap();
        let at =
            stored.windows(address.len()).position(|it| it == STORED_ADDRESS.as_bytes()).unwrap();
        stored[at..at + address.len()].copy_from_slice(address.as_bytes());
        redis.hset::<_, _, _, ()>(key, name, stored).unwrap();
    }
    for (id, secret) in [("shared", SECRET), ("own/1", OTHER_SECRET)] {
        api.client.reschedule(&api.queue, id, NOW).await.unwrap();
        let posted = endpoint.next().await;
        assert!(posted.is_signed_with(secret) && posted.header("x-team") == "billing");
        posted.reply(200);
    }
}

async fn store_pages(api: &Api) {
    api.create(packing(HOUR)).await;
    api.send_all((0..PACKED).map(|number| {
        let request =
            api.request(&number.to_string(), 48 * HOUR).with_text(format!("body {number}"));
        match number {
            1 => request.with_tag("order-42"),
            3 => ScheduleRequest { expire_after: span(HOUR), retry: ladder(&[HOUR]), ..request },
            _ => request,
        }
    }))
    .await;
    api.until_packed(PACKED as u64).await;
    api.cancel("0").await;
}

async fn check_pages(api: &Api) {
    assert_eq!(api.stats().await.packed, PACKED as u64 - 1);
    assert_eq!(api.get("0").await, None);
    assert_eq!(api.client.cancel_by_tag([&api.queue], "order-42").await.unwrap().cancelled, 1);
    assert_eq!(api.cancel("2").await, CancelOutcome::Cancelled);
    assert_eq!(api.get("3").await.unwrap().retry.unwrap().max_attempts, 2);
    assert_eq!(api.schedule("4", NOW).await.outcome(), ScheduleOutcome::Kept);

    api.advance(28 * HOUR).await;
    for (delivery, number) in api.drain(PACKED - 4).await.iter().zip(4..) {
        assert_eq!(message(delivery).bytes(), format!("body {number}").as_bytes());
    }
    assert_eq!(api.get("3").await, None);
}
