//! `move`: closes a store, copies it to another Redis, and opens it there.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use serde_json::json;
use tokio::sync::mpsc;

use super::{
    BACKLOG,
    partitions::PartitionArgs,
    report::{self, Progress},
};
use crate::{
    cli::{
        output::{self, Output, counted, plain},
        signals::shutdown_on_signal,
    },
    domain::{error::Error, when},
    server::{Direct, Risks, StoreArgs, TargetArgs},
    store::{Registry, Repartitioning, Ticket, backup::entries::Counts},
};

/// The source is empty by then, so its files are quick to write.
const REWRITE_TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Args)]
pub struct Move {
    #[command(flatten)]
    store: StoreArgs,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    partitions: PartitionArgs,

    /// How long to wait for running deliveries, once claims have stopped
    #[arg(long, value_name = "DELAY", default_value = "30s", value_parser = when::delay)]
    grace: Duration,

    /// Close and empty the target, and open the source again, unless a server has used the target
    #[arg(long)]
    abort: bool,

    /// After a move, delete the old copy, once a server has used the target
    #[arg(long, conflicts_with = "abort")]
    delete_source: bool,

    #[command(flatten)]
    risks: Risks,
}

impl Move {
    pub async fn run(self, out: Output) -> Result<()> {
        let (changes, to) = (self.partitions.changes()?, self.target.beside(&self.store));
        let source = self.store.open_existing().await?;
        let target = match self.abort || self.delete_source {
            true => to.open_existing().await,
            false => to.open_target(&self.risks).await,
        };
        let target = target.context("cannot use the target");
        let result = match &target {
            _ if self.abort => abort(&source, &target, out).await,
            Ok(target) if self.delete_source => delete_source(&source, target, out).await,
            Ok(target) => relocate(&source, target, &changes, self.grace, out).await,
            Err(error) => Err(anyhow!("{error:#}")),
        };
        source.close().await;
        if let Ok(target) = target {
            target.close().await;
        }
        result
    }
}

async fn abort(source: &Direct, target: &Result<Direct>, out: Output) -> Result<()> {
    let target = target
        .as_ref()
        .map(|it| &it.store.registry)
        .map_err(|error| Error::Unavailable(format!("{error:#}")));
    let aborted = source.store.registry.abort_move(target.clone(), None).await?;
    if let Some(ticket) = aborted
        && async { target?.give_up_filling(ticket).await }.await.is_err()
    {
        output::note("the target could not be emptied, so it may have a part of the store");
    }
    let had_begun = aborted.is_some();
    out.print(&json!({ "aborted": had_begun }), || match had_begun {
        true => plain(&format!(
            "the move is aborted, and the store at {} serves again",
            source.location
        )),
        false => plain(&format!("the store at {} is not being moved", source.location)),
    })
}

async fn delete_source(source: &Direct, target: &Direct, out: Output) -> Result<()> {
    source.store.registry.delete_moved(&target.store.registry).await?;
    ensure!(
        source.store.redis_files.rewrite_own(&mut false, Instant::now() + REWRITE_TIMEOUT).await?,
        "the old copy is deleted, but Redis has not yet rewritten its files; run this again"
    );
    out.print(&json!({ "deleted": true }), || {
        plain(&format!("the old copy at {} is deleted", source.location))
    })
}

