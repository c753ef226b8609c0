//! The producer's calls on one partition: Schedule, Cancel, Reschedule and Get.

use std::{collections::HashSet, time::Duration};

use bytes::BufMut;
use redis::Value;

use super::{
    format::{
        attributes::{read_attributes, write_attributes},
        encoding, record,
    },
    partition::{Partition, StoreError},
    redis::{Lane, reply, reply::Fields},
    scripts,
};
use crate::domain::{
    error::{Error, Result},
    message::{CancelOutcome, Message, NewMessage, OnConflict, ScheduleOutcome, Scheduled, State},
    names::{MessageId, QueueName},
    time::{Due, Time, micros},
    uid::Acceptance,
};

impl Partition {
    /// Returns Redis's time, and a result for each message. Consecutive messages with the same
    /// options share one encoding of them.
    pub async fn schedule(
        &self,
        messages: &[&NewMessage],
    ) -> Result<(Time, Vec<Result<Scheduled>>), StoreError> {
        let mut call = self.call(&scripts::SCHEDULE, Lane::Produce);
        let mut ids = HashSet::with_capacity(messages.len());
        let repeats = !messages.iter().all(|message| ids.insert(&message.id));
        let mut buffer = Vec::new();
        let is_misrouted = |message: &NewMessage| self.check_routing(message).is_err();
        for run in
            messages.chunk_by(|a, b| have_same_options(a, b) && is_misrouted(a) == is_misrouted(b))
        {
            buffer.put_u16(run.len() as u16);
            put_options(&mut buffer, run[0], is_misrouted(run[0]));
        }
        call.arg(&buffer).arg(u8::from(repeats));
        for message in messages {
            call.arg(message.id.as_str());
        }
        for message in messages {
            buffer.clear();
            record::put_payload(&mut buffer, &message.payload);
            call.arg(&buffer);
        }
        call.run(|value, now| {
            let mut fields = Fields::of(value)?;
            let (outcomes, kept, mut next) = (fields.vec()?, fields.vec()?, fields.number()?);
            let mut kept = kept.as_slice();
            let read = |(bytes, new): (&[u8; 9], &&NewMessage)| {
                self.check_routing(new)?;
                let mut scheduled = read_scheduled(bytes, &self.id.queue, &new.id)?;
                scheduled.acceptance.0 = match scheduled.outcome {
                    ScheduleOutcome::Kept => encoding::take_number(&mut kept).unwrap_or(0),
                    ScheduleOutcome::Occupied(_) => 0,
                    ScheduleOutcome::Created | ScheduleOutcome::Replaced => {
                        next += 1;
                        next - 1
                    }
                };
                Ok(scheduled)
            };
            Ok((now, outcomes.as_chunks().0.iter().zip(messages).map(read).collect()))
        })
        .await
    }

    /// Fails if a grouped message would not be in the partition of its group. Such a message is still
    /// sent, to be refused, because only the script can tell that this handle is not out of date.
    pub fn check_routing(&self, message: &NewMessage) -> Result<()> {
        let group = message.attributes.group.as_ref();
        group.map_or(Ok(()), |group| self.routing.check_group(&self.id.queue, &message.id, group))
    }

    pub async fn cancel(&self, ids: &[&MessageId]) -> Result<Vec<CancelOutcome>, StoreError> {
        let mut call = self.call(&scripts::CANCEL, Lane::Produce);
        for id in ids {
            call.arg(id.as_str());
        }
        let outcome = |code: u8| match code {
            b'c' => Ok(CancelOutcome::Cancelled),
            b'i' => Ok(CancelOutcome::Interrupted),
            b'a' => Ok(CancelOutcome::AlreadyDone),
            b'n' => Ok(CancelOutcome::NotFound),
            _ => Err(reply::unexpected()),
        };
        call.run(|value, _| reply::vec(value)?.into_iter().map(outcome).collect()).await
    }

    /// Returns the new due time, or `None` if there is no such message.
    pub async fn reschedule(&self, id: &MessageId, due: Due) -> Result<Option<Time>, StoreError> {
        let mut options = Vec::new();
        encoding::put_due(&mut options, due);
        let mut call = self.call(&scripts::RESCHEDULE, Lane::Produce);
        call.arg(id.as_str()).arg(options);
        call.run(|value, _| {
            let mut fields = Fields::of(value)?;
            match fields.vec()?.as_slice() {
                b"moved" => fields.time().map(Some),
                b"missing" => Ok(None),
                b"horizon" => Err(Due::too_far()),
                state => Err(Error::FailedPrecondition(format!(
                    "message {id} is {}, and only a scheduled message can be rescheduled",
                    reply::state(state)?.name()
                ))),
            }
        })
        .await
    }

