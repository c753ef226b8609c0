//! Reads and counts a whole store.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use prost::Message as _;
use tokio::sync::mpsc;

use super::{
    read::{Output, read_partition},
    repartitioning::{PartitionCheck, Repartitioning},
};
use crate::{
    domain::{
        audit::AuditEvent,
        error::{Error, Result},
        names::QueueName,
        settings::Settings,
        time::Time,
    },
    store::{
        backup::entries::{self, Counts, Kind},
        calls::partition::{MAX_SCRIPT_ITEMS, Partition, StoreError},
        queues::registry::Registry,
        schema::{
            keys::PartitionId,
            scripts::transfer::CountStored,
            stored::{definition::Definition, settings::StoredSettings},
        },
    },
};

/// A queue that is created during a backup may get copies of messages from before it, so the queues are listed again.
const MAX_LISTINGS: usize = 4;
const CALLS_AT_ONCE: usize = 32;

pub type Definitions = BTreeMap<QueueName, Definition>;

/// What a store has.
#[derive(Default)]
pub struct Inventory {
    pub counts: Counts,
    /// Each queue's settings, and whether it has any groups.
    pub queues: BTreeMap<QueueName, (Settings, bool)>,
}

impl Registry {
    /// It includes the queues that are being deleted.
    pub(super) async fn all_definitions(&self) -> Result<Definitions> {
        let (mut all, mut last) = (Definitions::new(), None);
        loop {
            let names = self.queue_names(last.as_ref(), MAX_SCRIPT_ITEMS).await?;
            for (name, definition) in names.iter().zip(self.definitions(&names).await?) {
                all.extend(definition?.map(|definition| (name.clone(), definition)));
            }
            last = names.into_iter().next_back();
            if last.is_none() {
                return Ok(all);
            }
        }
    }

    pub(super) fn partitions(&self, name: &QueueName, definition: &Definition) -> Vec<Partition> {
        let partition =
            |index| self.partition(PartitionId { queue: name.clone(), index }, definition);
        (0..definition.settings.partitions).map(partition).collect()
    }

    /// Runs `call` on every partition of the queues, a few at a time.
    pub(super) async fn on_all_partitions<T>(
        &self,
        queues: &Definitions,
        call: impl AsyncFn(&Partition) -> Result<T, StoreError>,
    ) -> Result<Vec<(QueueName, T)>> {
        let partitions =
            queues.iter().flat_map(|(name, definition)| self.partitions(name, definition));
        let one = async |partition: Partition| {
            let result = unless_gone(call(&partition).await)?;
            Ok::<_, Error>(result.map(|result| (partition.id.queue, result)))
        };
        let results: Vec<_> =
            stream::iter(partitions).map(one).buffer_unordered(CALLS_AT_ONCE).try_collect().await?;
        Ok(results.into_iter().flatten().collect())
    }

    pub async fn inventory(&self) -> Result<Inventory> {
        let mut queues = self.all_definitions().await?;
        queues.retain(|_, definition| !definition.deleting);
        let counted =
            self.on_all_partitions(&queues, async |it| it.run(&CountStored {}).await).await?;
        let mut inventory = Inventory {
            counts: Counts { queues: queues.len() as u64, ..Counts::default() },
            queues: queues.into_iter().map(|(name, it)| (name, (it.settings, false))).collect(),
        };
        for (name, stored) in counted {
            inventory.counts += Counts {
                messages: stored.messages,
                ended: stored.ended,
                histories: stored.histories,
                schedules: stored.schedules,
                damaged_pages: stored.damaged_pages,
                ..Counts::default()
            };
            inventory.queues.entry(name).and_modify(|queue| queue.1 |= stored.has_groups);
        }
        Ok(inventory)
    }

