//! The Rust client's timeouts and batch helpers.

use delayq::Client;
use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn batches_of_any_size_keep_each_result() {
    let w = World::start().await;
    let ids = || (0..2_500).map(|n| n.to_string());
    let request = |(n, id): (usize, String)| {
        w.request(&id, HOUR).with_data(vec![
            0;
            if n < 20 {
                1 << 20
            } else if n == 1_500 {
                2 << 20
            } else {
                1
            }
        ])
    };
    let results = w.client.schedule_all(ids().enumerate().map(request)).await;
    let failed: Vec<_> = results
        .iter()
        .enumerate()
        .filter_map(|(n, it)| Some((n, it.as_ref().err()?.code())))
        .collect();
    assert_eq!((results.len(), failed), (2_500, vec![(1_500, Code::InvalidArgument)]));
    let outcomes = w.client.cancel_all("q", ids()).await;
    assert_eq!(
        outcomes.into_iter().filter(|it| matches!(it, Ok(CancelOutcome::Cancelled))).count(),
        2_499
    );
}

#[tokio::test]
async fn a_call_ends_at_the_timeout() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client =
        Client::new(&silent.local_addr().unwrap().to_string()).unwrap().with_timeout(ms(100));
    assert_eq!(client.cancel("q", "a").await.unwrap_err().code(), Code::DeadlineExceeded);
}

#[tokio::test]
async fn merged_calls_keep_their_order_and_their_own_results() {
    let w = World::start().await;
    let request = |n: usize| match n {
        7 => w.request("large", NOW).with_data(vec![0; 17 << 20]),
        9 => w.request("urgent", NOW).with_priority(3),
        _ => w.request(&n.to_string(), NOW),
    };
    let results = join_all((0..20).map(|n| w.client.schedule(request(n)))).await;
    let failed = (0..20).filter(|n| results[*n].is_err());
    assert_eq!(Vec::from_iter(failed), [7, 9]);
    let accepted = Vec::from_iter(results.iter().flatten().map(|it| it.id.as_str()));
    assert_eq!(ids(&w.drain(18).await), accepted);
    let batches = r#"delayq_rpc_duration_seconds_count{method="ScheduleBatch",code="OK"}"#;
    assert_eq!(w.server.metric(batches).await, Some(2.0));
}

#[tokio::test]
async fn only_calls_that_are_safe_to_repeat_are_retried() {
    let redis = Redis::start(&[]).await;
    let proxy = Proxy::to(Target::Unix(redis.socket())).await;
    let server = Server::on(&proxy.url(), &[]).await;
    let api = server.api();
    api.schedule("first", HOUR).await;
    let request = api.request("", HOUR).with_text("its body");
    proxy.lose_reply_to(b"its body");
    assert_eq!(api.send(request.clone()).await.outcome(), ScheduleOutcome::Created);
    assert!(proxy.has_injected_the_fault() && api.stats().await.scheduled == 2);

    proxy.lose_reply_to(b"its body");
    let replacing = api.client.schedule(request.with_conflict(OnConflict::Replace)).await;
    assert_eq!(replacing.unwrap_err().code(), Code::Unavailable);
}

#[tokio::test]
async fn the_first_of_an_ordered_group_can_give_up_its_place() {
    let w = World::start().await;
    w.create(ordered()).await;
    w.send_grouped(&["g/1", "g/2"]).await;
    w.nack(&w.pull(1).await, NackAction::Retry, Some(HOUR)).await;
    w.client.reschedule("q", "g/1", 2 * HOUR).await.unwrap();
    assert_eq!(w.pull(1).await, []);
    w.client.reschedule_giving_up_place("q", "g/1", 2 * HOUR).await.unwrap();
    assert_eq!(ids(&w.pull(1).await), ["g/2"]);
}
