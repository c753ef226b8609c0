//! The workloads that measure lateness: how long after its due time a message reaches the client.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::{
    harness::{Acks, Harness},
    report,
    tracker::{ClockSkew, DeliveryTracker},
};
use crate::{cli::output::progress, proto::QueueSettings};

/// How long before its due time a live producer schedules a message.
const LEAD_TIME: Duration = Duration::from_secs(1);
/// How often a live producer sends a batch.
const PRODUCE_INTERVAL: Duration = Duration::from_millis(5);

/// Messages a second on the quiet queue that runs beside a burst.
const QUIET_RATE: u32 = 100;

/// Enough time to schedule `count` messages on a slow server, and to pack them if the run does that.
fn head_start(harness: &Harness, count: u32) -> Duration {
    let packing = harness
        .flags
        .pack_after
        .map(|after| after + 3 * LEAD_TIME + Duration::from_micros(35) * count);
    LEAD_TIME + Duration::from_micros(20) * count + packing.unwrap_or_default()
}

async fn sleep_until(time: SystemTime, skew: ClockSkew) {
    tokio::time::sleep(time.duration_since(skew.redis_time()).unwrap_or_default()).await;
}

fn check_ahead(start: SystemTime, skew: ClockSkew) -> Result<()> {
    ensure!(
        skew.redis_time() < start,
        "scheduling took so long that the first messages are already due"
    );
    Ok(())
}

pub async fn fan_out(harness: &Harness, queue: &str) -> Result<()> {
    let (first, second) = (
        harness.create_queue(Default::default()).await?,
        harness.create_queue(Default::default()).await?,
    );
    let copy_to = vec![first, second, queue.into()];
    let source = harness.create_queue(QueueSettings { copy_to, ..Default::default() }).await?;
    steady(harness, "lateness, fan-out", &source, queue).await
}

/// Measures lateness at a steady rate. It schedules on `source` and receives on `queue`, which
/// differ only for a fan-out.
pub async fn steady(harness: &Harness, name: &str, source: &str, queue: &str) -> Result<()> {
    let (flags, skew) = (&harness.flags, harness.skew(queue).await?);
    let count = (flags.duration.as_secs_f64() * f64::from(flags.rate)).ceil() as u32;
    let start = skew.redis_time() + head_start(harness, if flags.live { 0 } else { count });
    let due = |number| start + Duration::from_secs(1) * number / flags.rate;
    let request = |number| harness.request(source, number, due(number));
    if !flags.live {
        harness.fill(count, request).await?;
        harness.until_packed(source, count + flags.backlog).await?;
        check_ahead(start, skew)?;
    }
    let producing = async {
        let size = ((PRODUCE_INTERVAL * flags.rate).as_secs() as u32).clamp(1, 1_000);
        for first in (0..count).step_by(size as usize).filter(|_| flags.live) {
            sleep_until(due(first) - LEAD_TIME, skew).await;
            harness.send((first..count.min(first + size)).map(request).collect()).await?;
            check_ahead(due(first), skew)?;
        }
        Ok(())
    };
    let mut tracker = DeliveryTracker::new(count, skew);
    let consuming = async {
        sleep_until(start - LEAD_TIME, skew).await;
        let bar = progress(name, Some(count.into()));
        harness
            .consume(queue, harness.subscribe(queue).await?, &mut tracker, Acks::Batched, bar)
            .await
    };
    tokio::try_join!(producing, consuming)?;
    report::print(harness.out, name, count, flags.duration, &tracker.lateness)?;
    harness.check_drained(queue, flags.backlog).await
}

pub async fn burst(harness: &Harness, queue: &str) -> Result<()> {
    let (count, skew) = (harness.flags.messages, harness.skew(queue).await?);
    let quiet = harness.create_queue(Default::default()).await?;
    let start = skew.redis_time() + head_start(harness, count);
    harness.fill(count, |number| harness.request(queue, number, start)).await?;
    harness.until_packed(queue, count + harness.flags.backlog).await?;
    // The quiet queue finishes before even the fastest server drains the burst, so that every
    // sample is taken under load.
    let quiet_count = (count / (250_000 / QUIET_RATE)).max(1);
    let quiet_due = |number| start + Duration::from_secs(1) * number / QUIET_RATE;
    harness.fill(quiet_count, |number| harness.request(&quiet, number, quiet_due(number))).await?;
    check_ahead(start, skew)?;
    sleep_until(start - LEAD_TIME, skew).await;

    let (mut burst_tracker, mut quiet_tracker) =
        (DeliveryTracker::new(count, skew), DeliveryTracker::new(quiet_count, skew));
    let (burst_stream, quiet_stream) =
        (harness.subscribe(queue).await?, harness.subscribe(&quiet).await?);
    let bar = progress("burst", Some(count.into()));
    let draining = async {
        harness.consume(queue, burst_stream, &mut burst_tracker, Acks::Batched, bar).await?;
        Ok(skew.redis_time().duration_since(start).unwrap_or_default())
    };
    let quiet_consuming = harness.consume(
        &quiet,
        quiet_stream,
        &mut quiet_tracker,
        Acks::Batched,
        ProgressBar::hidden(),
    );
    let (took, _) = tokio::try_join!(draining, quiet_consuming)?;
    report::print(harness.out, "burst", count, took, &burst_tracker.lateness)?;
    let quiet_took = Duration::from_secs(1) * quiet_count / QUIET_RATE;
    report::print(
        harness.out,
        "quiet beside it",
        quiet_count,
        quiet_took,
        &quiet_tracker.lateness,
    )?;
    harness.check_drained(queue, harness.flags.backlog).await
}
