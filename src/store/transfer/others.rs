//! Converts between the entries of a backup and what a partition stores, for all but messages.
//!
//! The stored layouts are taken apart without `..`, so that a new field does not compile until it is carried. What
//! is too damaged to read is left out.

use std::time::Duration;

use bytes::Bytes;

use super::messages::{read_attributes, write_attributes};
use crate::{
    domain::{
        group::GroupOverride,
        history::EventKind,
        message::CancelOutcome,
        rate_limit::RateLimit,
        time::{Time, micros},
    },
    store::{
        backup::entries::{self, Ended, Event, Group, Health, History, Kind, Schedule},
        schema::{
            declare::{Binary, Code, Joined},
            keys::Features,
            scripts::transfer::{
                QueuedRead, RestoreEntries, RestoredEndedDigest, RestoredEntry, RestoredGroup,
                RestoredHealth, RestoredSchedule, ScheduleRead,
            },
            stored::{
                dead_copy::{DeadCopy, DeathKey},
                digest::{EndedDigest, Leftover, item_entry},
                erasure::EndedTags,
                fields::Fields,
                groups::{GroupState, read_override, write_override},
                history::{HistoryEntry, HistoryEvent},
                push::EndpointHealth,
                record::DoneEntry,
                timing::{ScheduleEntry, read_timing},
            },
        },
    },
};

pub fn read_ended(id: Bytes, bytes: &[u8]) -> Option<Kind> {
    // An entry may end before its last field.
    let DoneEntry { outcome, ended, due, created, attempts, accepted } =
        DoneEntry::decode([bytes, &[0; 7]].concat())?;
    let outcome = outcome.to_byte().into();
    Some(Kind::Ended(Ended {
        id,
        outcome,
        ended: ended.0,
        due: due.0,
        created: created.0,
        attempts,
        accepted,
    }))
}

pub fn read_history(id: Bytes, bytes: Bytes) -> Option<Kind> {
    let HistoryEntry { last_event_at, count: _, events } = HistoryEntry::decode(bytes)?;
    let event = |HistoryEvent { kind, time, due, attempt, actor, error }| Event {
        kind: kind.to_byte().into(),
        time: time.0,
        due: due.0,
        attempt,
        actor,
        error,
    };
    let events = Joined::<HistoryEvent>::from_bytes(events).map(event).collect();
    Some(Kind::History(History { id, last_event_at: last_event_at.0, events }))
}

pub fn read_ended_tags(id: Bytes, bytes: Bytes) -> Option<Kind> {
    let stored = EndedTags::decode(bytes)?;
    let EndedTags { ended, digest, tags: _ } = stored;
    Some(Kind::EndedTags(entries::EndedTags { id, ended: ended.0, digest, tags: stored.tags() }))
}

pub fn read_schedule(ScheduleRead { name, entry, payload, tick, earlier }: ScheduleRead) -> Kind {
    let timing = ScheduleEntry::decode(entry).map(|ScheduleEntry { version: _, timing }| timing);
    Kind::Schedule(Schedule {
        name,
        timing: timing.unwrap_or_default(),
        payload,
        next_tick: tick.0,
        earlier,
    })
}

pub fn read_dead_copy(QueuedRead { member, score, mut values }: QueuedRead) -> Option<Kind> {
    let DeathKey { accepted, number: death, id } = DeathKey::decode(member)?;
    let DeadCopy { attempts, error, fields, payload } = DeadCopy::decode(values.pop()?)?;
    let Fields { group, level, tags, .. } = Fields::decode(fields);
    let attributes = read_attributes(group, level, tags);
    let copy = entries::DeadCopy {
        id,
        accepted,
        death,
        try_at: score.0,
        attempts,
        error,
        attributes,
        payload,
    };
    Some(Kind::DeadCopy(copy.into()))
}

pub fn read_ended_digest(QueuedRead { member, score, values }: QueuedRead) -> Option<Kind> {
    let EndedDigest { number, left } =
        EndedDigest::decode(member).filter(|it| it.left != Leftover::Items)?;
    let (mut key, mut item_ids) = (None, Vec::new());
    for entry in &values {
        let mut parts = entry
            .split(|byte| *byte == 0xFF)
            .map(|part| String::from_utf8_lossy(part).into_owned());
        let (its_key, id) = (parts.next()?, parts.next()?);
        item_ids.extend((*key.get_or_insert_with(|| its_key.clone()) == its_key).then_some(id));
    }
    let was_acknowledged = left == Leftover::IdsOfDone;
    let digest =
        entries::EndedDigest { key: key?, number, was_acknowledged, forget_at: score.0, item_ids };
    Some(Kind::EndedDigest(digest))
}

/// Returns `None` for a group of which nothing is stored but what follows from its messages. The caller adds its
/// endpoint's settings and errors.
pub fn read_group(name: &[u8], bytes: Bytes, now: Time) -> Option<Group> {
    let GroupState {
        blocked: _,
        waiting: _,
        running: _,
        dead: _,
        returned: _,
        last_id: _,
        next_claim_at,
        overrides,
        health,
    } = GroupState::decode(bytes)?;
    if overrides.is_empty() && health.is_empty() && next_claim_at <= now {
        return None;
    }
    let GroupOverride { paused, concurrency, rate_limit } =
        read_override(overrides).unwrap_or_default();
    Some(Group {
        name: String::from_utf8_lossy(name).into(),
        paused,
        concurrency,
        rate_count: rate_limit.map(|limit| limit.map_or(0, |limit| limit.count)),
        rate_per: rate_limit.flatten().map_or(0, |limit| micros(limit.per)),
        next_claim_at: next_claim_at.0,
        endpoint: None,
        endpoint_health: read_health(health),
    })
}

