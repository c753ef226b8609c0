//! Queue names and message ids, valid by construction.

use std::{fmt, sync::Arc};

use super::{
    attributes::GroupName,
    error::{Error, Quoted, Result},
    limits,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueName(Arc<str>);

impl QueueName {
    pub fn new(name: &str) -> Result<Self> {
        if !limits::is_queue_name(name) {
            let reason = format!("must be 1 to 128 of A-Z a-z 0-9 . _ : -, got {}", Quoted(name));
            return Err(Error::invalid("queue", reason));
        }
        Ok(Self(name.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for QueueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageId(String);

impl MessageId {
    pub fn new(id: String) -> Result<Self> {
        if id.is_empty() {
            return Err(Error::invalid("id", "is required"));
        }
        limits::at_most("id", id.len(), limits::ID_BYTES, "bytes")?;
        Ok(Self(id))
    }

    pub fn generate(group: Option<&GroupName>) -> Self {
        Self::in_group(group, uuid::Uuid::now_v7())
    }

    /// Makes an id from a short name. That of a grouped message starts with its group, as a queue that is
    /// partitioned by group needs.
    pub fn in_group(group: Option<&GroupName>, name: impl fmt::Display) -> Self {
        Self(group.map_or_else(|| name.to_string(), |group| format!("{}/{name}", group.as_str())))
    }

    /// Wraps an id read from Redis without validating it. It can only be invalid if something other
    /// than delayq changed the data.
    pub fn from_stored(id: Vec<u8>) -> Self {
        Self(
            String::from_utf8(id)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        )
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Quoted(&self.0).fmt(f)
    }
}
