//! The calls that change when one message is due.

use super::{
    format::encoding,
    partition::{Partition, StoreError},
    redis::{Lane, reply, reply::Fields},
    scripts,
};
use crate::domain::{
    error::Error,
    names::MessageId,
    time::{Due, Time},
};

impl Partition {
    /// Returns the new due time, or `None` if there is no such message.
    pub async fn reschedule(&self, id: &MessageId, due: Due) -> Result<Option<Time>, StoreError> {
        let mut options = Vec::new();
        encoding::put_due(&mut options, due);
        let mut call = self.call(&scripts::RESCHEDULE, Lane::Produce);
        call.arg(id.as_str()).arg(options);
        call.run(|value, _| {
            let mut fields = Fields::of(value)?;
            match fields.vec()?.as_slice() {
                b"moved" => fields.time().map(Some),
                b"missing" => Ok(None),
                b"horizon" => Err(Due::too_far()),
                state => Err(Error::FailedPrecondition(format!(
                    "message {id} is {}, and only a scheduled message can be rescheduled",
                    reply::state(state)?.name()
                ))),
            }
        })
        .await
    }
}
