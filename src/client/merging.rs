//! Merges concurrent Schedule calls into batches, and retries those that are safe to repeat.
//!
//! Each queue has one request under way at a time, which keeps the calls in order. The calls that arrive
//! meanwhile make the next request, so none waits for a timer.

use std::{
    collections::{HashMap, VecDeque},
    iter,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use prost::Message as _;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, timeout_at},
};
use tonic::{Code, Status};

use super::{backoff::Backoff, transport::Transport};
use crate::{
    domain::limits,
    proto::{
        OnConflict, ScheduleBatchRequest, ScheduleOutcome, ScheduleRequest, ScheduleResponse,
        ScheduleResult, delay_queue_client::DelayQueueClient, schedule_result,
    },
};

/// A larger message is sent alone, so that it cannot make the server refuse the others.
pub const BATCH_BYTES: usize = 4 * limits::MIB;

type Outcome = Result<ScheduleResponse, Status>;

#[derive(Debug)]
struct Call {
    request: ScheduleRequest,
    has_own_id: bool,
    deadline: Instant,
    backoff: Backoff,
    reply: oneshot::Sender<Outcome>,
}

#[derive(Clone, Debug)]
pub struct Merger {
    rpc: DelayQueueClient<Transport>,
    /// A queue has an entry for as long as a task is sending its calls.
    waiting: Arc<Mutex<HashMap<String, VecDeque<Call>>>>,
}

impl Merger {
    pub fn new(rpc: DelayQueueClient<Transport>) -> Self {
        Self { rpc, waiting: Arc::default() }
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<String, VecDeque<Call>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The receiver is closed without a result if `deadline` passes. Dropping it withdraws a call that waits.
    pub fn schedule(
        &self,
        mut request: ScheduleRequest,
        deadline: Instant,
    ) -> oneshot::Receiver<Outcome> {
        let has_own_id = !request.id.is_empty();
        if !has_own_id {
            // A queue that is partitioned by group needs the group at the start of the id.
            let slash = if request.group.is_empty() { "" } else { "/" };
            request.id = format!("{}{slash}{}", request.group, uuid::Uuid::now_v7());
        }
        let (reply, outcome) = oneshot::channel();
        let mut waiting = self.waiting();
        let calls = waiting.entry(request.queue.clone()).or_insert_with_key(|queue| {
            tokio::spawn(self.clone().send_all(queue.clone()));
            VecDeque::new()
        });
        calls.push_back(Call { request, has_own_id, deadline, backoff: Backoff::default(), reply });
        outcome
    }

    async fn send_all(mut self, queue: String) {
        while let Some(batch) = self.next_batch(&queue) {
            let deadline =
                batch.iter().map(|call| call.deadline).max().unwrap_or_else(Instant::now);
            let Ok(outcomes) = timeout_at(deadline, self.send(&batch)).await else { continue };
            let (again, pauses): (Vec<_>, Vec<_>) =
                iter::zip(batch, outcomes).filter_map(|(call, it)| call.settle(it)).unzip();
            if let Some(calls) = self.waiting().get_mut(&queue) {
                again.into_iter().rev().for_each(|call| calls.push_front(call));
            }
            match pauses.into_iter().min() {
                Some(pause) => sleep(pause).await,
                // The callers that have just been answered can then join the next batch.
                None => tokio::task::yield_now().await,
            }
        }
    }

    fn next_batch(&self, queue: &str) -> Option<Vec<Call>> {
        let (mut waiting, mut batch, mut bytes) = (self.waiting(), Vec::new(), 0);
        let calls = waiting.get_mut(queue)?;
        while let Some(call) = calls.pop_front_if(|call| {
            bytes += call.request.encoded_len();
            batch.is_empty() || batch.len() < limits::BATCH && bytes <= BATCH_BYTES
        }) {
            batch.extend((!call.reply.is_closed()).then_some(call));
        }
        if batch.is_empty() {
            waiting.remove(queue);
        }
        (!batch.is_empty()).then_some(batch)
    }

    async fn send(&mut self, batch: &[Call]) -> Vec<Outcome> {
        if let [alone] = batch {
            return vec![self.rpc.schedule(alone.request.clone()).await.map(|it| it.into_inner())];
        }
        let requests = batch.iter().map(|call| call.request.clone()).collect();
        match self.rpc.schedule_batch(ScheduleBatchRequest { requests }).await {
            Ok(response) => response.into_inner().results.into_iter().map(read_result).collect(),
            Err(status) => vec![Err(status); batch.len()],
        }
    }
}

impl Call {
    /// Answers the caller, or returns the call with how long to wait before it is sent again.
    fn settle(mut self, mut outcome: Outcome) -> Option<(Self, Duration)> {
        let is_repeatable =
            matches!(self.request.on_conflict(), OnConflict::Unspecified | OnConflict::Keep);
        match &mut outcome {
            // An id that was chosen here can only have been taken by an earlier try of this call.
            Ok(response) if !self.has_own_id && response.outcome() == ScheduleOutcome::Kept => {
                let is_item = self.request.digest.is_some();
                response.set_outcome(if is_item {
                    ScheduleOutcome::Appended
                } else {
                    ScheduleOutcome::Created
                });
            }
            Err(status) if is_repeatable => {
                if let Some(pause) = self.backoff.before_retry(status, self.deadline) {
                    return Some((self, pause));
                }
            }
            _ => {}
        }
        let _ = self.reply.send(outcome);
        None
    }
}

fn read_result(result: ScheduleResult) -> Outcome {
    match result.result {
        Some(schedule_result::Result::Response(response)) => Ok(response),
        Some(schedule_result::Result::Error(error)) => {
            Err(Status::new(Code::from(error.code), error.message))
        }
        None => Err(Status::internal("the server gave no result")),
    }
}
