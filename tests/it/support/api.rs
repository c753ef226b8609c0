//! Shorthand for the calls of the DelayQueue service.

use std::{
    collections::VecDeque,
    time::{Duration, SystemTime},
};

use delayq::{
    Client, Transport,
    proto::{delay_queue_client::DelayQueueClient, *},
};
use tonic::{Status, Streaming};

use super::wait::{HOUR, NOW, TEST_TIMEOUT, soon, until};

/// Calls on one queue that are expected to succeed.
#[derive(Clone)]
pub struct Api {
    pub client: Client,
    pub queue: String,
}

pub fn span(duration: Duration) -> Option<prost_types::Duration> {
    Some(duration.try_into().unwrap())
}

pub fn time(wire: Option<prost_types::Timestamp>) -> SystemTime {
    wire.unwrap().try_into().unwrap()
}

pub fn ladder(delays: &[Duration]) -> Option<RetryPolicy> {
    Some(RetryPolicy {
        delays: delays.iter().filter_map(|delay| span(*delay)).collect(),
        ..Default::default()
    })
}

pub fn message(delivery: &Delivery) -> &Message {
    delivery.message.as_ref().unwrap()
}

pub fn ids(deliveries: &[Delivery]) -> Vec<&str> {
    deliveries.iter().map(|delivery| message(delivery).id.as_str()).collect()
}

pub fn item_ids(message: &Message) -> Vec<&str> {
    message.items.iter().map(|item| item.id.as_str()).collect()
}

pub fn receipts(deliveries: &[Delivery]) -> Vec<String> {
    deliveries.iter().map(|delivery| delivery.receipt.clone()).collect()
}

impl Api {
    pub fn on(&self, queue: &str) -> Self {
        Self { client: self.client.clone(), queue: queue.into() }
    }

    pub fn rpc(&self) -> DelayQueueClient<Transport> {
        self.client.delay_queue()
    }

    pub fn request(&self, id: &str, delay: Duration) -> ScheduleRequest {
        ScheduleRequest::new(&self.queue, delay).with_id(id)
    }

    pub async fn send(&self, request: ScheduleRequest) -> ScheduleResponse {
        self.client.schedule(request).await.unwrap()
    }

    pub async fn schedule(&self, id: &str, delay: Duration) -> ScheduleResponse {
        self.send(self.request(id, delay)).await
    }

    /// Sends one Schedule, without the client's retries and merging.
    pub async fn try_once(&self, request: ScheduleRequest) -> Result<ScheduleResponse, Status> {
        self.rpc().schedule(request).await.map(tonic::Response::into_inner)
    }

    /// Repeats a Schedule for now until it succeeds.
    pub async fn until_accepted(&self, id: &str) {
        let is_accepted = async || self.try_once(self.request(id, NOW)).await.is_ok();
        until("Schedule works again", is_accepted).await;
    }

    pub async fn batch(
        &self,
        requests: Vec<ScheduleRequest>,
    ) -> Vec<Result<ScheduleResponse, Error>> {
        let response = self.rpc().schedule_batch(ScheduleBatchRequest { requests }).await.unwrap();
        let result = |result: ScheduleResult| match result.result.unwrap() {
            schedule_result::Result::Response(response) => Ok(response),
            schedule_result::Result::Error(error) => Err(error),
        };
        response.into_inner().results.into_iter().map(result).collect()
    }

    pub async fn send_all(&self, requests: impl IntoIterator<Item = ScheduleRequest>) {
        for chunk in requests.into_iter().collect::<Vec<_>>().chunks(1_000) {
            for result in self.batch(chunk.to_vec()).await {
                result.unwrap();
            }
        }
    }

    /// Schedules the ids `0` to `count - 1`.
    pub async fn fill(&self, count: usize, delay: Duration) {
        self.send_all((0..count).map(|n| self.request(&n.to_string(), delay))).await;
    }

    /// An item whose body is its id.
    pub fn item(&self, key: &str, id: &str, delay: Duration, max_items: u32) -> ScheduleRequest {
        self.request(id, delay).with_text(id).with_digest(key, max_items)
    }

    pub async fn edit(&self, id: &str, text: &str) -> Result<(), Status> {
        self.client.update(UpdateRequest::new(&self.queue, id).with_text(text)).await
    }

    pub async fn cancel(&self, id: &str) -> CancelOutcome {
        self.client.cancel(&self.queue, id).await.unwrap()
    }

    pub async fn get(&self, id: &str) -> Option<Message> {
        self.client.get(&self.queue, id).await.unwrap()
    }

    pub async fn history(&self, id: &str) -> Vec<Event> {
        self.client.history(&self.queue, id).await.unwrap()
    }

    pub async fn state(&self, id: &str) -> Option<State> {
        self.get(id).await.map(|message| message.state())
    }

