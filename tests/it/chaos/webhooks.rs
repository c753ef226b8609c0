//! The endpoint of the queues that push. It fails now and then, and is down at times.

use std::sync::Arc;

use fastrand::Rng;
use tokio::{task::JoinSet, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{history::*, shared::Shared};
use crate::support::*;

/// Creates the queues, and answers their requests until the handle is dropped.
pub async fn start(
    shared: &Arc<Shared>,
    rng: Rng,
    base: QueueSettings,
    groups: impl Iterator<Item = String>,
) -> AbortOnDropHandle<()> {
    let api = Api { client: shared.clients[0].clone(), queue: PUSHED_IN_ORDER.into() };
    let endpoint = Endpoint::start().await;
    let base = QueueSettings { push: Some(signed(endpoint.push(), SECRET)), ..base };
    api.on(PUSHED).create(QueueSettings { partitions: 3, ..base.clone() }).await;
    api.create(by_group(3, QueueSettings { groups: ordered().groups, ..base })).await;
    for group in groups {
        let push = Push { url: format!("{}/{group}", endpoint.url), ..Default::default() };
        api.try_group_push(&group, signed(push, OTHER_SECRET)).await.unwrap();
    }
    AbortOnDropHandle::new(tokio::spawn(answer(shared.clone(), rng, endpoint)))
}

async fn answer(shared: Arc<Shared>, mut rng: Rng, mut endpoint: Endpoint) {
    let mut replies = JoinSet::new();
    loop {
        let (posted, arrived) = (endpoint.next_ever().await, now());
        let id = posted.id();
        let (path, secret) = match id.split_once('/') {
            Some((group, _)) => (format!("/{group}"), OTHER_SECRET),
            None => ("/".into(), SECRET),
        };
        // One second in ten of failures is enough to open the circuit breakers.
        let fails = (arrived / 1_000_000).is_multiple_of(10) || rng.u8(..50) == 0;
        let (shared, closes) = (shared.clone(), rng.bool());
        replies.spawn(async move {
            // Work that takes a moment lets the checker see requests that overlap.
            sleep(ms(2)).await;
            let due: jiff::Timestamp = posted.header("delayq-due-time").parse().unwrap();
            shared.history.lock().webhooks.entry(id).or_default().push(Webhook {
                arrived,
                due: due.as_microsecond() as u64,
                webhook_id: posted.header("webhook-id").into(),
                is_for_its_endpoint: posted.head.uri == *path && posted.is_signed_with(secret),
                succeeded: (!fails).then(now),
            });
            if !(fails && closes) {
                posted.reply(if fails { 503 } else { 200 });
            }
        });
        while replies.try_join_next().transpose().unwrap().is_some() {}
    }
}
