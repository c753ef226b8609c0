//! `audit`: lists who has changed what.

use anyhow::Result;
use clap::{Args, builder::NonEmptyStringValueParser};

use crate::{
    Client,
    cli::{
        args::due::ZoneArg,
        output,
        output::{Output, json, show},
    },
    proto::{AuditEvent, ListAuditEventsRequest},
};

#[derive(Args)]
pub struct Audit {
    /// Only this queue, which may have been deleted
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    queue: Option<String>,
    /// The most events to show
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    zone: ZoneArg,
}

impl Audit {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let queue = self.queue.clone().unwrap_or_default();
        let (mut request, mut events) =
            (ListAuditEventsRequest { queue, ..Default::default() }, Vec::new());
        loop {
            request.page_size = (self.limit - events.len() as u32).min(1_000);
            let page = client.admin().list_audit_events(request.clone()).await?.into_inner();
            events.extend(page.events);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() || events.len() >= self.limit as usize {
                break;
            }
        }
        if out.json {
            events.iter().try_for_each(|event| out.print(&json::of(event), String::new))?;
        } else if events.is_empty() {
            output::note(
                "no change has been recorded on a queue for which you have the admin right",
            );
        } else {
            let headings = ["TIME", "BY", "FROM", "CALL", "QUEUE", "WHAT"];
            output::line(&output::table(&headings, events.into_iter().map(|it| self.row(it))))?;
        }
        if !request.page_token.is_empty() {
            output::note("there are older events; raise --limit");
        }
        Ok(())
    }

    fn row(&self, event: AuditEvent) -> Vec<String> {
        let AuditEvent { time, actor, address, method, queue, summary } = event;
        vec![show::local(time, self.zone.for_display()), actor, address, method, queue, summary]
    }
}
