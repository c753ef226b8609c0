//! The message that tells the target of `copy_dead_to` about one death.

use std::time::Duration;

use super::{
    attributes::Attributes,
    error::{Error, Result},
    message::{DEAD_HEADERS, NewMessage, OnConflict, Payload},
    names::{MessageId, QueueName},
    routing::PartitionBy,
    settings::{GroupSettings, Settings},
    time::Due,
    uid::Acceptance,
};

/// A message as it was when it became a dead letter.
pub struct Death {
    pub id: MessageId,
    pub acceptance: Acceptance,
    /// It counts the message's deaths from 1.
    pub number: u32,
    pub attempts: u32,
    pub error: String,
    pub attributes: Attributes,
    pub payload: Payload,
}

impl Death {
    /// Returns its copy, whose id is the same each time. `source` is the dead letter's queue.
    pub fn into_copy(self, source: &QueueName, target_takes_groups: bool) -> NewMessage {
        let Self { id, mut payload, .. } = self;
        let name = format!("{}-{}", self.acceptance.uid(source.into(), &id), self.number);
        let values = [source.to_string(), id.into_string(), self.attempts.to_string(), self.error];
        payload.headers.extend(DEAD_HEADERS.map(String::from).into_iter().zip(values));
        let group = self.attributes.group.filter(|_| target_takes_groups);
        NewMessage {
            id: MessageId::in_group(group.as_ref(), name),
            payload,
            attributes: Attributes { group, priority: 0, tags: self.attributes.tags },
            due: Due::After(Duration::ZERO),
            // `Keep` would revive a copy that has become a dead letter in its turn.
            on_conflict: OnConflict::Fail,
            retry: None,
            expire_after: None,
            jitter: Duration::ZERO,
            max_delay: None,
            window: None,
            origin: None,
            digest: None,
        }
    }
}

/// Fails if a queue with the settings `target` could never take the copies of one with the settings `source`.
/// `has_groups` says whether that has messages with a group now.
pub fn check_target(
    source: &Settings,
    has_groups: bool,
    name: &QueueName,
    target: &Settings,
) -> Result<()> {
    let uses_groups = has_groups
        || source.partition_by == PartitionBy::Group
        || source.groups != GroupSettings::default()
        || source.pushes_only_to_groups();
    let reason = if uses_groups && !target.routing().takes_groups() {
        "its partitions and partition_by rule out the groups of this queue"
    } else if target.pushes_only_to_groups() && !source.routing().takes_groups() {
        "it has push.groups_only, and this queue's partitions and partition_by rule out groups"
    } else {
        return Ok(());
    };
    Err(Error::FailedPrecondition(format!("copy_dead_to cannot be queue {name}, because {reason}")))
}
