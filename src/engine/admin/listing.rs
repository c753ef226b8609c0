//! ListMessages, which merges the partitions' messages into one order, and ScanIds.

use std::sync::Arc;

use super::service::Admin;
use crate::{
    domain::{
        error::Result,
        limits,
        limits::{KIB, MIB},
        message::Message,
        names::{MessageId, QueueName},
        selection::{Cursor, Filter, Position},
    },
    engine::{queues::IfMissing, timeout::with_timeout},
    store::{Found, Listed, Partition, Scan},
};

/// The most script calls for one page, which bounds the work of a filter that matches little.
const MAX_CALLS_PER_PAGE: usize = 64;
pub(super) const PAGE_BYTES: usize = limits::RESPONSE_BYTES - 64 * KIB;

pub struct Page {
    pub messages: Vec<Message>,
    pub next: Option<Cursor>,
}

impl Admin {
    pub async fn list(
        &self,
        name: &QueueName,
        filter: &Filter,
        size: usize,
        mut cursor: Cursor,
    ) -> Result<Page> {
        if filter.needs_done_bodies() {
            self.check_keeps_bodies(name).await?;
        }
        with_timeout(async {
            let queue = self.queues.open(name, IfMissing::Refuse).await?;
            let (_permit, partitions) =
                (self.backpressure.read_permit(&queue.partitions).await?, queue.partitions.len());
            let (states, mut messages, mut bytes) = (filter.passes(), Vec::new(), 0);
            for _ in 0..(MAX_CALLS_PER_PAGE / partitions).max(states.len()) {
                let Some(&state) = states.get(usize::from(cursor.state_index)) else { break };
                let scan = Scan { state, filter, after: &cursor.after, by_record: false };
                // Asking for one more than fits shows whether there is a next page.
                let limit = size - messages.len() + 1;
                let call = |partition: Arc<Partition>| async move {
                    partition.list(scan, limit, MIB / partitions).await
                };
                let Listed { found, reached } =
                    merge(self.queues.on_every_partition(name, call).await?);
                for Found { position, mut message, payload_omitted } in found {
                    if payload_omitted
                        && messages.len() < size
                        && !self.load_payload(name, &mut message).await?
                    {
                        continue;
                    }
                    bytes += message.size();
                    if messages.len() == size || bytes > PAGE_BYTES {
                        return Ok(Page { messages, next: Some(cursor) });
                    }
                    cursor.after = position;
                    messages.push(message);
                }
                cursor.state_index += u8::from(reached.is_none());
                cursor.after = reached.unwrap_or_default();
            }
            Ok(Page {
                messages,
                next: (usize::from(cursor.state_index) < states.len()).then_some(cursor),
            })
        })
        .await
    }

    /// Returns the next ids, and where to go on if there may be more.
    pub async fn scan_ids(
        &self,
        name: &QueueName,
        filter: &Filter,
        mut cursor: Cursor,
    ) -> Result<(Vec<MessageId>, Option<Cursor>)> {
        let partitions =
            with_timeout(self.queues.open(name, IfMissing::Refuse)).await?.partitions.len();
        let index = usize::from(cursor.partition).min(partitions - 1);
        let scan = Scan {
            state: filter.state,
            filter,
            after: &cursor.after,
            by_record: !filter.is_indexed(),
        };
        let call = |partition: Arc<Partition>| async move { partition.scan_ids(scan).await };
        let (ids, reached) =
            self.queues.on_partition(name, IfMissing::Refuse, |_| index, call).await?;
        let has_more = reached.is_some() || index + 1 < partitions;
        cursor.partition = (index + usize::from(reached.is_none())) as _;
        cursor.after = reached.unwrap_or_default();
        Ok((ids, has_more.then_some(cursor)))
    }

    /// Reads a payload that the listing omitted for its size. Returns false if the message has gone
    /// in the meantime. This waits until the message is certain to be on the page, since otherwise
    /// every partition would send a large payload in each round.
    async fn load_payload(&self, name: &QueueName, message: &mut Message) -> Result<bool> {
        let id = &message.id;
        let call = |partition: Arc<Partition>| async move { partition.get(id).await };
        let read = self.queues.on_partition(
            name,
            IfMissing::Refuse,
            |routing| routing.partition_of(id),
            call,
        );
        let has_payload = |now: &Message| now.is_kept || !now.has_ended();
        let same = read.await?.filter(|now| now.created == message.created && has_payload(now));
        Ok(same.map(|same| message.payload = same.payload).is_some())
    }
}

/// Merges one call's results. It keeps only what lies before the earliest position at which a
/// partition stopped, since that partition may have more messages just after it.
fn merge(partitions: Vec<Listed>) -> Listed {
    let reached: Option<Position> = partitions.iter().filter_map(|one| one.reached.clone()).min();
    let mut found: Vec<_> = partitions.into_iter().flat_map(|one| one.found).collect();
    found.retain(|one| reached.as_ref().is_none_or(|reached| one.position <= *reached));
    found.sort_by(|a, b| a.position.cmp(&b.position));
    Listed { found, reached }
}
