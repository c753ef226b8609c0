//! Converts between a message's entry in a backup and what a partition stores about it.
//!
//! The stored layouts are taken apart without `..`, so that a new field does not compile until it is carried.

use std::time::Duration;

use bytes::Bytes;

use crate::{
    domain::{
        message::State,
        time::{Time, micros},
    },
    store::{
        backup::entries::{self, Attributes, Details, Message, MessageState, Retry, Window},
        schema::{
            declare::{Binary, Counted, Joined},
            keys::Features,
            scripts::transfer::{MessageDetails, RestoredDetails, RestoredDigest},
            stored::{
                digest::{ItemFraming, ItemHead, OpenDigest, item_entry},
                fields::{Fields, HoldField, Level, WindowField},
                payload::{put_item, read_payload},
                record::{Progress, RecordFlag, RecordHead, RecordOptions},
                retry::{Policy, PolicyStep},
            },
        },
    },
};

/// A script moves a larger payload out of its record, as `lua/core/record.lua` says.
const MAX_INLINE_BYTES: usize = 1_024;

/// A message as `RestoreMessages` takes it.
pub struct Stored {
    pub record: Vec<u8>,
    pub details: Option<RestoredDetails>,
    pub features: Features,
}

pub fn read_attributes(
    group: Option<Bytes>,
    level: Option<u8>,
    tags: Vec<Bytes>,
) -> Option<Attributes> {
    let priority = level.map_or(0, |level| i32::from(Level::NORMAL) - i32::from(level));
    Some(Attributes { group, priority, tags }).filter(|it| *it != Attributes::default())
}

pub fn write_attributes(attributes: Option<Attributes>) -> Fields {
    let Attributes { group, priority, tags } = attributes.unwrap_or_default();
    let level = (i32::from(Level::NORMAL) - priority).clamp(1, Level::LAST.into()) as u8;
    Fields {
        group,
        level: Some(level).filter(|it| *it != Level::NORMAL),
        tags,
        ..Fields::default()
    }
}

/// Returns whether a packed message's payload is outside its page, and its sequence number.
pub fn external_sequence(record: &Bytes) -> Option<u64> {
    let head = RecordHead::decode(record.clone())?;
    (head.flags & RecordFlag::EXTERNAL != 0).then_some(head.sequence)
}

/// A damaged record becomes a dead letter with whatever is left of it, as it would when it fell due.
pub fn read(id: Bytes, record: Bytes, more: Option<MessageDetails>, now: Time) -> Message {
    let rest =
        more.as_ref().and_then(|more| more.payload.clone()).unwrap_or_else(|| record.clone());
    let whole = match more {
        Some(MessageDetails { is_damaged: true, .. }) => None,
        more => read_whole(id.clone(), record, more),
    };
    whole.unwrap_or_else(|| {
        let error = "the stored record is damaged".into();
        let progress = Some(entries::Progress { due: now.0, error, ..Default::default() });
        let details = Details { state: MessageState::Dead.into(), progress, ..Details::default() };
        Message {
            id,
            sequence: now.0,
            payload: rest,
            details: Some(details.into()),
            ..Message::default()
        }
    })
}

fn read_whole(id: Bytes, mut record: Bytes, more: Option<MessageDetails>) -> Option<Message> {
    let RecordHead { flags, sequence, due, created } = RecordHead::take(&mut record)?;
    let (mut payload, mut details) = (None, None);
    if flags != RecordFlag::PLAIN || more.is_some() {
        let mut more = more.unwrap_or_default();
        payload = more.payload.take();
        details = Some(read_details(flags, RecordOptions::take(flags, &mut record)?, more).into());
    }
    Some(Message {
        id,
        sequence,
        created_less_sequence: created.0.wrapping_sub(sequence) as i64,
        due_less_created: due.0.wrapping_sub(created.0) as i64,
        payload: payload.unwrap_or(record),
        details,
    })
}

