//! `purge`, `redrive` and `replay`: count the matching messages, ask for confirmation, and then act on them.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, builder::NonEmptyStringValueParser};
use serde_json::json;

use super::{damage::warn_of_damaged_pages, listing::FilterArgs};
use crate::{
    Client,
    cli::{
        args::due::{ZoneArg, parse_instant},
        output,
        output::{Output, counted},
    },
    domain::when,
    proto::{MessageFilter, PurgeRequest, RedriveRequest, State, wire_duration},
};

/// How long the server works on each call. Short calls keep the progress bar moving.
const CALL_TIME_LIMIT: Duration = Duration::from_millis(250);

// What every bulk action takes, besides its filters.
#[derive(Args)]
pub struct Selection {
    /// The queue
    queue: String,

    /// The messages' ids
    #[arg(value_name = "ID")]
    ids: Vec<String>,

    /// Every message that the command applies to
    #[arg(long)]
    all: bool,

    /// Only count them
    #[arg(long)]
    dry_run: bool,

    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
pub struct Purge {
    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Args)]
pub struct Redrive {
    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    filter: FilterArgs,

    /// Make each due at a random time within this from now
    #[arg(long, value_name = "DELAY", value_parser = when::delay)]
    spread: Option<Duration>,
}

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    selection: Selection,

    /// Only messages of this group
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    group: Option<String>,

    /// Only messages with this tag
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    tag: Option<String>,

    /// Only those that were due from this on: a time, or a delay such as "1d ago"
    #[arg(long, value_name = "WHEN")]
    from: Option<String>,

    /// Only those that were due before this
    #[arg(long, value_name = "WHEN")]
    to: Option<String>,

    #[command(flatten)]
    zone: ZoneArg,

    /// Make each due at a random time within this from now
    #[arg(long, value_name = "DELAY", value_parser = when::delay)]
    spread: Option<Duration>,
}

impl Purge {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let call = async |request| {
            let response = client.admin().purge(request).await?.into_inner();
            Ok((response.count, response.resume_token))
        };
        let (queue, filter) = (self.selection.queue.clone(), self.filter.filter()?);
        self.selection.check(&filter)?;
        self.selection.run(out, filter, ["Purge", "purged", "message"], call).await?;
        warn_of_damaged_pages(client, &queue).await;
        Ok(())
    }
}

impl Redrive {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let filter = self.filter.filter()?;
        self.selection.check(&filter)?;
        self.selection.redrive(client, out, filter, self.spread).await
    }
}

impl Replay {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let mut filter = MessageFilter {
            group: self.group.unwrap_or_default(),
            tag: self.tag.unwrap_or_default(),
            due_after: parse_instant("--from", self.from.as_deref(), &self.zone)?,
            due_before: parse_instant("--to", self.to.as_deref(), &self.zone)?,
            ..MessageFilter::default()
        };
        if let (Some(from), Some(to)) = (filter.due_after, filter.due_before) {
            ensure!(
                (from.seconds, from.nanos) < (to.seconds, to.nanos),
                "--from must be before --to"
            );
        }
        self.selection.check(&filter)?;
        filter.set_state(State::Done);
        self.selection.redrive(client, out, filter, self.spread).await
    }
}

impl Selection {
    fn check(&self, filter: &MessageFilter) -> Result<()> {
        let only_done = MessageFilter { state: State::Done.into(), ..MessageFilter::default() };
        let has_filter = *filter != MessageFilter::default()
            && (self.ids.is_empty() && !self.all || *filter != only_done);
        let ways = [!self.ids.is_empty(), has_filter, self.all];
        ensure!(
            ways.iter().filter(|given| **given).count() == 1,
            "give ids, or filters such as --group, or --all"
        );
        Ok(())
    }

    async fn redrive(
        self,
        client: &Client,
        out: Output,
        filter: MessageFilter,
        spread: Option<Duration>,
    ) -> Result<()> {
        let spread = spread.map(wire_duration);
        let call =
            async |PurgeRequest { queue, ids, filter, all, dry_run, time_limit, resume_token }| {
                let request = RedriveRequest {
                    queue,
                    ids,
                    filter,
                    all,
                    dry_run,
                    time_limit,
                    resume_token,
                    spread,
                };
                let response = client.admin().redrive(request).await?.into_inner();
                Ok((response.count, response.resume_token))
            };
        let words = match filter.state() {
            State::Done => ["Replay", "replayed", "done message"],
            _ => ["Redrive", "redriven", "dead letter"],
        };
        self.run(out, filter, words, call).await
    }

    /// Counts, confirms and acts. `call` makes one request, and returns its count and resume token.
    async fn run(
        self,
        out: Output,
        filter: MessageFilter,
        [verb, done, noun]: [&str; 3],
        call: impl AsyncFn(PurgeRequest) -> Result<(u64, String)>,
    ) -> Result<()> {
        let request = PurgeRequest {
            queue: self.queue.clone(),
            ids: self.ids,
            filter: Some(filter.clone()),
            // The state by itself selects all the done messages.
            all: self.all && filter.state() != State::Done,
            time_limit: Some(wire_duration(CALL_TIME_LIMIT)),
            ..PurgeRequest::default()
        };
        let pass = async |dry_run, total| {
            let bar = output::progress(if dry_run { "Counting" } else { verb }, total);
            let mut request = PurgeRequest { dry_run, ..request.clone() };
            loop {
                let step = call(request.clone()).await;
                let (count, token) = match bar.position() {
                    so_far @ 1.. if !dry_run => {
                        step.with_context(|| format!("stopped with {so_far} {done}"))?
                    }
                    _ => step?,
                };
                bar.inc(count);
                request.resume_token = token;
                if request.resume_token.is_empty() {
                    return anyhow::Ok(bar.position());
                }
            }
        };
        let matching = if self.dry_run || !self.yes { Some(pass(true, None).await?) } else { None };
        let count = match matching {
            Some(count) if self.dry_run || count == 0 => count,
            Some(count) => {
                output::confirm(&format!(
                    "{verb} {} of queue {}",
                    counted(count, noun),
                    self.queue
                ))?;
                pass(false, matching).await?
            }
            None => pass(false, None).await?,
        };
        out.print(&json!({ "queue": self.queue, "count": count, "dry_run": self.dry_run }), || {
            format!(
                "{} {}{done}",
                counted(count, noun),
                if self.dry_run { "would be " } else { "" }
            )
        })
    }
}
