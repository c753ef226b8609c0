//! `group`: lists a queue's groups, and overrides the limits of one.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::{
    Client,
    cli::{
        args::{self, push::EndpointArgs, settings},
        output,
        output::{Output, count, push, show},
    },
    domain::limits,
    proto::{BlockReason, Group, ListGroupsRequest, PutGroupRequest, RateLimit},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the groups with their counts, and say why each is blocked
    List {
        queue: String,
        /// Only names that start with this
        #[arg(long, value_name = "TEXT")]
        prefix: Option<String>,
        /// Only groups that are blocked
        #[arg(long)]
        blocked: bool,
        /// Only groups that are failing, are behind or have dead letters
        #[arg(long)]
        in_trouble: bool,
        /// The most groups to show
        #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        limit: u32,
    },
    /// Give one group limits or a push endpoint of its own
    Set {
        #[command(flatten)]
        target: Target,
        /// The most deliveries at once; none lifts the limit
        #[arg(long, value_name = "N", value_parser = args::limits::concurrency)]
        concurrency: Option<u32>,
        /// Pace its claims, such as 10/s; none lifts the limit
        #[arg(long, value_name = "N/DELAY", value_parser = args::limits::rate_limit)]
        rate_limit: Option<RateLimit>,
        #[command(flatten)]
        endpoint: EndpointArgs,
    },
    /// Stop one group's deliveries; its messages are still accepted
    Pause(Target),
    /// Start one group's deliveries again
    Resume(Target),
    /// Remove a group's own limits and its endpoint; a pause stays
    Reset(Target),
}

#[derive(Args)]
pub struct Target {
    queue: String,
    group: String,
}

impl Command {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let request = match self {
            Self::List { queue, prefix, blocked, in_trouble, limit } => {
                let prefix = prefix.unwrap_or_default();
                let request = ListGroupsRequest {
                    queue,
                    prefix,
                    blocked_only: blocked,
                    ..Default::default()
                };
                return list(client, out, request, in_trouble, limit as usize).await;
            }
            Self::Set { target, concurrency, rate_limit, endpoint } => {
                let push = endpoint.given()?;
                ensure!(
                    concurrency.is_some()
                        || rate_limit.is_some()
                        || push.is_some()
                        || endpoint.no_push,
                    "give --concurrency, --rate-limit or --push-url"
                );
                let old = target.current(client).await?;
                PutGroupRequest {
                    concurrency: concurrency.or(old.concurrency),
                    rate_limit: rate_limit.or(old.rate_limit),
                    push: push.or(endpoint.no_push.then(Default::default)),
                    ..old
                }
            }
            Self::Pause(target) => {
                PutGroupRequest { paused: Some(true), ..target.current(client).await? }
            }
            Self::Resume(target) => {
                PutGroupRequest { paused: Some(false), ..target.current(client).await? }
            }
            Self::Reset(Target { queue, group }) => {
                PutGroupRequest { queue, group, ..Default::default() }
            }
        };
        let group = client.admin().put_group(request).await?.into_inner().group.unwrap_or_default();
        out.print(&json(&group), || table(std::slice::from_ref(&group)))
    }
}

impl Target {
    /// Returns a request that leaves the group's override as it is, since PutGroup replaces all of it.
    async fn current(self, client: &Client) -> Result<PutGroupRequest> {
        let Self { queue, group } = self;
        ensure!(!group.contains('/'), "a group's name cannot contain /");
        let request = ListGroupsRequest {
            queue: queue.clone(),
            prefix: format!("{group}/"),
            ..Default::default()
        };
        let found = client.admin().list_groups(request).await?.into_inner().groups.pop();
        let Group { concurrency, rate_limit, .. } = found.unwrap_or_default();
        Ok(PutGroupRequest { queue, group, concurrency, rate_limit, ..Default::default() })
    }
}

async fn list(
    client: &Client,
    out: Output,
    mut request: ListGroupsRequest,
    in_trouble_only: bool,
    limit: usize,
) -> Result<()> {
    let mut groups = Vec::new();
    let is_wanted =
        |group: &Group| !in_trouble_only || group.status.as_ref().is_some_and(|it| it.in_trouble);
    loop {
        request.page_size = (limit - groups.len()).min(limits::BATCH) as u32;
        let page = client.admin().list_groups(request.clone()).await?.into_inner();
        groups.extend(page.groups.into_iter().filter(is_wanted));
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() || groups.len() >= limit {
            break;
        }
    }
    if out.json {
        groups.iter().try_for_each(|group| out.print(&json(group), String::new))?;
    } else {
        output::line(&if groups.is_empty() { "no groups match".into() } else { table(&groups) })?;
    }
    if !request.page_token.is_empty() {
        output::note("there may be more; raise --limit");
    }
    Ok(())
}

fn json(group: &Group) -> Value {
    let reason = Some(group.block_reason()).filter(|reason| *reason != BlockReason::Unspecified);
    json!({
        "name": group.name,
        "scheduled": group.scheduled,
        "running": group.running,
        "dead": group.dead,
        "next_due_time": show::rfc3339(group.next_due_time),
        "block_reason": reason.map(|reason| show::word(reason.as_str_name(), "BLOCK_REASON_")),
        "blocking_id": group.blocking_id,
        "blocked_until_time": show::rfc3339(group.blocked_until_time),
        "paused": group.paused,
        "concurrency": group.concurrency,
        "rate_limit": group.rate_limit.as_ref().map(output::json::of),
        "push": group.push.as_ref().map(push::endpoint_json),
        "push_error": group.push_error,
        "status": group.status.as_ref().map(show::status_json),
    })
}

fn block_text(group: &Group) -> String {
    let (id, until) = (&group.blocking_id, show::relative(group.blocked_until_time));
    match group.block_reason() {
        BlockReason::Unspecified => String::new(),
        BlockReason::Paused => "a pause".into(),
        BlockReason::NoEndpoint => "the lack of a push endpoint".into(),
        BlockReason::Concurrency => format!("its concurrency; {id} is running"),
        BlockReason::Retry => format!("{id}, which is tried again {until}"),
        BlockReason::RateLimit => format!("its rate limit; next {until}"),
        BlockReason::Endpoint if group.push.is_some() => "its failing endpoint".into(),
        BlockReason::Endpoint => "the queue's failing endpoint".into(),
    }
}

fn override_text(group: &Group) -> String {
    let parts = [
        group.paused.then(|| "paused".into()),
        group.push.as_ref().map(push::endpoint_text),
        group.concurrency.map(|most| {
            if most == 0 { "any number at once".into() } else { format!("{most} at once") }
        }),
        group.rate_limit.map(|limit| {
            if limit.count == 0 { "any rate".into() } else { settings::rate_limit_text(limit) }
        }),
    ];
    parts.into_iter().flatten().collect::<Vec<String>>().join(", ")
}

fn table(groups: &[Group]) -> String {
    let row = |group: &Group| {
        let status = group.status.clone().unwrap_or_default();
        let mut row = vec![group.name.clone()];
        row.extend([group.scheduled, group.running, group.dead].map(count));
        row.extend([show::relative(group.next_due_time), override_text(group), block_text(group)]);
        row.extend([show::condition(&status), status.error]);
        row
    };
    output::table(
        &[
            "GROUP",
            ">SCHEDULED",
            ">RUNNING",
            ">DEAD",
            "NEXT DUE",
            "OVERRIDE",
            "BLOCKED BY",
            "STATUS",
            "ERROR",
        ],
        groups.iter().map(row),
    )
}
