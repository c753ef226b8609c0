//! What is stored about digests outside their records.
//!
//! A digest's *number* is the sequence number that it was accepted with. It is the score of its entries in the
//! sorted sets `items` and `item-ids`.

use crate::{
    domain::{digest, limits, time::Time},
    store::schema::declare::*,
};

schema! {
    constants DigestId {
        /// An id is the key, this, and the number.
        SEPARATOR: &str = digest::ID_SEPARATOR,
        DIGITS: usize = digest::ID_DIGITS,
    }

    constants DigestLimit {
        BYTES: usize = limits::DIGEST_BYTES,
    }

    /// The hash `open-digests` has one under each key whose digest still takes items.
    layout OpenDigest {
        number: u64,
        /// Its due time, unless `needs_record` is set.
        due: Time,
        /// It has a deadline or an expiry, or has been rescheduled or held.
        needs_record: bool,
        count: u16,
        max_items: u16,
        bytes: u32,
        /// A hash of its group and tags.
        attributes: [u8; 8],
    }

    /// A member of `items` is this, followed by a payload with one item. The head is itself a field of a payload,
    /// so a digest's members make up its payload when they are joined in order.
    layout ItemHead {
        tag: u8,
        length: u8,
        number: u64,
        /// It counts from 0.
        index: u16,
        created: Time,
    }

    constants ItemFraming {
        /// Protobuf's tag for field 6 with a length.
        TAG: u8 = 6 << 3 | 2,
        /// The bytes of an `ItemHead` after its length.
        LENGTH: u8 = 16,
    }

    /// A member of `ended-digests`, whose score says when to remove what is left.
    layout EndedDigest {
        number: u64,
        left: Leftover,
    }

    codes Leftover [char] {
        /// Its items, since the script that ended it had removed too many already.
        Items = 'i',
        /// The ids of its items. It was acknowledged.
        IdsOfDone = 'd',
        /// The same, if it ended in any other way.
        IdsOfCancelled = 'c',
    }
}

/// Returns an item's member in `item-ids`. No UTF-8 text contains the separator.
pub fn item_entry(key: &str, id: &str) -> Vec<u8> {
    [key.as_bytes(), &[0xFF], id.as_bytes()].concat()
}
