//! An erasure of all that is stored about a tag, and how far it has got.

use std::ops::AddAssign;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use prost::Message as _;

use super::{
    access::QueuePattern,
    attributes::Tag,
    error::{Error, Result},
    names::QueueName,
    time::Time,
};

pub struct Erasure {
    pub tag: Tag,
    pub queues: Vec<QueuePattern>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Erased {
    pub messages: u64,
    pub histories: u64,
    pub schedules: u64,
    /// Until when there may be histories and ids that left no tags.
    pub untagged_until: Option<Time>,
}

/// Where an erasure goes on.
#[derive(Clone, prost::Message)]
pub struct ErasurePosition {
    /// How many times it has been through all the queues.
    #[prost(uint32, tag = "1")]
    pub rounds: u32,
    /// The queue that it has reached.
    #[prost(string, tag = "2")]
    pub queue: String,
    #[prost(uint32, tag = "3")]
    pub partition: u32,
    /// The store's own position in that partition.
    #[prost(bytes = "vec", tag = "4")]
    pub within: Vec<u8>,
    /// The server's own Redis has begun to rewrite its files.
    #[prost(bool, tag = "5")]
    pub is_rewriting: bool,
    #[prost(fixed32, tag = "6")]
    request_checksum: u32,
}

impl Erasure {
    pub fn covers(&self, queue: &QueueName) -> bool {
        self.queues.iter().any(|pattern| pattern.matches(queue.as_str()))
    }

    fn checksum(&self) -> u32 {
        crc32fast::hash(format!("{:?}", (self.tag.as_str(), &self.queues)).as_bytes())
    }

    pub fn encode_token(&self, position: ErasurePosition) -> String {
        let position = ErasurePosition { request_checksum: self.checksum(), ..position };
        URL_SAFE_NO_PAD.encode(position.encode_to_vec())
    }

    pub fn decode_token(&self, token: &str) -> Result<ErasurePosition> {
        let bytes = URL_SAFE_NO_PAD.decode(token).unwrap_or_default();
        (ErasurePosition::decode(&bytes[..]).ok())
            .filter(|position| token.is_empty() || position.request_checksum == self.checksum())
            .ok_or_else(|| Error::invalid("resume_token", "is not one that this erasure gave"))
    }
}

impl Erased {
    /// Returns `None` if there was nothing.
    pub fn summary(&self) -> Option<String> {
        let Self { messages, histories, schedules, .. } = self;
        (messages + histories + schedules > 0).then(|| {
            format!("erased messages: {messages}, histories: {histories}, schedules: {schedules}")
        })
    }
}

impl AddAssign for Erased {
    fn add_assign(&mut self, other: Self) {
        self.messages += other.messages;
        self.histories += other.histories;
        self.schedules += other.schedules;
        self.untagged_until = self.untagged_until.max(other.untagged_until);
    }
}
