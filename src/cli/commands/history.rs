//! `history` and `find`, which answer what has happened to a message.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::{
    Client,
    cli::{
        args::due::ZoneArg,
        output,
        output::{Output, json, plain, show},
    },
    domain::history::{EventKind, MAX_EVENTS},
    proto::{Event, FindMessagesRequest, GetQueueRequest},
};

#[derive(Args)]
pub struct History {
    /// The queue
    queue: String,
    /// The message's id
    id: String,
    #[command(flatten)]
    zone: ZoneArg,
}

fn kind(event: &Event) -> String {
    show::word(event.kind().as_str_name(), "EVENT_KIND_")
}

impl History {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let events = client.history(&self.queue, &self.id).await?;
        if events.is_empty() {
            return self.explain_absence(client).await;
        } else if !out.json {
            if events.len() >= MAX_EVENTS {
                output::note(&format!("only the last {MAX_EVENTS} events are kept"));
            }
            return output::line(&output::table(
                &["TIME", "EVENT", ">ATTEMPT", "BY", "DETAIL"],
                events.iter().map(|it| self.row(it)),
            ));
        }
        events.iter().try_for_each(|event| out.print(&json::of(event), String::new))
    }

    fn row(&self, event: &Event) -> Vec<String> {
        let local = |time| show::local(time, self.zone.for_display());
        let sets_due_time =
            EventKind::ALL.iter().any(|it| it.sets_due_time() && event.kind() == (*it).into());
        let due = sets_due_time.then(|| format!("due {}", local(event.due_time)));
        let detail: Vec<_> =
            due.into_iter().chain(Some(event.error.clone()).filter(|it| !it.is_empty())).collect();
        let attempt = if event.attempt == 0 { String::new() } else { event.attempt.to_string() };
        vec![local(event.time), kind(event), attempt, event.actor.clone(), detail.join("; ")]
    }

    async fn explain_absence(&self, client: &Client) -> Result<()> {
        let (Self { queue, id, .. }, request) =
            (self, GetQueueRequest { queue: self.queue.clone() });
        let found = client.admin().get_queue(request).await?.into_inner().queue;
        output::note(&match found.and_then(|it| it.settings?.keep_history) {
            Some(_) => format!(
                "queue {queue} has no history of {}; `delayq find` searches every queue",
                plain(id)
            ),
            None => format!(
                "queue {queue} keeps no history; start one with `delayq queue update {queue} --keep-history 7d`"
            ),
        });
        Ok(())
    }
}

#[derive(Args)]
pub struct Find {
    /// The message's whole id
    #[arg(required_unless_present = "tag")]
    id: Option<String>,
    /// Find the messages with this tag instead
    #[arg(long, conflicts_with = "id")]
    tag: Option<String>,
    /// The most messages to show
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    limit: u32,
}

impl Find {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let (id, tag) = (self.id.unwrap_or_default(), self.tag.unwrap_or_default());
        let (mut request, mut found, mut unreachable) = (
            FindMessagesRequest { id: id.clone(), tag, ..Default::default() },
            Vec::new(),
            Vec::new(),
        );
        loop {
            request.page_size = (self.limit - found.len() as u32).min(1_000);
            let page = client.admin().find_messages(request.clone()).await?.into_inner();
            for message in page.messages {
                let (object, state, due) = (
                    if out.json { show::message_json(&message) } else { json!(null) },
                    show::state(&message),
                    show::due(&message),
                );
                found.push((object, vec![message.queue, message.id, state, due]));
            }
            for queue in page.queues_with_history {
                let last = client.history(&queue, &id).await?.pop().unwrap_or_default();
                let object = json!({ "queue": queue, "id": id, "state": "ended", "last_event": kind(&last), "last_event_time": show::rfc3339(last.time) });
                found.push((
                    object,
                    vec![
                        queue,
                        id.clone(),
                        format!("{} {}", kind(&last), show::relative(last.time)),
                        String::new(),
                    ],
                ));
            }
            unreachable.extend(page.unreachable_queues);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() || found.len() >= self.limit as usize {
                break;
            }
        }
        if found.is_empty() {
            let hint =
                if id.trim() == id { "" } else { "; the id has white space at its start or end" };
            output::note(&format!("no queue that you may read has such a message{hint}"));
        } else if out.json {
            found.iter().try_for_each(|(object, _)| out.print(object, String::new))?;
        } else {
            output::line(&output::table(
                &["QUEUE", "ID", "STATE", "DUE"],
                found.into_iter().map(|(_, row)| row),
            ))?;
        }
        if !request.page_token.is_empty() {
            output::note("there may be more; raise --limit");
        }
        anyhow::ensure!(
            unreachable.is_empty(),
            "these queues could not be searched: {}",
            unreachable.join(", ")
        );
        Ok(())
    }
}