async fn relocate(
    from: &Direct,
    to: &Direct,
    changes: &Repartitioning,
    grace: Duration,
    out: Output,
) -> Result<()> {
    let (source, target) = (&from.store.registry, &to.store.registry);
    if source.has_moved_to(target).await? {
        let inventory = target.inventory().await?;
        changes.check_names(|name| inventory.queues.contains_key(name))?;
        for (name, (settings, _)) in &inventory.queues {
            ensure!(
                changes
                    .apply(name, settings, false)
                    .is_ok_and(|new| new.routing() == settings.routing()),
                "the store has already been moved, and queue {name} got other partitions than these"
            );
        }
        let counts = inventory.counts;
        let text = || {
            format!(
                "the store has already been moved, and the target has {}",
                report::describe(counts)
            )
        };
        return out.print(&report::to_json(counts), text);
    }
    check(source, changes).await?;
    let (ticket, interrupted) = (target.begin_filling().await?, shutdown_on_signal()?);
    let copied =
        interrupted.run_until_cancelled(copy(source, target, ticket, changes, grace)).await;
    let (counts, closed_at) = match copied.unwrap_or_else(|| Err(anyhow!("it was interrupted"))) {
        Ok(copied) => copied,
        Err(error) => {
            let reopened = source.abort_move(Ok(target), Some(ticket)).await;
            // The next try removes whatever this cannot.
            let _ = target.give_up_filling(ticket).await;
            return Err(error.context(match reopened {
                Ok(Some(_)) => "nothing is moved, and the source serves again",
                _ => "nothing is moved, and the source may be closed; run this again, or with --abort",
            }));
        }
    };
    source
        .hand_over(target, ticket)
        .await
        .context("all is copied, but the target is not open yet; run this again")?;
    let closed_for = closed_at.elapsed();
    let mut object = report::to_json(counts);
    object["closed_seconds"] = closed_for.as_secs_f64().into();
    out.print(&object, || {
        let leased = match counts.leased {
            0 => String::new(),
            1 => "1 message was still leased, and will be delivered again\n".into(),
            many => format!("{} were still leased, and will be delivered again\n", counted(many, "message")),
        };
        format!(
            "moved {}\n{leased}calls were refused for {:.1} s; now start the servers on {}\nthe old copy stays until you repeat this command with --delete-source",
            report::describe(counts),
            closed_for.as_secs_f64(),
            plain(&to.location)
        )
    })
}

/// Finds what it can before anything is closed.
async fn check(source: &Registry, changes: &Repartitioning) -> Result<()> {
    source.check_is_whole().await?;
    let inventory = source.inventory().await?;
    ensure!(
        inventory.counts.queues > 0,
        "the source has no queues; check --prefix and the database's number"
    );
    changes.check_names(|name| inventory.queues.contains_key(name))?;
    for (name, (settings, has_groups)) in &inventory.queues {
        if changes.apply(name, settings, *has_groups)?.routing() != settings.routing()
            && *has_groups
        {
            source.check_partitions(name, changes).await?;
        }
    }
    check_no_damage(inventory.counts)
}

fn check_no_damage(counts: Counts) -> Result<()> {
    ensure!(
        counts.damaged_pages == 0,
        "the messages of {} would be lost; `delayq doctor` names the queue",
        counted(counts.damaged_pages, "damaged page")
    );
    Ok(())
}

/// Returns what the target has, and when the source was closed.
async fn copy(
    source: &Registry,
    target: &Registry,
    ticket: Ticket,
    changes: &Repartitioning,
    grace: Duration,
) -> Result<(Counts, Instant)> {
    output::note(&format!(
        "stopping claims, and waiting up to {} for running deliveries",
        when::exact(grace)
    ));
    source.drain(ticket, grace).await?;
    let closed_at = Instant::now();
    source.close(ticket).await?;
    let total = source.inventory().await?.counts;
    output::note(&format!("the source is closed; copying {}", report::describe(total)));
    let (progress, (sender, entries)) =
        (Progress::new("Moving", Some(total)), mpsc::channel(BACKLOG));
    // This keeps the channel open, so that a failure to read is reported as itself.
    let _sender = sender.clone();
    let filling = async {
        target
            .fill(entries, changes, false, |counts| progress.show(counts))
            .await
            .context("cannot fill the target")
    };
    let reading = async { source.read_all(sender).await.context("cannot read the source") };
    let (counts, _) = tokio::try_join!(biased; filling, reading)?;
    check_no_damage(counts)?;
    ensure!(
        counts.stored() == total.stored(),
        "the source has {}, but the target has {}; `delayq doctor --deep` checks the source",
        report::describe(total),
        report::describe(counts)
    );
    Ok((counts, closed_at))
}
