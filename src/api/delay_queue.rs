//! The `DelayQueue` service's unary calls.

use std::sync::Arc;

use super::{
    auth::Authenticator,
    caller::Caller,
    convert::{requests, responses},
    request_memory, schedule, subscribe,
    subscribe::Responses,
};
use crate::{
    domain::{
        self,
        access::Right,
        countdown::Change,
        error::{Error, Result},
        limits,
        names::MessageId,
        uid::Acceptance,
    },
    engine::{Deliveries, Messages, TagCanceller},
    proto::*,
};

/// The handlers of the `DelayQueue` service. Each checks the caller's rights.
pub struct DelayQueueApi {
    pub(super) messages: Arc<Messages>,
    pub(super) tag_canceller: Arc<TagCanceller>,
    pub(super) deliveries: Arc<Deliveries>,
    pub(super) authenticator: Authenticator,
}

impl DelayQueueApi {
    pub async fn schedule(
        &self,
        caller: &Caller,
        request: ScheduleRequest,
    ) -> Result<ScheduleResponse> {
        let queue = caller.access.queue(Right::Produce, &request.queue)?;
        only(schedule::on_queue(&self.messages, caller, &queue, vec![request.try_into()?]).await)?
    }

    pub async fn schedule_batch(
        &self,
        caller: &Caller,
        request: ScheduleBatchRequest,
    ) -> Result<ScheduleBatchResponse> {
        limits::at_most("requests", request.requests.len(), limits::BATCH, "items")?;
        let results = schedule::batch(&self.messages, caller, request.requests)
            .await
            .into_iter()
            .map(|result| {
                let result = match result {
                    Ok(response) => schedule_result::Result::Response(response),
                    Err(error) => schedule_result::Result::Error(error.into()),
                };
                ScheduleResult { result: Some(result) }
            });
        Ok(ScheduleBatchResponse { results: results.collect() })
    }

    pub async fn cancel(&self, caller: &Caller, request: CancelRequest) -> Result<CancelResponse> {
        let queue = caller.access.queue(Right::Produce, &request.queue)?;
        let id = MessageId::new(request.id)?;
        let outcome = match Acceptance::from_uid(&request.if_uid, (&queue).into(), &id) {
            Some(uid) => self.messages.cancel_if_uid(&queue, &id, uid).await?,
            None => only(self.messages.cancel(&queue, vec![id]).await?)?,
        };
        Ok(CancelResponse { outcome: responses::cancel_outcome(outcome) })
    }

    pub async fn cancel_batch(
        &self,
        caller: &Caller,
        request: CancelBatchRequest,
    ) -> Result<CancelBatchResponse> {
        let queue = caller.access.queue(Right::Produce, &request.queue)?;
        let outcomes = self.messages.cancel(&queue, requests::ids(request.ids)?).await?;
        Ok(CancelBatchResponse {
            outcomes: outcomes.into_iter().map(responses::cancel_outcome).collect(),
        })
    }

    pub async fn cancel_by_tag(
        &self,
        caller: &Caller,
        request: CancelByTagRequest,
    ) -> Result<CancelByTagResponse> {
        let cancellation = requests::tag_cancellation(request.tag, &request.queues)?;
        let resume = cancellation.decode_token(&request.resume_token)?;
        let (outcome, next) =
            self.tag_canceller.cancel(&caller.access, &cancellation, resume).await?;
        Ok(responses::cancelled_by_tag(
            outcome,
            next.map(|next| cancellation.encode_token(&next)).unwrap_or_default(),
        ))
    }

    async fn change_countdown(
        &self,
        caller: &Caller,
        [queue, id, if_uid]: [String; 3],
        change: Result<Change>,
    ) -> Result<domain::message::Message> {
        let (queue, id) = (caller.access.queue(Right::Produce, &queue)?, MessageId::new(id)?);
        let if_uid = Acceptance::from_uid(&if_uid, (&queue).into(), &id);
        self.messages.change_countdown(&queue, &id, if_uid, change?).await
    }

    pub async fn reschedule(
        &self,
        caller: &Caller,
        request: RescheduleRequest,
    ) -> Result<RescheduleResponse> {
        let RescheduleRequest { queue, id, if_uid, due, give_up_place } = request;
        let change = requests::new_due(due)
            .map(|due| Change::Reschedule { due, gives_up_place: give_up_place });
        let moved = self.change_countdown(caller, [queue, id, if_uid], change).await?;
        Ok(RescheduleResponse { due_time: Some(moved.due.into()) })
    }

