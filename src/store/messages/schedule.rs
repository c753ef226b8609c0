//! Schedule on one partition.

use std::{borrow::Cow, collections::HashSet};

use super::schedule_runs::{Plan, runs};
use crate::{
    domain::{
        error::{Error, Quoted, Result},
        message::{NewMessage, OnConflict, ScheduleOutcome, Scheduled},
        names::QueueName,
        time::{Due, Time},
        uid::Acceptance,
    },
    store::{
        calls::partition::{Partition, StoreError},
        redis::reply,
        schema::{
            declare::{Script, ScriptInfo, WhenFull},
            keys::Features,
            scripts::messages::{Insertion, NewWindow, Schedule, ScheduleResult},
            stored::{
                digest::item_entry,
                payload::{put_item, put_payload},
            },
        },
    },
};

impl Partition {
    /// Returns Redis's time, and a result for each message.
    pub async fn schedule(
        &self,
        messages: &[&NewMessage],
    ) -> Result<(Time, Vec<Result<Scheduled>>), StoreError> {
        let (mut plans, mut windows) = (vec![Ok(None); messages.len()], None);
        if messages.iter().any(|message| message.window.is_some()) {
            let placed = Box::pin(self.place(messages)).await?;
            (plans, windows) = (placed.0, Some(placed.1));
        }
        for (plan, message) in plans.iter_mut().zip(messages) {
            if let Err(error) = self.check_routing(message) {
                *plan = Err(error);
            }
        }
        let lacks_time = |plan: &Plan| matches!(plan, Err(Error::Exhausted(_)));
        if self.is_for_outbox()
            && let Some(first) = plans.iter().position(lacks_time)
        {
            let failure = plans[first].clone();
            plans[first..].fill(failure);
        }
        let is_copy =
            |message: &NewMessage| matches!(message.on_conflict, OnConflict::ReplaceOnly(_));
        match self.store(messages, plans.clone(), windows.clone(), false).await {
            Err(StoreError::Failed(Error::Exhausted(_)))
                if messages.iter().any(|it| is_copy(it)) =>
            {
                let others = plans.iter_mut().zip(messages).filter(|(_, it)| !is_copy(it));
                others.for_each(|(plan, _)| *plan = Err(Error::redis_full()));
                Box::pin(self.store(messages, plans, windows, true)).await
            }
            stored => stored,
        }
    }

    async fn store(
        &self,
        messages: &[&NewMessage],
        plans: Vec<Plan>,
        windows: Option<Vec<NewWindow>>,
        is_past_cap: bool,
    ) -> Result<(Time, Vec<Result<Scheduled>>), StoreError> {
        let (runs, features) = runs(&self.id.queue, messages, &plans);
        let (payloads, bounds) = encode_payloads(messages);
        let ids: Vec<_> = messages.iter().map(|message| stored_id(message)).collect();
        let mut different = HashSet::with_capacity(messages.len());
        let has_items = features.contains(Features::DIGESTS);
        let script = Schedule {
            is_past_cap,
            stops_when_full: self.is_for_outbox(),
            runs,
            has_repeats: !ids.iter().all(|id| different.insert(id)),
            latest_imported: messages
                .iter()
                .filter_map(|it| Some(it.imported_acceptance(&self.id.queue)?.0))
                .max(),
            windows,
            ids: ids.iter().collect(),
            digest_keys: (messages.iter().filter(|_| has_items))
                .map(|message| message.digest.as_ref().map_or("", |digest| digest.key.as_str()))
                .collect(),
            payloads: bounds.array_windows().map(|&[start, end]| &payloads[start..end]).collect(),
        };
        let when_full = if is_past_cap { WhenFull::Run } else { WhenFull::Refuse };
        let (reply, now) =
            self.run_as(&ScriptInfo { when_full, ..Schedule::INFO }, &script, features).await?;
        let mut sequences = reply.first_sequence..;
        let read = |((result, new), plan): ((ScheduleResult, &&NewMessage), Plan)| {
            plan?;
            read_result(result, &self.id.queue, new, &mut sequences)
        };
        let results: Vec<_> = reply.results.zip(messages).zip(plans).map(read).collect();
        if results.len() < messages.len() {
            return Err(Error::redis_full().into());
        } else if reply.is_packing_behind {
            Box::pin(self.help_packing(messages.len())).await;
        }
        Ok((now, results))
    }

