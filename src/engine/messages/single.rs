//! The calls on one message, which are not batched.

use std::sync::Arc;

use super::service::Messages;
use crate::{
    domain::{
        error::{Error, Result},
        message::Message,
        names::{MessageId, QueueName},
        time::{Due, Time},
    },
    engine::queues::IfMissing,
    store::Partition,
};

fn no_message(queue: &QueueName, id: &MessageId) -> Error {
    Error::NotFound(format!("there is no message {id} in queue {queue}"))
}

impl Messages {
    pub async fn reschedule(&self, queue: &QueueName, id: &MessageId, due: Due) -> Result<Time> {
        let _memory = self.adding.reserve(queue, std::slice::from_ref(id))?;
        let call = |partition: Arc<Partition>| async move { partition.reschedule(id, due).await };
        let moved = self.queues.on_partition(
            queue,
            IfMissing::Refuse,
            |routing| routing.partition_of(id),
            call,
        );
        moved.await?.ok_or_else(|| no_message(queue, id))
    }

    pub async fn get(&self, queue: &QueueName, id: &MessageId) -> Result<Message> {
        let call = |partition: Arc<Partition>| async move {
            let _permit = self.backpressure.read_permit([&partition]).await?;
            partition.get(id).await
        };
        let found = self.queues.on_partition(
            queue,
            IfMissing::Refuse,
            |routing| routing.partition_of(id),
            call,
        );
        found.await?.ok_or_else(|| no_message(queue, id))
    }
}
