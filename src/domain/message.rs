//! Messages, the requests that act on them, and the outcomes of those requests.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;

use super::{
    attributes::Attributes,
    digest::DigestOptions,
    error::Result,
    limits,
    message_window::MessageWindow,
    names::{MessageId, QueueName},
    push::settings::Destination,
    receipt::{DeliveryTag, QueueHash, Receipt},
    retry::RetryPolicy,
    time::{Due, Time},
    uid::Acceptance,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Data(Bytes),
    Text(String),
}

impl Body {
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Data(data) => data,
            Self::Text(text) => text.as_bytes(),
        }
    }
}

/// What the copy of a dead letter says about it. These headers do not count toward the limits.
pub const DEAD_HEADERS: [&str; 4] =
    ["delayq-dead-queue", "delayq-dead-id", "delayq-dead-attempts", "delayq-dead-error"];

/// The part of a message that belongs to the user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Payload {
    pub body: Option<Body>,
    pub headers: BTreeMap<String, String>,
    /// A digest has this, and no body of its own.
    pub digest: Option<Box<Digest>>,
}

/// What a digest has collected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digest {
    pub key: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub id: String,
    pub payload: Payload,
    pub created: Time,
}

impl Item {
    pub fn size(&self) -> usize {
        self.id.len() + self.payload.size()
    }
}

impl Payload {
    pub fn new(body: Option<Body>, headers: BTreeMap<String, String>) -> Result<Self> {
        if let Some(body) = &body {
            let field = match body {
                Body::Data(_) => "data",
                Body::Text(_) => "text",
            };
            limits::at_most(field, body.as_bytes().len(), limits::BODY_BYTES, "bytes of body")?;
        }
        let payload = Self { body, headers, digest: None };
        let (count, bytes) = payload.limited_headers();
        limits::at_most("headers", count, limits::HEADERS, "headers")?;
        limits::at_most("headers", bytes, limits::HEADER_BYTES, "bytes in all")?;
        Ok(payload)
    }

    /// Adds a header, unless the user has set one of that name or it would exceed a limit.
    pub fn add_header_if_room(&mut self, name: &str, value: &str) {
        let (count, bytes) = self.limited_headers();
        if count < limits::HEADERS && bytes + name.len() + value.len() <= limits::HEADER_BYTES {
            self.headers.entry(name.into()).or_insert_with(|| value.into());
        }
    }

    pub fn items(&self) -> &[Item] {
        self.digest.as_ref().map_or(&[], |digest| &digest.items)
    }

    /// Returns the bytes of the body, the headers and the items.
    pub fn size(&self) -> usize {
        let items: usize = self.items().iter().map(Item::size).sum();
        self.body.as_ref().map_or(0, |body| body.as_bytes().len()) + self.header_bytes() + items
    }

    /// Returns an upper bound on what a response adds to `size`.
    fn framing(&self) -> usize {
        let items: usize = self.items().iter().map(|item| 32 + item.payload.framing()).sum();
        8 * self.headers.len() + items + self.digest.as_ref().map_or(0, |it| it.key.len())
    }

    /// Returns how many headers count toward the limits, and their bytes.
    fn limited_headers(&self) -> (usize, usize) {
        let is_exempt = |name: &str, value: &str| {
            DEAD_HEADERS.contains(&name) && value.len() <= limits::ERROR_BYTES
        };
        let limited = self.headers.iter().filter(|(name, value)| !is_exempt(name, value));
        limited.fold((0, 0), |(count, bytes), (name, value)| {
            (count + 1, bytes + name.len() + value.len())
        })
    }

    fn header_bytes(&self) -> usize {
        self.headers.iter().map(|(name, value)| name.len() + value.len()).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Scheduled,
    Leased,
    Dead,
    Done,
    Cancelled,
    Held,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Scheduled, Self::Leased, Self::Dead, Self::Done, Self::Cancelled, Self::Held];

    pub fn name(self) -> &'static str {
        match self {
            Self::Scheduled => "scheduled",
            Self::Leased => "leased",
            Self::Dead => "dead",
            Self::Done => "done",
            Self::Cancelled => "cancelled",
            Self::Held => "held",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Message {
    pub id: MessageId,
    pub acceptance: Acceptance,
    pub payload: Payload,
    pub attributes: Attributes,
    pub due: Time,
    pub created: Time,
    pub state: State,
    /// When it became a dead letter, was acknowledged or was cancelled.
    pub ended: Option<Time>,
    /// Only a listing of leased messages that has no group or tag in its filter gives this.
    pub lease: Option<Box<Lease>>,
    pub attempt: u32,
    pub last_error: String,
    pub retry: Option<RetryPolicy>,
    pub expires: Option<Time>,
    /// A subscriber may have seen this message, or one that it replaced.
    pub seen: bool,
    /// It has been delivered, and the rest of its ordered group waits for it.
    pub first_in_group: bool,
    /// It is done, and has been kept whole.
    pub is_kept: bool,
    /// How often it has become a dead letter while its queue had `copy_dead_to`.
    pub deaths: u32,
    /// While it is held, how long after Resume it will be due.
    pub remaining: Option<Duration>,
    /// No replacement with a `max_delay` makes it due later than this.
    pub deadline: Option<Time>,
    /// Deliveries leave it out.
    pub window: Option<MessageWindow>,
}

#[derive(Clone, Debug)]
pub struct Lease {
    pub began: Option<Time>,
    pub ends: Time,
    /// It is empty for a subscriber that has neither a name nor a token.
    pub subscriber: String,
}

impl Message {
    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Done | State::Cancelled)
    }