fn read_details(flags: u8, options: RecordOptions, more: MessageDetails) -> Details {
    let RecordOptions { expires, expire_after, policy, fields } = options;
    let Fields {
        group,
        level,
        tags,
        accepted,
        hold,
        deadline,
        window,
        // It only keeps the message out of a page that was planned before the update.
        is_updated: _,
        has_items,
        done_attempts,
        deaths,
        first_done,
    } = fields.map(Fields::decode).unwrap_or_default();
    let state = match more.state {
        Some(State::Leased) => MessageState::Leased,
        Some(State::Dead) => MessageState::Dead,
        Some(State::Held) => MessageState::Held,
        Some(State::Done | State::Cancelled) => MessageState::Done,
        Some(State::Scheduled) | None => MessageState::Scheduled,
    };
    let (remaining, held_since) =
        hold.map(|HoldField { remaining, since }| (remaining, since)).unzip();
    let retry = |Policy { max_attempts, jitter, steps }| {
        let delays =
            Joined::<PolicyStep>::from_bytes(steps).map(|step| micros(step.delay)).collect();
        Retry { max_attempts, jitter, delays }
    };
    let progress = |Progress { attempts, due, error, copied }| entries::Progress {
        attempts,
        due: due.0,
        error,
        copied,
    };
    let open = |OpenDigest {
                    number: _,
                    due: _,
                    needs_record: _,
                    count: _,
                    max_items,
                    bytes,
                    attributes,
                }| {
        entries::OpenDigest {
            max_items: max_items.into(),
            bytes,
            attributes_hash: u64::from_be_bytes(attributes),
        }
    };
    Details {
        state: state.into(),
        since: held_since.or(more.since).map(|time| time.0),
        seen: flags & RecordFlag::SEEN != 0,
        accepted,
        attributes: read_attributes(group, level, tags),
        expires: expires.map(|time| time.0),
        expire_after: expire_after.map_or(0, micros),
        retry: policy.and_then(Policy::decode).map(retry),
        progress: more.progress.and_then(Progress::decode).map(progress),
        is_returned: more.is_returned,
        remaining: remaining.map_or(0, micros),
        deadline: deadline.map(|time| time.0),
        window: window.map(|WindowField { id, counts_open_time }| Window {
            id: u64::from_be_bytes(id),
            counts_open_time,
            definition: more.window.unwrap_or_default(),
        }),
        has_items: has_items.is_some(),
        open_digest: more.open_digest.and_then(OpenDigest::decode).map(open),
        done_attempts,
        first_done: first_done.map(|time| time.0),
        deaths,
    }
}

/// Gives a message another sequence number, which `next` makes from the lowest that it may have. It keeps its uid.
pub fn renumber(message: &mut Message, next: impl FnOnce(u64) -> u64) {
    let (old, created) = (message.sequence, created(message));
    message.details.get_or_insert_default().accepted.get_or_insert(old);
    message.sequence = next(old.max(created));
    message.created_less_sequence = created.wrapping_sub(message.sequence) as i64;
}

fn created(message: &Message) -> u64 {
    message.sequence.wrapping_add_signed(message.created_less_sequence)
}

/// `position` is its place in the call, counted from 1.
pub fn write(message: Message, position: usize) -> Stored {
    let (created, state) = (Time(created(&message)), message.state());
    let Message { id: _, sequence, due_less_created, payload, details, .. } = message;
    let due = Time(created.0.wrapping_add_signed(due_less_created));
    let mut head = RecordHead { flags: RecordFlag::PLAIN, sequence, due, created };
    let mut record = Vec::with_capacity(24 + payload.len());
    let Some(details) = details.or_else(|| (payload.len() > MAX_INLINE_BYTES).then(Box::default))
    else {
        RecordHead::put(&head, &mut record);
        record.extend_from_slice(&payload);
        return Stored { record, details: None, features: Features::NONE };
    };
    let digest = details.has_items.then(|| write_digest(&head, &details, &payload)).flatten();
    let (fields, options) = (write_fields(&details, digest.is_some()), &mut Vec::new());
    head.flags |= write_options(&details, &fields, options)
        | if details.seen { RecordFlag::SEEN } else { 0 }
        | if digest.is_some() { RecordFlag::EXTERNAL } else { 0 };
    RecordHead::put(&head, &mut record);
    record.extend_from_slice(options);
    record.extend_from_slice(if digest.is_some() { &[] } else { &payload });

    let Details { since, progress, is_returned, window, .. } = *details;
    // A leased message comes back as if it had been released.
    let is_leased = state == MessageState::Leased;
    let progress = progress
        .or_else(|| is_leased.then(|| entries::Progress { due: due.0, ..Default::default() }));
    let progress = progress.map(|entries::Progress { attempts, due, error, copied }| {
        Progress::encode(&Progress { attempts, due: Time(due), error, copied }).into()
    });
    let state = match state {
        MessageState::Scheduled | MessageState::Leased => State::Scheduled,
        MessageState::Dead => State::Dead,
        MessageState::Held => State::Held,
        MessageState::Done => State::Done,
    };
    let details = RestoredDetails {
        position,
        state,
        since: since.map(Time),
        progress,
        is_returned: is_returned || is_leased,
        window: window.map(|window| window.definition),
        digest,
    };
    let features = fields.features()
        | Features::HOLDS.when(state == State::Held)
        | Features::DONE_BODIES.when(state == State::Done);
    Stored { record, details: Some(details), features }
}

