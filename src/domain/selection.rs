//! Which messages a listing, Purge or Redrive covers, and how far it has got.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::{Buf, BufMut};

use super::{
    attributes::{GroupName, Tag},
    error::{Error, Result},
    message::State,
    names::{MessageId, QueueName},
    time::Time,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    pub state: Option<State>,
    pub id_prefix: String,
    /// Inclusive.
    pub due_after: Option<Time>,
    /// Exclusive.
    pub due_before: Option<Time>,
    pub group: Option<GroupName>,
    pub tag: Option<Tag>,
    pub error_contains: String,
    /// The pattern that `error_summary` gives the last error.
    pub error_pattern: Option<String>,
    /// Without a state, it also has the messages of its tag that have ended.
    pub includes_ended: bool,
}

impl Filter {
    /// Whether its messages are read from the index of groups and tags.
    pub fn is_indexed(&self) -> bool {
        self.group.is_some() || self.tag.is_some()
    }

    pub fn group_text(&self) -> &str {
        self.group.as_ref().map_or("", GroupName::as_str)
    }

    pub fn tag_text(&self) -> &str {
        self.tag.as_ref().map_or("", Tag::as_str)
    }

    /// Whether it can match anything only on a queue that has `keep_done_bodies`.
    pub fn needs_done_bodies(&self) -> bool {
        self.is_indexed() && self.state == Some(State::Done)
    }

    /// Returns the state that each pass of a scan reads. The index has all the pending states together, so they
    /// take one pass, which may be for `None`.
    pub fn passes(&self) -> Vec<Option<State>> {
        if self.includes_ended {
            // The second has those that are kept whole, and the third all the others.
            return vec![None, Some(State::Done), Some(State::Cancelled)];
        } else if self.state.is_some() || self.is_indexed() {
            return vec![self.state];
        }
        [State::Scheduled, State::Leased, State::Dead, State::Held].map(Some).into()
    }

    /// Whether a message can match throughout `passes` and yet be in none of them, because it moves to a state
    /// or a due time that they have passed. A pass over the records finds it.
    pub fn can_miss_messages(&self) -> bool {
        !self.is_indexed() && matches!(self.state, None | Some(State::Scheduled))
    }

    /// Starts the checksum of a page token, so that the token is refused with any other queue or
    /// filter.
    fn fingerprint(&self, queue: &QueueName) -> crc32fast::Hasher {
        let mut hasher = crc32fast::Hasher::new();
        let times = [self.due_after, self.due_before].map(|time| time.map_or(u64::MAX, |at| at.0));
        hasher.update(times.map(u64::to_be_bytes).as_flattened());
        hasher.update(&[self.state.map_or(u8::MAX, |state| state as u8)]);
        hasher.update(format!("{queue}/{}", self.id_prefix).as_bytes());
        if self.is_indexed() {
            hasher.update(format!("{:?}", (self.group_text(), self.tag_text())).as_bytes());
        }
        hasher.update(self.error_contains.as_bytes());
        if let Some(pattern) = &self.error_pattern {
            hasher.update(format!("\n{pattern}").as_bytes());
        }
        hasher
    }
}

#[derive(Clone, Debug)]
pub enum Selection {
    Ids(Vec<MessageId>),
    DoneIds(Vec<MessageId>),
    Matching(Filter),
}