    pub async fn until_state(&self, id: &str, state: Option<State>) {
        until(&format!("{id} is {state:?}"), async || self.state(id).await == state).await;
    }

    pub async fn try_pull(
        &self,
        max_messages: u32,
        wait: Duration,
        lease: Duration,
    ) -> Result<Vec<Delivery>, Status> {
        let request = PullRequest {
            queue: self.queue.clone(),
            max_messages,
            wait: span(wait),
            lease: span(lease),
            ..Default::default()
        };
        Ok(self.rpc().pull(request).await?.into_inner().deliveries)
    }

    /// Pulls whatever is due now, under a lease that outlasts the test.
    pub async fn pull(&self, max_messages: u32) -> Vec<Delivery> {
        self.try_pull(max_messages, NOW, HOUR).await.unwrap()
    }

    /// Waits for one message.
    pub async fn take(&self, lease: Duration) -> Delivery {
        self.try_pull(1, TEST_TIMEOUT, lease).await.unwrap().pop().expect("nothing came")
    }

    /// Returns the stale receipts, as `nack` and `extend` do.
    pub async fn ack(&self, deliveries: &[Delivery]) -> Vec<String> {
        let request = AckRequest { queue: self.queue.clone(), receipts: receipts(deliveries) };
        self.rpc().ack(request).await.unwrap().into_inner().stale_receipts
    }

    pub async fn nack(
        &self,
        deliveries: &[Delivery],
        action: NackAction,
        delay: Option<Duration>,
    ) -> Vec<String> {
        let request = NackRequest {
            queue: self.queue.clone(),
            receipts: receipts(deliveries),
            action: action.into(),
            delay: delay.and_then(span),
            error: "it failed".into(),
        };
        self.rpc().nack(request).await.unwrap().into_inner().stale_receipts
    }

    pub async fn extend(&self, deliveries: &[Delivery], lease: Duration) -> ExtendResponse {
        let request = ExtendRequest {
            queue: self.queue.clone(),
            receipts: receipts(deliveries),
            lease: span(lease),
        };
        self.rpc().extend(request).await.unwrap().into_inner()
    }

    pub async fn subscribe(&self, max_in_flight: u32, lease: Duration) -> Stream {
        self.open(SubscribeRequest { max_in_flight, lease: span(lease), ..Default::default() })
            .await
    }

    pub async fn open(&self, request: SubscribeRequest) -> Stream {
        let request = SubscribeRequest { queue: self.queue.clone(), ..request };
        let responses = self.rpc().subscribe(request).await.unwrap().into_inner();
        let mut stream = Stream { responses, unread: VecDeque::new() };
        assert_eq!(stream.response().await.unwrap(), [], "the first response means subscribed");
        stream
    }

    /// Receives and acknowledges `count` deliveries.
    pub async fn drain(&self, count: usize) -> Vec<Delivery> {
        let (mut stream, mut all) = (self.subscribe(1_000, HOUR).await, Vec::new());
        while all.len() < count {
            let deliveries = stream.some().await;
            assert_eq!(self.ack(&deliveries).await, NONE);
            all.extend(deliveries);
        }
        all
    }

    /// Waits until `delay` has passed on Redis's clock, by scheduling a message on another queue.
    pub async fn let_pass(&self, delay: Duration) {
        let timers = self.on("timers");
        timers.schedule("", delay).await;
        timers.ack(&[timers.take(HOUR).await]).await;
    }
}

pub const NONE: [String; 0] = [];

/// A Subscribe stream, with the deliveries that have arrived but that the test has not taken.
pub struct Stream {
    responses: Streaming<SubscribeResponse>,
    unread: VecDeque<Delivery>,
}

impl Stream {
    pub async fn response(&mut self) -> Result<Vec<Delivery>, Status> {
        Ok(soon(self.responses.message()).await?.expect("the stream ended with OK").deliveries)
    }

    /// Waits for revocations, and keeps the deliveries that come meanwhile.
    pub async fn revocations(&mut self) -> Vec<Revocation> {
        loop {
            let response = soon(self.responses.message()).await.unwrap().unwrap();
            self.unread.extend(response.deliveries);
            if !response.revocations.is_empty() {
                return response.revocations;
            }
        }
    }

    pub async fn some(&mut self) -> Vec<Delivery> {
        soon(async {
            while self.unread.is_empty() {
                self.unread = self.response().await.unwrap().into();
            }
        })
        .await;
        self.unread.drain(..).collect()
    }

    pub async fn take(&mut self, count: usize) -> Vec<Delivery> {
        let mut taken = Vec::new();
        while taken.len() < count {
            taken.extend(self.some().await);
        }
        self.unread = taken.split_off(count).into();
        taken
    }
}
