//! The flags that give queues other partitions.

use clap::Args;

use crate::{
    domain::{limits, names::QueueName},
    store::Repartitioning,
};

#[derive(Args)]
pub struct PartitionArgs {
    /// Give a queue this many partitions; may be repeated
    #[arg(long, value_name = "QUEUE=N", value_parser = partitions)]
    partitions: Vec<(QueueName, usize)>,

    /// Partition a queue by group, which it needs for more than one partition if it has groups; may be repeated
    #[arg(long, value_name = "QUEUE", value_parser = |name: &str| QueueName::new(name.trim()))]
    partition_by_group: Vec<QueueName>,
}

fn partitions(text: &str) -> Result<(QueueName, usize), String> {
    let expected =
        || format!("expected a queue and 1 to {} partitions, such as orders=8", limits::PARTITIONS);
    let (name, count) = text.split_once('=').ok_or_else(expected)?;
    let count = count.trim().parse().ok().filter(|count| (1..=limits::PARTITIONS).contains(count));
    Ok((
        QueueName::new(name.trim()).map_err(|error| error.to_string())?,
        count.ok_or_else(expected)?,
    ))
}

impl PartitionArgs {
    pub fn changes(&self) -> anyhow::Result<Repartitioning> {
        let partitions = self.partitions.iter().cloned().collect();
        let changes = Repartitioning {
            partitions,
            by_group: self.partition_by_group.iter().cloned().collect(),
        };
        for (name, count) in &self.partitions {
            anyhow::ensure!(
                changes.partitions[name] == *count,
                "--partitions gives queue {name} two numbers"
            );
        }
        Ok(changes)
    }
}
