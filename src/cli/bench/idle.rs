//! The idle workload. It holds streams open and keeps recurring schedules waiting, so that their
//! cost can be read from the server and from Redis.

use std::{cell::RefCell, time::Duration};

use anyhow::{Result, bail};
use futures_util::{StreamExt, TryStreamExt, future, stream};

use super::{
    harness::{Harness, Timed},
    report,
};
use crate::{
    cli::output::progress,
    proto::{PutRecurringRequest, Recurring, recurring::Rule, wire_duration},
};

const STREAMS_PER_QUEUE: u32 = 10;

async fn put_schedules(harness: &Harness, queue: &str) -> Result<()> {
    let (count, rule) =
        (harness.flags.schedules, Rule::Every(wire_duration(Duration::from_hours(24))));
    let bar = progress("Putting schedules", Some(count.into()));
    let Timed(took, calls) = Harness::timed(count, harness.flags.concurrency, async |number| {
        let (queue, name, rule) = (queue.into(), format!("daily-{number:010}"), Some(rule.clone()));
        let recurring = Some(Recurring { queue, name, rule, ..Default::default() });
        harness.client.admin().put_recurring(PutRecurringRequest { recurring }).await?;
        bar.inc(1);
        Ok(())
    })
    .await?;
    drop(bar);
    report::print(harness.out, "put schedules", count, took, &calls)
}

pub async fn hold(harness: &Harness, queue: &str) -> Result<()> {
    if harness.flags.schedules > 0 {
        put_schedules(harness, queue).await?;
    }
    let (count, streams) = (
        harness.flags.streams.div_ceil(STREAMS_PER_QUEUE),
        RefCell::new(vec![harness.subscribe(queue).await?]),
    );
    let bar = progress("Subscribing", Some(count.into()));
    let Timed(took, calls) = Harness::timed(count, harness.flags.concurrency, async |_| {
        let queue = harness.create_queue(Default::default()).await?;
        for _ in 0..STREAMS_PER_QUEUE {
            let stream = harness.subscribe(&queue).await?;
            streams.borrow_mut().push(stream);
        }
        bar.inc(1);
        Ok(())
    })
    .await?;
    drop(bar);
    report::print(harness.out, "subscribe", count * STREAMS_PER_QUEUE, took, &calls)?;

    let responses = stream::select_all(streams.take()).chain(stream::pending());
    let mut deliveries =
        responses.try_filter(|response| future::ready(!response.deliveries.is_empty()));
    if let Ok(unexpected) =
        tokio::time::timeout(harness.flags.duration, deliveries.try_next()).await
    {
        unexpected?;
        bail!("an empty queue delivered something");
    }
    Ok(())
}
