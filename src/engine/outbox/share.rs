//! Carries out the rows of one partition, in order.

use std::collections::HashSet;

use super::{
    progress::Progress,
    steps::{Placed, steps},
};
use crate::{
    domain::{
        countdown::Change,
        error::Error,
        message::Message,
        outbox::{
            Action, InsertClock, Instants, MessageRow, Outcome, RowKey, changed_at, scheduled_at,
        },
        time::Time,
    },
    engine::{
        messages::{Schedule, no_message},
        queues::Operation,
    },
    store::{Partition, RowScript, StoreError},
};

pub struct Share<'a> {
    pub partition: &'a Partition,
    pub progress: &'a Progress,
    pub schedule: &'a Schedule,
}

fn remembered_outcome(is_refused: bool) -> Outcome {
    let why = "the row was refused, and its relay stopped before it could store the reason; its id \
               may have been taken, or its message missing or in another state";
    if is_refused {
        Outcome::Refused(Error::FailedPrecondition(why.into()))
    } else {
        Outcome::Applied
    }
}

fn keys(step: &[Placed]) -> Vec<RowKey> {
    step.iter().map(|(_, row)| row.key).collect()
}

impl Share<'_> {
    /// If it fails, the rows that have no outcome must wait.
    pub async fn apply(&self, rows: &[Placed<'_>], forget: &[RowKey]) -> Result<(), StoreError> {
        let Self { partition, progress, .. } = self;
        let begun = progress.begin(partition, forget).await?;
        let now = Instants { database: progress.database_time, redis: begun.now };
        let clock = InsertClock { now, previous: begun.previous };
        for (position, row) in rows {
            if let Some(&is_refused) = begun.rows.get(&row.key) {
                progress.set_outcome(*position, remembered_outcome(is_refused));
            }
        }
        let (mut lack_of_room, mut waiting_ids) = (None, HashSet::new());
        for step in steps(rows.iter().copied().filter(|it| !progress.has_outcome(it.0))) {
            // Once a row waits for room, only the Cancels of other ids go on.
            let may_go = |(_, row): &Placed| match &row.action {
                Action::Cancel(..) => !waiting_ids.contains(row.action.subject()),
                _ => lack_of_room.is_none(),
            };
            let going: Vec<_> = step.iter().copied().filter(may_go).collect();
            match self.run(&going, clock).await {
                Err(StoreError::Failed(error @ Error::Exhausted(_))) => lack_of_room = Some(error),
                other => other?,
            }
            for (position, row) in step {
                if !progress.has_outcome(position) {
                    waiting_ids.insert(row.action.subject());
                }
            }
        }
        lack_of_room.map_or(Ok(()), |error| Err(error.into()))
    }

    async fn run(&self, step: &[Placed<'_>], clock: InsertClock) -> Result<(), StoreError> {
        let Some(&(_, first)) = step.first() else { return Ok(()) };
        let handle = |script| self.partition.for_rows(&self.progress.token, script, &keys(step));
        let outcome = match &first.action {
            Action::Schedule(_) => return self.run_schedules(step, clock).await,
            Action::Cancel(_, None) => {
                let ids: Vec<_> = step.iter().map(|(_, row)| row.action.id()).collect();
                handle(RowScript::Cancel).cancel(&ids).await.map(|_| Outcome::Applied)?
            }
            Action::Cancel(id, Some(uid)) => {
                handle(RowScript::Cancel).cancel_if_uid(id, *uid).await.map(|_| Outcome::Applied)?
            }
            Action::Change(id, uid, change) => {
                let script = match change {
                    Change::Reschedule { .. } => RowScript::Reschedule,
                    Change::Hold | Change::Resume => RowScript::HoldOrResume,
                };
                let change = changed_at(*change, clock.convert(first.key.created));
                self.outcome_of(first, handle(script).change_countdown(id, *uid, change).await)?
            }
            Action::Update(id, uid, edit) => {
                self.outcome_of(first, handle(RowScript::Update).update(id, *uid, edit).await)?
            }
        };
        self.record(step.iter().map(|placed| (*placed, outcome.clone())))
    }

    /// Reads the result of a call that changes one message.
    fn outcome_of(
        &self,
        MessageRow { action, .. }: &MessageRow,
        changed: Result<Option<Message>, StoreError>,
    ) -> Result<Outcome, StoreError> {
        match changed {
            Ok(Some(_)) => Ok(Outcome::Applied),
            Ok(None) => Ok(action.if_missing(no_message(&self.partition.id.queue, action.id()))),
            Err(StoreError::Failed(error)) => Ok(Outcome::of_error(error)),
            Err(other) => Err(other),
        }
    }

    async fn run_schedules(
        &self,
        step: &[Placed<'_>],
        clock: InsertClock,
    ) -> Result<(), StoreError> {
        let (mut rows, mut messages) = (Vec::new(), Vec::new());
        for &(position, row) in step {
            let Action::Schedule(message) = &row.action else { continue };
            match scheduled_at(message, clock.convert(row.key.created)) {
                Ok(message) => {
                    rows.push((position, row));
                    messages.push(message);
                }
                Err(error) => self.progress.set_outcome(position, Outcome::Refused(error)),
            }
            // Counting open time can be slow, and this thread also delivers.
            if message.window.is_some() {
                tokio::task::yield_now().await;
            }
        }
        if rows.is_empty() {
            return Ok(());
        }
        let latest = rows.iter().scan(Time(0), |latest, (_, row)| {
            *latest = row.key.created.max(*latest);
            Some(Instants { database: *latest, redis: clock.convert(*latest) })
        });
        let latest: Vec<_> = latest.collect();
        let handle = self.partition.for_rows(
            &self.progress.token,
            RowScript::Schedule(&latest),
            &keys(&rows),
        );
        let results = self.schedule.run(&handle, &Vec::from_iter(&messages)).await?;
        let outcomes =
            results.into_iter().map(|it| it.map_or_else(Outcome::of_error, |_| Outcome::Applied));
        self.record(rows.into_iter().zip(outcomes))
    }

    /// Fails at the first row that has to wait.
    fn record<'a>(
        &self,
        outcomes: impl Iterator<Item = (Placed<'a>, Outcome)>,
    ) -> Result<(), StoreError> {
        let (mut settled, mut result) = (Vec::new(), Ok(()));
        for ((position, row), outcome) in outcomes {
            if let Outcome::Waiting(error) = outcome {
                result = Err(error.into());
                break;
            }
            self.progress.set_outcome(position, outcome);
            settled.push(row.key);
        }
        self.progress.remember(self.partition, settled);
        result
    }
}
