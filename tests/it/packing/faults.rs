//! Packed messages when Redis is full, or when their pages have been damaged.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
};

use crate::support::*;

const PAGES: &str = "delayq:{q/0}:pages";
const FIRST_DUE_AT: usize = 5;
const STATUSES_AT: usize = 22;

/// Packs 384 messages into three pages or so, on a Redis whose clock can be stepped.
async fn packed_world() -> World {
    packed_world_with(|request| request).await
}

async fn packed_world_with(change: impl Fn(ScheduleRequest) -> ScheduleRequest) -> World {
    let redis = Redis::with_fake_clock().await;
    let server = Server::on(&redis.url(), &[]).await;
    let w = World { api: server.api(), server, redis };
    w.send_all((0..384).map(|n| change(w.request(&n.to_string(), HOUR).with_text("secret")))).await;
    w.update(packing(MINUTE)).await;
    w.until_packed(384).await;
    w
}

/// Steps Redis's clock, and tells the server, which would otherwise notice only within minutes.
async fn step_clock(w: &World, seconds: i64) {
    w.redis.set_clock(seconds);
    w.update(packing(MINUTE)).await;
}

fn numbers(deliveries: &[Delivery]) -> Vec<u32> {
    ids(deliveries).iter().map(|id| id.parse().unwrap()).collect()
}

#[tokio::test]
async fn a_full_redis_delivers_packed_messages_in_order_with_the_unpacked() {
    let w = packed_world().await;
    w.schedule("384", NOW).await;
    w.nack(&w.pull(1).await, NackAction::Postpone, Some(HOUR)).await;
    w.redis.ask::<()>("CONFIG SET maxmemory 1");
    w.redis.set_clock(7_200);
    let stats = w.stats().await;
    assert_eq!((stats.overdue, stats.packed), (385, 384));
    let mut all = w.pull(10).await;
    assert_eq!(w.stats().await.packed, 256, "a claim unpacks only what it needs");
    w.ack(&all).await;
    all.extend(w.drain(375).await);
    assert_eq!(numbers(&all), Vec::from_iter(0..385));
    assert_eq!(w.redis.data_keys(), NONE);
}

#[tokio::test]
async fn a_claim_that_others_keep_overtaking_carries_only_one_page() {
    const PAGE_BYTES: usize = 36_000;
    let w = packed_world_with(|request| request.with_text("x".repeat(PAGE_BYTES / 4))).await;
    let proxy = Proxy::to(Target::Unix(w.redis.socket())).await;
    let distant = Server::on(&proxy.url(), &[]).await;
    let distant_api = distant.api();
    assert!(distant_api.pull(1).await.is_empty());
    // In a full Redis only claims unpack, so each of the pulls below takes the first page.
    w.redis.ask::<()>("CONFIG SET maxmemory 1");
    w.redis.set_clock(7_200);
    let mut monitor = UnixStream::connect(w.redis.socket()).unwrap();
    monitor.write_all(b"MONITOR\r\n").unwrap();
    proxy.delay(ms(3));
    let overtaking = async {
        for _ in 0..90 {
            w.pull(4).await;
        }
    };
    match tokio::join!(distant_api.try_pull(4, NOW, HOUR), overtaking).0 {
        Ok(deliveries) => assert_eq!(deliveries.len(), 4),
        // On a slow machine it is overtaken until it gives up.
        Err(status) => assert_eq!(status.code(), Code::Unavailable),
    }

    w.redis.ask::<String>("ECHO finished");
    let commands = BufReader::new(monitor).lines().map(Result::unwrap);
    let longest =
        commands.take_while(|line| !line.contains("finished")).map(|line| line.len()).max();
    assert!((PAGE_BYTES..2 * PAGE_BYTES).contains(&longest.unwrap()), "{longest:?}");
}

#[tokio::test]
async fn a_full_redis_can_be_packed() {
    let w = World::start().await;
    w.create(packing(24 * HOUR)).await;
    w.fill(500, HOUR).await;
    w.redis.ask::<()>("CONFIG SET maxmemory 1");
    w.update(packing(MINUTE)).await;
    w.until_packed(500).await;
}

