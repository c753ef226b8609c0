//! `queue`: lists, shows, creates, changes and deletes queues.

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::{Value, json};

use crate::{
    Client,
    cli::{
        args::{settings, settings::SettingsArgs},
        output,
        output::{Output, count, counted, json, push, show},
    },
    domain::{delay_cause::DelayCause, queue::OUTCOMES, size},
    proto::*,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the queues with their counts
    List,
    /// Show a queue's counts, settings and subscribers
    #[command(visible_alias = "get")]
    Show { queue: String },
    /// Create a queue ahead of its first use
    Create {
        queue: String,
        /// Spread it over the shards of a cluster; only `move` and `restore` can change this later
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
        partitions: u32,
        /// What decides a message's partition; groups need `group` if there are several partitions
        #[arg(long, value_name = "WHAT", value_parser = ["id", "group"])]
        partition_by: Option<String>,
        #[command(flatten)]
        settings: SettingsArgs,
    },
    /// Change a queue's settings
    Update {
        queue: String,
        #[command(flatten)]
        settings: SettingsArgs,
    },
    /// Stop deliveries; messages are still accepted
    Pause { queue: String },
    /// Start deliveries again
    Resume { queue: String },
    /// Delete a queue
    Delete {
        queue: String,
        /// Delete its messages and recurring schedules too
        #[arg(long)]
        force: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let pause = |paused| QueueSettings { paused: Some(paused), ..QueueSettings::default() };
        let queue = match self {
            Self::List => return list(client, out).await,
            Self::Delete { queue, force, yes } => {
                return delete(client, out, queue, force, yes).await;
            }
            Self::Show { queue } => get(client, queue).await?,
            Self::Create { queue, partitions, partition_by, settings } => {
                let mut settings = QueueSettings { partitions, ..settings.given()?.0 };
                if partition_by.is_some_and(|by| by == "group") {
                    settings.set_partition_by(PartitionBy::Group);
                }
                create(client, queue, settings).await?
            }
            Self::Update { queue, settings } => {
                let (mut settings, paths) = settings.given()?;
                if let Some(retry) = settings.retry.as_mut().filter(|it| it.delays.is_empty()) {
                    fill_from_current_policy(client, &queue, retry).await?;
                }
                update(client, queue, (settings, paths)).await?
            }
            Self::Pause { queue } => {
                update(client, queue, (pause(true), vec!["paused".into()])).await?
            }
            Self::Resume { queue } => {
                update(client, queue, (pause(false), vec!["paused".into()])).await?
            }
        };
        out.print(&json(&queue), || text(&queue))
    }
}

async fn create(client: &Client, queue: String, settings: QueueSettings) -> Result<Queue> {
    let request = CreateQueueRequest { queue, settings: Some(settings) };
    Ok(client.admin().create_queue(request).await?.into_inner().queue.unwrap_or_default())
}

async fn get(client: &Client, queue: String) -> Result<Queue> {
    Ok(client
        .admin()
        .get_queue(GetQueueRequest { queue })
        .await?
        .into_inner()
        .queue
        .unwrap_or_default())
}

/// Fills in the parts of `retry` that no flag set from the queue's current policy, because an
/// update replaces the whole policy.
async fn fill_from_current_policy(
    client: &Client,
    queue: &str,
    retry: &mut RetryPolicy,
) -> Result<()> {
    let settings = get(client, queue.into()).await?.settings;
    let present = settings.and_then(|settings| settings.retry).unwrap_or_default();
    if retry.max_attempts == 0 {
        retry.max_attempts = present.max_attempts;
    }
    (retry.delays, retry.jitter) = (present.delays, retry.jitter.or(present.jitter));
    Ok(())
}

