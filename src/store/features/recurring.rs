//! The script calls for the recurring schedules of one partition.

use std::ops::Bound;

use bytes::Bytes;

use crate::{
    domain::{
        attributes::Attributes,
        calendar::Calendar,
        clock_jumps::ClockJumps,
        message::Payload,
        recurring::{Overlap, Recurring, RecurringName, Timing, tick_ending},
        time::Time,
    },
    store::{
        calls::partition::{Partition, StoreError},
        schema::{
            declare::Binary,
            keys::Features,
            scripts::recurring::{
                DeleteRecurring, ListRecurring, PlannedTick, PlannedTicks, PutRecurring,
                ScheduleChange, ScheduleView, Tick,
            },
            stored::{
                fields::Fields,
                payload::{put_payload, salvage_payload},
                timing::{ScheduleEntry, read_timing, write_timing},
            },
        },
    },
};

/// A schedule as it was read. A later write succeeds only if its version and tick are unchanged.
pub struct StoredSchedule {
    pub name: String,
    /// `None` if it is damaged.
    pub timing: Option<Timing>,
    /// `Time::LAST` if there is no next tick.
    pub tick: Time,
    pub attributes: Attributes,
    pub jumps: ClockJumps,
    version: u64,
    read_at: Time,
}

pub struct Schedules {
    /// Redis's time during the call.
    pub now: Time,
    /// Each schedule with its payload, which is `None` if it alone is larger than the bytes asked
    /// for.
    pub found: Vec<(StoredSchedule, Option<Payload>)>,
    pub more: bool,
}

/// The ticks to run now for one schedule, and its next tick after those.
pub struct TickPlan<'a> {
    pub schedule: &'a StoredSchedule,
    pub ticks: Vec<Time>,
    pub next: Option<Time>,
    /// What the schedule is to remember of clock jumps, if that changes.
    pub jumps: Option<ClockJumps>,
}

impl StoredSchedule {
    pub(in crate::store) fn new(view: ScheduleView, read_at: Time) -> Self {
        let entry = view.entry.and_then(ScheduleEntry::decode);
        let (timing, attributes, jumps) =
            (entry.as_ref().and_then(|entry| read_timing(&entry.timing)))
                .map(|(timing, attributes, jumps)| (Some(timing), attributes, jumps))
                .unwrap_or_default();
        let version = entry.map_or(0, |entry| entry.version);
        Self { name: view.name, timing, tick: view.tick, attributes, jumps, version, read_at }
    }

    /// Returns the endings of its latest messages' ids, unless `lua/operations/overlap.lua` has recorded them.
    fn unrecorded_ticks(&self) -> Option<String> {
        let timing = self.timing.as_ref().filter(|timing| timing.overlap == Overlap::Allow)?;
        Some(
            Calendar::new(timing)
                .ok()?
                .latest_before(self.tick.min(self.read_at), 16)
                .into_iter()
                .map(tick_ending)
                .collect(),
        )
    }

    /// Returns `None` if it is damaged.
    pub fn into_recurring(self, payload: Payload) -> Option<Recurring> {
        Some(Recurring {
            next: self.next(),
            name: RecurringName::new("name", self.name).ok()?,
            timing: self.timing?,
            payload,
            attributes: self.attributes,
        })
    }

    pub fn next(&self) -> Option<Time> {
        Some(self.tick).filter(|tick| *tick < Time::LAST)
    }
}

fn change<'a>(
    name: &'a str,
    read: Option<&StoredSchedule>,
    next: Option<Time>,
) -> ScheduleChange<'a> {
    let (version, tick) = read.map(|read| (read.version, read.tick)).unwrap_or_default();
    ScheduleChange { name, version, tick, next_tick: next.unwrap_or(Time::LAST) }
}

impl<'a> From<&TickPlan<'a>> for PlannedTicks<'a> {
    fn from(plan: &TickPlan<'a>) -> Self {
        let StoredSchedule { name, timing, attributes, .. } = plan.schedule;
        let changed = timing.as_ref().zip(plan.jumps.as_ref());
        Self {
            change: change(name, Some(plan.schedule), plan.next),
            overlap: timing.as_ref().map(|timing| timing.overlap).unwrap_or_default(),
            fields: Some(Fields::from(attributes).encode()).filter(|fields| !fields.is_empty()),
            ticks: plan
                .ticks
                .iter()
                .map(|&time| PlannedTick { time, id_ending: tick_ending(time) })
                .collect(),
            timing: changed.map(|(timing, jumps)| write_timing(timing, attributes, jumps).into()),
        }
    }
}

impl Partition {
    /// Lists up to `limit` schedules whose names are in `range`, in order.
    pub async fn list_recurring(
        &self,
        range: (Bound<&str>, Bound<&str>),
        limit: usize,
        bytes: usize,
    ) -> Result<Schedules, StoreError> {
        let edge = |bound, open: &str| match bound {
            Bound::Included(name) => format!("[{name}"),
            Bound::Excluded(name) => format!("({name}"),
            Bound::Unbounded => open.into(),
        };
        let script = ListRecurring {
            from: edge(range.0, "-"),
            to: edge(range.1, "+"),
            limit,
            max_bytes: bytes,
        };
        let (listing, now) = self.run_with(&script, Features::NONE).await?;
        let read = |mut view: ScheduleView| {
            let payload = view.payload.take().map(salvage_payload);
            (StoredSchedule::new(view, now), payload)
        };
        Ok(Schedules {
            now,
            found: listing.found.into_iter().map(read).collect(),
            more: listing.has_more,
        })
    }

    /// Stores a schedule. Returns false, and stores nothing, if it has changed since it was `read`.
    pub async fn put_recurring(
        &self,
        read: Option<&StoredSchedule>,
        new: &Recurring,
    ) -> Result<bool, StoreError> {
        let mut payload = Vec::new();
        put_payload(&mut payload, &new.payload);
        let same_ticks = |old: &&StoredSchedule| {
            old.timing.as_ref().is_some_and(|it| it.keeps_time_with(&new.timing))
        };
        let jumps = read.filter(same_ticks).map(|old| old.jumps.clone()).unwrap_or_default();
        let checks_overlap = new.timing.overlap != Overlap::Allow;
        let script = PutRecurring {
            change: change(new.name.as_str(), read, new.next),
            timing: write_timing(&new.timing, &new.attributes, &jumps).into(),
            payload: Bytes::from(payload),
            checks_overlap,
            earlier: read
                .filter(|_| checks_overlap)
                .and_then(StoredSchedule::unrecorded_ticks)
                .filter(|it| !it.is_empty()),
        };
        let features = Features::RECURRING | Fields::from(&new.attributes).features();
        Ok(self.run_with(&script, features).await?.0)
    }

    /// Deletes a schedule, and returns whether it existed.
    pub async fn delete_recurring(&self, name: &RecurringName) -> Result<bool, StoreError> {
        self.run(&DeleteRecurring { name: name.as_str() }).await
    }

    /// Stores a message for each planned tick, and returns whether the queue is full. It does nothing
    /// if the clock has gone back to before the time of planning.
    pub async fn tick(&self, plans: &[TickPlan<'_>], planned_at: Time) -> Result<bool, StoreError> {
        let skips =
            plans.iter().any(|plan| plan.jumps.as_ref().is_some_and(|it| it.skipped.is_some()));
        self.run(&Tick { planned_at, skips, plans: plans.iter().map(Into::into).collect() }).await
    }
}
