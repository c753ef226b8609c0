//! The keys of digests, and the ids that are made from them.

use super::{
    error::{Error, Result},
    limits,
    names::MessageId,
};

/// A digest's id is its key, this, and the sequence number that it was accepted with.
pub const ID_SEPARATOR: &str = "@digest-";
pub const ID_DIGITS: usize = 16;
const DEFAULT_MAX_ITEMS: usize = 100;

/// Which digest a new item goes to.
#[derive(Clone, Debug)]
pub struct DigestOptions {
    /// It is routed as an id is, to the same partition as its digests.
    pub key: MessageId,
    pub max_items: usize,
}

impl DigestOptions {
    pub fn new(key: String, max_items: u32) -> Result<Self> {
        let max_items = match max_items as usize {
            0 => DEFAULT_MAX_ITEMS,
            asked => limits::at_most("digest.max_items", asked, limits::DIGEST_ITEMS, "items")?,
        };
        Ok(Self { key: checked_key("digest.key", key)?, max_items })
    }

    pub fn id(&self, accepted: u64) -> MessageId {
        MessageId::from_stored(
            format!("{}{ID_SEPARATOR}{accepted:0ID_DIGITS$}", self.key.as_str()).into(),
        )
    }
}

pub fn checked_key(field: &str, key: String) -> Result<MessageId> {
    limits::at_most(field, key.len(), limits::DIGEST_KEY_BYTES, "bytes")?;
    if key_or_id(&key) != key {
        let reason = format!("is the id of a digest; give only what comes before {ID_SEPARATOR}");
        return Err(Error::invalid(field, reason));
    }
    MessageId::new(key).map_err(|error| error.at(field))
}

/// Returns the key in a digest's id, and any other id as it is.
pub fn key_or_id(id: &str) -> &str {
    let key = id.split_at_checked(id.len().wrapping_sub(ID_DIGITS)).and_then(|(start, digits)| {
        start.strip_suffix(ID_SEPARATOR).filter(|_| digits.bytes().all(|it| it.is_ascii_digit()))
    });
    key.unwrap_or(id)
}
