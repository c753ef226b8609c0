//! The calls on one message, which are not batched.

use std::sync::Arc;

use super::service::Messages;
use crate::{
    domain::{
        countdown::Change,
        edit::Edit,
        error::{Error, Result},
        history::Event,
        message::{CancelOutcome, Message},
        names::{MessageId, QueueName},
        uid::Acceptance,
    },
    engine::queues::IfMissing,
    store::Partition,
};

pub fn no_message(queue: &QueueName, id: &MessageId) -> Error {
    Error::NotFound(format!("there is no message {id} in queue {queue}"))
}

impl Messages {
    /// Reschedules, holds or resumes a message. Returns it as it is then, without its payload.
    pub async fn change_countdown(
        &self,
        queue: &QueueName,
        id: &MessageId,
        if_uid: Option<Acceptance>,
        change: Change,
    ) -> Result<Message> {
        let _memory = self.adding.reserve(queue, std::slice::from_ref(id))?;
        let call = |partition: Arc<Partition>| async move {
            partition.change_countdown(id, if_uid, change).await
        };
        let changed = self.queues.on_partition(
            queue,
            IfMissing::Refuse,
            |routing| routing.partition_of(id),
            call,
        );
        changed.await?.ok_or_else(|| no_message(queue, id))
    }

    /// Returns the message without its payload.
    pub async fn update(
        &self,
        queue: &QueueName,
        id: &MessageId,
        if_uid: Option<Acceptance>,
        edit: &Edit,
    ) -> Result<Message> {
        let call = |partition: Arc<Partition>| async move {
            let _permit = self.backpressure.read_permit([&partition]).await?;
            partition.update(id, if_uid, edit).await
        };
        let updated = self.queues.on_partition(
            queue,
            IfMissing::Refuse,
            |routing| routing.partition_of(id),
            call,
        );
        updated.await?.ok_or_else(|| no_message(queue, id))
    }

    pub async fn cancel_if_uid(
        &self,
        queue: &QueueName,
        id: &MessageId,
        uid: Acceptance,
    ) -> Result<CancelOutcome> {
        let _memory = self.draining.reserve(queue, std::slice::from_ref(id))?;
        let call =
            |partition: Arc<Partition>| async move { partition.cancel_if_uid(id, uid).await };
        let outcome = self
            .queues
            .on_partition(queue, IfMissing::Refuse, |routing| routing.partition_of(id), call)
            .await;
        self.or_if_unused(outcome, CancelOutcome::NotFound)
    }

    pub async fn history(&self, queue: &QueueName, id: &MessageId) -> Result<Vec<Event>> {
        let call = |partition: Arc<Partition>| async move { partition.history(id).await };
        self.queues
            .on_partition(queue, IfMissing::Refuse, |routing| routing.partition_of(id), call)
            .await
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
