//! Other partitions for some queues, which a restore or a move can give them.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::{
    error::{Error, Result},
    names::QueueName,
    routing::PartitionBy,
    settings::Settings,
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

pub fn spreads_groups(name: &QueueName) -> Error {
    Error::FailedPrecondition(format!(
        "queue {name} has groups, which more partitions would split; if each id in a group starts with GROUP/, add --partition-by-group {name}"
    ))
}
