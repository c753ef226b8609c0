//! What a backup holds, as protobuf messages. A move passes the same entries from one store to the other.
//!
//! These are stored data, so a tag must never change its meaning. Times and durations are microseconds. Settings,
//! timings, windows, endpoints and payloads are the protobufs of `schema/stored`. If a later format changes one of
//! those, this module must keep the older one.

use std::{collections::BTreeMap, ops::AddAssign};

use bytes::Bytes;

#[derive(Clone, prost::Message)]
pub struct Entry {
    /// It is `None` for a kind that only a later release knows.
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12")]
    pub kind: Option<Kind>,
}

/// All that belongs to a queue follows its `Queue`. Of two entries with the same id, the later one counts.
#[derive(Clone, prost::Oneof)]
pub enum Kind {
    #[prost(message, tag = "1")]
    Message(Message),
    #[prost(message, tag = "2")]
    Queue(Queue),
    #[prost(message, boxed, tag = "3")]
    Partition(Box<Partition>),
    #[prost(message, tag = "4")]
    Schedule(Schedule),
    #[prost(message, boxed, tag = "5")]
    Group(Box<Group>),
    #[prost(message, tag = "6")]
    Ended(Ended),
    #[prost(message, tag = "7")]
    History(History),
    #[prost(message, tag = "8")]
    EndedTags(EndedTags),
    #[prost(message, tag = "9")]
    EndedDigest(EndedDigest),
    #[prost(message, boxed, tag = "10")]
    DeadCopy(Box<DeadCopy>),
    #[prost(message, tag = "11")]
    AuditEvent(AuditEvent),
    /// The last entry, which counts the others.
    #[prost(message, tag = "12")]
    End(Counts),
}

#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Counts {
    #[prost(uint64, tag = "1")]
    pub queues: u64,
    /// Those that are scheduled, leased, dead or held.
    #[prost(uint64, tag = "2")]
    pub messages: u64,
    /// The ids that `keep_done` remembers, with or without their bodies.
    #[prost(uint64, tag = "3")]
    pub ended: u64,
    #[prost(uint64, tag = "4")]
    pub histories: u64,
    #[prost(uint64, tag = "5")]
    pub schedules: u64,
    /// How many of the messages were leased.
    #[prost(uint64, tag = "6")]
    pub leased: u64,
    /// The pages whose messages could not be read.
    #[prost(uint64, tag = "7")]
    pub damaged_pages: u64,
}

#[derive(Clone, prost::Message)]
pub struct Queue {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub settings: Bytes,
}

/// The single values of one partition of the queue as it was.
#[derive(Clone, prost::Message)]
pub struct Partition {
    #[prost(uint32, tag = "1")]
    pub index: u32,
    #[prost(btree_map = "string, uint64", tag = "2")]
    pub totals: BTreeMap<String, u64>,
    #[prost(uint64, tag = "3")]
    pub sequence: u64,
    #[prost(uint64, tag = "4")]
    pub claims_lost_until: u64,
    #[prost(uint64, tag = "5")]
    pub next_claim_at: u64,
    #[prost(uint64, tag = "6")]
    pub skipped_at: u64,
    #[prost(uint64, tag = "7")]
    pub untagged_before: u64,
    #[prost(bytes = "bytes", tag = "8")]
    pub dead_copy_target: Bytes,
    #[prost(message, optional, tag = "9")]
    pub endpoint_health: Option<Health>,
    #[prost(message, repeated, tag = "10")]
    pub outboxes: Vec<Outbox>,
}

#[derive(Clone, prost::Message)]
pub struct Outbox {
    #[prost(bytes = "bytes", tag = "1")]
    pub id: Bytes,
    #[prost(uint64, tag = "2")]
    pub epoch: u64,
    #[prost(uint64, tag = "3")]
    pub call_number: u64,
    #[prost(uint64, tag = "4")]
    pub used_at: u64,
    #[prost(uint64, tag = "5")]
    pub inserted: u64,
    #[prost(uint64, tag = "6")]
    pub inserted_here: u64,
    /// Each of the two has the keys of some rows, in 16 bytes each.
    #[prost(bytes = "vec", tag = "7")]
    pub refused: Vec<u8>,
    #[prost(bytes = "vec", tag = "8")]
    pub applied: Vec<u8>,
}

