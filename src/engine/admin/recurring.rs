//! Stores, lists and deletes recurring schedules. Their ticks are run by `maintenance/ticks.rs`.

use std::{
    ops::Bound::{Excluded, Included, Unbounded},
    sync::Arc,
};

use super::service::Admin;
use crate::{
    domain::{
        calendar::Calendar,
        error::{Error, Quoted, Result},
        limits::{KIB, MIB},
        message::Payload,
        names::QueueName,
        recurring::{Recurring, RecurringName, Rule, Timing},
        time::Time,
    },
    engine::{queues::IfMissing, timeout::with_timeout},
    store::{MAX_SCRIPT_ITEMS, Partition, StoredSchedule},
};

/// A response smaller than this still fits one more schedule of the largest size.
const PAGE_BYTES: usize = 5 * MIB / 2;

impl Admin {
    /// With `keeps_pause`, a schedule that is paused stays so.
    pub async fn put_recurring(
        &self,
        queue: &QueueName,
        new: &Recurring,
        keeps_pause: bool,
    ) -> Result<Recurring> {
        // Check the timing first, so that a schedule that could never tick does not create its
        // queue.
        resolve_timing(new, None, keeps_pause, self.clock.now())?;
        if new.timing.refuse_misleading(None).is_err() {
            let stored = self.find_recurring(queue, &new.name).await?.map(|it| it.timing.rule);
            new.timing.refuse_misleading(stored.as_ref())?;
        }
        let name = new.name.as_str();
        let call = |partition: Arc<Partition>| async move {
            loop {
                let mut read =
                    partition.list_recurring((Included(name), Included(name)), 1, 1).await?;
                let (now, old) = (read.now, read.found.pop().map(|(old, _)| old));
                let resolved = resolve_timing(new, old.as_ref(), keeps_pause, now)?;
                new.check_routing(queue, partition.routing)?;
                if partition.put_recurring(old.as_ref(), &resolved).await? {
                    return Ok(resolved);
                }
            }
        };
        self.queues
            .on_partition(queue, IfMissing::Create, |routing| new.name.partition(routing), call)
            .await
    }

    /// Returns `None` if there is no such queue or schedule.
    pub async fn find_recurring(
        &self,
        queue: &QueueName,
        name: &RecurringName,
    ) -> Result<Option<Recurring>> {
        match self.get_recurring(queue, name).await {
            Err(Error::NotFound(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn delete_recurring(&self, queue: &QueueName, name: &RecurringName) -> Result<()> {
        let call =
            |partition: Arc<Partition>| async move { partition.delete_recurring(name).await };
        match self
            .queues
            .on_partition(queue, IfMissing::Refuse, |routing| name.partition(routing), call)
            .await?
        {
            true => Ok(()),
            false => Err(no_schedule(queue, name)),
        }
    }

    /// Returns the schedules whose names come after `after`, and the last name if there are more.
    pub async fn list_recurring(
        &self,
        queue: &QueueName,
        after: &str,
        limit: usize,
    ) -> Result<(Vec<Recurring>, Option<String>)> {
        let opened = with_timeout(self.queues.open(queue, IfMissing::Refuse)).await?;
        let _permit = with_timeout(self.backpressure.read_permit(&opened.partitions)).await?;
        let (limit, bytes) = (limit.min(MAX_SCRIPT_ITEMS), MIB / opened.partitions.len());
        let call = |partition: Arc<Partition>| async move {
            partition.list_recurring((Excluded(after), Unbounded), limit, bytes).await
        };
        let partitions = self.queues.on_every_partition(queue, call).await?;
        // A partition that has more schedules may have some just after the last that it returned.
        let unfinished = partitions.iter().filter(|one| one.more);
        let known_until = unfinished.filter_map(|one| Some(one.found.last()?.0.name.clone())).min();
        let mut found: Vec<_> = partitions.into_iter().flat_map(|one| one.found).collect();
        found.retain(|(one, _)| {
            known_until.as_ref().is_none_or(|known_until| one.name <= *known_until)
        });
        found.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let (mut page, mut size, mut last) = (Vec::new(), 0, None);
        for (stored, payload) in found {
            if page.len() == limit || size > PAGE_BYTES {
                return Ok((page, last));
            }
            last = Some(stored.name.clone());
            let Ok(name) = RecurringName::new("name", stored.name.clone()) else { continue };
            let whole = match payload {
                None => self.read_recurring(queue, &name).await?,
                payload => Some((stored, payload)),
            };
            if let Some(schedule) =
                whole.and_then(|(stored, payload)| stored.into_recurring(payload?))
            {
                size += schedule.payload.size() + 4 * KIB;
                page.push(schedule);
            }
        }
        Ok((page, known_until))
    }

    pub async fn get_recurring(
        &self,
        queue: &QueueName,
        name: &RecurringName,
    ) -> Result<Recurring> {
        let found = self.read_recurring(queue, name).await?;
        found
            .and_then(|(stored, payload)| stored.into_recurring(payload?))
            .ok_or_else(|| no_schedule(queue, name))
    }

    async fn read_recurring(
        &self,
        queue: &QueueName,
        name: &RecurringName,
    ) -> Result<Option<(StoredSchedule, Option<Payload>)>> {
        let only = (Included(name.as_str()), Included(name.as_str()));
        let call = |partition: Arc<Partition>| async move {
            partition.list_recurring(only, 1, 2 * MIB).await
        };
        let read = self.queues.on_partition(
            queue,
            IfMissing::Refuse,
            |routing| name.partition(routing),
            call,
        );
        Ok(read.await?.found.pop())
    }
}

fn no_schedule(queue: &QueueName, name: &RecurringName) -> Error {
    Error::NotFound(format!("there is no schedule {} in queue {queue}", Quoted(name.as_str())))
}

/// Works out the start and the next tick. A schedule whose timing is unchanged keeps those of
/// `old`.
fn resolve_timing(
    new: &Recurring,
    old: Option<&StoredSchedule>,
    keeps_pause: bool,
    now: Time,
) -> Result<Recurring> {
    let before = old.and_then(|old| old.timing.as_ref());
    let this_second = Time(now.0 - now.0 % 1_000_000);
    let start = new.timing.start.or(before.and_then(|before| before.start)).unwrap_or(this_second);
    let paused = new.timing.paused || keeps_pause && before.is_some_and(|before| before.paused);
    let timing = Timing { start: Some(start), paused, ..new.timing.clone() };
    // An end that has passed is allowed, since applications put their schedules at every start.
    if Calendar::new(&Timing { end: None, ..timing.clone() })?.after(now).is_none() {
        let field = if matches!(timing.rule, Rule::Cron(_)) { "cron" } else { "every" };
        return Err(Error::invalid(field, "never fires"));
    }
    let kept = old
        .and_then(StoredSchedule::next)
        .filter(|_| before.is_some_and(|it| it.keeps_time_with(&timing)));
    let next = kept.or(Calendar::new(&timing)?.after(now));
    let next = next.filter(|next| !timing.paused && timing.end.is_none_or(|end| *next <= end));
    Ok(Recurring { timing, next, ..new.clone() })
}
