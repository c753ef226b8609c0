//! Stores the entries of a backup in one partition.

use std::collections::HashSet;

use super::{messages, others};
use crate::store::{
    backup::entries::{Counts, Kind, Message},
    calls::partition::{MAX_SCRIPT_BYTES, MAX_SCRIPT_ITEMS, Partition, StoreError},
    schema::{
        keys::Features,
        scripts::transfer::{Repeats, RestoreEntries, RestoreMessages},
    },
};

/// The entries for one partition that have yet to be stored, each kind in the order in which it came.
#[derive(Default)]
pub struct Pending {
    pub messages: Vec<Message>,
    pub others: Vec<Kind>,
}

impl Pending {
    /// Returns how many entries made way for later ones.
    pub async fn write(self, partition: &Partition, is_packed: bool) -> Result<Counts, StoreError> {
        let mut repeats = Counts::default();
        // Groups and ended ids are read before the messages, and none of the others depends on those.
        let mut others = self.others.into_iter().peekable();
        while others.peek().is_some() {
            let (mut call, mut features, mut count, mut bytes) =
                (RestoreEntries::default(), Features::NONE, 0, 0);
            while let Some(entry) =
                others.next_if(|_| count < MAX_SCRIPT_ITEMS && bytes < MAX_SCRIPT_BYTES)
            {
                (count, bytes) = (count + 1, bytes + entry.encoded_len());
                features = features | others::write(entry, &mut call);
            }
            repeats += partition.run_with(&call, features).await?.0.into();
        }
        let mut messages = self.messages.into_iter().peekable();
        while messages.peek().is_some() {
            let (mut some, mut ids, mut bytes) = (Vec::new(), HashSet::new(), 0);
            while let Some(message) = messages.next_if(|it| {
                ids.len() < MAX_SCRIPT_ITEMS
                    && bytes < MAX_SCRIPT_BYTES
                    && ids.insert(it.id.clone())
            }) {
                bytes += message.payload.len();
                some.push(message);
            }
            repeats += write_messages(partition, some).await?.into();
            if is_packed {
                // Some steps of packing make no page, so it gets more of them than it could need.
                partition.help_packing(2 * ids.len()).await;
            }
        }
        Ok(repeats)
    }
}

async fn write_messages(partition: &Partition, some: Vec<Message>) -> Result<Repeats, StoreError> {
    let ids: Vec<_> = some.iter().map(|message| message.id.clone()).collect();
    let sequence = some.iter().map(|message| message.sequence).max().unwrap_or(0);
    let (mut records, mut details, mut features) = (Vec::new(), Vec::new(), Features::NONE);
    for (position, message) in (1..).zip(some) {
        let stored = messages::write(message, position);
        records.push(stored.record);
        details.extend(stored.details);
        features = features | stored.features;
    }
    let call = RestoreMessages {
        sequence,
        details,
        ids: ids.iter().collect(),
        records: records.iter().collect(),
    };
    Ok(partition.run_with(&call, features).await?.0)
}

impl From<Repeats> for Counts {
    fn from(Repeats { messages, ended, histories, schedules }: Repeats) -> Self {
        Self { messages, ended, histories, schedules, ..Self::default() }
    }
}
