//! The `DelayQueue` service.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tonic::{Request, Response, Status, codegen::BoxStream};

use super::schedule_batch;
use crate::{
    domain::{
        limits,
        message::Terms,
        names::{MessageId, QueueName},
    },
    engine::{Engine, Subscription},
    proto::{delay_queue_server::DelayQueue, requests, responses, *},
};

type Reply<T> = Result<Response<T>, Status>;

pub struct Service(pub Arc<Engine>);

fn only<T>(mut one: Vec<T>) -> Result<T, Status> {
    one.pop().ok_or_else(|| Status::internal("a call got no result"))
}

#[tonic::async_trait]
impl DelayQueue for Service {
    type SubscribeStream = BoxStream<SubscribeResponse>;

    async fn schedule(&self, request: Request<ScheduleRequest>) -> Reply<ScheduleResponse> {
        let request = request.into_inner();
        let queue = QueueName::new(&request.queue)?;
        let results = schedule_batch::schedule(&self.0, &queue, vec![request.try_into()?]).await;
        Ok(Response::new(only(results)??))
    }

    async fn schedule_batch(
        &self,
        request: Request<ScheduleBatchRequest>,
    ) -> Reply<ScheduleBatchResponse> {
        let requests = request.into_inner().requests;
        limits::at_most("requests", requests.len(), limits::BATCH, "items")?;
        let results = schedule_batch::run(&self.0, requests).await.into_iter().map(|result| {
            let result = match result {
                Ok(response) => schedule_result::Result::Response(response),
                Err(error) => schedule_result::Result::Error(error.into()),
            };
            ScheduleResult { result: Some(result) }
        });
        Ok(Response::new(ScheduleBatchResponse { results: results.collect() }))
    }

    async fn cancel(&self, request: Request<CancelRequest>) -> Reply<CancelResponse> {
        let CancelRequest { queue, id } = request.into_inner();
        let outcomes = self.0.cancel(&QueueName::new(&queue)?, vec![MessageId::new(id)?]).await?;
        Ok(Response::new(CancelResponse { outcome: responses::cancel_outcome(only(outcomes)?) }))
    }

    async fn cancel_batch(
        &self,
        request: Request<CancelBatchRequest>,
    ) -> Reply<CancelBatchResponse> {
        let CancelBatchRequest { queue, ids } = request.into_inner();
        let outcomes = self.0.cancel(&QueueName::new(&queue)?, requests::ids(ids)?).await?;
        let outcomes = outcomes.into_iter().map(responses::cancel_outcome).collect();
        Ok(Response::new(CancelBatchResponse { outcomes }))
    }

    async fn reschedule(&self, request: Request<RescheduleRequest>) -> Reply<RescheduleResponse> {
        let RescheduleRequest { queue, id, due } = request.into_inner();
        let (queue, id) = (QueueName::new(&queue)?, MessageId::new(id)?);
        let due = self.0.reschedule(&queue, &id, requests::new_due(due)?).await?;
        Ok(Response::new(RescheduleResponse { due_time: Some(due.into()) }))
    }

    async fn get(&self, request: Request<GetRequest>) -> Reply<GetResponse> {
        let GetRequest { queue, id } = request.into_inner();
        let queue = QueueName::new(&queue)?;
        let message = self.0.get(&queue, &MessageId::new(id)?).await?;
        Ok(Response::new(GetResponse { message: Some(responses::message(&queue, message)) }))
    }

    async fn subscribe(&self, request: Request<SubscribeRequest>) -> Reply<Self::SubscribeStream> {
        let terms = Terms::try_from(request.into_inner())?;
        let queue = terms.queue.clone();
        let subscription = self.0.subscribe(terms).await?;
        let subscribed = stream::iter([Ok(SubscribeResponse::default())]);
        let responses = stream::try_unfold((queue, subscription), next_response);
        Ok(Response::new(Box::pin(subscribed.chain(responses))))
    }

    async fn pull(&self, request: Request<PullRequest>) -> Reply<PullResponse> {
        let (terms, wait) = requests::pull(request.get_ref())?;
        let queue = terms.queue.clone();
        let deliveries = self.0.pull(terms, wait).await?;
        Ok(Response::new(PullResponse { deliveries: responses::deliveries(&queue, deliveries) }))
    }

    async fn ack(&self, request: Request<AckRequest>) -> Reply<AckResponse> {
        let AckRequest { queue, receipts } = request.into_inner();
        let counted = self.0.ack(&QueueName::new(&queue)?, requests::receipts(&receipts)?).await?;
        Ok(Response::new(AckResponse { stale_receipts: responses::stale(receipts, counted) }))
    }

    async fn nack(&self, request: Request<NackRequest>) -> Reply<NackResponse> {
        let NackRequest { queue, receipts, action, delay, error } = request.into_inner();
        let (queue, nack) = (QueueName::new(&queue)?, requests::nack(action, delay, error)?);
        let counted = self.0.nack(&queue, requests::receipts(&receipts)?, &nack).await?;
        Ok(Response::new(NackResponse { stale_receipts: responses::stale(receipts, counted) }))
    }

    async fn extend(&self, request: Request<ExtendRequest>) -> Reply<ExtendResponse> {
        let ExtendRequest { queue, receipts, lease } = request.into_inner();
        let (queue, lease) = (QueueName::new(&queue)?, requests::lease(lease)?);
        let ends = self.0.extend(&queue, requests::receipts(&receipts)?, lease).await?;
        Ok(Response::new(ExtendResponse {
            stale_receipts: responses::stale(receipts, ends.iter().map(Option::is_some)),
            lease_end_time: ends.into_iter().flatten().min().map(Into::into),
        }))
    }
}

type Open = (QueueName, Subscription);

async fn next_response(
    (queue, mut subscription): Open,
) -> Result<Option<(SubscribeResponse, Open)>, Status> {
    // tonic polls again at once to fill its buffer. Only a poll after it has passed the buffer on
    // shows that the connection can take more.
    tokio::task::yield_now().await;
    let deliveries = responses::deliveries(&queue, subscription.next(limits::HEARTBEAT).await?);
    Ok(Some((SubscribeResponse { deliveries }, (queue, subscription))))
}