impl Selection {
    pub fn is_of_done(&self) -> bool {
        match self {
            Self::Ids(_) => false,
            Self::DoneIds(_) => true,
            Self::Matching(filter) => filter.state == Some(State::Done),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BulkAction {
    Purge,
    Redrive { spread: Duration },
}

/// One Purge or Redrive call.
#[derive(Clone, Debug)]
pub struct BulkRequest {
    pub action: BulkAction,
    pub selection: Selection,
    pub dry_run: bool,
    pub time_limit: Option<Duration>,
    pub resume: Cursor,
}

impl BulkRequest {
    pub fn is_replay(&self) -> bool {
        self.action != BulkAction::Purge && self.selection.is_of_done()
    }
}

/// How many messages match a filter.
#[derive(Clone, Debug)]
pub struct Count {
    pub messages: u64,
    /// The count ran out of time, so there may be more.
    pub is_partial: bool,
    /// A Purge or Redrive that resumes from here skips the messages that came after the count.
    pub start: Cursor,
}

/// A place in the sorted set of one state. Positions sort as Redis sorts members, also across
/// partitions, and stay valid after their message has gone.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub score: u64,
    pub member: Vec<u8>,
    /// A lease is one member for many messages, and this is the index among those.
    pub index: u16,
}

/// Where a scan continues. The default is the start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// An index into the filter's passes.
    pub state_index: u8,
    /// The last position that was read.
    pub after: Position,
    /// The partition that a Purge or Redrive has reached. They take one at a time.
    pub partition: u8,
    /// When the Purge or Redrive began. It skips messages that came later.
    pub began: Time,
}

impl Cursor {
    pub fn encode(&self, queue: &QueueName, filter: &Filter) -> String {
        let mut bytes = vec![self.state_index, self.partition];
        bytes.put_uint(self.began.0, 7);
        bytes.put_uint(self.after.score, 7);
        bytes.put_u16(self.after.index);
        bytes.put_slice(&self.after.member);
        let mut checksum = filter.fingerprint(queue);
        checksum.update(&bytes);
        bytes.put_u32(checksum.finalize());
        URL_SAFE_NO_PAD.encode(bytes)
    }

    pub fn decode(field: &str, token: &str, queue: &QueueName, filter: &Filter) -> Result<Self> {
        if token.is_empty() {
            return Ok(Self::default());
        }
        Self::read(token, filter.fingerprint(queue)).ok_or_else(|| {
            Error::invalid(field, "is not one that a call with this queue and filter gave")
        })
    }

    fn read(token: &str, mut checksum: crc32fast::Hasher) -> Option<Self> {
        let mut buffer = [0; 512];
        let length = URL_SAFE_NO_PAD.decode_slice(token, &mut buffer).ok()?;
        let (mut bytes, expected) = buffer[..length].split_last_chunk()?;
        checksum.update(bytes);
        if checksum.finalize() != u32::from_be_bytes(*expected) {
            return None;
        }
        let (state_index, partition) = (bytes.try_get_u8().ok()?, bytes.try_get_u8().ok()?);
        let (began, score) = (bytes.try_get_uint(7).ok()?, bytes.try_get_uint(7).ok()?);
        let after = Position { score, index: bytes.try_get_u16().ok()?, member: bytes.to_vec() };
        Some(Self { state_index, after, partition, began: Time(began) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_round_trip_and_fit_no_other_listing() {
        let mut rng = fastrand::Rng::with_seed(2);
        let (queue, other) = (QueueName::new("a").unwrap(), QueueName::new("b").unwrap());
        let (all, dead) =
            (Filter::default(), Filter { state: Some(State::Dead), ..Filter::default() });
        for _ in 0..2_000 {
            let member = (0..rng.usize(..300)).map(|_| rng.u8(..)).collect();
            let cursor = Cursor {
                state_index: rng.u8(..),
                after: Position { score: rng.u64(..1 << 53), member, index: rng.u16(..) },
                partition: rng.u8(..),
                began: Time(rng.u64(..1 << 53)),
            };
            let token = cursor.encode(&queue, &all);
            assert_eq!(Cursor::decode("", &token, &queue, &all), Ok(cursor));
            assert!(Cursor::decode("", &token, &other, &all).is_err());
            assert!(Cursor::decode("", &token, &queue, &dead).is_err());
            assert!(Cursor::decode("", &token[..rng.usize(1..token.len())], &queue, &all).is_err());
            assert!(Cursor::decode("", &token.repeat(30), &queue, &all).is_err());
        }
    }
}
