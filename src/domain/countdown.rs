//! The ways to change when a stored message is due.

use super::{
    error::Error,
    message::{Message, State},
    time::Due,
};

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Reschedule(Due),
    Hold,
    Resume,
}

impl Change {
    /// The error for a message whose state rules this change out.
    pub fn refusal(self, Message { id, state, .. }: &Message) -> Error {
        let verb = if matches!(self, Self::Hold) { "held" } else { "rescheduled" };
        let advice = if *state == State::Held { "; resume it first" } else { "" };
        Error::FailedPrecondition(format!(
            "message {id} is {}, and only a scheduled message can be {verb}{advice}",
            state.name()
        ))
    }
}