#[tokio::test]
async fn a_damaged_page_is_reported_stops_nothing_else_and_can_be_repaired() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(&str, Damage); 6] = [
        ("1:data", |data| *data.last_mut().unwrap() ^= 1),
        ("1:data", Vec::clear),
        ("1:header", |header| *header.last_mut().unwrap() ^= 1),
        ("1:header", |header| header.truncate(9)),
        ("1:header", |header| header[FIRST_DUE_AT + 1] ^= 0x10),
        ("1:header", |header| header.truncate(STATUSES_AT + 128)),
    ];
    for (field, damage) in damages {
        let mut w = packed_world().await;
        let backup: Vec<u8> = w.redis.ask(&format!("HGET {PAGES} {field}"));
        w.redis.edit(PAGES, field, damage);
        w.redis.set_clock(7_200);
        assert_eq!(numbers(&w.drain(256).await), Vec::from_iter(128..384));
        assert_eq!(w.stats().await.damaged_pages, 1);
        assert_contains(&w.server.cli(&["doctor"]).await.stdout, "q has damaged pages");
        assert_contains(&w.get("5").await.unwrap().last_error, "page 1, which is damaged");
        assert_ne!(w.cancel("0").await, CancelOutcome::NotFound);
        assert_eq!(w.schedule("1", 9 * HOUR).await.outcome(), ScheduleOutcome::Replaced);

        w.redis.edit(PAGES, field, |value| *value = backup);
        step_clock(&w, 7_300).await;
        assert_eq!(numbers(&w.drain(126).await), Vec::from_iter(2..128));
        assert_ne!(w.cancel("1").await, CancelOutcome::NotFound);
        assert_eq!(w.redis.data_keys(), NONE);
        let log = w.server.stop().await;
        assert_contains(&log, "a page of packed messages is damaged");
        assert!(!log.contains("secret"));
    }
}

#[tokio::test]
async fn a_wrong_status_or_an_old_header_neither_loses_nor_revives_a_message() {
    type Damage = fn(&mut Vec<u8>, Vec<u8>);
    let damages: [Damage; 3] = [
        |header, _| header[STATUSES_AT + 5] ^= 1,
        |header, _| header[STATUSES_AT + 6] = b'.',
        |header, backup| *header = backup,
    ];
    for damage in damages {
        let w = packed_world().await;
        let backup: Vec<u8> = w.redis.ask(&format!("HGET {PAGES} 1:header"));
        assert_eq!(w.cancel("5").await, CancelOutcome::Cancelled);
        w.redis.edit(PAGES, "1:header", |header| damage(header, backup));
        w.redis.set_clock(7_200);
        assert_eq!(numbers(&w.drain(256).await), Vec::from_iter(128..384));
        assert_eq!(w.stats().await.damaged_pages, 1);
        step_clock(&w, 7_300).await;
        assert_eq!(numbers(&w.drain(127).await), Vec::from_iter((0..128).filter(|n| *n != 5)));
        assert_eq!(w.redis.data_keys(), NONE);
    }
}

#[tokio::test]
async fn a_call_by_id_or_tag_finds_the_damage_and_its_cancellations_outlast_the_repair() {
    let w = packed_world_with(|request| request.with_tag("t")).await;
    let backup: Vec<u8> = w.redis.ask(&format!("HGET {PAGES} 1:header"));
    w.redis.edit(PAGES, "1:header", Vec::clear);
    assert_ne!(w.cancel("5").await, CancelOutcome::NotFound);
    assert_eq!(w.stats().await.damaged_pages, 1);
    w.server.cli(&["list", "q", "--tag", "t"]).await.ok();
    assert_contains(&w.server.cli(&["export", "q"]).await.stderr, "damaged pages");
    w.server.cli(&["cancel", "q", "--tag", "t"]).await;
    w.redis.edit(PAGES, "1:header", |header| *header = backup);
    step_clock(&w, 7_200).await;
    until("the page has gone", async || w.stats().await.damaged_pages == 0).await;
    assert_eq!(w.stats().await.scheduled, 0);
    assert!(w.pull(1).await.is_empty());
}

#[tokio::test]
async fn an_expiry_unpacks_nothing_while_redis_is_full() {
    let expiring = |request| ScheduleRequest { expire_after: span(MINUTE), ..request };
    let w = packed_world_with(expiring).await;
    w.redis.ask::<()>("CONFIG SET maxmemory 1");
    step_clock(&w, 7_200).await;
    let refusals = || {
        w.redis
            .ask::<String>("INFO errorstats")
            .lines()
            .find_map(|line| line.strip_prefix("errorstat_OOM:count=")?.parse::<u32>().ok())
    };
    until("packing has had a few turns", async || refusals() >= Some(3)).await;
    assert_eq!(w.stats().await.packed, 384);
    w.redis.ask::<()>("CONFIG SET maxmemory 0");
    until("all have expired", async || w.stats().await.totals.unwrap().expired == 384).await;
}

#[tokio::test]
async fn messages_are_delivered_although_their_index_is_lost() {
    let w = packed_world().await;
    w.redis.ask::<()>("DEL delayq:{q/0}:page-index");
    w.redis.set_clock(7_200);
    assert_eq!(numbers(&w.drain(384).await), Vec::from_iter(0..384));
    assert_eq!(w.redis.data_keys(), NONE);
}
