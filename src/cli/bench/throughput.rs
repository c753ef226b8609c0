//! How many messages a second go in and come out.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::{
    ledger::{self, Ledger},
    report,
    rig::{Acks, Rig, Timed},
};
use crate::{
    cli::output::progress,
    proto::{CancelOutcome, QueueSettings, RateLimit, ScheduleOutcome, ScheduleRequest},
};

const DELAY: Duration = Duration::from_secs(1);

/// Anywhere from 1 to 31 days, so that inserts land all over the sorted set.
fn far_off() -> Duration {
    Duration::from_millis(fastrand::u64(86_400_000..31 * 86_400_000))
}

pub async fn backlog(rig: &Rig, queue: &str) -> Result<()> {
    let request = |number| rig.request(queue, 0, far_off()).with_id(format!("later-{number:010}"));
    let Timed(took, calls) = rig.fill(rig.flags.backlog, request).await?;
    report::print(rig.out, "backlog", rig.flags.backlog, took, &calls)
}

pub async fn batch(rig: &Rig, queue: &str) -> Result<()> {
    let Timed(took, calls) =
        rig.fill(rig.flags.messages, |number| rig.request(queue, number, DELAY)).await?;
    report::print(rig.out, "schedule in batches", rig.flags.messages, took, &calls)?;
    drain(rig, queue, "drain", Acks::Batched).await
}

pub async fn single(rig: &Rig, queue: &str) -> Result<()> {
    schedule_singly(rig, "schedule singly", |number| rig.request(queue, number, DELAY)).await?;
    drain(rig, queue, "drain, single acks", Acks::Single).await
}

pub async fn cancel(rig: &Rig, queue: &str) -> Result<()> {
    schedule_singly(rig, "schedule far ahead", |number| rig.request(queue, number, far_off()))
        .await?;
    singly(rig, "cancel", async |number| {
        let outcome = rig.client.cancel(queue, &ledger::id(number)).await?;
        ensure!(
            outcome == CancelOutcome::Cancelled,
            "a message is lost: Cancel answered {outcome:?}"
        );
        Ok(())
    })
    .await?;
    rig.check_drained(queue, rig.flags.backlog).await
}

/// Takes `--duration`'s worth of a backlog of `--messages`, which shows the pace that it came at.
pub async fn rate_limit(rig: &Rig) -> Result<()> {
    let (count, rate_limit) =
        (rig.flags.messages, Some(RateLimit { count: rig.flags.rate, per: None }));
    let queue = rig.create_queue(QueueSettings { rate_limit, ..Default::default() }).await?;
    rig.fill(count, |number| rig.request(&queue, number, Duration::ZERO)).await?;
    let (mut ledger, stream) =
        (Ledger::new(count, rig.skew(&queue).await?), rig.subscribe(&queue).await?);
    let consuming =
        rig.consume(&queue, stream, &mut ledger, Acks::Batched, progress("rate limit", None));
    match tokio::time::timeout(rig.flags.duration, consuming).await {
        Ok(drained) => drained.and_then(|_| bail!("the backlog ran out; raise --messages")),
        Err(_) => report::print(
            rig.out,
            "rate limit",
            count - ledger.missing as u32,
            rig.flags.duration,
            &ledger.lateness,
        ),
    }
}

async fn schedule_singly(
    rig: &Rig,
    name: &str,
    request: impl Fn(u32) -> ScheduleRequest,
) -> Result<()> {
    singly(rig, name, async |number| {
        let outcome = rig.client.schedule(request(number)).await?.outcome();
        ensure!(outcome == ScheduleOutcome::Created, "a message was not created");
        Ok(())
    })
    .await
}

async fn singly(rig: &Rig, name: &str, call: impl AsyncFn(u32) -> Result<()>) -> Result<()> {
    let bar = progress(name, Some(rig.flags.messages.into()));
    let counted = async |number| call(number).await.inspect(|()| bar.inc(1));
    let Timed(took, calls) = Rig::timed(rig.flags.messages, rig.flags.concurrency, counted).await?;
    drop(bar);
    report::print(rig.out, name, rig.flags.messages, took, &calls)
}

async fn drain(rig: &Rig, queue: &str, name: &str, acks: Acks) -> Result<()> {
    let count = rig.flags.messages;
    let mut ledger = Ledger::new(count, rig.skew(queue).await?);
    tokio::time::sleep(DELAY).await;
    let (started, bar) = (Instant::now(), progress(name, Some(count.into())));
    let calls = rig.consume(queue, rig.subscribe(queue).await?, &mut ledger, acks, bar).await?;
    report::print(rig.out, name, count, started.elapsed(), &calls)?;
    rig.check_drained(queue, rig.flags.backlog).await
}