    /// Returns an upper bound on its size in a response, with a receipt and the queue's name.
    pub fn size(&self) -> usize {
        let steps = self.retry.as_ref().map_or(0, |policy| policy.delays().len() + 1);
        let framing = 340 + self.attributes.size() + self.payload.framing() + 16 * steps;
        let window = self.window.as_ref().map_or(0, |own| own.window.size());
        self.payload.size() + self.last_error.len() + window + 3 * self.id.as_str().len() + framing
    }
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub message: Message,
    pub tag: DeliveryTag,
    pub lease_end: Time,
    /// On a queue with `copy_to`, the targets that have no copy yet.
    pub targets: Vec<QueueName>,
    /// On a queue with `push`, where it goes.
    pub destination: Option<Arc<Destination>>,
}

impl Delivery {
    pub fn receipt(&self, queue: QueueHash) -> Receipt {
        Receipt { queue, tag: self.tag, id: self.message.id.clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnConflict {
    #[default]
    Keep,
    Replace,
    Earliest,
    Fail,
    /// Replaces only the message with this sequence number, and reports any other as `Occupied`.
    /// Only fan-out copies use it.
    ReplaceOnly(u64),
}

/// A message that is to be scheduled.
#[derive(Clone, Debug)]
pub struct NewMessage {
    pub id: MessageId,
    pub payload: Payload,
    pub attributes: Attributes,
    pub due: Due,
    pub on_conflict: OnConflict,
    pub retry: Option<RetryPolicy>,
    pub expire_after: Option<Duration>,
    /// The most that may be added to `due` at random.
    pub jitter: Duration,
    /// The longest that replacements may put it off. It needs `OnConflict::Replace` or a digest.
    pub max_delay: Option<Duration>,
    pub window: Option<MessageWindow>,
    pub origin: Option<Box<Origin>>,
    /// With this it is an item for a digest, and `id` names the item.
    pub digest: Option<Box<DigestOptions>>,
}

/// What happened to an imported message before it was imported.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub created: Option<Time>,
    pub attempts: u32,
    pub last_error: String,
    pub dead: bool,
    pub done: bool,
    pub deaths: u32,
    pub seen: bool,
    pub first_in_group: bool,
    /// It arrives held, with this much time left.
    pub remaining: Option<Duration>,
    pub deadline: Option<Time>,
    pub uid: String,
}

impl NewMessage {
    /// Returns what decides its partition.
    pub fn routing_id(&self) -> &MessageId {
        self.digest.as_ref().map_or(&self.id, |digest| &digest.key)
    }

    /// Returns what gives an imported message the uid that it had, if it can keep that in `queue`.
    pub fn imported_acceptance(&self, queue: &QueueName) -> Option<Acceptance> {
        Acceptance::imported(&self.origin.as_ref()?.uid, queue.into(), &self.id)
    }
}

impl Origin {
    /// Whether the message is scheduled, and nobody has seen it.
    pub fn is_fresh(&self) -> bool {
        !(self.seen || self.dead || self.done)
            && self.attempts == 0
            && self.last_error.is_empty()
            && self.remaining.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleOutcome {
    Created,
    Kept,
    Replaced,
    Appended,
    /// `OnConflict::ReplaceOnly` found, and kept, the message with this sequence number.
    Occupied(u64),
}

/// The result of a Schedule. All but the outcome are those of the message that has the id now.
#[derive(Clone, Copy, Debug)]
pub struct Scheduled {
    pub outcome: ScheduleOutcome,
    pub acceptance: Acceptance,
    pub due: Time,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelOutcome {
    Cancelled,
    Interrupted,
    AlreadyDone,
    NotFound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NackAction {
    /// Without a delay, the retry policy decides.
    Retry(Option<Duration>),
    Postpone(Duration),
    Dead,
    /// The delivery was never started.
    Release,
}

#[derive(Clone, Debug)]
pub struct Nack {
    pub action: NackAction,
    pub error: String,
    /// The fan-out targets that got their copy during this delivery.
    pub copied: Vec<QueueName>,
}

impl Nack {
    /// Truncates a long error. Refusing it would leave the failure itself unreported.
    pub fn new(action: NackAction, mut error: String) -> Self {
        error.truncate(error.floor_char_boundary(limits::ERROR_BYTES));
        Self { action, error, copied: Vec::new() }
    }
}