async fn update(
    client: &Client,
    queue: String,
    (settings, paths): (QueueSettings, Vec<String>),
) -> Result<Queue> {
    ensure!(!paths.is_empty(), "give at least one setting to change; --help lists them");
    let update_mask = Some(prost_types::FieldMask { paths });
    let request = UpdateQueueRequest { queue, settings: Some(settings), update_mask };
    Ok(client.admin().update_queue(request).await?.into_inner().queue.unwrap_or_default())
}

async fn delete(client: &Client, out: Output, queue: String, force: bool, yes: bool) -> Result<()> {
    let stats = get(client, queue.clone()).await?.stats.unwrap_or_default();
    let messages =
        stats.scheduled + stats.leased + stats.dead + stats.held + stats.waiting_dead_copies;
    let mut held = counted(messages, "message");
    if stats.recurring > 0 {
        held = format!("{held} and {}", counted(stats.recurring, "schedule"));
    }
    ensure!(
        force || messages + stats.recurring == 0,
        "queue {queue} holds {held}; --force deletes them too"
    );
    if !yes {
        output::confirm(&format!("Delete queue {queue} with {held}"))?;
    }
    client.admin().delete_queue(DeleteQueueRequest { queue: queue.clone(), force }).await?;
    out.print(&json!({ "queue": queue, "deleted": true }), || format!("deleted queue {queue}"))
}

async fn list(client: &Client, out: Output) -> Result<()> {
    let (mut request, mut queues) = (ListQueuesRequest::default(), Vec::new());
    loop {
        let page = client.admin().list_queues(request.clone()).await?.into_inner();
        queues.extend(page.queues);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            break;
        }
    }
    if out.json {
        return queues.iter().try_for_each(|queue| out.print(&json(queue), String::new));
    } else if queues.is_empty() {
        return output::line("no queues yet; one appears with its first message");
    }
    let row = |queue: &Queue| {
        let paused = queue.settings.as_ref().is_some_and(QueueSettings::paused);
        let of =
            |read: fn(&QueueStats) -> String| queue.stats.as_ref().map_or_else(|| "?".into(), read);
        vec![
            format!("{}{}", queue.name, if paused { " (paused)" } else { "" }),
            of(|stats| count(stats.scheduled)),
            of(|stats| count(stats.overdue)),
            of(|stats| count(stats.leased)),
            of(|stats| count(stats.dead)),
            of(|stats| count(stats.held)),
            count(u64::from(queue.subscriber_count)),
            of(|stats| show::relative(stats.next_due_time)),
            queue.status.as_ref().map(show::condition).unwrap_or_default(),
            delay_causes(queue).map(DelayCause::name).collect::<Vec<_>>().join(", "),
        ]
    };
    let headings = [
        "QUEUE",
        ">SCHEDULED",
        ">OVERDUE",
        ">LEASED",
        ">DEAD",
        ">HELD",
        ">SUBSCRIBERS",
        "NEXT DUE",
        "STATUS",
        if queues.iter().any(|queue| !queue.delay_causes.is_empty()) { "DELAYED BY" } else { "" },
    ];
    output::line(&output::table(&headings, queues.iter().map(row)))
}

fn delay_causes(queue: &Queue) -> impl Iterator<Item = DelayCause> {
    DelayCause::ALL.into_iter().filter(|cause| queue.delay_causes().any(|it| it == (*cause).into()))
}

#[rustfmt::skip]
const STATS_KEYS: [&str; 12] = [
    "scheduled", "overdue", "leased", "dead", "held", "packed", "packed_bytes", "saved_bytes",
    "damaged_pages", "*", "next_due_time", "totals",
];

fn json(queue: &Queue) -> Value {
    let stats = queue.stats.map(|stats| json::in_order(json::of(&stats), &STATS_KEYS));
    json!({
        "name": queue.name,
        "settings": queue.settings.as_ref().map(settings::json),
        "format": queue.format,
        "status": queue.status.as_ref().map(show::status_json),
        "stats": stats,
        "push_status": queue.push_status.as_ref().map(json::of),
        "window_status": queue.window_status.as_ref().map(json::of),
        "delay_causes": queue.delay_causes().map(|cause| show::word(cause.as_str_name(), "DELAY_CAUSE_")).collect::<Vec<_>>(),
        "dead_copy_error": queue.dead_copy_error,
        "subscriber_count": queue.subscriber_count,
        "subscribers": queue.subscribers.iter().map(json::of).collect::<Vec<_>>(),
    })
}

