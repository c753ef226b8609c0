//! Fills a closed, empty store with the entries of a backup, and checks its counts.

use std::mem;

use futures_util::future::try_join_all;
use tokio::sync::mpsc;

use super::{
    messages, partition_state,
    repartitioning::{PartitionCheck, Repartitioning, read_queue},
    write::Pending,
};
use crate::{
    domain::{
        attributes::GroupName,
        audit::AuditEvent,
        error::{Error, Result},
        names::MessageId,
        recurring::RecurringName,
        routing::Routing,
        time::Time,
    },
    store::{
        backup::entries::{self, Counts, Kind, Message, MessageState},
        calls::partition::{Partition, StoreError},
        queues::registry::Registry,
    },
};

impl Registry {
    /// Stores entries up to `Kind::End`, and returns what the store then has. With `are_claims_lost`, the store
    /// that they come from may have gone on delivering. `on_progress` gets the counts of the entries so far.
    pub async fn fill(
        &self,
        mut entries: mpsc::Receiver<Vec<Kind>>,
        changes: &Repartitioning,
        are_claims_lost: bool,
        on_progress: impl Fn(Counts),
    ) -> Result<Counts> {
        let mut loader = Loader {
            registry: self,
            changes,
            are_claims_lost,
            queue: None,
            audit_events: Vec::new(),
            read: Counts::default(),
            repeats: Counts::default(),
        };
        let mut check = PartitionCheck::new(changes);
        while let Some(some) = entries.recv().await {
            for entry in some {
                check.add(&entry)?;
                if let Kind::End(end) = entry {
                    return loader.finish(end).await;
                }
                loader.add(entry).await?;
            }
            loader.flush().await?;
            on_progress(loader.read);
        }
        Err(Error::Internal("the entries ended too soon".into()))
    }
}

struct Loader<'a> {
    registry: &'a Registry,
    changes: &'a Repartitioning,
    are_claims_lost: bool,
    queue: Option<Queue>,
    audit_events: Vec<AuditEvent>,
    read: Counts,
    repeats: Counts,
}

/// The queue that is being filled. Its lists have an item for each new partition.
struct Queue {
    old: Routing,
    new: Routing,
    is_packed: bool,
    partitions: Vec<Partition>,
    pending: Vec<Pending>,
    states: Vec<entries::Partition>,
    last_sequence: u64,
}

fn outside_a_queue() -> Error {
    Error::FailedPrecondition("the backup has an entry that this release cannot read".into())
}

fn failed(error: StoreError) -> Error {
    match error {
        StoreError::Failed(error) => error,
        _ => Error::FailedPrecondition("another restore or move has taken the target over".into()),
    }
}

impl Loader<'_> {
    async fn add(&mut self, entry: Kind) -> Result<()> {
        self.read.add_entry(&entry);
        match entry {
            Kind::Queue(queue) => {
                self.finish_queue().await?;
                self.queue = Some(self.create(queue).await?);
            }
            Kind::AuditEvent(entries::AuditEvent {
                time,
                actor,
                address,
                method,
                queue,
                summary,
            }) => {
                self.audit_events.push(AuditEvent {
                    time: Time(time),
                    actor,
                    address,
                    method,
                    queue,
                    summary,
                });
            }
            other => self.queue.as_mut().ok_or_else(outside_a_queue)?.add(other)?,
        }
        Ok(())
    }

    async fn create(&mut self, queue: entries::Queue) -> Result<Queue> {
        let (name, old) = read_queue(&queue)?;
        let entry = self.registry.register(&name, self.changes.apply(&name, &old, false)?).await?;
        let definition = entry
            .definition
            .filter(|_| entry.changed)
            .ok_or_else(|| failed(StoreError::Deleted))?;
        let partitions = self.registry.partitions(&name, &definition);
        try_join_all(partitions.iter().map(|partition| partition.configure(&definition)))
            .await
            .map_err(failed)?;
        Ok(Queue {
            old: old.routing(),
            new: definition.settings.routing(),
            is_packed: !old.pack_after.is_zero(),
            pending: partitions.iter().map(|_| Pending::default()).collect(),
            states: vec![entries::Partition::default(); partitions.len()],
            partitions,
            last_sequence: 0,
        })
    }

    async fn flush(&mut self) -> Result<()> {
        if let Some(Queue { partitions, pending, is_packed, .. }) = &mut self.queue {
            let writes = partitions
                .iter()
                .zip(pending)
                .map(|(to, some)| mem::take(some).write(to, *is_packed));
            for repeats in try_join_all(writes).await.map_err(failed)? {
                self.repeats += repeats;
            }
        }
        self.registry.add_audit_events(&mem::take(&mut self.audit_events)).await
    }

    async fn finish_queue(&mut self) -> Result<()> {
        self.flush().await?;
        let Some(Queue { partitions, states, .. }) = self.queue.take() else { return Ok(()) };
        let are_claims_lost = self.are_claims_lost;
        let write = async |(partition, state): (&Partition, _)| {
            partition.run(&partition_state::write(state, are_claims_lost)).await
        };
        try_join_all(partitions.iter().zip(states).map(write)).await.map(drop).map_err(failed)
    }

    async fn finish(mut self, end: Counts) -> Result<Counts> {
        self.finish_queue().await?;
        let stored = self.registry.inventory().await?.counts;
        let mut with_repeats = stored;
        with_repeats += self.repeats;
        if with_repeats.stored() != end.stored() {
            return Err(Error::Internal(format!(
                "the target has {:?} queues, messages, ended ids, histories and schedules, and should have {:?}; Redis may have lost writes",
                with_repeats.stored(),
                end.stored()
            )));
        }
        Ok(Counts { leased: end.leased, damaged_pages: end.damaged_pages, ..stored })
    }
}

