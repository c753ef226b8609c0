//! The calls that change when one message is due: Reschedule, Hold and Resume.

use redis::Value;

use super::{
    format::encoding,
    partition::{Partition, StoreError},
    redis::{Lane, reply, reply::Fields},
    scripts,
    view::read_view,
};
use crate::domain::{
    countdown::Change, error::Error, message::Message, names::MessageId, time::Due,
};

pub enum Changed {
    /// The message as it is now, without its payload.
    Done(Box<Message>),
    Missing,
    /// Nothing was done, because the queue must first be moved to format 2.
    NeedsNewerFormat,
}

impl Partition {
    pub async fn change_countdown(
        &self,
        id: &MessageId,
        change: Change,
    ) -> Result<Changed, StoreError> {
        let mut options = Vec::new();
        let script = match change {
            Change::Reschedule(due) => {
                encoding::put_due(&mut options, due);
                &scripts::RESCHEDULE
            }
            Change::Hold => &scripts::HOLD,
            Change::Resume => &scripts::RESUME,
        };
        let mut call = self.call(script, Lane::Produce);
        call.arg(id.as_str()).arg(options);
        call.run(|value, _| {
            let mut fields = Fields::of(value)?;
            let outcome = fields.vec()?;
            let message = match fields.value()? {
                Value::Nil => None,
                view => Some(read_view(Fields::of(view)?)?),
            };
            match (outcome.as_slice(), message) {
                (b"ok", Some(message)) => Ok(Changed::Done(Box::new(message))),
                (b"state", Some(message)) => Err(change.refusal(&message)),
                (b"missing", _) => Ok(Changed::Missing),
                (b"format", _) => Ok(Changed::NeedsNewerFormat),
                (b"horizon", _) => Err(Due::too_far()),
                _ => Err::<_, Error>(reply::unexpected()),
            }
        })
        .await
    }
}
