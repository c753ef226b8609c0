//! `bench`: puts load on a server over gRPC, and checks every message that the server delivers.

mod args;
mod backlog;
mod bodies;
mod digests;
mod find;
mod groups;
mod harness;
mod idle;
mod lateness;
mod replay;
mod report;
mod throughput;
mod tracker;

use anyhow::{Result, anyhow};

pub use self::args::Bench;
use self::{args::Workload, harness::Harness};
use super::{output::Output, signals::shutdown_on_signal};
use crate::Client;

impl Bench {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let (harness, interrupted) = (Harness::new(client, out, self)?, shutdown_on_signal()?);
        let measured = interrupted.run_until_cancelled(measure(&harness)).await;
        let cleaned = harness.clean_up().await;
        measured.unwrap_or_else(|| Err(anyhow!("interrupted"))).and(cleaned)
    }
}

async fn measure(harness: &Harness) -> Result<()> {
    let queue = harness.create_queue(Default::default()).await?;
    if harness.flags.backlog > 0 {
        backlog::fill(harness, &queue).await?;
    }
    for workload in &harness.flags.workloads {
        match workload {
            Workload::Batch => throughput::batch(harness, &queue).await?,
            Workload::Single => throughput::single(harness, &queue).await?,
            Workload::Cancel => throughput::cancel(harness, &queue).await?,
            Workload::ById => backlog::by_id(harness, &queue).await?,
            Workload::Lateness => lateness::steady(harness, "lateness", &queue, &queue).await?,
            Workload::FanOut => lateness::fan_out(harness, &queue).await?,
            Workload::RateLimit => throughput::rate_limit(harness).await?,
            Workload::Burst => lateness::burst(harness, &queue).await?,
            Workload::Groups => groups::ordered(harness).await?,
            Workload::BusyGroup => groups::neighbour(harness, false).await?,
            Workload::BlockedGroup => groups::neighbour(harness, true).await?,
            Workload::Priority => groups::priority(harness).await?,
            Workload::Tags => groups::tags(harness).await?,
            Workload::Digests => digests::rates(harness).await?,
            Workload::LongDigests => digests::by_position(harness).await?,
            Workload::Replay => replay::one_group(harness).await?,
            Workload::Find => find::by_id(harness).await?,
            Workload::Idle => idle::hold(harness, &queue).await?,
        }
    }
    Ok(())
}