    /// Reads a queue while it serves, and fails if its messages do not fit their new partitions.
    pub async fn check_partitions(&self, name: &QueueName, changes: &Repartitioning) -> Result<()> {
        let Some(definition) = self.all_definitions().await?.remove(name) else { return Ok(()) };
        let (sender, mut entries) = mpsc::channel::<Vec<Kind>>(1);
        let reading = async move {
            self.read_queue(name, &definition, &mut Output { sender, counts: Counts::default() })
                .await
        };
        // It reads on after a failure, so that packing is not left paused.
        let checking = async {
            let (mut check, mut result) = (PartitionCheck::new(changes), Ok(()));
            while let Some(some) = entries.recv().await {
                result = result.and_then(|()| some.iter().try_for_each(|entry| check.add(entry)));
            }
            result
        };
        let (read, checked) = tokio::join!(reading, checking);
        read.and(checked)
    }

    /// Sends all that the store has. The last entry is `Kind::End`.
    pub async fn read_all(&self, sender: mpsc::Sender<Vec<Kind>>) -> Result<Counts> {
        let (mut out, mut known) = (Output { sender, counts: Counts::default() }, BTreeSet::new());
        for _ in 0..MAX_LISTINGS {
            let mut queues = self.all_definitions().await?;
            queues.retain(|name, definition| !definition.deleting && known.insert(name.clone()));
            if queues.is_empty() {
                break;
            }
            for name in sources_first(&queues) {
                self.read_queue(name, &queues[name], &mut out).await?;
            }
        }
        self.read_audit_log(&mut out).await?;
        let counts = out.counts;
        out.send([Kind::End(counts)]).await.map(|()| counts)
    }

    async fn read_queue(
        &self,
        name: &QueueName,
        definition: &Definition,
        out: &mut Output,
    ) -> Result<()> {
        let settings = StoredSettings::new(&definition.settings, false).encode_to_vec().into();
        out.send([Kind::Queue(entries::Queue { name: name.to_string(), settings })]).await?;
        for partition in self.partitions(name, definition) {
            // A partition that has lost its `meta` shows its features only once it has been set up again.
            if unless_gone(partition.configure(definition).await)?.is_some() {
                unless_gone(read_partition(&partition, out).await)?;
            }
        }
        Ok(())
    }

    async fn read_audit_log(&self, out: &mut Output) -> Result<()> {
        let mut before = Time::LAST;
        loop {
            let events = self.audit_events(before).await?;
            let Some(last) = events.last() else { return Ok(()) };
            before = last.time;
            let entry = |AuditEvent { time, actor, address, method, queue, summary }| {
                Kind::AuditEvent(entries::AuditEvent {
                    time: time.0,
                    actor,
                    address,
                    method,
                    queue,
                    summary,
                })
            };
            out.send(events.into_iter().map(entry)).await?;
        }
    }
}

/// Returns `None` if the partition was never set up, or its queue has been deleted.
fn unless_gone<T>(result: Result<T, StoreError>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(StoreError::Failed(error)) => Err(error),
        Err(_) => Ok(None),
    }
}

/// Puts each queue before the targets of its copies. A copy that is made during a backup is then read with its
/// target, if its original is no longer read with the source.
fn sources_first(queues: &Definitions) -> Vec<&QueueName> {
    let targets = |name: &QueueName| {
        let settings = &queues[name].settings;
        settings.copy_to.iter().chain(&settings.copy_dead_to).filter(|it| queues.contains_key(*it))
    };
    let mut sources: BTreeMap<_, usize> = queues.keys().map(|name| (name, 0)).collect();
    for target in queues.keys().flat_map(targets) {
        *sources.entry(target).or_default() += 1;
    }
    let mut order: Vec<_> = queues.keys().filter(|name| sources[name] == 0).collect();
    for at in 0.. {
        let Some(&name) = order.get(at) else { break };
        for target in targets(name) {
            sources.entry(target).and_modify(|count| *count -= 1);
            order.extend((sources[target] == 0).then_some(target));
        }
    }
    // Definitions that were read at different times can make a cycle.
    order.extend(queues.keys().filter(|name| sources[name] > 0));
    order
}
