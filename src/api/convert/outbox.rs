//! ApplyOutbox's request and response.

use super::{requests, values::unix_nanos};
use crate::{
    domain::{
        access::{Access, Right},
        countdown::Change,
        error::{Error, Result},
        limits,
        message::NewMessage,
        names::MessageId,
        outbox::{
            Action, FencingToken, MAX_REMEMBERED, MessageRow, Outcome, Remembered, Row, RowKey,
        },
        time::{Time, plausible},
        uid::Acceptance,
    },
    engine::OutboxRequest,
    proto as wire,
    proto::{outbox_result, outbox_row::Request},
};

fn time(field: &str, wire: Option<prost_types::Timestamp>) -> Result<Time> {
    let wire = wire.ok_or_else(|| Error::invalid(field, "is required"))?;
    plausible(field, unix_nanos(field, wire)?)
}

fn key(wire: wire::OutboxKey) -> Result<RowKey> {
    Ok(RowKey { seq: wire.seq, created: time("created_at", wire.create_time)? })
}

fn token(request: &wire::ApplyOutboxRequest) -> Result<FencingToken> {
    let wire::ApplyOutboxRequest { ref outbox_id, epoch, call_number, .. } = *request;
    limits::at_most("outbox_id", outbox_id.len(), 64, "bytes")?;
    if outbox_id.is_empty() && !(request.rows.is_empty() && request.forget.is_empty()) {
        return Err(Error::invalid("outbox_id", "is required"));
    }
    for (field, number) in [("epoch", epoch), ("call_number", call_number)] {
        if number > Time::LAST.0 {
            return Err(Error::invalid(field, "must be below 2^53"));
        }
    }
    Ok(FencingToken { outbox_id: outbox_id.clone(), epoch, call_number })
}

/// Reads the row of a call on one stored message.
fn on_message(
    access: &Access,
    key: RowKey,
    [queue, id, if_uid]: [String; 3],
    action: impl FnOnce(MessageId, Option<Acceptance>) -> Action,
) -> Result<Row> {
    let (queue, id) = (access.queue(Right::Produce, &queue)?, MessageId::new(id)?);
    let if_uid = Acceptance::from_uid(&if_uid, (&queue).into(), &id);
    Ok(Row::OnMessage(queue, MessageRow { key, action: action(id, if_uid) }))
}

fn row(access: &Access, outbox_id: &str, wire: wire::OutboxRow) -> Result<Row> {
    let key = key(wire.key.unwrap_or_default())?;
    let changing =
        |target, change| on_message(access, key, target, |id, uid| Action::Change(id, uid, change));
    match wire.request.ok_or_else(|| Error::invalid("request", "is required"))? {
        Request::Schedule(request) => {
            let (queue, lacks_id) =
                (access.queue(Right::Produce, &request.queue)?, request.id.is_empty());
            let mut message = NewMessage::try_from(request)?;
            if lacks_id {
                message.id = key.message_id(outbox_id, message.attributes.group.as_ref());
            }
            Ok(Row::OnMessage(queue, MessageRow { key, action: Action::Schedule(message.into()) }))
        }
        Request::CancelByTag(request) => {
            let cancellation = requests::tag_cancellation(request.tag, &request.queues)?;
            let resume = cancellation.decode_token(&request.resume_token)?;
            Ok(Row::CancelByTag(key, cancellation, resume))
        }
        Request::Cancel(it) => {
            on_message(access, key, [it.queue, it.id, it.if_uid], Action::Cancel)
        }
        Request::Hold(it) => changing([it.queue, it.id, it.if_uid], Change::Hold),
        Request::Resume(it) => changing([it.queue, it.id, it.if_uid], Change::Resume),
        Request::Reschedule(it) => {
            let (due, gives_up_place) = (requests::new_due(it.due)?, it.give_up_place);
            changing([it.queue, it.id, it.if_uid], Change::Reschedule { due, gives_up_place })
        }
        Request::Update(it) => {
            let edit = requests::edit(&it)?.into();
            on_message(access, key, [it.queue, it.id, it.if_uid], |id, uid| {
                Action::Update(id, uid, edit)
            })
        }
    }
}

pub fn request(access: &Access, wire: wire::ApplyOutboxRequest) -> Result<OutboxRequest> {
    limits::at_most("rows", wire.rows.len(), limits::BATCH, "items")?;
    let forgotten = wire.forget.iter().map(|rows| rows.keys.len().max(1)).sum();
    limits::at_most("forget", forgotten, MAX_REMEMBERED, "rows")?;
    let (token, mut forget) = (token(&wire)?, Vec::new());
    for rows in wire.forget {
        // A right that has been taken away from one queue must not fail the rows of the others.
        if let Ok(queue) = access.queue(Right::Produce, &rows.queue) {
            let keys = rows.keys.into_iter().map(key).collect::<Result<_>>()?;
            forget.push(Remembered { queue, partition: rows.partition as usize, keys });
        }
    }
    Ok(OutboxRequest {
        expires: super::values::optional_time("expire_time", wire.expire_time)?,
        database_time: if wire.rows.is_empty() {
            Time(0)
        } else {
            time("database_time", wire.database_time)?
        },
        rows: wire.rows.into_iter().map(|it| row(access, &token.outbox_id, it)).collect(),
        token,
        forget,
    })
}

impl From<Outcome> for wire::OutboxResult {
    fn from(outcome: Outcome) -> Self {
        let result = match outcome {
            Outcome::Applied => None,
            Outcome::Refused(error) => Some(outbox_result::Result::Refused(error.into())),
            Outcome::Waiting(error) => Some(outbox_result::Result::Waiting(error.into())),
            Outcome::Unfinished(token) => Some(outbox_result::Result::ResumeToken(token)),
        };
        Self { result }
    }
}

impl From<Remembered> for wire::RememberedRows {
    fn from(Remembered { queue, partition, keys }: Remembered) -> Self {
        let key =
            |key: RowKey| wire::OutboxKey { seq: key.seq, create_time: Some(key.created.into()) };
        Self {
            queue: queue.to_string(),
            partition: partition as u32,
            keys: keys.into_iter().map(key).collect(),
        }
    }
}
