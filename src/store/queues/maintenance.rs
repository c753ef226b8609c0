//! The script calls of maintenance on one partition.

use crate::{
    domain::{error::Result, subscriber::SubscriberKind, time::Time},
    store::{
        calls::partition::{Partition, StoreError},
        features::recurring::StoredSchedule,
        schema::{
            keys::Features,
            scripts::queues::Maintain,
            stored::{partition::Meta, settings::read_names},
        },
    },
};

pub struct MaintenanceStatus {
    /// Redis's time during the call.
    pub now: Time,
    /// When maintenance is needed again.
    pub next: Time,
    /// When it is needed again for anything other than a tick.
    pub next_except_ticks: Time,
    /// The kind of subscriber that the queue serves.
    pub serves: SubscriberKind,
    /// The concurrency of push, or zero.
    pub push_concurrency: usize,
    /// Schedules whose next tick has come.
    pub due: Vec<StoredSchedule>,
    /// When a schedule last skipped ticks, or zero. If it is after `now`, the clock has gone back.
    pub skipped_at: Time,
    /// There is something to pack or to unpack.
    pub has_packing: bool,
    /// There are copies of dead letters to take.
    pub has_dead_copies: bool,
}

impl Partition {
    /// Returns the revision of the partition's settings, and whether it has a deadline. It runs no
    /// script, so it costs Redis very little.
    pub async fn peek(&self) -> Result<(u64, bool)> {
        let fields = [Meta::GENERATION, Meta::REVISION, Meta::NEXT_DEADLINE];
        let [generation, revision, deadline] = self.read_meta(fields).await?;
        Ok(if generation == self.generation {
            (revision, Time(deadline) < Time::LAST)
        } else {
            (0, true)
        })
    }

    /// Does a bounded amount of the maintenance that is due.
    pub async fn maintain(&self) -> Result<MaintenanceStatus, StoreError> {
        let (reply, now) = self.run_with(&Maintain {}, Features::NONE).await?;
        let copy_to = read_names(&reply.copy_to.unwrap_or_default());
        Ok(MaintenanceStatus {
            now,
            next: reply.next_deadline,
            next_except_ticks: reply.next_except_ticks,
            serves: SubscriberKind::served(&copy_to, reply.push_concurrency.is_some()),
            push_concurrency: reply.push_concurrency.unwrap_or(0),
            due: reply
                .due_schedules
                .into_iter()
                .map(|view| StoredSchedule::new(view, now))
                .collect(),
            skipped_at: reply.skipped_at,
            has_packing: reply.has_packing,
            has_dead_copies: reply.has_dead_copies,
        })
    }
}
