//! The workload that keeps done messages, and replays a few.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{
    harness::{Acks, Harness, Timed},
    report::{self, Samples},
    throughput::{DELAY, drain},
};
use crate::proto::{MessageFilter, QueueSettings, wire_duration};

pub async fn one_group(harness: &Harness) -> Result<()> {
    let (count, groups) = (harness.flags.messages, harness.flags.groups);
    let keep_done = Some(wire_duration(Duration::from_hours(24)));
    let settings = QueueSettings { keep_done, keep_done_bodies: Some(true), ..Default::default() };
    let queue = harness.create_queue(settings).await?;
    let request =
        |number| harness.request(&queue, number, DELAY).with_group(format!("g{}", number % groups));
    let Timed(took, calls) = harness.fill(count, request).await?;
    report::print(harness.out, "schedule in groups", count, took, &calls)?;
    drain(harness, &queue, "drain and keep", Acks::Batched, 0).await?;

    let (started, expected) = (Instant::now(), count.div_ceil(groups));
    let replayed = harness
        .client
        .replay(&queue, MessageFilter { group: "g0".into(), ..Default::default() })
        .await?;
    let (took, mut calls) = (started.elapsed(), Samples::default());
    ensure!(
        replayed == u64::from(expected),
        "{replayed} of the group's {expected} messages were replayed"
    );
    calls.record(took);
    report::print(harness.out, "replay one group", expected, took, &calls)
}
