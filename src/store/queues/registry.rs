//! The registry, which says what queues exist. Each partition has a copy of its queue's settings.

use std::sync::Arc;

use crate::{
    domain::{
        error::{Error, Result},
        names::QueueName,
        settings::Settings,
    },
    store::{
        bundle,
        calls::{executor::Executor, format::StoredFormat, partition::Partition},
        schema::{
            declare::{Binary, Script, ScriptInfo, WhenFull},
            keys::{KeyGroup, PartitionId, REGISTRY_KEYS},
            scripts::{
                call::RegistryHeader,
                registry::{
                    CountUnlisted, CreateQueue, ListQueues, ReadDefinitions, RegistryChange,
                    RegistryReply, RemoveQueue, ReviseQueue,
                },
            },
            stored::{definition::Definition, settings::write_names},
        },
    },
};

/// What the registry holds after a call.
pub struct Entry {
    pub definition: Option<Definition>,
    pub changed: bool,
}

/// The list of queues and their definitions.
#[derive(Clone)]
pub struct Registry {
    executor: Arc<Executor>,
    keys: Arc<KeyGroup>,
}

impl Registry {
    pub(in crate::store) fn new(executor: Arc<Executor>) -> Self {
        Self { keys: Arc::new(executor.names.registry()), executor }
    }

    /// Whether the registry and the partitions can be on different shards.
    pub fn is_cluster(&self) -> bool {
        self.executor.redis.is_cluster()
    }

    /// Returns false if it is on a shard of a cluster that has stopped answering.
    pub fn is_responsive(&self) -> bool {
        self.executor.redis.is_responsive(self.keys.slot)
    }

    /// Returns a handle on one partition of a queue. It makes no call to Redis.
    pub fn partition(&self, id: PartitionId, definition: &Definition) -> Partition {
        Partition::new(self.executor.clone(), id, definition)
    }

    pub async fn definition(&self, queue: &QueueName) -> Result<Option<Definition>> {
        self.definitions(std::slice::from_ref(queue)).await?.pop().unwrap_or(Ok(None))
    }

    /// Returns whether the list of queues has as many names as there are definitions.
    pub(in crate::store) async fn is_list_complete(&self) -> Result<bool> {
        Ok(self.run(&CountUnlisted {}).await? == 0)
    }

    /// Reads many definitions with one command. A queue that does not exist has `None`.
    pub async fn definitions(
        &self,
        queues: &[QueueName],
    ) -> Result<Vec<Result<Option<Definition>>>> {
        if queues.is_empty() {
            return Ok(Vec::new());
        }
        let names = queues.iter().map(QueueName::as_str).collect();
        let entries = self.run(&ReadDefinitions { names }).await?;
        let decode = |(queue, entry): (_, Option<_>)| {
            entry.map(|it| Definition::decode(queue, it)).transpose()
        };
        Ok(queues.iter().zip(entries).map(decode).collect())
    }

    /// Up to `limit` queue names in order, starting after `after`.
    pub async fn queue_names(
        &self,
        after: Option<&QueueName>,
        limit: usize,
    ) -> Result<Vec<QueueName>> {
        let names = self.run(&ListQueues { after: after.map(QueueName::as_str), limit }).await?;
        Ok(names.iter().flat_map(|name| QueueName::new(name)).collect())
    }

    /// Creates the queue unless it exists. A target of a fan-out is created even when Redis is full, since its
    /// source could otherwise never drain.
    pub async fn register(&self, queue: &QueueName, settings: Settings) -> Result<Entry> {
        let change = change(queue, &Definition::new(settings));
        let mut script = CreateQueue { change, only_if_target: false };
        let reply = match self.run(&script).await {
            Err(full) if full == Error::redis_full() => {
                script.only_if_target = true;
                let info = ScriptInfo { when_full: WhenFull::Run, ..CreateQueue::INFO };
                let reply = self.run_as(&info, &script).await?;
                if reply.entry.is_none() {
                    return Err(full);
                }
                reply
            }
            other => other?,
        };
        read_entry(queue, reply)
    }

    /// Stores `edited` under the next revision, unless the queue has changed since it was read.
    pub async fn revise(
        &self,
        queue: &QueueName,
        edited: &Definition,
    ) -> Result<Option<Definition>> {
        let reply = self.run(&ReviseQueue { change: change(queue, edited) }).await?;
        Ok(read_entry(queue, reply)?.definition)
    }

    pub async fn unregister(&self, queue: &QueueName, definition: &Definition) -> Result<()> {
        self.run(&RemoveQueue { change: change(queue, definition) }).await
    }

    pub(in crate::store) async fn run<S: Script>(&self, script: &S) -> Result<S::Reply> {
        self.run_as(&S::INFO, script).await
    }

    async fn run_as<S: Script>(&self, info: &ScriptInfo, script: &S) -> Result<S::Reply> {
        let (slot, lane) = (self.keys.slot, info.lane);
        let confirm = self.executor.redis.conditions(slot, lane).will_wait_for_replicas;
        let header =
            RegistryHeader::encode(&RegistryHeader { confirm, is_direct: self.executor.is_direct });
        let command =
            bundle::command(info, script, &self.keys, REGISTRY_KEYS.iter().copied(), &header);
        let result = self.executor.run(info, slot, &command).await?;
        if let Some(phase) = result.phase {
            return Err(Error::Unavailable(phase.refusal().into()));
        }
        let Some(format) = &result.format else { return result.into_reply::<S>() };
        StoredFormat::parse(format).refuse_if_newer("the data in Redis")?;
        self.executor.needs_migration.notify_one();
        Err(Error::Unavailable(
            "the data in Redis is in an older format, and has yet to be migrated".into(),
        ))
    }
}

fn change<'a>(queue: &'a QueueName, definition: &Definition) -> RegistryChange<'a> {
    let copy_to = write_names(&definition.settings.copy_to);
    let copy_dead_to = definition.settings.copy_dead_to.as_ref().map(QueueName::to_string);
    RegistryChange {
        name: queue.as_str(),
        entry: definition.encode().into(),
        copy_to,
        copy_dead_to,
    }
}

fn read_entry(queue: &QueueName, reply: RegistryReply) -> Result<Entry> {
    if let Some(chained) = reply.chained {
        return Err(Error::FailedPrecondition(format!(
            "queue {chained} would both get copies and make them; chains and cycles are refused"
        )));
    } else if reply.is_cycle {
        return Err(Error::FailedPrecondition(format!(
            "the copies of queue {queue} would come back to it through copy_dead_to and copy_to, or pass through over 1,000 queues"
        )));
    }
    let definition = reply.entry.map(|entry| Definition::decode(queue, entry)).transpose()?;
    Ok(Entry { definition, changed: reply.has_changed })
}
