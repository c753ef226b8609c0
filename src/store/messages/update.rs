//! Update on one partition.

use crate::{
    domain::{edit::Edit, message::Message, names::MessageId, uid::Acceptance},
    store::{
        calls::partition::{Partition, StoreError},
        redis::reply,
        schema::{
            scripts::messages::{CountdownOutcome, Update, UpdateReply},
            stored::payload::put_payload,
        },
    },
};

impl Partition {
    /// Returns the message without its payload, or `None` if there is no such message.
    pub async fn update(
        &self,
        id: &MessageId,
        if_uid: Option<Acceptance>,
        edit: &Edit,
    ) -> Result<Option<Message>, StoreError> {
        let (accepted, mut version, mut payload) = (if_uid.map(|it| it.0), None, Vec::new());
        loop {
            let script = Update { id: id.as_str(), accepted, version, payload: &payload };
            let UpdateReply { outcome, view, version: current } = self.run(&script).await?;
            match (outcome, view.map(Message::from)) {
                (CountdownOutcome::Done | CountdownOutcome::Missing, message) => {
                    return Ok(message);
                }
                (CountdownOutcome::WrongState, Some(message)) => {
                    return Err(Edit::refusal(&message).into());
                }
                (CountdownOutcome::NeedsPlan, Some(message)) => {
                    payload.clear();
                    put_payload(&mut payload, &edit.applied_to(message)?);
                    version = current;
                }
                _ => return Err(reply::unexpected().into()),
            }
        }
    }
}
