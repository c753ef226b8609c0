//! Fills a queue with messages that stay in it, and measures the calls that find one of them by its id.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};

use super::{
    harness::{Harness, Timed},
    report,
    throughput::far_off,
};
use crate::proto::{CancelOutcome, Origin, ScheduleOutcome, ScheduleRequest, Window};

const FIXED_DELAY: Duration = Duration::from_hours(15 * 24);
/// A prime above any backlog. Its multiples visit the backlog in a scattered order, without repeats.
const STRIDE: u64 = 2_654_435_761;

fn id(number: u32) -> String {
    format!("later-{number:010}")
}

fn request(harness: &Harness, queue: &str, number: u32) -> ScheduleRequest {
    let delay = if harness.flags.fixed_delay { FIXED_DELAY } else { far_off() };
    let tags = Vec::from_iter(harness.flags.tagged.then(|| format!("user-{}", number / 10)));
    ScheduleRequest { tags, ..harness.request(queue, number, delay).with_id(id(number)) }
}

pub async fn fill(harness: &Harness, queue: &str) -> Result<()> {
    // The window has been open for the one hour in which the backlog fell due, and stays closed for days.
    let due = SystemTime::UNIX_EPOCH
        + Duration::from_hours(SystemTime::UNIX_EPOCH.elapsed()?.as_secs() / 3_600 - 2);
    let hour = jiff::Timestamp::try_from(due)?.strftime("%a %H:00-%H:59").to_string();
    let request = |number| match harness.flags.behind_window {
        true => ScheduleRequest {
            origin: Some(Origin::default()),
            ..harness
                .request(queue, number, due)
                .with_id(id(number))
                .with_window(Window::new("UTC", [&hour]))
        },
        false => request(harness, queue, number),
    };
    let (count, started) = (harness.flags.backlog, Instant::now());
    let Timed(_, calls) = harness.fill(count, request).await?;
    harness.until_packed(queue, count).await?;
    report::print(harness.out, "backlog", count, started.elapsed(), &calls)
}

pub async fn by_id(harness: &Harness, queue: &str) -> Result<()> {
    let (backlog, client) = (harness.flags.backlog, &harness.client);
    ensure!(backlog >= 100, "by-id needs a --backlog of at least 100");
    // Each kind of call gets messages of its own, and together they leave most of the backlog as it is.
    let count = harness.flags.messages.min(backlog / 10);
    let pick = |kind: u32, number: u32| {
        (u64::from(kind * count + number) * STRIDE % u64::from(backlog)) as u32
    };
    harness
        .singly("get", count, async |number| {
            ensure!(client.get(queue, &id(pick(0, number))).await?.is_some(), "a message is lost");
            Ok(())
        })
        .await?;
    harness
        .singly("conflicting schedule", count, async |number| {
            let again = request(harness, queue, pick(1, number));
            let outcome = client.delay_queue().schedule(again).await?.get_ref().outcome();
            ensure!(
                outcome == ScheduleOutcome::Kept,
                "a message is lost: Schedule answered {outcome:?}"
            );
            Ok(())
        })
        .await?;
    harness
        .singly("cancel in the backlog", count, async |number| {
            let outcome = client.cancel(queue, &id(pick(2, number))).await?;
            ensure!(
                outcome == CancelOutcome::Cancelled,
                "a message is lost: Cancel answered {outcome:?}"
            );
            Ok(())
        })
        .await?;
    harness
        .singly("reschedule", count, async |number| {
            Ok(client.reschedule(queue, &id(pick(3, number)), 2 * FIXED_DELAY).await.map(drop)?)
        })
        .await?;
    harness.fill(count, |number| request(harness, queue, pick(2, number))).await?;
    harness.check_drained(queue, backlog).await
}
