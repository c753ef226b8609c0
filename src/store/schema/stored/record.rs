//! How one message is stored: its member, its record, its progress, and what is left when it has ended.

use std::time::Duration;

use bytes::Bytes;

use super::{fields::Fields, retry::read_policy};
use crate::{
    domain::{
        message::{CancelOutcome, State},
        retry::RetryPolicy,
        time::Time,
    },
    store::schema::declare::*,
};

schema! {
    /// What stands for a message in sorted sets.
    layout Member {
        sequence: u64,
        id: Rest,
    }

    /// A member with its due time in front, which sorts as the member does in the sorted set `due`.
    layout Place {
        due: Time,
        member: Rest,
    }

    /// The start of a `Place`, which is enough to order the messages of one partition.
    layout SortKey {
        due: Time,
        sequence: u64,
    }

    constants RecordFlag {
        /// The flags of a record that has only its head and its payload. Every record has these bits.
        PLAIN: u8 = 0xA0,
        /// A subscriber may have seen the message, or one that it replaced.
        SEEN: u8 = 1,
        EXPIRES: u8 = 2,
        POLICY: u8 = 4,
        /// The payload is in the hash `bodies`, or is a digest's items.
        EXTERNAL: u8 = 8,
        FIELDS: u8 = 0x10,
    }

    /// A record is this head, its `RecordOptions`, and then the payload, which no script parses.
    layout RecordHead {
        flags: u8,
        sequence: u64,
        due: Time,
        created: Time,
    }

    flagged RecordOptions {
        expires: Time = RecordFlag::EXPIRES,
        expire_after: Duration = RecordFlag::EXPIRES,
        /// The message's own retry `Policy`.
        policy: Counted<2> = RecordFlag::POLICY,
        /// Its encoded `Fields`.
        fields: Counted<2> = RecordFlag::FIELDS,
    }

    /// What is stored about a message once a delivery of it has failed.
    layout Progress {
        attempts: u32,
        due: Time,
        error: Counted<2>,
        /// The fan-out targets that already have their copy, each after a space.
        copied: Rest,
    }

    codes_of State [char] {
        Scheduled = 's',
        Leased = 'l',
        Dead = 'x',
        Done = 'd',
        Cancelled = 'c',
        Held = 'h',
    }

    codes_of CancelOutcome [char] {
        Cancelled = 'c',
        Interrupted = 'i',
        AlreadyDone = 'a',
        NotFound = 'n',
    }

    /// What `keep_done` remembers of a message that has ended, unless the hash `done` has its whole record.
    layout DoneEntry {
        /// What Cancel answers for it.
        outcome: CancelOutcome,
        ended: Time,
        due: Time,
        created: Time,
        attempts: u32,
        /// The sequence number that it was accepted with. An entry may end before this field.
        accepted: u64,
    }
}

/// A whole record, decoded.
pub struct Record {
    pub head: RecordHead,
    pub expires: Option<Time>,
    pub retry: Option<RetryPolicy>,
    pub fields: Fields,
    /// It is empty if the payload is stored outside the record.
    pub payload: Bytes,
}

impl Record {
    pub fn decode(mut bytes: Bytes) -> Option<Self> {
        let head = RecordHead::take(&mut bytes)?;
        let options = RecordOptions::take(head.flags, &mut bytes)?;
        Some(Self {
            head,
            expires: options.expires,
            retry: options.policy.and_then(read_policy),
            fields: options.fields.map(Fields::decode).unwrap_or_default(),
            payload: bytes,
        })
    }
}
