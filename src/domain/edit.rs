//! What an Update changes in a stored message.

use std::collections::BTreeMap;

use super::{
    error::{Error, Quoted, Result},
    message::{Body, Message, Payload, State},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    body: Option<Option<Body>>,
    all_headers: Option<BTreeMap<String, String>>,
    /// A header without a value is removed.
    single_headers: BTreeMap<String, Option<String>>,
}

impl Edit {
    /// Takes from `given` what `mask` names, or what is populated if that is empty.
    pub fn new(
        given: Payload,
        mask: &[String],
        set_headers: &BTreeMap<String, String>,
        remove_headers: &[String],
    ) -> Result<Self> {
        let mut edit = Self::default();
        if let Some(both) = remove_headers.iter().find(|name| set_headers.contains_key(*name)) {
            let reason = format!("names {}, which set_headers has too", Quoted(both));
            return Err(Error::invalid("remove_headers", reason));
        }
        edit.single_headers.extend(remove_headers.iter().map(|name| (name.clone(), None)));
        edit.single_headers.extend(set_headers.clone().into_iter().map(|it| (it.0, Some(it.1))));
        for path in mask {
            match path.as_str() {
                "body" | "data" | "text" => edit.body = Some(given.body.clone()),
                "headers" => edit.all_headers = Some(given.headers.clone()),
                other => {
                    let reason = format!(
                        "{} is not body or headers; set_headers and remove_headers change single headers",
                        Quoted(other)
                    );
                    return Err(Error::invalid("update_mask", reason));
                }
            }
        }
        if mask.is_empty() {
            edit.body = given.body.map(Some);
            edit.all_headers = Some(given.headers).filter(|headers| !headers.is_empty());
        }
        if edit == Self::default() {
            let reason = "is required if there is neither a body nor a header";
            return Err(Error::invalid("update_mask", reason));
        } else if edit.all_headers.is_some() && !edit.single_headers.is_empty() {
            let reason = "cannot be combined with set_headers or remove_headers";
            return Err(Error::invalid("headers", reason));
        }
        Ok(edit)
    }

    /// Returns the payload that the message is to have.
    pub fn applied_to(&self, message: Message) -> Result<Payload> {
        if message.payload.digest.is_some() {
            return Err(Error::FailedPrecondition(format!(
                "message {} is a digest, whose items cannot be changed",
                message.id
            )));
        }
        let mut headers = self.all_headers.clone().unwrap_or(message.payload.headers);
        for (name, value) in &self.single_headers {
            match value {
                Some(value) => headers.insert(name.clone(), value.clone()),
                None => headers.remove(name),
            };
        }
        Payload::new(self.body.clone().unwrap_or(message.payload.body), headers)
    }

    /// The error for a message that cannot be changed as it is now.
    pub fn refusal(Message { id, state, .. }: &Message) -> Error {
        Error::FailedPrecondition(match state {
            State::Dead => format!("message {id} is damaged, and cannot be updated"),
            _ => format!(
                "message {id} is {}, and only a scheduled, held or dead message can be updated",
                state.name()
            ),
        })
    }
}