/// Its times are differences, which compress better.
#[derive(Clone, prost::Message)]
pub struct Message {
    #[prost(bytes = "bytes", tag = "1")]
    pub id: Bytes,
    /// It orders the messages that are due at the same time, and makes the uid unless there is an `accepted`.
    #[prost(fixed64, tag = "2")]
    pub sequence: u64,
    #[prost(sint64, tag = "3")]
    pub created_less_sequence: i64,
    #[prost(sint64, tag = "4")]
    pub due_less_created: i64,
    #[prost(bytes = "bytes", tag = "5")]
    pub payload: Bytes,
    #[prost(message, optional, boxed, tag = "6")]
    pub details: Option<Box<Details>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum MessageState {
    Scheduled = 0,
    Leased = 1,
    Dead = 2,
    Held = 3,
    Done = 4,
}

/// What most messages do not have.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Details {
    #[prost(enumeration = "MessageState", tag = "1")]
    pub state: i32,
    /// When it became a dead letter, or was held or acknowledged.
    #[prost(uint64, optional, tag = "2")]
    pub since: Option<u64>,
    #[prost(bool, tag = "3")]
    pub seen: bool,
    #[prost(uint64, optional, tag = "4")]
    pub accepted: Option<u64>,
    #[prost(message, optional, tag = "5")]
    pub attributes: Option<Attributes>,
    #[prost(uint64, optional, tag = "6")]
    pub expires: Option<u64>,
    #[prost(uint64, tag = "7")]
    pub expire_after: u64,
    #[prost(message, optional, tag = "8")]
    pub retry: Option<Retry>,
    #[prost(message, optional, tag = "9")]
    pub progress: Option<Progress>,
    /// It goes before the other messages of its ordered group.
    #[prost(bool, tag = "10")]
    pub is_returned: bool,
    /// How long after Resume a held message is due.
    #[prost(uint64, tag = "11")]
    pub remaining: u64,
    #[prost(uint64, optional, tag = "12")]
    pub deadline: Option<u64>,
    #[prost(message, optional, tag = "13")]
    pub window: Option<Window>,
    /// It is a digest that tells repeats of its items.
    #[prost(bool, tag = "14")]
    pub has_items: bool,
    #[prost(message, optional, tag = "15")]
    pub open_digest: Option<OpenDigest>,
    #[prost(uint32, optional, tag = "16")]
    pub done_attempts: Option<u32>,
    #[prost(uint64, optional, tag = "17")]
    pub first_done: Option<u64>,
    #[prost(uint32, optional, tag = "18")]
    pub deaths: Option<u32>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Attributes {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub group: Option<Bytes>,
    #[prost(sint32, tag = "2")]
    pub priority: i32,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    pub tags: Vec<Bytes>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Retry {
    #[prost(uint32, tag = "1")]
    pub max_attempts: u32,
    #[prost(double, tag = "2")]
    pub jitter: f64,
    #[prost(uint64, repeated, tag = "3")]
    pub delays: Vec<u64>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Progress {
    #[prost(uint32, tag = "1")]
    pub attempts: u32,
    #[prost(uint64, tag = "2")]
    pub due: u64,
    #[prost(bytes = "bytes", tag = "3")]
    pub error: Bytes,
    /// The fan-out targets that have their copy, each after a space.
    #[prost(bytes = "bytes", tag = "4")]
    pub copied: Bytes,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Window {
    #[prost(fixed64, tag = "1")]
    pub id: u64,
    #[prost(bool, tag = "2")]
    pub counts_open_time: bool,
    #[prost(bytes = "bytes", tag = "3")]
    pub definition: Bytes,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct OpenDigest {
    #[prost(uint32, tag = "1")]
    pub max_items: u32,
    #[prost(uint32, tag = "2")]
    pub bytes: u32,
    #[prost(fixed64, tag = "3")]
    pub attributes_hash: u64,
}

#[derive(Clone, prost::Message)]
pub struct Schedule {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    pub timing: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    pub payload: Bytes,
    #[prost(uint64, tag = "4")]
    pub next_tick: u64,
    /// The endings of the ids of its messages that may not have ended.
    #[prost(bytes = "bytes", optional, tag = "5")]
    pub earlier: Option<Bytes>,
}

#[derive(Clone, prost::Message)]
pub struct Group {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bool, tag = "2")]
    pub paused: bool,
    #[prost(uint32, optional, tag = "3")]
    pub concurrency: Option<u32>,
    /// A count of 0 is no limit.
    #[prost(uint32, optional, tag = "4")]
    pub rate_count: Option<u32>,
    #[prost(uint64, tag = "5")]
    pub rate_per: u64,
    #[prost(uint64, tag = "6")]
    pub next_claim_at: u64,
    #[prost(bytes = "bytes", optional, tag = "7")]
    pub endpoint: Option<Bytes>,
    #[prost(message, optional, tag = "8")]
    pub endpoint_health: Option<Health>,
}

#[derive(Clone, prost::Message)]
pub struct Health {
    #[prost(uint32, tag = "1")]
    pub failures: u32,
    #[prost(uint32, tag = "2")]
    pub pause: u32,
    #[prost(uint64, tag = "3")]
    pub retry_at: u64,
    #[prost(bytes = "bytes", optional, tag = "4")]
    pub error: Option<Bytes>,
    #[prost(uint64, optional, tag = "5")]
    pub failing_since: Option<u64>,
    /// The fingerprints of the allow lists that permit it.
    #[prost(bytes = "bytes", tag = "6")]
    pub approvals: Bytes,
}

/// An id that `keep_done` remembers without its message.
#[derive(Clone, prost::Message)]
pub struct Ended {
    #[prost(bytes = "bytes", tag = "1")]
    pub id: Bytes,
    /// The letter of its `CancelOutcome`.
    #[prost(uint32, tag = "2")]
    pub outcome: u32,
    #[prost(uint64, tag = "3")]
    pub ended: u64,
    #[prost(uint64, tag = "4")]
    pub due: u64,
    #[prost(uint64, tag = "5")]
    pub created: u64,
    #[prost(uint32, tag = "6")]
    pub attempts: u32,
    #[prost(uint64, tag = "7")]
    pub accepted: u64,
}

#[derive(Clone, prost::Message)]
pub struct History {
    #[prost(bytes = "bytes", tag = "1")]
    pub id: Bytes,
    #[prost(uint64, tag = "2")]
    pub last_event_at: u64,
    #[prost(message, repeated, tag = "3")]
    pub events: Vec<Event>,
}

#[derive(Clone, prost::Message)]
pub struct Event {
    /// The letter of its `EventKind`.
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    #[prost(uint64, tag = "2")]
    pub time: u64,
    #[prost(uint64, tag = "3")]
    pub due: u64,
    #[prost(uint32, tag = "4")]
    pub attempt: u32,
    #[prost(bytes = "bytes", tag = "5")]
    pub actor: Bytes,
    #[prost(bytes = "bytes", tag = "6")]
    pub error: Bytes,
}

#[derive(Clone, prost::Message)]
pub struct EndedTags {
    #[prost(bytes = "bytes", tag = "1")]
    pub id: Bytes,
    #[prost(uint64, tag = "2")]
    pub ended: u64,
    #[prost(uint64, tag = "3")]
    pub digest: u64,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub tags: Vec<Bytes>,
}

/// The ids of a digest's items, which still tell repeats after it has ended.
#[derive(Clone, prost::Message)]
pub struct EndedDigest {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(uint64, tag = "2")]
    pub number: u64,
    #[prost(bool, tag = "3")]
    pub was_acknowledged: bool,
    #[prost(uint64, tag = "4")]
    pub forget_at: u64,
    #[prost(string, repeated, tag = "5")]
    pub item_ids: Vec<String>,
}

/// A copy of a dead letter that its target has yet to take.
#[derive(Clone, prost::Message)]
pub struct DeadCopy {
    #[prost(bytes = "bytes", tag = "1")]
    pub id: Bytes,
    #[prost(uint64, tag = "2")]
    pub accepted: u64,
    #[prost(uint32, tag = "3")]
    pub death: u32,
    #[prost(uint64, tag = "4")]
    pub try_at: u64,
    #[prost(uint32, tag = "5")]
    pub attempts: u32,
    #[prost(bytes = "bytes", tag = "6")]
    pub error: Bytes,
    #[prost(message, optional, tag = "7")]
    pub attributes: Option<Attributes>,
    #[prost(bytes = "bytes", tag = "8")]
    pub payload: Bytes,
}

#[derive(Clone, prost::Message)]
pub struct AuditEvent {
    #[prost(uint64, tag = "1")]
    pub time: u64,
    #[prost(string, tag = "2")]
    pub actor: String,
    #[prost(string, tag = "3")]
    pub address: String,
    #[prost(string, tag = "4")]
    pub method: String,
    #[prost(string, tag = "5")]
    pub queue: String,
    #[prost(string, tag = "6")]
    pub summary: String,
}

impl Message {
    pub fn state(&self) -> MessageState {
        self.details.as_ref().map_or(MessageState::Scheduled, |details| details.state())
    }
}

impl Counts {
    pub fn add_entry(&mut self, entry: &Kind) {
        match entry {
            Kind::Message(message) if message.state() == MessageState::Done => self.ended += 1,
            Kind::Message(message) => {
                self.messages += 1;
                self.leased += u64::from(message.state() == MessageState::Leased);
            }
            Kind::Queue(_) => self.queues += 1,
            Kind::Ended(_) => self.ended += 1,
            Kind::History(_) => self.histories += 1,
            Kind::Schedule(_) => self.schedules += 1,
            _ => {}
        }
    }

    /// Returns those that can be counted in a store.
    pub fn stored(self) -> [u64; 5] {
        [self.queues, self.messages, self.ended, self.histories, self.schedules]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.queues += other.queues;
        self.messages += other.messages;
        self.ended += other.ended;
        self.histories += other.histories;
        self.schedules += other.schedules;
        self.leased += other.leased;
        self.damaged_pages += other.damaged_pages;
    }
}
