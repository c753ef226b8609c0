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

/// Returns the receipts of `leased` and `extended`.
pub async fn store(api: &Api) -> Vec<String> {
    api.create(settings()).await;
    let take = async |id| {
        api.send(api.request(id, NOW).with_text(id)).await;
        [api.take(3 * HOUR).await]
    };
    api.ack(&take("done").await).await;
    api.nack(&take("dead").await, NackAction::Dead, None).await;
    api.nack(&take("retried").await, NackAction::Retry, None).await;
    let (leased, extended) = (take("leased").await, take("extended").await);
    api.extend(&extended, 12 * HOUR).await;
    take("lapsing").await;
    api.schedule("cancelled", HOUR).await;
    api.cancel("cancelled").await;
    let (headers, retry) = ([("k".into(), "v".into())].into(), ladder(&[HOUR]));
    api.send(ScheduleRequest {
        headers,
        retry,
        ..api.request("large", 4 * HOUR).with_data(vec![0xfe; 2_000])
    })
    .await;
    api.send(ScheduleRequest { expire_after: span(HOUR), ..api.request("expiring", HOUR) }).await;
    let (rule, body) =
        (recurring::Rule::Cron("0 14 * * *".into()), recurring::Body::Text("report".into()));
    api.put(Recurring {
        rule: Some(rule),
        time_zone: "Asia/Tokyo".into(),
        body: Some(body),
        ..api.every("daily", HOUR)
    })
    .await;
    api.on("source")
        .create(QueueSettings { copy_to: vec!["target".into()], ..Default::default() })
        .await;
    api.on("source").schedule("copied", HOUR).await;
    [receipts(&leased), receipts(&extended)].concat()
}

pub async fn check(api: &Api, receipts: &[String]) {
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