fn write_fields(details: &Details, has_items: bool) -> Fields {
    let hold = |since| HoldField {
        remaining: Duration::from_micros(details.remaining),
        since: Time(since),
    };
    let window = |it: &Window| WindowField {
        id: it.id.to_be_bytes(),
        counts_open_time: it.counts_open_time,
    };
    Fields {
        accepted: details.accepted,
        hold: (details.state() == MessageState::Held).then(|| hold(details.since.unwrap_or(0))),
        deadline: details.deadline.map(Time),
        window: details.window.as_ref().map(window),
        has_items: has_items.then_some(true),
        done_attempts: details.done_attempts,
        deaths: details.deaths,
        first_done: details.first_done.map(Time),
        ..write_attributes(details.attributes.clone())
    }
}

/// Writes the `RecordOptions`, and returns their flags.
fn write_options(details: &Details, fields: &Fields, out: &mut Vec<u8>) -> u8 {
    let mut flags = 0;
    if let Some(expires) = details.expires {
        Time::put(&Time(expires), out);
        Duration::put(&Duration::from_micros(details.expire_after), out);
        flags |= RecordFlag::EXPIRES;
    }
    if let Some(Retry { max_attempts, jitter, delays }) = details.retry.clone() {
        let steps =
            delays.into_iter().map(|delay| PolicyStep { delay: Duration::from_micros(delay) });
        let steps = Joined::<PolicyStep>::new(steps).into_bytes();
        Counted::<2>::put(&Policy::encode(&Policy { max_attempts, jitter, steps }).into(), out);
        flags |= RecordFlag::POLICY;
    }
    let fields = fields.encode();
    if !fields.is_empty() {
        Counted::<2>::put(&fields, out);
        flags |= RecordFlag::FIELDS;
    }
    flags
}

/// Returns `None` if the payload is damaged, so that it is kept as it is.
fn write_digest(head: &RecordHead, details: &Details, payload: &Bytes) -> Option<RestoredDigest> {
    let digest = read_payload(payload.clone())?.digest?;
    let (number, mut items, mut item_ids) =
        (details.accepted.unwrap_or(head.sequence), Vec::new(), Vec::new());
    for (index, item) in (0..).zip(&digest.items) {
        let (tag, length) = (ItemFraming::TAG, ItemFraming::LENGTH);
        let mut member =
            ItemHead::encode(&ItemHead { tag, length, number, index, created: item.created });
        put_item(&mut member, &digest.key, &item.id, &item.payload);
        items.push(member.into());
        // The ids of a digest that has ended have an entry of their own.
        if details.state() != MessageState::Done {
            item_ids.push(item_entry(&digest.key, &item.id).into());
        }
    }
    let open = details.open_digest.as_ref().map(|open| OpenDigest {
        number,
        due: head.due,
        needs_record: true,
        count: items.len() as u16,
        max_items: open.max_items as u16,
        bytes: open.bytes,
        attributes: open.attributes_hash.to_be_bytes(),
    });
    let open = open.map(|open| OpenDigest::encode(&open).into());
    Some(RestoredDigest { key: digest.key.clone(), items, item_ids, open })
}
