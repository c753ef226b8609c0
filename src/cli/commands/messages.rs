//! `schedule` and `cancel`.

use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::json;

use crate::{
    Client,
    cli::{
        args::{
            attributes::AttributeArgs, body::BodyArgs, due::DueArgs, retry::RetryArgs,
            window::WindowArgs,
        },
        output,
        output::{Output, counted, plain, show},
    },
    domain::{limits, message::Body, when},
    proto::{
        CancelBatchRequest, CancelOutcome, Digest, GetQueueRequest, OnConflict, ScheduleOutcome,
        ScheduleRequest, State, wire_duration,
    },
};

#[derive(Args)]
pub struct Schedule {
    /// The queue, which exists from its first use
    queue: String,

    #[command(flatten)]
    body: BodyArgs,

    #[command(flatten)]
    due: DueArgs,

    /// The message's id [default: a generated one]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: Option<String>,

    #[command(flatten)]
    attributes: AttributeArgs,
    /// What to do if the id is taken [default: keep]
    #[arg(long, value_name = "POLICY")]
    on_conflict: Option<Conflict>,

    /// Add it as an item to the open digest with this key, or open one; --id then names the item
    #[arg(long, value_name = "KEY", conflicts_with = "on_conflict")]
    digest: Option<String>,

    /// Close the digest, and make it due at once, when it has this many items [default: 100]
    #[arg(long, value_name = "N", requires = "digest", value_parser = clap::value_parser!(u32).range(1..))]
    max_items: Option<u32>,

    /// Drop the message if it is still waiting this long past its due time
    #[arg(long, value_name = "DELAY", value_parser = when::delay)]
    expire_after: Option<Duration>,

    /// Add a random delay up to this
    #[arg(long, value_name = "DELAY", value_parser = when::delay)]
    jitter: Option<Duration>,

    /// With --on-conflict replace or --digest: move the due time, but at most this far past the first request
    #[arg(long, value_name = "DELAY", value_parser = when::delay)]
    max_delay: Option<Duration>,
    #[command(flatten)]
    window: WindowArgs,
    /// Count only the window's open hours in --in
    #[arg(long, requires = "window", conflicts_with = "at")]
    count_open_time: bool,
    #[command(flatten)]
    retry: RetryArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Conflict {
    Keep,
    Replace,
    Earliest,
    Fail,
}

impl From<Conflict> for OnConflict {
    fn from(conflict: Conflict) -> Self {
        match conflict {
            Conflict::Keep => Self::Keep,
            Conflict::Replace => Self::Replace,
            Conflict::Earliest => Self::Earliest,
            Conflict::Fail => Self::Fail,
        }
    }
}

impl Schedule {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let request = ScheduleRequest {
            id: self.id.unwrap_or_default(),
            group: self.attributes.group.unwrap_or_default(),
            priority: self.attributes.priority,
            tags: self.attributes.tags,
            headers: self.body.headers(),
            retry: self.retry.policy(),
            expire_after: self.expire_after.map(wire_duration),
            jitter: self.jitter.map(wire_duration),
            max_delay: self.max_delay.map(wire_duration),
            window: self.window.window(self.due.zone.zone.as_ref())?,
            count_open_time: self.count_open_time,
            on_conflict: self.on_conflict.map_or(OnConflict::Unspecified, Into::into).into(),
            digest: (self.digest.clone())
                .map(|key| Digest { key, max_items: self.max_items.unwrap_or(0) }),
            ..ScheduleRequest::new(&self.queue, self.due.due()?)
        };
        let response = client
            .schedule(match self.body.body()? {
                Some(Body::Text(text)) => request.with_text(text),
                Some(Body::Data(data)) => request.with_data(data),
                None => request,
            })
            .await?;
        let state = show::word(response.state().as_str_name(), "STATE_");
        let object = json!({
            "queue": self.queue,
            "id": response.id,
            "uid": response.uid,
            "outcome": show::word(response.outcome().as_str_name(), "SCHEDULE_OUTCOME_"),
            "state": state,
            "due_time": show::rfc3339(response.due_time),
        });
        out.print(&object, || {
            let (id, due) = (
                plain(&response.id),
                show::time_in(response.due_time, &self.due.zone.for_display()),
            );
            match response.outcome() {
                ScheduleOutcome::Kept if self.digest.is_some() => {
                    format!("the item is already in {id}, which is {state}")
                }
                ScheduleOutcome::Appended if response.state() == State::Held => {
                    format!("added to {id}, which is held")
                }
                ScheduleOutcome::Appended => format!("added to {id}, due {due}"),
                ScheduleOutcome::Kept if response.state() == State::Held => {
                    format!("kept the existing {id}: held")
                }
                ScheduleOutcome::Kept => format!("kept the existing {id}: {state}, due {due}"),
                ScheduleOutcome::Replaced => format!("replaced {id}, now due {due}"),
                _ => format!("scheduled {id}, due {due}"),
            }
        })
    }
}

