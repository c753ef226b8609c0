//! `bench`: drives a server over gRPC, and checks every message that it sends.

mod idle;
mod lateness;
mod ledger;
mod report;
mod rig;
mod throughput;

use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};

use self::rig::Rig;
use super::{interruption, output::Output};
use crate::{Client, domain::when};

#[derive(Args)]
pub struct Bench {
    /// What to measure
    #[arg(value_name = "WORK", default_values = ["batch", "single", "cancel", "lateness"])]
    works: Vec<Work>,

    /// Messages for each measure of throughput, and for a burst
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    messages: u32,

    /// The size of each body
    #[arg(long, value_name = "BYTES", default_value_t = 100, value_parser = clap::value_parser!(u32).range(..=1 << 20))]
    body: u32,

    /// Single calls under way at once
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    concurrency: u32,

    /// Messages that fall due each second for lateness, and the limit for rate-limit
    #[arg(long, value_name = "N", default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    rate: u32,

    /// How long lateness and idle last
    #[arg(long, value_name = "DELAY", default_value = "10s", value_parser = when::delay)]
    duration: Duration,

    /// For lateness, schedule each message a second ahead during the run, not all beforehand
    #[arg(long)]
    live: bool,

    /// Keep this many far-off messages in the queue meanwhile
    #[arg(long, value_name = "N", default_value_t = 0)]
    backlog: u32,

    /// The queue's partitions
    #[arg(long, value_name = "N", default_value_t = 1)]
    partitions: u32,

    /// Streams for idle, ten to a queue
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    streams: u32,

    /// Recurring schedules for idle, whose first tick is a day away
    #[arg(long, value_name = "N", default_value_t = 0)]
    schedules: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Work {
    /// Schedule in batches, then drain with batched acks
    Batch,
    /// Schedule with single calls, then drain with single acks out of order
    Single,
    /// Schedule far ahead with single calls, then cancel with single calls
    Cancel,
    /// How long after its due time each message arrives
    Lateness,
    /// The same, through a queue that copies to three others
    FanOut,
    /// How closely a backlog keeps to a limit of --rate
    RateLimit,
    /// All messages due at one instant, beside a quiet queue
    Burst,
    /// Hold streams open on empty queues
    Idle,
}

impl Bench {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let (rig, interrupted) = (Rig::new(client, out, self), interruption()?);
        let measured = interrupted.run_until_cancelled(measure(&rig)).await;
        let cleaned = rig.clean_up().await;
        measured.unwrap_or_else(|| Err(anyhow!("interrupted"))).and(cleaned)
    }
}

async fn measure(rig: &Rig) -> Result<()> {
    let queue = rig.create_queue(Default::default()).await?;
    if rig.flags.backlog > 0 {
        throughput::backlog(rig, &queue).await?;
    }
    for work in &rig.flags.works {
        match work {
            Work::Batch => throughput::batch(rig, &queue).await?,
            Work::Single => throughput::single(rig, &queue).await?,
            Work::Cancel => throughput::cancel(rig, &queue).await?,
            Work::Lateness => lateness::steady(rig, "lateness", &queue, &queue).await?,
            Work::FanOut => lateness::fan_out(rig, &queue).await?,
            Work::RateLimit => throughput::rate_limit(rig).await?,
            Work::Burst => lateness::burst(rig, &queue).await?,
            Work::Idle => idle::hold(rig, &queue).await?,
        }
    }
    Ok(())
}
