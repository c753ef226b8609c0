//! The workloads that add items to digests.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{
    harness::{Harness, Timed},
    report::{self, Samples},
    tracker,
};
use crate::{
    domain::limits,
    proto::{GetQueueRequest, ScheduleRequest},
};

const DELAY: Duration = Duration::from_hours(1);
const MOST_ITEMS: u32 = limits::DIGEST_ITEMS as u32;

/// Turns a message into what is measured. It also gets a key that comes round once in `--groups` messages.
type Kind = fn(ScheduleRequest, String) -> ScheduleRequest;

const KINDS: [(&str, Kind); 5] = [
    ("messages", |message, _| message),
    ("items of one key", |message, _| message.with_digest("key", MOST_ITEMS)),
    ("items of many keys", |message, key| message.with_digest(key, MOST_ITEMS)),
    ("debounces", |message, key| message.with_id(key).with_max_delay(2 * DELAY)),
    ("items with max_delay", |message, key| {
        message.with_digest(key, MOST_ITEMS).with_max_delay(2 * DELAY)
    }),
];

pub async fn rates(harness: &Harness) -> Result<()> {
    let (count, keys) = (harness.flags.messages, harness.flags.groups);
    for (name, kind) in KINDS {
        let request =
            |queue, number| kind(harness.request(queue, number, DELAY), tracker::id(number % keys));
        let queues = [
            harness.create_queue(Default::default()).await?,
            harness.create_queue(Default::default()).await?,
        ];
        let Timed(took, calls) = harness.fill(count, |number| request(&queues[0], number)).await?;
        report::print(harness.out, &format!("{name} in batches"), count, took, &calls)?;
        // The typed client would merge these calls.
        let send = async |number| {
            Ok(harness
                .client
                .delay_queue()
                .schedule(request(&queues[1], number))
                .await
                .map(drop)?)
        };
        harness.singly(&format!("{name} singly"), count, send).await?;
        for queue in &queues {
            check_accepted(harness, queue, count).await?;
        }
    }
    Ok(())
}

/// Adds one item to each digest at a time, and reports the first and the last of those rounds.
pub async fn by_position(harness: &Harness) -> Result<()> {
    let (queue, keys) = (
        harness.create_queue(Default::default()).await?,
        harness.flags.groups.min(limits::BATCH as u32),
    );
    for position in 1..=MOST_ITEMS {
        let item = |key| {
            harness.request(&queue, position, DELAY).with_digest(tracker::id(key), MOST_ITEMS)
        };
        let (items, started) = ((0..keys).map(item).collect(), Instant::now());
        harness.send(items).await?;
        if [1, 2, MOST_ITEMS - 1, MOST_ITEMS].contains(&position) {
            let (took, mut calls) = (started.elapsed(), Samples::default());
            calls.record(took);
            report::print(harness.out, &format!("item {position}"), keys, took, &calls)?;
        }
    }
    check_accepted(harness, &queue, keys * MOST_ITEMS).await
}

async fn check_accepted(harness: &Harness, queue: &str, count: u32) -> Result<()> {
    let shown = harness.client.admin().get_queue(GetQueueRequest { queue: queue.into() }).await?;
    let totals = shown.into_inner().queue.and_then(|it| it.stats?.totals).unwrap_or_default();
    let accepted = totals.scheduled + totals.appended;
    ensure!(accepted == u64::from(count), "the queue has accepted {accepted} of {count}");
    Ok(())
}
