//! [`Client`], with typed forms of the most common calls.

use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep, timeout_at};
use tonic::{Code, Response, Status};

use super::{
    backoff::Backoff,
    merging::Merger,
    request::Due,
    transport::{Credentials, Transport},
};
use crate::domain::limits;
use crate::proto::{
    CancelOutcome, CancelRequest, Event, GetHistoryRequest, GetRequest, HoldRequest, Message,
    RescheduleRequest, ResumeRequest, ScheduleRequest, ScheduleResponse, UpdateRequest,
    admin_client::AdminClient, delay_queue_client::DelayQueueClient,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A connection to a server. It connects when first used, reconnects by itself, and is cheap to
/// clone.
#[derive(Clone, Debug)]
pub struct Client {
    transport: Transport,
    merger: Merger,
    timeout: Duration,
}

impl Client {
    /// `server` is `HOST:PORT`, or a URL with `http://` or `https://`. Call it inside a tokio
    /// runtime.
    pub fn new(server: &str) -> Result<Self, Status> {
        Self::with_credentials(server, Credentials::default())
    }

    /// Like [`Client::new`], for a server that needs a token or has a private CA.
    pub fn with_credentials(server: &str, credentials: Credentials) -> Result<Self, Status> {
        let transport = Transport::new(server, credentials)?;
        let merger = Merger::new(DelayQueueClient::new(transport.clone()));
        Ok(Self { transport, merger, timeout: DEFAULT_TIMEOUT })
    }

    /// Makes each typed call fail with `DEADLINE_EXCEEDED` after `timeout`, when it may have taken effect
    /// even so. The default is 10 seconds. It does not apply to workers or the generated clients.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(limits::HORIZON), ..self }
    }

    pub(super) fn deadline(&self) -> Instant {
        Instant::now() + self.timeout
    }

    pub(super) fn timed_out(&self) -> Status {
        Status::deadline_exceeded(format!("the server did not answer within {:?}", self.timeout))
    }

    pub(super) fn timed<T>(
        &self,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> impl Future<Output = Result<T, Status>> {
        // The future of a call is large, and every future around it would hold copies of it.
        let call = timeout_at(self.deadline(), Box::pin(call));
        async move { call.await.map_err(|_| self.timed_out())?.map(Response::into_inner) }
    }

    /// Like `timed`, for a call that is safe to repeat.
    async fn retried<R: Clone, T, F>(
        &self,
        request: R,
        call: impl Fn(DelayQueueClient<Transport>, R) -> F,
    ) -> Result<T, Status>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let (deadline, mut backoff) = (self.deadline(), Backoff::default());
        self.timed(async {
            loop {
                match call(self.delay_queue(), request.clone()).await {
                    Err(status) => {
                        sleep(backoff.before_retry(&status, deadline).ok_or(status)?).await
                    }
                    answered => return answered,
                }
            }
        })
        .await
    }

    /// Every call of the `DelayQueue` service, as generated.
    pub fn delay_queue(&self) -> DelayQueueClient<Transport> {
        DelayQueueClient::new(self.transport.clone())
    }

    /// Every call of the `Admin` service, as generated.
    pub fn admin(&self) -> AdminClient<Transport> {
        AdminClient::new(self.transport.clone())
    }

    /// Stores a message until it is due. See [`ScheduleRequest::new`]. Concurrent calls on one queue share a
    /// request, and take effect in the order in which they were first polled.
    pub async fn schedule(&self, request: ScheduleRequest) -> Result<ScheduleResponse, Status> {
        self.start_schedule(request, self.deadline()).await
    }

    /// The call takes its place at once, and the future only waits for its result.
    pub(super) fn start_schedule(
        &self,
        mut request: ScheduleRequest,
        deadline: Instant,
    ) -> impl Future<Output = Result<ScheduleResponse, Status>> {
        let span = super::traces::ScheduleSpan::start(&mut request);
        let call = timeout_at(deadline, self.merger.schedule(request, deadline));
        async move {
            let result =
                call.await.ok().and_then(Result::ok).unwrap_or_else(|| Err(self.timed_out()));
            span.end(&result);
            result
        }
    }

    /// Removes a message, and says whether a subscriber may have seen it.
    pub async fn cancel(&self, queue: &str, id: &str) -> Result<CancelOutcome, Status> {
        let request = CancelRequest { queue: queue.into(), id: id.into(), ..Default::default() };
        Ok(self.timed(self.delay_queue().cancel(request)).await?.outcome())
    }

    /// Moves a scheduled message, and returns its new due time.
    pub async fn reschedule(
        &self,
        queue: &str,
        id: &str,
        due: impl Into<Due>,
    ) -> Result<SystemTime, Status> {
        self.move_message(queue, id, due.into(), false).await
    }

    /// Like [`reschedule`](Self::reschedule), but the first message of an ordered group lets the others pass.
    pub async fn reschedule_giving_up_place(
        &self,
        queue: &str,
        id: &str,
        due: impl Into<Due>,
    ) -> Result<SystemTime, Status> {
        self.move_message(queue, id, due.into(), true).await
    }

    async fn move_message(
        &self,
        queue: &str,
        id: &str,
        due: Due,
        give_up_place: bool,
    ) -> Result<SystemTime, Status> {
        let (queue, id, due) = (queue.into(), id.into(), Some(due.into()));
        let request = RescheduleRequest { queue, id, due, give_up_place, ..Default::default() };
        due_time(self.timed(self.delay_queue().reschedule(request)).await?.due_time)
    }

    /// Changes the body or the headers of a message that is scheduled, held or dead. See [`UpdateRequest::new`].
    pub async fn update(&self, request: UpdateRequest) -> Result<(), Status> {
        self.timed(self.delay_queue().update(request)).await.map(drop)
    }

    /// Stops a scheduled message's countdown, and returns the time that remains.
    pub async fn hold(&self, queue: &str, id: &str) -> Result<Duration, Status> {
        let request = HoldRequest { queue: queue.into(), id: id.into(), ..Default::default() };
        let remaining =
            self.retried(request, |mut rpc, it| async move { rpc.hold(it).await }).await?.remaining;
        Ok(remaining.and_then(|remaining| remaining.try_into().ok()).unwrap_or_default())
    }

    /// Restarts a held message's countdown, and returns its due time.
    pub async fn resume(&self, queue: &str, id: &str) -> Result<SystemTime, Status> {
        let request = ResumeRequest { queue: queue.into(), id: id.into(), ..Default::default() };
        due_time(
            self.retried(request, |mut rpc, it| async move { rpc.resume(it).await })
                .await?
                .due_time,
        )
    }

    /// Returns the last 50 events under an id, oldest first. The queue must have `keep_history`.
    pub async fn history(&self, queue: &str, id: &str) -> Result<Vec<Event>, Status> {
        let request = GetHistoryRequest { queue: queue.into(), id: id.into() };
        Ok(self
            .retried(request, |mut rpc, it| async move { rpc.get_history(it).await })
            .await?
            .events)
    }

    /// Looks at a message without consuming it.
    pub async fn get(&self, queue: &str, id: &str) -> Result<Option<Message>, Status> {
        let request = GetRequest { queue: queue.into(), id: id.into() };
        match self.retried(request, |mut rpc, it| async move { rpc.get(it).await }).await {
            Ok(response) => Ok(response.message),
            Err(status) if status.code() == Code::NotFound => Ok(None),
            Err(status) => Err(status),
        }
    }
}

fn due_time(wire: Option<prost_types::Timestamp>) -> Result<SystemTime, Status> {
    wire.and_then(|due| due.try_into().ok())
        .ok_or_else(|| Status::internal("the server gave no due time"))
}
