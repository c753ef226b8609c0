//! Ack, Nack and Extend, and the leases behind them.

use std::time::SystemTime;

use crate::support::*;

#[tokio::test]
async fn a_late_ack_counts_wherever_the_message_has_got_to() {
    let w = World::start().await;
    w.fill(3, NOW).await;
    let late = w.try_pull(3, NOW, ms(100)).await.unwrap();
    w.until_state("0", Some(State::Scheduled)).await;
    let again = w.pull(2).await;
    w.nack(&again[1..], NackAction::Dead, None).await;

    assert_eq!(w.nack(&late, NackAction::Retry, None).await, receipts(&late));
    assert_eq!(
        w.extend(&late, HOUR).await,
        ExtendResponse { stale_receipts: receipts(&late), lease_end_time: None }
    );
    assert_eq!(w.ack(&late).await, NONE);
    assert_eq!(w.ack(&again).await, receipts(&again));
    assert_eq!(w.redis.data_keys(), NONE);
}

#[tokio::test]
async fn a_receipt_does_nothing_to_another_message() {
    let w = World::start().await;
    w.fill(2, NOW).await;
    w.on("other").fill(2, NOW).await;
    let held = w.pull(2).await;
    for queue in ["other", "unused"] {
        assert_eq!(w.on(queue).ack(&held).await, receipts(&held));
    }
    w.send(w.request("0", NOW).with_conflict(OnConflict::Replace)).await;
    w.nack(&held[1..], NackAction::Postpone, Some(HOUR)).await;
    w.client.reschedule("q", "1", NOW).await.unwrap();

    assert_eq!(w.extend(&held, HOUR).await.stale_receipts, receipts(&held));
    assert_eq!(w.nack(&held, NackAction::Dead, None).await, receipts(&held));
    assert_eq!(w.ack(&held).await, receipts(&held));
    assert_eq!(ids(&w.pull(9).await), ["0", "1"]);
    assert_eq!(ids(&w.on("other").pull(9).await), ["0", "1"]);
}

#[tokio::test]
async fn answers_touch_only_the_messages_named() {
    let w = World::start().await;
    w.fill(5, NOW).await;
    let held = w.pull(5).await;
    let twice = [held[0].clone(), held[0].clone()];
    assert_eq!(w.ack(&twice).await, receipts(&held[..1]));
    assert_eq!(w.nack(&held[1..2], NackAction::Retry, Some(HOUR)).await, NONE);
    let before = SystemTime::now();
    let extended = w.extend(&held[2..4], ms(1_000)).await;
    assert!(
        extended.stale_receipts.is_empty() && time(extended.lease_end_time) >= before + ms(999)
    );
    w.extend(&held[3..4], HOUR).await;

    let again = w.take(HOUR).await;
    assert!(SystemTime::now() >= time(extended.lease_end_time));
    assert_eq!((message(&again).id.as_str(), message(&again).attempt), ("2", 2));
    assert_eq!(
        (w.state("3").await, w.state("4").await),
        (Some(State::Leased), Some(State::Leased))
    );
    assert_eq!(w.ack(&held[1..]).await, NONE);
    w.ack(&[again]).await;
    assert_eq!(w.redis.data_keys(), NONE);
}

#[tokio::test]
async fn an_extended_message_outlives_the_rest_of_its_batch() {
    let w = World::start().await;
    w.fill(2, NOW).await;
    let held = w.try_pull(2, NOW, ms(1_500)).await.unwrap();
    assert_eq!(w.extend(&held[..1], HOUR).await.stale_receipts, NONE);
    w.until_state("1", Some(State::Scheduled)).await;
    assert_eq!(ids(&w.pull(2).await), ["1"]);
    assert_eq!(w.nack(&held, NackAction::Dead, None).await, receipts(&held[1..]));
}

#[tokio::test]
async fn receipts_outlive_the_stream_and_the_server() {
    let mut w = World::start().await;
    w.fill(2, NOW).await;
    let held = w.subscribe(2, HOUR).await.take(2).await;
    assert!(
        held[0].receipt.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    );
    w.server.process.kill();
    let next = Server::on(&w.redis.url(), &[]).await;
    assert_eq!(next.api().pull(2).await, []);
    assert_eq!(next.api().extend(&held, HOUR).await.stale_receipts, NONE);
    assert_eq!(next.api().ack(&held).await, NONE);
}

#[tokio::test]
async fn many_leases_can_lapse_at_once() {
    let w = World::start().await;
    w.fill(3_000, NOW).await;
    let mut held = Vec::new();
    while held.len() < 3_000 {
        held.extend(w.pull(1_000).await);
    }
    for chunk in held.chunks(1_000) {
        w.extend(chunk, ms(100)).await;
    }
    assert!(w.drain(3_000).await.iter().all(|delivery| message(delivery).attempt == 2));
    assert_eq!(w.redis.data_keys(), NONE);
}

#[tokio::test]
async fn an_ack_of_a_whole_lease_reads_no_record_whatever_its_size_and_order() {
    let w = World::start().await;
    for (count, id_length) in [(1, 24), (15, 25), (16, 248), (256, 249)] {
        w.send_all((0..count).map(|number| w.request(&format!("{number:0id_length$}"), NOW))).await;
        let mut deliveries = w.pull(count).await;
        deliveries.reverse();
        let acking = async { assert_eq!(w.ack(&deliveries).await, NONE) };
        let commands = w.redis.commands_during(acking).await;
        let has_run = |name| {
            commands.iter().any(|it| it.contains(&format!(r#""{name}" "delayq:{{q/0}}:records""#)))
        };
        assert_eq!(["HDEL", "HGET", "HMGET"].map(has_run), [true, false, false]);
        assert_eq!(w.ack(&deliveries).await.len(), count as usize);
        assert_eq!((w.stats().await.leased, w.get(ids(&deliveries)[0]).await), (0, None));
    }
}

#[tokio::test]
async fn an_ack_of_a_whole_lease_spares_a_newer_use_of_an_id() {
    let w = World::start().await;
    for is_damaged in [false, true] {
        w.fill(3, NOW).await;
        let deliveries = w.pull(3).await;
        if is_damaged {
            w.redis.edit("delayq:{q/0}:records", "1", |record| record[0] = 0);
        }
        w.cancel("1").await;
        w.schedule("1", HOUR).await;
        assert_eq!(w.ack(&deliveries).await, receipts(&deliveries[1..2]));
        assert_eq!(w.cancel("1").await, CancelOutcome::Cancelled);
    }
}

#[tokio::test]
async fn a_released_message_keeps_its_due_time_its_place_and_its_attempt() {
    for settings in [QueueSettings::default(), ordered()] {
        let w = World::start().await;
        let group = if settings.groups.is_some() { "g" } else { "" };
        w.create(QueueSettings { keep_history: span(HOUR), ..settings }).await;
        w.send_all(["a", "b"].map(|id| w.request(id, NOW).with_group(group))).await;
        let first = w.pull(1).await;
        assert_eq!(w.nack(&first, NackAction::Release, Some(HOUR)).await, NONE);
        let waiting = w.get("a").await.unwrap();
        assert!(waiting.seen && waiting.last_error.is_empty());
        assert_eq!(w.history("a").await.len(), 1);

        assert_eq!(message(&w.pull(1).await[0]), message(&first[0]));
        assert_eq!(w.nack(&first, NackAction::Release, None).await, receipts(&first));
    }
}
