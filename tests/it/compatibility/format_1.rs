//! What the fixture of format 1 holds: messages in every state, settings, a schedule and receipts.

use super::fixture::acknowledge;
use crate::support::*;

fn settings() -> QueueSettings {
    QueueSettings {
        paused: Some(false),
        retry: Some(RetryPolicy {
            max_attempts: 9,
            jitter: Some(0.0),
            ..ladder(&[2 * HOUR]).unwrap()
        }),
        capacity: Some(300),
        keep_done: span(48 * HOUR),
        keep_dead: span(72 * HOUR),
        partitions: 3,
        rate_limit: Some(RateLimit { count: 100_000, per: span(SECOND) }),
        partition_by: PartitionBy::Id.into(),
        ..Default::default()
    }
}

pub async fn check_what_is_stored(api: &Api) {
    let queue = api.queue().await;
    assert_eq!(
        (queue.settings, queue.stats.unwrap().totals.unwrap().scheduled),
        (Some(settings()), 9)
    );
    for (id, state) in [
        ("done", State::Done),
        ("cancelled", State::Cancelled),
        ("dead", State::Dead),
        ("leased", State::Leased),
        ("extended", State::Leased),
        ("retried", State::Scheduled),
        ("expiring", State::Scheduled),
    ] {
        assert_eq!(api.state(id).await, Some(state), "{id}");
    }
}

/// The receipts are those of `leased` and `extended`.
pub async fn check(api: &Api, receipts: &[String]) {
    check_what_is_stored(api).await;
    acknowledge(api, &receipts[0]).await;

    api.advance(6 * HOUR).await;
    assert_eq!(
        (api.state("expiring").await, api.state("extended").await),
        (None, Some(State::Leased))
    );
    acknowledge(api, &receipts[1]).await;
    api.admin()
        .redrive(RedriveRequest { queue: "q".into(), all: true, ..Default::default() })
        .await
        .unwrap();
    let mut due: Vec<_> =
        api.drain(5).await.into_iter().filter_map(|delivery| delivery.message).collect();
    due.sort_by(|a, b| a.id.cmp(&b.id));
    let seen: Vec<_> = due
        .iter()
        .map(|it| (it.id.as_str(), it.bytes(), it.attempt, it.last_error.as_str()))
        .collect();
    let expected: [(_, &[u8], _, _); 5] = [
        ("daily@2100-01-01T05:00:00Z", b"report", 1, ""),
        ("dead", b"dead", 1, "it failed"),
        ("lapsing", b"lapsing", 2, "the lease ran out"),
        ("large", &[0xfe; 2_000], 1, ""),
        ("retried", b"retried", 2, "it failed"),
    ];
    assert_eq!(seen, expected);
    assert!(due[3].headers["k"] == "v" && due[3].retry.as_ref().unwrap().max_attempts == 2);
    assert_eq!(ids(&[api.on("target").take(HOUR).await]), ["copied"]);
}
