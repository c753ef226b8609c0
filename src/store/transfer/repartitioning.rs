//! Other partitions for some queues, which a restore or a move can give them.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message as _;

use crate::{
    domain::{
        attributes::GroupName,
        error::{Error, Result},
        names::{MessageId, QueueName},
        recurring::RecurringName,
        routing::{PartitionBy, Routing},
        settings::Settings,
        time::Time,
    },
    store::{
        backup::entries::{self, Kind},
        schema::stored::{settings::StoredSettings, timing::read_timing},
    },
};

#[derive(Default)]
pub struct Repartitioning {
    pub partitions: BTreeMap<QueueName, usize>,
    pub by_group: BTreeSet<QueueName>,
}

impl Repartitioning {
    /// Fails unless each queue that it names is one that `exists`.
    pub fn check_names(&self, exists: impl Fn(&QueueName) -> bool) -> Result<()> {
        match self.partitions.keys().chain(&self.by_group).find(|name| !exists(name)) {
            Some(name) => {
                Err(Error::NotFound(format!("there is no queue {name} to give other partitions")))
            }
            None => Ok(()),
        }
    }

    /// Returns a queue's new settings.
    pub fn apply(&self, name: &QueueName, old: &Settings, has_groups: bool) -> Result<Settings> {
        let new = Settings {
            partitions: self.partitions.get(name).copied().unwrap_or(old.partitions),
            partition_by: if self.by_group.contains(name) {
                PartitionBy::Group
            } else {
                old.partition_by
            },
            ..old.clone()
        };
        if new.routing() != old.routing()
            && (new.check(name).is_err() || has_groups && !new.routing().takes_groups())
        {
            return Err(spreads_groups(name));
        }
        Ok(new)
    }
}

/// Goes through the entries of a store, and fails if they do not fit the new partitions.
pub struct PartitionCheck<'a> {
    changes: &'a Repartitioning,
    names: BTreeSet<QueueName>,
    /// The queue that the entries belong to, if it gets other partitions.
    changed: Option<(QueueName, Routing)>,
}

impl<'a> PartitionCheck<'a> {
    pub fn new(changes: &'a Repartitioning) -> Self {
        Self { changes, names: BTreeSet::new(), changed: None }
    }

    pub fn add(&mut self, entry: &Kind) -> Result<()> {
        match (entry, &self.changed) {
            (Kind::End(_), _) => self.changes.check_names(|name| self.names.contains(name)),
            (Kind::Queue(queue), _) => {
                let (name, old) = read_queue(queue)?;
                let new = self.changes.apply(&name, &old, false)?.routing();
                self.names.insert(name.clone());
                self.changed = (new != old.routing()).then_some((name, new));
                Ok(())
            }
            (_, Some((name, routing))) => check_entry(entry, name, *routing),
            (_, None) => Ok(()),
        }
    }
}

pub fn read_queue(queue: &entries::Queue) -> Result<(QueueName, Settings)> {
    let stored = StoredSettings::decode(queue.settings.clone()).ok();
    let settings = stored.and_then(|stored| stored.to_settings()).ok_or_else(|| {
        Error::FailedPrecondition("the backup has settings that this release cannot read".into())
    })?;
    Ok((QueueName::new(&queue.name)?, settings))
}

fn check_entry(entry: &Kind, queue: &QueueName, routing: Routing) -> Result<()> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (id, group) = match entry {
        Kind::Group(_) if !routing.takes_groups() => return Err(spreads_groups(queue)),
        Kind::Message(message) => {
            let group =
                message.details.as_ref().and_then(|it| it.attributes.as_ref()?.group.as_ref());
            let group = group.map(|group| GroupName::new("group", text(group))).transpose()?;
            (MessageId::from_stored(message.id.to_vec()), group)
        }
        Kind::Schedule(schedule) => (
            RecurringName::new("name", text(&schedule.name))?.tick_id(Time(0)),
            read_timing(&schedule.timing).and_then(|(_, attributes, _)| attributes.group),
        ),
        _ => return Ok(()),
    };
    match group.map_or(Ok(()), |group| routing.check_group(queue, &id, &group)) {
        Ok(()) => Ok(()),
        Err(Error::Invalid { reason, .. }) => {
            Err(Error::FailedPrecondition(format!("an id {reason}")))
        }
        Err(_) => Err(spreads_groups(queue)),
    }
}

fn spreads_groups(name: &QueueName) -> Error {
    Error::FailedPrecondition(format!(
        "queue {name} has groups, which more partitions would split; if each id in a group starts with GROUP/, add --partition-by-group {name}"
    ))
}
