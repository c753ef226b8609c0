//! `erase`: removes all that the store has about a tag.

use anyhow::{Context, Result};
use clap::{Args, builder::NonEmptyStringValueParser};
use serde_json::json;

use crate::{
    Client,
    cli::output::{self, Output, counted, plain, show},
    proto::{EraseRequest, EraseResponse},
};

#[derive(Args)]
pub struct Erase {
    /// The whole tag
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    tag: String,
    /// Only this queue, or those that match a pattern with *; may be repeated [default: all]
    #[arg(long = "queue", value_name = "QUEUE")]
    queues: Vec<String>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Erase {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        if !self.yes {
            let queues =
                if self.queues.is_empty() { "every queue".into() } else { self.queues.join(", ") };
            output::confirm(&plain(&format!(
                "Erase all that has the tag {:?} from {queues}",
                self.tag
            )))?;
        }
        let mut request = EraseRequest { tag: self.tag, queues: self.queues, ..Default::default() };
        let (bar, mut total) = (output::progress("Erasing", None), EraseResponse::default());
        loop {
            let step = client.admin().erase(request.clone()).await;
            let step = match request.resume_token.is_empty() {
                true => step?,
                false => step.context("the erasure is not complete, so run it again")?,
            };
            request.resume_token = total.add_step(step.into_inner());
            bar.set_position(total.messages + total.histories);
            if request.resume_token.is_empty() {
                break;
            }
        }
        drop(bar);
        let EraseResponse { messages, histories, schedules, untagged_until, .. } = total;
        if untagged_until.is_some() {
            output::note(&format!(
                "messages that ended under release 0.2.0 left no tags, so their ids and errors may stay until {}",
                show::time(untagged_until)
            ));
        }
        let object = json!({
            "messages": messages,
            "histories": histories,
            "schedules": schedules,
            "untagged_until": show::rfc3339(untagged_until),
        });
        out.print(&object, || {
            let (messages, schedules) =
                (counted(messages, "message"), counted(schedules, "schedule"));
            format!(
                "erased {messages}, {schedules} and what was remembered of {}",
                counted(histories, "id")
            )
        })
    }
}
