//! The registry, which says what queues exist. Each partition has a copy of its queue's settings.

use redis::Value;

use super::{
    Partition, Store, StoreError, format,
    partition::unknown_format,
    redis::Lane,
    reply::Fields,
    scripts::{self, Script},
};
use crate::domain::{
    error::{Error, Result},
    names::QueueName,
    settings::Settings,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// Rises each time a queue of this name is created.
    pub generation: u64,
    /// Rises with each change.
    pub revision: u64,
    pub settings: Settings,
}

/// What the registry holds after a call.
pub struct Entry {
    pub definition: Option<Definition>,
}

impl Store {
    pub async fn definition(&self, queue: &QueueName) -> Result<Option<Definition>> {
        Ok(self.registry(&scripts::REGISTRY, queue, "get", &[], &[]).await?.definition)
    }

    /// Creates the queue unless it exists.
    pub async fn register(&self, queue: &QueueName, settings: &Settings) -> Result<Entry> {
        let settings = format::write_settings(settings);
        self.registry(&scripts::REGISTER, queue, "create", &[], &settings).await
    }

    async fn registry(
        &self,
        script: &Script,
        queue: &QueueName,
        action: &str,
        expected: &[u8],
        settings: &[u8],
    ) -> Result<Entry> {
        let mut command = script.call(&self.registry.keys, 5, settings.len());
        command.arg(format::VERSION).arg(queue.as_str()).arg(action).arg(expected).arg(settings);
        let reply = self.redis.send(self.registry.slot, Lane::Deliver, &command, &script.source);
        let mut fields = Fields::of(reply.await?)?;
        let status = fields.vec()?;
        if status == b"format" {
            return Err(unknown_format());
        }
        let entry = Some(fields.vec()?).filter(|entry| !entry.is_empty());
        let damaged = || Error::Internal(format!("the definition of queue {queue} is damaged"));
        let definition = entry.map(|entry| read_definition(&entry).ok_or_else(damaged));
        Ok(Entry { definition: definition.transpose()? })
    }

    /// Up to `limit` queue names in order, starting after `after`.
    pub async fn queue_names(
        &self,
        after: Option<&QueueName>,
        limit: usize,
    ) -> Result<Vec<QueueName>> {
        let from = after.map_or_else(|| "-".into(), |name| format!("({name}"));
        let mut command = redis::cmd("ZRANGE");
        command.arg(&self.registry.keys[1]).arg(from).arg(&["+", "BYLEX", "LIMIT", "0"]).arg(limit);
        let reply: Value = self.redis.send(self.registry.slot, Lane::Deliver, &command, "").await?;
        let names = Fields::of(reply)?.each(Fields::text)?;
        Ok(names.iter().filter_map(|name| QueueName::new(name).ok()).collect())
    }

    /// Gives a partition its definition, unless it has this one or a newer one.
    pub async fn configure(
        &self,
        partition: &Partition,
        definition: &Definition,
    ) -> Result<(), StoreError> {
        let mut call = self.call(&scripts::CONFIGURE, partition, Lane::Deliver);
        call.arg(definition.revision).arg(format::partition_settings(&definition.settings));
        call.run(|_, _| Ok(())).await.map(drop)
    }
}

fn read_definition(mut entry: &[u8]) -> Option<Definition> {
    Some(Definition {
        generation: format::take_number(&mut entry)?,
        revision: format::take_number(&mut entry)?,
        settings: format::read_settings(entry)?,
    })
}
