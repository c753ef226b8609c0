//! Which partition of a queue holds a message.

use super::{
    attributes::GroupName,
    digest::key_or_id,
    error::{Error, Quoted, Result},
    names::{MessageId, QueueName},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PartitionBy {
    #[default]
    Id,
    /// The id up to its first slash.
    Group,
}

/// It is fixed when a queue is created.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routing {
    pub partitions: usize,
    pub by: PartitionBy,
}

impl Routing {
    /// Stored data depends on this function, so it must never change.
    pub fn partition_of(self, id: &MessageId) -> usize {
        if self.partitions == 1 {
            return 0;
        }
        let group = (self.by == PartitionBy::Group).then(|| id.as_str().split_once('/')).flatten();
        let key = group.map_or_else(
            || without_tick(key_or_id(id.as_str()).as_bytes()),
            |(group, _)| group.as_bytes(),
        );
        crc32fast::hash(key) as usize % self.partitions
    }

    pub fn partition_of_group(self, group: &GroupName) -> usize {
        crc32fast::hash(group.as_str().as_bytes()) as usize % self.partitions
    }

    /// Whether all the messages of a group can be kept in one partition.
    pub fn takes_groups(self) -> bool {
        self.by == PartitionBy::Group || self.partitions == 1
    }

    pub fn check_takes_groups(self, queue: &QueueName) -> Result<()> {
        if !self.takes_groups() {
            return Err(Error::FailedPrecondition(format!(
                "queue {queue} spreads ids over {} partitions, so it cannot keep a group together; \
                 groups need one partition, or a queue that was created with PARTITION_BY_GROUP",
                self.partitions
            )));
        }
        Ok(())
    }

    /// Fails unless a message with this id would be in the partition of its group.
    pub fn check_group(self, queue: &QueueName, id: &MessageId, group: &GroupName) -> Result<()> {
        self.check_takes_groups(queue)?;
        let in_front = id.as_str().split_once('/').map(|(group, _)| group);
        if self.by == PartitionBy::Group && in_front != Some(group.as_str()) {
            let start = group.sort_key();
            let reason = format!(
                "must start with {}, since queue {queue} is partitioned by group; got {id}",
                Quoted(&start)
            );
            return Err(Error::invalid("id", reason));
        }
        Ok(())
    }
}

/// Strips an ending such as `@2027-01-05T09:00:00Z`, so that every tick of a recurring schedule
/// falls in one partition, where one script can insert it and advance the schedule.
fn without_tick(id: &[u8]) -> &[u8] {
    const SHAPE: &[u8; 21] = b"@0000-00-00T00:00:00Z";
    let fits = |(byte, shape): (&u8, &u8)| match shape {
        b'0' => byte.is_ascii_digit(),
        _ => byte == shape,
    };
    match id.split_last_chunk::<21>() {
        Some((name, tick)) if tick.iter().zip(SHAPE).all(fits) => name,
        _ => id,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn partition(by: PartitionBy, id: &str) -> usize {
        Routing { partitions: 64, by }.partition_of(&MessageId::new(id.into()).unwrap())
    }

    #[test]
    fn the_partition_hash_is_frozen() {
        // 0xCBF43926 is CRC-32's published check value.
        for by in [PartitionBy::Id, PartitionBy::Group] {
            assert_eq!(partition(by, "123456789"), 0xCBF4_3926 % 64);
            assert_eq!(partition(by, "123456789@2027-01-05T09:00:00Z"), 0xCBF4_3926 % 64);
            assert_eq!(partition(by, "123456789@digest-1798765432123456"), 0xCBF4_3926 % 64);
            assert_ne!(partition(by, "user@1"), partition(by, "user@2"));
        }
        assert_eq!(partition(PartitionBy::Group, "123456789/a/b"), 0xCBF4_3926 % 64);
        assert_ne!(partition(PartitionBy::Id, "123456789/a/b"), 0xCBF4_3926 % 64);
    }
}
