//! The changelog's steps for upgrading, followed on a store that is in use.

use std::{cell::RefCell, collections::BTreeSet, time::SystemTime};

use super::{FORMAT_1, fixture, format_1};
use crate::support::*;

/// What the clients have been told.
#[derive(Default)]
struct Record {
    accepted: BTreeSet<String>,
    /// Those for which Cancel has answered `CANCELLED`.
    cancelled: BTreeSet<String>,
    /// Those that a Cancel was sent for.
    unwanted: BTreeSet<String>,
    delivered: BTreeSet<String>,
}

/// Schedules batches, and cancels the first message of each. Any call may fail.
async fn produce(api: &Api, record: &RefCell<Record>) -> ! {
    loop {
        let ids = Vec::from_iter((0..20).map(|index| format!("g{index}/{}", fastrand::u64(..))));
        let request = |(index, id): (usize, &String)| match index % 2 {
            0 => api.request(id, ms(100)).with_tag("t"),
            _ => api.grouped(id, ms(100)),
        };
        let requests = ids.iter().enumerate().map(request).collect();
        let Ok(reply) = api.rpc().schedule_batch(ScheduleBatchRequest { requests }).await else {
            tokio::time::sleep(ms(10)).await;
            continue;
        };
        let is_accepted = |result: &ScheduleResult| {
            matches!(result.result, Some(schedule_result::Result::Response(_)))
        };
        let results = ids.iter().zip(reply.into_inner().results);
        record
            .borrow_mut()
            .accepted
            .extend(results.filter(|it| is_accepted(&it.1)).map(|it| it.0.clone()));
        record.borrow_mut().unwanted.insert(ids[0].clone());
        if api.client.cancel("q", &ids[0]).await.is_ok_and(|it| it == CancelOutcome::Cancelled) {
            record.borrow_mut().cancelled.insert(ids[0].clone());
        }
    }
}

async fn work(api: &Api, record: &RefCell<Record>) -> ! {
    loop {
        let deliveries = api.try_pull(100, ms(100), 2 * SECOND).await.unwrap_or_default();
        for message in deliveries.iter().map(message) {
            assert!(time(message.due_time) <= SystemTime::now(), "{} is early", message.id);
            record.borrow_mut().delivered.insert(message.id.clone());
        }
        let _ =
            api.rpc().ack(AckRequest { queue: "q".into(), receipts: receipts(&deliveries) }).await;
    }
}

async fn check_and_snapshot(redis: &Redis) {
    let report = run(delayq().args(["doctor", "--redis", &redis.url()])).await;
    assert_eq!(report.code, Some(0), "{}{}", report.stdout, report.stderr);
    redis.ask::<()>("SAVE");
}

#[tokio::test]
#[ignore = "needs the binary of the latest release, which scripts/test-release builds"]
async fn nothing_is_lost_when_the_release_is_upgraded_under_load() {
    let (redis, address) = (Redis::start(&[]).await, format!("127.0.0.1:{}", free_port()));
    let url = redis.url();
    let flags = ["--redis", &url, "--listen", &address];
    let mut old = Server::start(&mut serve_released(&flags)).await;
    let (api, record) = (old.api(), RefCell::<Record>::default());
    api.create(QueueSettings { keep_history: span(HOUR), ..at_once(4) }).await;
    let five_thousand_more = async || {
        let before = record.borrow().delivered.len();
        until("messages are delivered", async || record.borrow().delivered.len() >= before + 5_000)
            .await;
    };
    let upgrading = async {
        five_thousand_more().await;
        check_and_snapshot(&redis).await;
        old.stop().await;
        let new = Server::start(&mut serve(&flags)).await;
        five_thousand_more().await;
        new
    };
    let checking = async {
        let _new =
            tokio::select! { new = upgrading => new, never = produce(&api, &record) => never };
        until("all are delivered", async || {
            let stats = api.stats().await;
            stats.scheduled + stats.leased == 0
        })
        .await;
        assert_eq!(api.problems().await, NONE);
    };
    tokio::select! { () = checking => {}, never = work(&api, &record) => never }
    let Record { accepted, cancelled, unwanted, delivered } = record.into_inner();
    assert_eq!(&(&accepted - &unwanted) - &delivered, BTreeSet::new());
    assert!(!cancelled.is_empty() && cancelled.is_disjoint(&delivered));
}

#[tokio::test]
async fn the_same_steps_upgrade_a_store_of_format_1() {
    let redis = Redis::in_2100(0).await;
    fixture::restore(&mut redis.connect(), FORMAT_1);
    check_and_snapshot(&redis).await;
    let server = Server::on(&redis.url(), &[]).await;
    assert_eq!(server.api().problems().await, NONE);
    format_1::check_what_is_stored(&server.api()).await;
}
