//! A queue's entry in the registry.

use bytes::Bytes;
use prost::Message as _;

use super::{FORMAT, settings::StoredSettings};
use crate::{
    domain::{
        error::{Error, Result},
        names::QueueName,
        settings::Settings,
    },
    store::schema::declare::*,
};

schema! {
    layout DefinitionEntry {
        generation: u64,
        revision: u64,
        /// A server that reads an entry without asking for the store's format must not misread it.
        format: u16,
        /// `StoredSettings`, which no script parses.
        settings: Rest,
    }

    /// The hash `copies` has each source's `copy_to` under its name.
    constants CopiesField {
        /// With a target's name after it: how many sources that has.
        SOURCES_OF: &str = ">",
        /// With a source's name after it: its `copy_dead_to`.
        DEAD_TARGET_OF: &str = "!",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// Rises each time a queue of this name is created.
    pub generation: u64,
    /// Rises with each change.
    pub revision: u64,
    pub settings: Settings,
    /// The queue is being deleted, and any server that reads this must finish the deletion.
    pub deleting: bool,
}

impl Definition {
    /// The definition of a queue that is about to be created. The registry numbers it.
    pub fn new(settings: Settings) -> Self {
        Self { generation: 0, revision: 0, settings, deleting: false }
    }

    pub(in crate::store) fn encode(&self) -> Vec<u8> {
        DefinitionEntry::encode(&DefinitionEntry {
            generation: self.generation,
            revision: self.revision,
            format: FORMAT,
            settings: StoredSettings::new(&self.settings, self.deleting).encode_to_vec().into(),
        })
    }

    pub(in crate::store) fn decode(queue: &QueueName, entry: Bytes) -> Result<Self> {
        let read = || {
            let entry = DefinitionEntry::decode(entry).filter(|entry| entry.format == FORMAT)?;
            let stored = StoredSettings::decode(entry.settings).ok()?;
            Some(Self {
                generation: entry.generation,
                revision: entry.revision,
                settings: stored.to_settings()?,
                deleting: stored.deleting,
            })
        };
        read().ok_or_else(|| Error::Internal(format!("the definition of queue {queue} is damaged")))
    }
}