impl Queue {
    fn add(&mut self, entry: Kind) -> Result<()> {
        let id = |bytes: &[u8]| MessageId::from_stored(bytes.into());
        let index = match entry {
            Kind::Message(message) => {
                self.add_message(message);
                return Ok(());
            }
            Kind::Partition(state) => {
                self.add_state(&state);
                return Ok(());
            }
            Kind::Ended(entries::Ended { id: ref bytes, .. })
            | Kind::History(entries::History { id: ref bytes, .. })
            | Kind::EndedTags(entries::EndedTags { id: ref bytes, .. }) => {
                self.new.partition_of(&id(bytes))
            }
            Kind::DeadCopy(ref copy) => self.new.partition_of(&id(&copy.id)),
            Kind::EndedDigest(ref digest) => self.new.partition_of(&id(digest.key.as_bytes())),
            Kind::Schedule(ref schedule) => {
                RecurringName::new("name", String::from_utf8_lossy(&schedule.name).into())?
                    .partition(self.new)
            }
            Kind::Group(ref group) => {
                self.new.partition_of_group(&GroupName::new("group", group.name.clone())?)
            }
            Kind::Queue(_) | Kind::AuditEvent(_) | Kind::End(_) => return Ok(()),
        };
        self.pending[index].others.push(entry);
        Ok(())
    }

    fn add_message(&mut self, mut message: Message) {
        let id = MessageId::from_stored(message.id.to_vec());
        let details = message.details.as_deref();
        let group = details.and_then(|it| it.attributes.as_ref()?.group.as_ref());
        // Packing needs each message of a partition to have a sequence number of its own. Messages from different
        // partitions had no order among themselves, unless they are in a group, and those are never packed.
        let may_be_packed = group.is_none()
            && !details.is_some_and(|it| it.has_items)
            && message.state() != MessageState::Done;
        if may_be_packed && self.common_partitions() < self.old.partitions {
            messages::renumber(&mut message, |lowest| lowest.max(self.last_sequence + 1));
            self.last_sequence = message.sequence;
        }
        self.pending[self.new.partition_of(&id)].messages.push(message);
    }

    /// An old partition's messages go only to the new ones whose indexes have the same remainder by this.
    fn common_partitions(&self) -> usize {
        let (old, new) = (self.old.partitions, self.new.partitions);
        let divides_both = |count: &usize| old.is_multiple_of(*count) && new.is_multiple_of(*count);
        (1..=old).rfind(divides_both).filter(|_| self.old.by == self.new.by).unwrap_or(1)
    }

    fn add_state(&mut self, old: &entries::Partition) {
        let (common, index) = (self.common_partitions(), old.index as usize);
        for (at, new) in
            self.states.iter_mut().enumerate().filter(|(at, _)| at % common == index % common)
        {
            partition_state::merge(new, old, at == index % self.new.partitions);
        }
    }
}
