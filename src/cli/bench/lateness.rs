//! How long after its due time a message reaches the client.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::{
    ledger::{Ledger, Skew},
    report,
    rig::{Acks, Rig},
};
use crate::{cli::output::progress, proto::QueueSettings};

/// How far ahead, and how often, a live producer schedules.
const LEAD: Duration = Duration::from_secs(1);
const TURN: Duration = Duration::from_millis(5);

/// The quiet queue's messages a second.
const QUIET_RATE: u32 = 100;

/// Enough time to schedule `count` messages on a slow server.
fn head_start(count: u32) -> Duration {
    LEAD + Duration::from_micros(20) * count
}

async fn sleep_until(time: SystemTime, skew: Skew) {
    tokio::time::sleep(time.duration_since(skew.redis_time()).unwrap_or_default()).await;
}

fn check_ahead(start: SystemTime, skew: Skew) -> Result<()> {
    ensure!(
        skew.redis_time() < start,
        "scheduling took so long that the first messages are already due"
    );
    Ok(())
}

pub async fn fan_out(rig: &Rig, queue: &str) -> Result<()> {
    let (first, second) =
        (rig.create_queue(Default::default()).await?, rig.create_queue(Default::default()).await?);
    let copy_to = vec![first, second, queue.into()];
    let source = rig.create_queue(QueueSettings { copy_to, ..Default::default() }).await?;
    steady(rig, "lateness, fan-out", &source, queue).await
}

/// Schedules on `source`, and receives on `queue`.
pub async fn steady(rig: &Rig, name: &str, source: &str, queue: &str) -> Result<()> {
    let (flags, skew) = (&rig.flags, rig.skew(queue).await?);
    let count = (flags.duration.as_secs_f64() * f64::from(flags.rate)).ceil() as u32;
    let start = skew.redis_time() + head_start(if flags.live { 0 } else { count });
    let due = |number| start + Duration::from_secs(1) * number / flags.rate;
    let request = |number| rig.request(source, number, due(number));
    if !flags.live {
        rig.fill(count, request).await?;
        check_ahead(start, skew)?;
    }
    let producing = async {
        let size = ((TURN * flags.rate).as_secs() as u32).clamp(1, 1_000);
        for first in (0..count).step_by(size as usize).filter(|_| flags.live) {
            sleep_until(due(first) - LEAD, skew).await;
            rig.send((first..count.min(first + size)).map(request).collect()).await?;
            check_ahead(due(first), skew)?;
        }
        Ok(())
    };
    let mut ledger = Ledger::new(count, skew);
    let consuming = async {
        sleep_until(start - LEAD, skew).await;
        let bar = progress(name, Some(count.into()));
        rig.consume(queue, rig.subscribe(queue).await?, &mut ledger, Acks::Batched, bar).await
    };
    tokio::try_join!(producing, consuming)?;
    report::print(rig.out, name, count, flags.duration, &ledger.lateness)?;
    rig.check_drained(queue, flags.backlog).await
}

pub async fn burst(rig: &Rig, queue: &str) -> Result<()> {
    let (count, skew) = (rig.flags.messages, rig.skew(queue).await?);
    let quiet = rig.create_queue(Default::default()).await?;
    let start = skew.redis_time() + head_start(count);
    rig.fill(count, |number| rig.request(queue, number, start)).await?;
    // It ends before the fastest drain, so that every sample is taken under the load.
    let quiet_count = (count / (250_000 / QUIET_RATE)).max(1);
    let quiet_due = |number| start + Duration::from_secs(1) * number / QUIET_RATE;
    rig.fill(quiet_count, |number| rig.request(&quiet, number, quiet_due(number))).await?;
    check_ahead(start, skew)?;
    sleep_until(start - LEAD, skew).await;

    let (mut loud_ledger, mut quiet_ledger) =
        (Ledger::new(count, skew), Ledger::new(quiet_count, skew));
    let (loud_stream, quiet_stream) = (rig.subscribe(queue).await?, rig.subscribe(&quiet).await?);
    let bar = progress("burst", Some(count.into()));
    let draining = async {
        rig.consume(queue, loud_stream, &mut loud_ledger, Acks::Batched, bar).await?;
        Ok(skew.redis_time().duration_since(start).unwrap_or_default())
    };
    let beside =
        rig.consume(&quiet, quiet_stream, &mut quiet_ledger, Acks::Batched, ProgressBar::hidden());
    let (took, _) = tokio::try_join!(draining, beside)?;
    report::print(rig.out, "burst", count, took, &loud_ledger.lateness)?;
    let quiet_took = Duration::from_secs(1) * quiet_count / QUIET_RATE;
    report::print(rig.out, "quiet beside it", quiet_count, quiet_took, &quiet_ledger.lateness)?;
    rig.check_drained(queue, rig.flags.backlog).await
}