    pub async fn update(&self, caller: &Caller, request: UpdateRequest) -> Result<UpdateResponse> {
        let queue = caller.access.queue(Right::Produce, &request.queue)?;
        let (id, edit) = (MessageId::new(request.id.clone())?, requests::edit(&request)?);
        let if_uid = Acceptance::from_uid(&request.if_uid, (&queue).into(), &id);
        let updated = self.messages.update(&queue, &id, if_uid, &edit).await?;
        Ok(UpdateResponse {
            due_time: Some(updated.due.into()),
            state: State::from(updated.state).into(),
            uid: updated.acceptance.uid((&queue).into(), &id),
        })
    }

    pub async fn hold(&self, caller: &Caller, request: HoldRequest) -> Result<HoldResponse> {
        let HoldRequest { queue, id, if_uid } = request;
        let held = self.change_countdown(caller, [queue, id, if_uid], Ok(Change::Hold)).await?;
        Ok(HoldResponse { remaining: held.remaining.map(wire_duration) })
    }

    pub async fn resume(&self, caller: &Caller, request: ResumeRequest) -> Result<ResumeResponse> {
        let ResumeRequest { queue, id, if_uid } = request;
        let resumed =
            self.change_countdown(caller, [queue, id, if_uid], Ok(Change::Resume)).await?;
        Ok(ResumeResponse {
            due_time: Some(resumed.due.into()),
            state: State::from(resumed.state).into(),
        })
    }

    pub async fn get(&self, caller: &Caller, request: GetRequest) -> Result<GetResponse> {
        let queue = caller.access.queue(Right::Read, &request.queue)?;
        let message = self.message(caller, &queue, &MessageId::new(request.id)?).await?;
        Ok(GetResponse { message: Some(responses::message(&queue, message)) })
    }

    pub async fn get_history(
        &self,
        caller: &Caller,
        request: GetHistoryRequest,
    ) -> Result<GetHistoryResponse> {
        let queue = caller.access.queue(Right::Read, &request.queue)?;
        let events = self.history(caller, &queue, &MessageId::new(request.id)?).await?;
        Ok(GetHistoryResponse { events: events.into_iter().map(Into::into).collect() })
    }

    pub async fn subscribe(&self, caller: &Caller, request: SubscribeRequest) -> Result<Responses> {
        let queue = caller.access.queue(Right::Consume, &request.queue)?;
        let options = requests::subscribe(request, queue.clone(), caller)?;
        let subscription = self.deliveries.subscribe(options).await?;
        Ok(subscribe::responses(subscription, queue, self.authenticator.clone(), caller))
    }

    pub async fn pull(&self, caller: &Caller, request: PullRequest) -> Result<PullResponse> {
        let queue = caller.access.queue(Right::Consume, &request.queue)?;
        // A waiting Pull holds almost no memory, and counts against the limit on streams instead.
        request_memory::release();
        let (options, wait) = requests::pull(&request, queue.clone(), caller)?;
        Ok(PullResponse {
            deliveries: responses::deliveries(&queue, self.deliveries.pull(options, wait).await?),
        })
    }

    pub async fn ack(
        &self,
        caller: &Caller,
        AckRequest { queue, receipts }: AckRequest,
    ) -> Result<AckResponse> {
        let queue = caller.access.queue(Right::Consume, &queue)?;
        let counted = self.messages.ack(&queue, requests::receipts(&receipts)?).await?;
        Ok(AckResponse { stale_receipts: responses::stale(receipts, counted) })
    }

    pub async fn nack(&self, caller: &Caller, request: NackRequest) -> Result<NackResponse> {
        let NackRequest { queue, receipts, action, delay, error } = request;
        let queue = caller.access.queue(Right::Consume, &queue)?;
        let nack = requests::nack(action, delay, error)?;
        let counted = self.messages.nack(&queue, requests::receipts(&receipts)?, &nack).await?;
        Ok(NackResponse { stale_receipts: responses::stale(receipts, counted) })
    }

    pub async fn extend(&self, caller: &Caller, request: ExtendRequest) -> Result<ExtendResponse> {
        let ExtendRequest { queue, receipts, lease } = request;
        let (queue, lease) =
            (caller.access.queue(Right::Consume, &queue)?, requests::lease(lease)?);
        let ends = self.messages.extend(&queue, requests::receipts(&receipts)?, lease).await?;
        Ok(ExtendResponse {
            stale_receipts: responses::stale(receipts, ends.iter().map(Option::is_some)),
            lease_end_time: ends.into_iter().flatten().min().map(Into::into),
        })
    }
}

fn only<T>(mut one: Vec<T>) -> Result<T> {
    one.pop().ok_or_else(|| Error::Internal("a call got no result".into()))
}
