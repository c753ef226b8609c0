//! The workload that looks for an id without knowing its queue.

use anyhow::{Result, ensure};

use super::{
    harness::{Harness, Timed},
    report,
    throughput::far_off,
    tracker,
};
use crate::proto::FindMessagesRequest;

const SEARCHES: u32 = 20;

/// Each search reads all its pages.
pub async fn by_id(harness: &Harness) -> Result<()> {
    let (count, mut queues) = (harness.flags.messages, Vec::new());
    for _ in 0..harness.flags.queues {
        queues.push(harness.create_queue(Default::default()).await?);
    }
    harness
        .fill(count, |number| {
            harness.request(&queues[number as usize % queues.len()], number, far_off())
        })
        .await?;
    let Timed(took, calls) = Harness::timed(SEARCHES, 1, async |_| {
        let (mut request, mut found) = (
            FindMessagesRequest { id: tracker::id(fastrand::u32(..count)), ..Default::default() },
            0,
        );
        loop {
            let page = harness.client.admin().find_messages(request.clone()).await?.into_inner();
            found += page.messages.iter().filter(|message| queues.contains(&message.queue)).count();
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                break;
            }
        }
        ensure!(found == 1, "FindMessages found {found} messages");
        Ok(())
    })
    .await?;
    report::print(harness.out, "find", SEARCHES, took, &calls)
}