fn packed_text(stats: &QueueStats) -> String {
    if stats.packed == 0 && stats.damaged_pages == 0 {
        return String::new();
    }
    let (taken, saved) = (size::brief(stats.packed_bytes), size::brief(stats.saved_bytes));
    let damage = (stats.damaged_pages > 0)
        .then(|| format!("; {}", output::counted(stats.damaged_pages, "damaged page")));
    format!(
        "{} in about {taken}, which saves {saved}{}",
        count(stats.packed),
        damage.unwrap_or_default()
    )
}

fn text(queue: &Queue) -> String {
    let stats = queue.stats.unwrap_or_default();
    let totals = json::of(&stats.totals.unwrap_or_default());
    let total = |name| totals[name].as_u64().filter(|total| *total > 0);
    let happened =
        OUTCOMES.into_iter().filter_map(|name| Some(format!("{} {name}", count(total(name)?))));
    let happened = Vec::from_iter(happened);
    let status = queue.status.clone().unwrap_or_default();
    let mut rows = vec![
        ("queue", queue.name.clone()),
        (
            "status",
            format!("{}. {}", show::condition(&status), status.summary)
                .trim_end_matches(". ")
                .into(),
        ),
        ("latest error", status.error),
        ("scheduled", count(stats.scheduled)),
        ("packed", packed_text(&stats)),
        ("overdue", count(stats.overdue)),
        ("leased", count(stats.leased)),
        ("dead", count(stats.dead)),
        ("held", count(stats.held)),
        (
            "waiting dead copies",
            if stats.waiting_dead_copies > 0 {
                count(stats.waiting_dead_copies)
            } else {
                String::new()
            },
        ),
        ("dead copy error", queue.dead_copy_error.clone()),
        ("recurring", count(stats.recurring)),
        (
            "groups",
            if stats.groups == 0 {
                String::new()
            } else {
                let [all, blocked, failing] =
                    [stats.groups, stats.blocked_groups, stats.failing_groups].map(count);
                format!("{all}, {blocked} blocked, {failing} failing")
            },
        ),
        ("next due", show::time(stats.next_due_time)),
        ("totals", happened.join(", ")),
    ];
    rows.extend(
        delay_causes(queue)
            .map(|cause| ("delayed", cause.explanation(queue.push_status.is_some()).into())),
    );
    rows.extend(queue.settings.iter().flat_map(settings::rows));
    rows.extend(queue.push_status.iter().flat_map(push::status_rows));
    rows.extend(queue.window_status.map(|status| {
        let until = status.change_time.map(|time| format!(" until {}", show::time(Some(time))));
        (
            "window is",
            format!("{}{}", if status.open { "open" } else { "closed" }, until.unwrap_or_default()),
        )
    }));
    rows.push(("format", queue.format.to_string()));
    rows.push(("subscribers", count(u64::from(queue.subscriber_count))));
    let row = |one: &Subscriber| {
        let held = format!("{} of {}", one.in_flight, one.max_in_flight);
        vec![
            one.consumer.clone(),
            one.address.clone(),
            held,
            if one.stuck { "stuck" } else { "" }.into(),
        ]
    };
    let table = output::table(
        &["CONSUMER", "ADDRESS", ">IN FLIGHT", ""],
        queue.subscribers.iter().map(row),
    );
    let mut parts = vec![output::fields(&rows)];
    parts.extend((!queue.subscribers.is_empty()).then_some(table));
    parts.extend(queue.push_status.as_ref().and_then(push::failing_table));
    parts.join("\n\n")
}