pub fn read_health(bytes: Bytes) -> Option<Health> {
    let EndpointHealth {
        failures,
        pause,
        retry_at,
        proven_concurrency: _,
        configured_at: _,
        probe: _,
        approvals,
    } = EndpointHealth::decode(bytes)?;
    Some(Health {
        failures,
        pause,
        retry_at: retry_at.0,
        error: None,
        failing_since: None,
        approvals,
    })
}

pub fn write_health(
    Health { failures, pause, retry_at, error, failing_since, approvals }: Health,
) -> RestoredHealth {
    let (retry_at, configured_at, probe) = (Time(retry_at), Time(0), Bytes::new());
    let health = EndpointHealth {
        failures,
        pause,
        retry_at,
        proven_concurrency: 0,
        configured_at,
        probe,
        approvals,
    };
    RestoredHealth {
        health: EndpointHealth::encode(&health).into(),
        error,
        failing_since: failing_since.map(Time),
    }
}

/// Adds an entry to a call, and returns the features that it needs.
pub fn write(entry: Kind, call: &mut RestoreEntries) -> Features {
    match entry {
        Kind::Ended(ended) => {
            call.ended.extend(write_ended(ended));
            Features::NONE
        }
        Kind::History(history) => {
            call.histories.push(write_history(history));
            Features::HISTORY
        }
        Kind::EndedTags(entries::EndedTags { id, ended, digest, tags }) => {
            let tags =
                Vec::from_iter(tags.into_iter().flat_map(|tag| tag.into_iter().chain([0xFF])))
                    .into();
            let value = EndedTags::encode(&EndedTags { ended: Time(ended), digest, tags }).into();
            call.ended_tags.push(RestoredEntry { name: id, value, time: Time(ended) });
            Features::INDEX | Features::DIGESTS.when(digest > 0)
        }
        Kind::EndedDigest(entries::EndedDigest {
            key,
            number,
            was_acknowledged,
            forget_at,
            item_ids,
        }) => {
            let left =
                if was_acknowledged { Leftover::IdsOfDone } else { Leftover::IdsOfCancelled };
            let item_ids = item_ids.iter().map(|id| item_entry(&key, id).into()).collect();
            call.ended_digests.push(RestoredEndedDigest {
                number,
                left,
                forget_at: Time(forget_at),
                item_ids,
            });
            Features::DIGESTS
        }
        Kind::DeadCopy(copy) => {
            call.dead_copies.push(write_dead_copy(*copy));
            // Erase looks only at a partition that has tags.
            Features::DEAD_COPIES | Features::INDEX
        }
        Kind::Schedule(Schedule { name, timing, payload, next_tick, earlier }) => {
            let of_messages =
                read_timing(&timing).map(|(_, attributes, _)| Fields::from(&attributes).features());
            call.schedules.push(RestoredSchedule {
                name,
                timing,
                payload,
                tick: Time(next_tick),
                earlier,
            });
            Features::RECURRING | of_messages.unwrap_or_default()
        }
        Kind::Group(group) => {
            let features = Features::GROUPS | Features::PUSH.when(group.endpoint.is_some());
            call.groups.push(write_group(*group));
            features
        }
        Kind::Message(_)
        | Kind::Queue(_)
        | Kind::Partition(_)
        | Kind::AuditEvent(_)
        | Kind::End(_) => Features::NONE,
    }
}

fn write_ended(
    Ended { id, outcome, ended, due, created, attempts, accepted }: Ended,
) -> Option<RestoredEntry> {
    let (outcome, ended) = (CancelOutcome::from_byte(outcome as u8)?, Time(ended));
    let entry =
        DoneEntry { outcome, ended, due: Time(due), created: Time(created), attempts, accepted };
    Some(RestoredEntry { name: id, value: DoneEntry::encode(&entry).into(), time: ended })
}

fn write_history(History { id, last_event_at, events }: History) -> RestoredEntry {
    let event = |Event { kind, time, due, attempt, actor, error }| {
        let kind = EventKind::from_byte(kind as u8)?;
        Some(HistoryEvent { kind, time: Time(time), due: Time(due), attempt, actor, error })
    };
    let events: Vec<_> = events.into_iter().filter_map(event).collect();
    let (last_event_at, count) = (Time(last_event_at), events.len() as u8);
    let entry = HistoryEntry {
        last_event_at,
        count,
        events: Joined::<HistoryEvent>::new(events).into_bytes(),
    };
    RestoredEntry { name: id, value: HistoryEntry::encode(&entry).into(), time: last_event_at }
}

fn write_dead_copy(copy: entries::DeadCopy) -> RestoredEntry {
    let entries::DeadCopy { id, accepted, death, try_at, attempts, error, attributes, payload } =
        copy;
    let fields = write_attributes(attributes).encode();
    RestoredEntry {
        name: DeathKey::encode(&DeathKey { accepted, number: death, id }).into(),
        value: DeadCopy::encode(&DeadCopy { attempts, error, fields, payload }).into(),
        time: Time(try_at),
    }
}

fn write_group(group: Group) -> RestoredGroup {
    let Group {
        name,
        paused,
        concurrency,
        rate_count,
        rate_per,
        next_claim_at,
        endpoint,
        endpoint_health,
    } = group;
    let limit =
        |count| (count > 0).then(|| RateLimit { count, per: Duration::from_micros(rate_per) });
    RestoredGroup {
        name: name.into(),
        overrides: write_override(GroupOverride {
            paused,
            concurrency,
            rate_limit: rate_count.map(limit),
        }),
        next_claim_at: Time(next_claim_at),
        endpoint,
        health: endpoint_health.map(write_health),
    }
}
