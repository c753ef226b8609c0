//! The calls that erase a tag from one partition.

use std::ops::Bound::{Excluded, Unbounded};

use bytes::Bytes;

use crate::{
    domain::{attributes::Tag, erasure::Erased, recurring::RecurringName},
    store::{
        calls::partition::{MAX_SCRIPT_BYTES, MAX_SCRIPT_ITEMS, Partition, StoreError},
        schema::{
            declare::Binary,
            scripts::{
                call::WantedPage,
                erasure::{EraseTag, ErasureCursor, RewritePage},
            },
            stored::page,
        },
    },
};

impl Partition {
    /// Takes one step from `cursor`, which is empty at first. Returns the next cursor, unless it is finished.
    pub async fn erase(
        &self,
        tag: &Tag,
        cursor: &[u8],
    ) -> Result<(Erased, Option<Vec<u8>>), StoreError> {
        match ErasureCursor::decode(cursor.to_vec()) {
            Some(ErasureCursor { step: 1.., .. }) => self.erase_messages(tag, cursor).await,
            // The schedules go first, so that they make no more messages.
            other => {
                let after = other.map(|it| it.position).unwrap_or_default();
                self.erase_schedules(tag, &String::from_utf8_lossy(&after)).await
            }
        }
    }

    /// No script parses a schedule's tags.
    async fn erase_schedules(
        &self,
        tag: &Tag,
        after: &str,
    ) -> Result<(Erased, Option<Vec<u8>>), StoreError> {
        let range = (Excluded(after), Unbounded);
        let listed = self.list_recurring(range, MAX_SCRIPT_ITEMS, MAX_SCRIPT_BYTES).await?;
        let mut erased = Erased::default();
        for (schedule, _) in listed.found.iter().filter(|it| it.0.attributes.tags.contains(tag)) {
            let name = RecurringName::new("name", schedule.name.clone())?;
            erased.schedules += u64::from(self.delete_recurring(&name).await?);
        }
        let next = match listed.found.last().filter(|_| listed.more) {
            Some((last, _)) => ErasureCursor { step: 0, position: last.name.clone().into() },
            None => ErasureCursor { step: 1, position: Bytes::new() },
        };
        Ok((erased, Some(ErasureCursor::encode(&next))))
    }

    async fn erase_messages(
        &self,
        tag: &Tag,
        cursor: &[u8],
    ) -> Result<(Erased, Option<Vec<u8>>), StoreError> {
        let step = self.run(&EraseTag { tag: tag.as_str(), cursor }).await?;
        if let Some(WantedPage { number, header, data, positions }) = step.stale_page {
            let data = page::keep_only(header.clone(), &data, &positions).map(Bytes::from);
            if data.is_none() {
                tracing::warn!(partition = %self.id, page = number, "a damaged page may still hold erased messages");
            }
            self.run(&RewritePage { number, header, data }).await?;
        }
        let erased = Erased {
            messages: step.messages,
            histories: step.histories,
            schedules: 0,
            untagged_until: step.untagged_until,
        };
        Ok((erased, step.cursor.map(Vec::from)))
    }
}