    /// Fails if a grouped message would not be in the partition of its group. Such a message is still
    /// sent, to be refused, because only the script can tell that this handle is not out of date.
    fn check_routing(&self, message: &NewMessage) -> Result<()> {
        let Some(group) = &message.attributes.group else { return Ok(()) };
        let field = if message.digest.is_some() { "digest.key" } else { "id" };
        let checked = self.routing.check_group(&self.id.queue, message.routing_id(), group);
        checked.map_err(|error| error.at(field))
    }
}

fn stored_id(NewMessage { id, digest, .. }: &NewMessage) -> Cow<'_, [u8]> {
    match digest {
        Some(digest) => item_entry(digest.key.as_str(), id.as_str()).into(),
        None => id.as_str().as_bytes().into(),
    }
}

/// Returns the payloads one after another, and where each starts and the last ends.
fn encode_payloads(messages: &[&NewMessage]) -> (Vec<u8>, Vec<usize>) {
    let mut bytes = Vec::with_capacity(messages.iter().map(|it| it.payload.size() + 8).sum());
    let mut bounds = Vec::with_capacity(messages.len() + 1);
    bounds.push(0);
    for NewMessage { id, payload, digest, .. } in messages {
        match digest {
            Some(digest) => put_item(&mut bytes, digest.key.as_str(), id.as_str(), payload),
            None => put_payload(&mut bytes, payload),
        }
        bounds.push(bytes.len());
    }
    (bytes, bounds)
}

/// A message that was stored takes the next of `sequences`.
fn read_result(
    ScheduleResult { outcome, state, due, sequence }: ScheduleResult,
    queue: &QueueName,
    new: &NewMessage,
    sequences: &mut impl Iterator<Item = u64>,
) -> Result<Scheduled> {
    let (id, imported) = (&new.id, new.imported_acceptance(queue).map(|it| it.0));
    let (outcome, accepted) = match outcome {
        Insertion::Created => (ScheduleOutcome::Created, imported.or(sequences.next())),
        Insertion::Replaced => (ScheduleOutcome::Replaced, imported.or(sequences.next())),
        Insertion::Kept => (ScheduleOutcome::Kept, Some(sequence)),
        Insertion::Appended => (ScheduleOutcome::Appended, Some(sequence)),
        Insertion::OtherAttributes => {
            return Err(Error::FailedPrecondition(format!(
                "the item's group or tags differ from those of the open digest with the key {}; use a key for each group and set of tags",
                new.routing_id()
            )));
        }
        Insertion::Occupied => (ScheduleOutcome::Occupied(sequence), None),
        Insertion::Exists => {
            let why = format!("message {id} is already in queue {queue}, {}", state.name());
            return Err(Error::AlreadyExists(why));
        }
        Insertion::QueueFull => {
            return Err(Error::Exhausted(format!("queue {queue} is at its capacity")));
        }
        Insertion::BreaksOrder => {
            return Err(Error::FailedPrecondition(format!(
                "queue {queue} keeps each group in order, so a grouped message cannot have jitter or a window of its own"
            )));
        }
        Insertion::NoEndpoint => {
            let lack = match &new.attributes.group {
                Some(group) => format!("group {} has none", Quoted(group.as_str())),
                None => "the message has no group".into(),
            };
            return Err(Error::FailedPrecondition(format!(
                "queue {queue} pushes only to the endpoints of groups, and {lack}"
            )));
        }
        Insertion::NotKept => {
            return Err(Error::FailedPrecondition(format!(
                "origin.done needs queue {queue} to have keep_done_bodies, or the message would be lost"
            )));
        }
        Insertion::TooFarAhead => return Err(Due::too_far()),
        Insertion::TooManyWindows => {
            return Err(Error::Exhausted(format!(
                "queue {queue} has 1,000 different windows in use, which is the most; share windows between messages"
            )));
        }
        Insertion::Refused => return Err(reply::unexpected()),
    };
    Ok(Scheduled { outcome, due, state, acceptance: Acceptance(accepted.unwrap_or(0)) })
}
