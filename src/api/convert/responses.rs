//! Turns domain values into the `DelayQueue` service's responses.

use crate::{
    domain::{
        attributes::{GroupName, Tag},
        message::{
            Body, CancelOutcome, Delivery, Message, NewMessage, ScheduleOutcome, Scheduled, State,
        },
        names::{MessageId, QueueName},
        receipt::{QueueHash, Receipt},
        revocation::{Revocation, RevocationReason},
        tag_cancellation::TagOutcome,
    },
    proto as wire,
};

impl From<State> for wire::State {
    fn from(state: State) -> Self {
        match state {
            State::Scheduled => Self::Scheduled,
            State::Leased => Self::Leased,
            State::Dead => Self::Dead,
            State::Done => Self::Done,
            State::Cancelled => Self::Cancelled,
            State::Held => Self::Held,
        }
    }
}

pub fn cancel_outcome(outcome: CancelOutcome) -> i32 {
    i32::from(match outcome {
        CancelOutcome::Cancelled => wire::CancelOutcome::Cancelled,
        CancelOutcome::Interrupted => wire::CancelOutcome::Interrupted,
        CancelOutcome::AlreadyDone => wire::CancelOutcome::AlreadyDone,
        CancelOutcome::NotFound => wire::CancelOutcome::NotFound,
    })
}

pub fn cancelled_by_tag(outcome: TagOutcome, resume_token: String) -> wire::CancelByTagResponse {
    let reference = |(queue, id): (QueueName, MessageId)| wire::MessageRef {
        queue: queue.to_string(),
        id: id.into_string(),
    };
    wire::CancelByTagResponse {
        cancelled: outcome.cancelled,
        interrupted: outcome.interrupted,
        interrupted_messages: outcome.interrupted_messages.into_iter().map(reference).collect(),
        missing_queues: outcome.missing_queues.iter().map(QueueName::to_string).collect(),
        resume_token,
    }
}

pub fn scheduled(
    queue: QueueHash,
    new: NewMessage,
    scheduled: Scheduled,
) -> wire::ScheduleResponse {
    let id = new.digest.map_or(new.id, |digest| digest.id(scheduled.acceptance.0));
    let outcome = match scheduled.outcome {
        ScheduleOutcome::Created => wire::ScheduleOutcome::Created,
        ScheduleOutcome::Kept | ScheduleOutcome::Occupied(_) => wire::ScheduleOutcome::Kept,
        ScheduleOutcome::Replaced => wire::ScheduleOutcome::Replaced,
        ScheduleOutcome::Appended => wire::ScheduleOutcome::Appended,
    };
    wire::ScheduleResponse {
        uid: scheduled.acceptance.uid(queue, &id),
        id: id.into_string(),
        due_time: Some(scheduled.due.into()),
        outcome: outcome.into(),
        state: wire::State::from(scheduled.state).into(),
    }
}

pub fn message(queue: &QueueName, message: Message) -> wire::Message {
    message_with_hash(queue, queue.into(), message)
}

fn message_with_hash(queue: &QueueName, hash: QueueHash, message: Message) -> wire::Message {
    let (digest_key, items) =
        message.payload.digest.map(|it| (it.key, it.items)).unwrap_or_default();
    wire::Message {
        digest_key,
        items: items.into_iter().map(Into::into).collect(),
        uid: message.acceptance.uid(hash, &message.id),
        queue: queue.as_str().into(),
        id: message.id.into_string(),
        body: message.payload.body.map(|body| match body {
            Body::Data(data) => wire::message::Body::Data(data),
            Body::Text(text) => wire::message::Body::Text(text),
        }),
        headers: message.payload.headers,
        due_time: Some(message.due.into()),
        create_time: Some(message.created.into()),
        state: wire::State::from(message.state).into(),
        attempt: message.attempt,
        last_error: message.last_error,
        retry: message.retry.as_ref().map(Into::into),
        expire_time: message.expires.map(Into::into),
        seen: message.seen,
        first_in_group: message.first_in_group,
        body_kept: message.is_kept,
        deaths: message.deaths,
        remaining: message.remaining.map(wire::wire_duration),
        deadline_time: message.deadline.map(Into::into),
        window: message.window.as_ref().map(|own| (&own.window).into()),
        count_open_time: message.window.is_some_and(|own| own.counts_open_time),
        group: message.attributes.group.map(GroupName::into_string).unwrap_or_default(),
        priority: message.attributes.priority.into(),
        tags: message.attributes.tags.into_iter().map(Tag::into_string).collect(),
    }
}

pub fn deliveries(queue: &QueueName, deliveries: Vec<Delivery>) -> Vec<wire::Delivery> {
    let mark = QueueHash::from(queue);
    let convert = |delivery: Delivery| wire::Delivery {
        receipt: Receipt::encode(mark, delivery.tag, &delivery.message.id),
        message: Some(message_with_hash(queue, mark, delivery.message)),
        lease_end_time: Some(delivery.lease_end.into()),
    };
    deliveries.into_iter().map(convert).collect()
}

pub fn revocations(queue: &QueueName, revocations: Vec<Revocation>) -> Vec<wire::Revocation> {
    let convert = |Revocation { tag, id, reason }| wire::Revocation {
        receipt: Receipt::encode(queue.into(), tag, &id),
        id: id.into_string(),
        reason: i32::from(match reason {
            RevocationReason::Cancelled => wire::RevocationReason::Cancelled,
            RevocationReason::Replaced => wire::RevocationReason::Replaced,
            RevocationReason::Purged => wire::RevocationReason::Purged,
            RevocationReason::Lapsed => wire::RevocationReason::Lapsed,
        }),
    };
    revocations.into_iter().map(convert).collect()
}

pub fn stale(receipts: Vec<String>, counted: impl IntoIterator<Item = bool>) -> Vec<String> {
    let pairs = receipts.into_iter().zip(counted);
    pairs.filter_map(|(receipt, counted)| (!counted).then_some(receipt)).collect()
}
