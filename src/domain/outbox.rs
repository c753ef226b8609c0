//! The rows of an outbox table as a server carries them out, and when their delays start.

use std::time::Duration;

use super::{
    attributes::GroupName,
    countdown::Change,
    digest::key_or_id,
    edit::Edit,
    error::{Error, Result},
    message::NewMessage,
    names::{MessageId, QueueName},
    tag_cancellation::{ResumePoint, TagCancellation},
    time::{Due, Time},
    uid::Acceptance,
};

/// The most remembered rows in one request or response.
pub const MAX_REMEMBERED: usize = 20_000;

/// Puts the requests of one table's relays in order, so that a partition can refuse a late one.
#[derive(Clone, Debug)]
pub struct FencingToken {
    pub outbox_id: String,
    pub epoch: u64,
    pub call_number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RowKey {
    pub seq: i64,
    /// This is on the database's clock.
    pub created: Time,
}

impl RowKey {
    /// Returns the id of a message whose row has none. It is the same each time that the row is sent.
    pub fn message_id(self, outbox_id: &str, group: Option<&GroupName>) -> MessageId {
        let name = format!("{outbox_id} {} {}", self.seq, self.created.0);
        MessageId::in_group(group, uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, name.as_bytes()))
    }
}

pub enum Row {
    OnMessage(QueueName, MessageRow),
    CancelByTag(RowKey, TagCancellation, Option<ResumePoint>),
}

pub struct MessageRow {
    pub key: RowKey,
    pub action: Action,
}

pub enum Action {
    Schedule(Box<NewMessage>),
    Cancel(MessageId, Option<Acceptance>),
    Change(MessageId, Option<Acceptance>, Change),
    Update(MessageId, Option<Acceptance>, Box<Edit>),
}

impl Action {
    /// Returns the message's id, or the key of the digest that it adds to.
    pub fn id(&self) -> &MessageId {
        match self {
            Self::Schedule(message) => message.routing_id(),
            Self::Cancel(id, _) | Self::Change(id, ..) | Self::Update(id, ..) => id,
        }
    }

    /// Rows that may act on the same message have the same subject.
    pub fn subject(&self) -> &str {
        key_or_id(self.id().as_str())
    }

    /// Returns the outcome for a message or a queue that does not exist.
    pub fn if_missing(&self, error: Error) -> Outcome {
        match self {
            Self::Cancel(..) | Self::Change(.., Change::Reschedule { .. }) => Outcome::Applied,
            _ => Outcome::Refused(error),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Applied,
    Refused(Error),
    Waiting(Error),
    /// A CancelByTag has more to do, and this is its resume token.
    Unfinished(String),
}

impl Outcome {
    /// Tells an error in the row itself from one that passes, or that an operator can mend.
    pub fn of_error(error: Error) -> Self {
        match error {
            Error::Invalid { .. }
            | Error::NotFound(_)
            | Error::AlreadyExists(_)
            | Error::FailedPrecondition(_) => Self::Refused(error),
            _ => Self::Waiting(error),
        }
    }
}

/// The rows that one partition remembers.
pub struct Remembered {
    pub queue: QueueName,
    pub partition: usize,
    pub keys: Vec<RowKey>,
}

/// One instant on both clocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instants {
    pub database: Time,
    pub redis: Time,
}

/// Converts the time of an insert to Redis's clock.
#[derive(Clone, Copy)]
pub struct InsertClock {
    /// The database's clock was read first, so a converted time is a little late, and never early.
    pub now: Instants,
    /// The latest insert that this partition has converted. Requests take different times to arrive, so
    /// without it a later row could fall due before an earlier one with the same delay.
    pub previous: Instants,
}

impl InsertClock {
    pub fn convert(self, created: Time) -> Time {
        let by = |known: Instants| {
            Time(known.redis.0.saturating_sub(known.database.0.saturating_sub(created.0)))
        };
        by(self.now).max(by(self.previous)).min(self.now.redis)
    }
}

/// Returns a message as if it had been scheduled at `start`.
pub fn scheduled_at(message: &NewMessage, start: Time) -> Result<NewMessage> {
    let requested = match (message.due, &message.window) {
        (Due::After(_), Some(own)) if own.counts_open_time => {
            own.place(message.due, Duration::ZERO, start)?.requested
        }
        (Due::After(delay), _) => start + delay,
        // Expiry counts from a time in the past even though the message is not due before it is scheduled.
        (Due::At(time), _) if message.expire_after.is_none() => time.max(start),
        (Due::At(time) | Due::Since(time), _) => time,
    };
    Ok(NewMessage { due: Due::Since(requested), ..message.clone() })
}

/// Returns a change as if it had been asked for at `start`.
pub fn changed_at(change: Change, start: Time) -> Change {
    match change {
        Change::Reschedule { due: Due::After(delay), gives_up_place } => {
            Change::Reschedule { due: Due::At(start + delay), gives_up_place }
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converted_times_are_never_early_and_keep_their_order() {
        let mut rng = fastrand::Rng::with_seed(26);
        let (offset, mut created, mut previous) = (1_000_000, 5_000, Instants::default());
        for _ in 0..10_000 {
            created += rng.u64(..100);
            let database = created + rng.u64(..1_000);
            let now = Instants {
                database: Time(database),
                redis: Time(database + offset + rng.u64(..5_000)),
            };
            let start = InsertClock { now, previous }.convert(Time(created));
            assert!(start.0 >= created + offset && start.0 <= created + offset + 5_000);
            assert!(start >= previous.redis.min(now.redis));
            previous = Instants { database: Time(created), redis: start };
        }
    }
}