#[derive(Args)]
pub struct Cancel {
    /// The queue; with --tag, any names and patterns such as 'mail.*,orders'
    queue: String,
    /// The messages' ids
    #[arg(required_unless_present = "tag", value_name = "ID")]
    ids: Vec<String>,
    /// Every message with this tag, in place of ids
    #[arg(long, conflicts_with = "ids")]
    tag: Option<String>,
}

impl Cancel {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let found_any = match &self.tag {
            Some(tag) => self.by_tag(client, out, tag).await?,
            None => self.by_ids(client, out).await?,
        };
        // A queue that has never been used answers as an empty one does, but its name may be misspelt.
        for queue in self.queues().filter(|_| !found_any) {
            if queue.contains('*') {
                output::note(&format!("note: no queue that matches {} has that tag", plain(queue)));
                continue;
            }
            let found = client.admin().get_queue(GetQueueRequest { queue: queue.into() }).await;
            if found.is_err_and(|status| status.code() == tonic::Code::NotFound) {
                output::note(&format!("note: there is no queue {}", plain(queue)));
            }
        }
        Ok(())
    }

    fn queues(&self) -> impl Iterator<Item = &str> {
        self.queue.split(',').map(str::trim)
    }

    /// Returns whether any message was found.
    async fn by_tag(&self, client: &Client, out: Output, tag: &str) -> Result<bool> {
        let done = client.cancel_by_tag(self.queues(), tag).await?;
        let listed = done.interrupted_messages.iter();
        let object = json!({
            "tag": tag,
            "cancelled": done.cancelled,
            "interrupted": done.interrupted,
            "interrupted_messages": Vec::from_iter(listed.clone().map(|it| json!({ "queue": it.queue, "id": it.id }))),
        });
        out.print(&object, || {
            let mut text = format!(
                "cancelled {} that no subscriber has seen",
                counted(done.cancelled, "message")
            );
            if done.interrupted > 0 {
                let rows = listed.map(|it| vec![it.queue.clone(), it.id.clone()]);
                let (count, table) =
                    (counted(done.interrupted, "message"), output::table(&["QUEUE", "ID"], rows));
                text += &format!("\ninterrupted {count} that a subscriber may have seen:\n{table}");
            }
            text
        })?;
        Ok(done.cancelled + done.interrupted > 0)
    }

    /// Returns whether any message was found.
    async fn by_ids(&self, client: &Client, out: Output) -> Result<bool> {
        let mut found_any = false;
        for ids in self.ids.chunks(limits::BATCH) {
            let request = CancelBatchRequest { queue: self.queue.clone(), ids: ids.to_vec() };
            let response = client.delay_queue().cancel_batch(request).await?.into_inner();
            for (id, outcome) in ids.iter().zip(response.outcomes()) {
                found_any |= outcome != CancelOutcome::NotFound;
                let word = show::word(outcome.as_str_name(), "CANCEL_OUTCOME_");
                let meaning = match outcome {
                    CancelOutcome::Cancelled => "cancelled; no subscriber has seen it",
                    CancelOutcome::Interrupted => {
                        "interrupted; it is removed, but a subscriber may have seen it"
                    }
                    CancelOutcome::AlreadyDone => "already done",
                    CancelOutcome::NotFound | CancelOutcome::Unspecified => "not found",
                };
                let object = json!({ "queue": self.queue, "id": id, "outcome": word });
                out.print(&object, || format!("{}: {meaning}", plain(id)))?;
            }
        }
        Ok(found_any)
    }
}