    pub async fn get(&self, id: &MessageId) -> Result<Option<Message>, StoreError> {
        let mut call = self.call(&scripts::GET, Lane::Admin);
        call.arg(id.as_str());
        call.run(|value, _| match value {
            Value::Nil => Ok(None),
            view => read_view(Fields::of(view)?).map(Some),
        })
        .await
    }
}

fn have_same_options(a: &NewMessage, b: &NewMessage) -> bool {
    (a.due, a.on_conflict, a.expire_after, &a.retry)
        == (b.due, b.on_conflict, b.expire_after, &b.retry)
        && a.origin == b.origin
        && a.attributes == b.attributes
        && (a.jitter + b.jitter).is_zero()
}

fn put_options(out: &mut Vec<u8>, message: &NewMessage, refuse: bool) {
    out.put_u8(match message.on_conflict {
        _ if refuse => b'x',
        OnConflict::Keep => b'k',
        OnConflict::Replace => b'r',
        OnConflict::Earliest => b'e',
        OnConflict::Fail => b'f',
        OnConflict::ReplaceOnly(_) => b'o',
    });
    encoding::put_number(
        out,
        match message.on_conflict {
            OnConflict::ReplaceOnly(sequence) => sequence,
            _ => 0,
        },
    );
    encoding::put_due(out, message.due);
    encoding::put_number(out, fastrand::u64(..=micros(message.jitter)));
    encoding::put_duration(out, message.expire_after.unwrap_or(Duration::ZERO));
    let mut policy = Vec::new();
    message.retry.iter().for_each(|retry| encoding::put_policy(&mut policy, retry));
    encoding::put_counted(out, &policy);
    let (mut history, origin) = (Vec::new(), message.origin.as_deref());
    encoding::put_number(out, origin.and_then(|origin| origin.created).unwrap_or_default().0);
    if let Some(origin) =
        origin.filter(|it| it.seen || it.dead || it.attempts > 0 || !it.last_error.is_empty())
    {
        history.put_u8(origin.dead.into());
        history.put_u8(origin.first_in_group.into());
        history.put_u32(origin.attempts);
        history.put_slice(origin.last_error.as_bytes());
    }
    encoding::put_counted(out, &history);
    encoding::put_counted(out, write_attributes(&message.attributes));
    out.put_u8((!message.jitter.is_zero()).into());
}

/// Leaves the acceptance for the caller to fill in.
fn read_scheduled(bytes: &[u8; 9], queue: &QueueName, id: &MessageId) -> Result<Scheduled> {
    let [outcome, state, number @ ..] = bytes;
    let number = encoding::take_number(&mut number.as_slice()).ok_or_else(reply::unexpected)?;
    let state = match state {
        b's' => State::Scheduled,
        b'l' => State::Leased,
        b'x' => State::Dead,
        b'd' => State::Done,
        b'c' => State::Cancelled,
        _ => return Err(reply::unexpected()),
    };
    let acceptance = Acceptance::default();
    let outcome = match outcome {
        b'c' => ScheduleOutcome::Created,
        b'r' => ScheduleOutcome::Replaced,
        b'k' => ScheduleOutcome::Kept,
        b'o' => {
            return Ok(Scheduled {
                outcome: ScheduleOutcome::Occupied(number),
                due: Time(0),
                state,
                acceptance,
            });
        }
        b'e' => {
            let why = format!("message {id} is already in queue {queue}, {}", state.name());
            return Err(Error::AlreadyExists(why));
        }
        b'f' => return Err(Error::Exhausted(format!("queue {queue} is at its capacity"))),
        b'j' => {
            let why = format!(
                "queue {queue} keeps each group in order, so a grouped message cannot have jitter"
            );
            return Err(Error::FailedPrecondition(why));
        }
        b'u' => {
            return Err(Error::FailedPrecondition(format!(
                "a group, a priority or a tag would move queue {queue} to stored format 2, and the server \
                 runs with --max-format 1; raise that once no older server is left"
            )));
        }
        b'h' => return Err(Due::too_far()),
        _ => return Err(reply::unexpected()),
    };
    Ok(Scheduled { outcome, due: Time(number), state, acceptance })
}

/// Reads what `lua/lib/view.lua` writes.
pub fn read_view(mut view: Fields) -> Result<Message> {
    Ok(Message {
        id: MessageId::from_stored(view.vec()?),
        state: reply::state(&view.vec()?)?,
        due: view.time()?,
        created: view.time()?,
        attempt: view.number()? as u32,
        last_error: view.text()?,
        payload: record::salvage_payload(view.bytes()?),
        retry: encoding::take_policy(&view.vec()?),
        expires: Some(view.time()?).filter(|time| time.0 > 0),
        seen: view.number()? == 1,
        attributes: read_attributes(view.bytes()?).0,
        first_in_group: view.number()? == 1,
        acceptance: Acceptance(view.number()?),
    })
}
