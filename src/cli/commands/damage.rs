//! Warns that a command has left out the messages of damaged pages.

use crate::{Client, cli::output, proto::GetQueueRequest};

/// The command's own work is done by now, so a failure to ask is not reported.
pub async fn warn_of_damaged_pages(client: &Client, queue: &str) {
    let response = client.admin().get_queue(GetQueueRequest { queue: queue.into() }).await;
    let stats = response.ok().and_then(|response| response.into_inner().queue?.stats);
    if stats.is_some_and(|stats| stats.damaged_pages > 0) {
        output::note(&format!(
            "warning: queue {queue} has damaged pages, whose messages may have been left out"
        ));
    }
}
