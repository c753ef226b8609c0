//! Carries the single values of a partition's `meta`, and shares them out if the partitions change.

use bytes::Bytes;

use super::others::write_health;
use crate::{
    domain::{queue::OUTCOMES, time::Time},
    store::{
        backup::entries::{Outbox, Partition},
        schema::{
            declare::Binary,
            scripts::transfer::RestorePartition,
            stored::{outbox::OutboxState, partition::Meta},
        },
    },
};

/// Takes one field of `meta` into `state`, if it is one that is carried.
pub fn read_field(state: &mut Partition, field: Bytes, value: Bytes) {
    let number = str::from_utf8(&value).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
    if field.starts_with(Meta::OUTBOX.as_bytes()) {
        return state.outboxes.extend(read_outbox(field.slice(Meta::OUTBOX.len()..), value));
    }
    match str::from_utf8(&field).unwrap_or_default() {
        Meta::SEQUENCE => state.sequence = number,
        Meta::NEXT_CLAIM_AT => state.next_claim_at = number,
        Meta::SKIPPED_AT => state.skipped_at = number,
        Meta::UNTAGGED_BEFORE => state.untagged_before = number,
        Meta::DEAD_COPY_TARGET => state.dead_copy_target = value,
        name if OUTCOMES.contains(&name) => _ = state.totals.insert(name.into(), number),
        _ => {}
    }
}

fn read_outbox(id: Bytes, value: Bytes) -> Option<Outbox> {
    let OutboxState { epoch, call_number, used_at, inserted, inserted_here, refused, applied } =
        OutboxState::decode(value)?;
    let [used_at, inserted, inserted_here] = [used_at, inserted, inserted_here].map(|time| time.0);
    Some(Outbox {
        id,
        epoch,
        call_number,
        used_at,
        inserted,
        inserted_here,
        refused: refused.into(),
        applied: applied.into(),
    })
}

/// Adds to a new partition's state that of an old one, some of whose messages it gets. Only one of the new ones
/// takes the totals.
pub fn merge(new: &mut Partition, old: &Partition, with_totals: bool) {
    for (name, count) in old.totals.iter().filter(|_| with_totals) {
        *new.totals.entry(name.clone()).or_default() += count;
    }
    new.sequence = new.sequence.max(old.sequence);
    new.claims_lost_until = new.claims_lost_until.max(old.claims_lost_until);
    new.next_claim_at = new.next_claim_at.max(old.next_claim_at);
    new.skipped_at = new.skipped_at.max(old.skipped_at);
    new.untagged_before = new.untagged_before.max(old.untagged_before);
    new.dead_copy_target = new.dead_copy_target.clone().max(old.dead_copy_target.clone());
    let healths = [new.endpoint_health.take(), old.endpoint_health.clone()];
    new.endpoint_health = healths.into_iter().flatten().max_by_key(|health| health.retry_at);
    for outbox in &old.outboxes {
        let Some(known) = new.outboxes.iter_mut().find(|known| known.id == outbox.id) else {
            new.outboxes.push(outbox.clone());
            continue;
        };
        (known.epoch, known.call_number) =
            (known.epoch, known.call_number).max((outbox.epoch, outbox.call_number));
        (known.inserted, known.inserted_here) =
            (known.inserted, known.inserted_here).max((outbox.inserted, outbox.inserted_here));
        known.used_at = known.used_at.max(outbox.used_at);
        known.refused.extend(&outbox.refused);
        known.applied.extend(&outbox.applied);
    }
}

pub fn write(state: Partition, are_claims_lost: bool) -> RestorePartition {
    let Partition {
        index: _,
        totals,
        sequence,
        claims_lost_until,
        next_claim_at,
        skipped_at,
        untagged_before,
        dead_copy_target,
        endpoint_health,
        outboxes,
    } = state;
    let times = [
        (Meta::FAILOVER_AT, claims_lost_until),
        (Meta::NEXT_CLAIM_AT, next_claim_at),
        (Meta::SKIPPED_AT, skipped_at),
        (Meta::UNTAGGED_BEFORE, untagged_before),
    ];
    // Every total is written, since the restore itself may have counted something.
    let totals = OUTCOMES.map(|name| (name, totals.get(name).copied().unwrap_or(0)));
    let numbers = times.into_iter().filter(|(_, time)| *time > 0).chain(totals);
    let mut fields: Vec<Bytes> =
        numbers.flat_map(|(name, number)| [name.into(), number.to_string().into()]).collect();
    if !dead_copy_target.is_empty() {
        fields.extend([Meta::DEAD_COPY_TARGET.into(), dead_copy_target]);
    }
    fields.extend(outboxes.into_iter().flat_map(write_outbox));
    RestorePartition {
        fields,
        sequence,
        health: endpoint_health.map(write_health),
        are_claims_lost,
    }
}

fn write_outbox(outbox: Outbox) -> [Bytes; 2] {
    let Outbox { id, epoch, call_number, used_at, inserted, inserted_here, refused, applied } =
        outbox;
    let [used_at, inserted, inserted_here] = [used_at, inserted, inserted_here].map(Time);
    let (refused, applied) = (refused.into(), applied.into());
    let state =
        OutboxState { epoch, call_number, used_at, inserted, inserted_here, refused, applied };
    [[Meta::OUTBOX.as_bytes(), &id].concat().into(), OutboxState::encode(&state).into()]
}
