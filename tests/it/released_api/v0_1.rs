//! The Rust API of version 0.1.0.

use std::{
    collections::BTreeMap,
    fmt::Debug,
    hash::Hash,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use delayq::{
    Client, Credentials, Due, Failure, Transport, Worker,
    proto::{admin_client::AdminClient, delay_queue_client::DelayQueueClient, *},
};
use tonic::{
    Code, Request, Response, Status, Streaming,
    body::Body,
    codec::CompressionEncoding,
    codegen::Service,
    transport::{self, channel::ResponseFuture},
};

use crate::support::{World, soon};

const HOUR: Duration = Duration::from_secs(3_600);

/// Compiles only if `future` can be spawned and has the output `T`. It is never polled.
fn returns<T>(_future: impl Future<Output = T> + Send) {}

fn trait_impls() {
    fn common<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}
    common::<Client>();
    common::<Worker>();
    common::<Credentials>();
    common::<Due>();
    common::<Failure>();
    common::<Transport>();
    common::<DelayQueueClient<Transport>>();
    common::<AdminClient<Transport>>();

    fn due<T: Copy + Eq + From<Duration> + From<SystemTime> + Into<reschedule_request::Due>>() {}
    due::<Due>();

    fn failure<T: Eq + From<std::io::Error> + From<Status> + From<std::fmt::Error>>() {}
    failure::<Failure>();

    fn service<T>()
    where
        T: Service<
                http::Request<Body>,
                Response = http::Response<Body>,
                Error = transport::Error,
                Future = ResponseFuture,
            >,
    {
    }
    service::<Transport>();

    fn enumeration<T: Copy + Debug + Default + Hash + Ord + Into<i32> + TryFrom<i32>>(_: &[T]) {}
    enumeration(&[
        State::Unspecified,
        State::Scheduled,
        State::Leased,
        State::Dead,
        State::Done,
        State::Cancelled,
    ]);
    enumeration(&[
        OnConflict::Unspecified,
        OnConflict::Keep,
        OnConflict::Replace,
        OnConflict::Earliest,
        OnConflict::Fail,
    ]);
    enumeration(&[
        ScheduleOutcome::Unspecified,
        ScheduleOutcome::Created,
        ScheduleOutcome::Kept,
        ScheduleOutcome::Replaced,
    ]);
    enumeration(&[
        CancelOutcome::Unspecified,
        CancelOutcome::Cancelled,
        CancelOutcome::Interrupted,
        CancelOutcome::AlreadyDone,
        CancelOutcome::NotFound,
    ]);
    enumeration(&[
        NackAction::Unspecified,
        NackAction::Retry,
        NackAction::Postpone,
        NackAction::Dead,
    ]);
    enumeration(&[CatchUp::Unspecified, CatchUp::Latest, CatchUp::All, CatchUp::None]);
    enumeration(&[Severity::Unspecified, Severity::Fine, Severity::Warning, Severity::Danger]);
}

fn client_signatures(client: &Client) {
    let _: fn(&str) -> Result<Client, Status> = Client::new;
    let _: fn(&str, Credentials) -> Result<Client, Status> = Client::with_credentials;
    let _: fn(&Client) -> DelayQueueClient<Transport> = Client::delay_queue;
    let _: fn(&Client) -> AdminClient<Transport> = Client::admin;
    let _: fn(&Client, &str) -> Worker = Client::worker;
    returns::<Result<ScheduleResponse, Status>>(client.schedule(ScheduleRequest::default()));
    returns::<Result<CancelOutcome, Status>>(client.cancel("q", "id"));
    returns::<Result<Option<Message>, Status>>(client.get("q", "id"));
    returns::<Result<SystemTime, Status>>(client.reschedule("q", "id", HOUR));
    returns::<Result<SystemTime, Status>>(client.reschedule("q", "id", SystemTime::now()));
    returns::<Result<SystemTime, Status>>(client.reschedule("q", "id", Due::After(HOUR)));

    let _: fn() -> Credentials = Credentials::default;
    let _: fn(Credentials, String) -> Credentials = Credentials::token;
    let _: fn(Credentials, Vec<u8>) -> Credentials = Credentials::ca;
    let _: fn(Credentials, Vec<u8>, String) -> Credentials = Credentials::identity;
    let _: Credentials = Credentials::default().token("secret").ca("pem").identity("pem", b"pem");
}

fn worker_signatures(worker: Worker) {
    let _: fn(Worker, usize) -> Worker = Worker::concurrency;
    let _: fn(Worker, Duration) -> Worker = Worker::lease;
    let _: fn(Worker, String) -> Worker = Worker::consumer;
    let _: fn(Worker, usize) -> Worker = Worker::limit;
    let handler = |_: Message| std::future::ready(Ok::<(), Failure>(()));
    returns::<Result<(), Status>>(worker.clone().run(handler, async {}));

    // The handler and the shutdown future may borrow, and need not be `Send`.
    let local = std::rc::Rc::new(());
    let borrowing = |message| {
        drop(local.clone());
        handler(message)
    };
    drop(worker.run::<std::future::Ready<_>>(borrowing, async { drop(local.clone()) }));

    let _: fn(String) -> Failure = Failure::retry;
    let _: fn(Duration, &'static str) -> Failure = Failure::retry_after;
    let _: fn(Duration) -> Failure = Failure::postpone;
    let _: fn(u8) -> Failure = Failure::dead;
}

fn request_helper_signatures() {
    let _: fn(Duration) -> Due = Due::After;
    let _: fn(SystemTime) -> Due = Due::At;
    let _: fn(String, Duration) -> ScheduleRequest = ScheduleRequest::new;
    let _: fn(&'static str, SystemTime) -> ScheduleRequest = ScheduleRequest::new;
    let _: fn(&'static str, Due) -> ScheduleRequest = ScheduleRequest::new;
    let _: fn(ScheduleRequest, String) -> ScheduleRequest = ScheduleRequest::with_id;
    let _: fn(ScheduleRequest, String) -> ScheduleRequest = ScheduleRequest::with_text;
    let _: fn(ScheduleRequest, Bytes) -> ScheduleRequest = ScheduleRequest::with_data;
    let _: fn(ScheduleRequest, Vec<u8>) -> ScheduleRequest = ScheduleRequest::with_data;
    let _: fn(ScheduleRequest, OnConflict) -> ScheduleRequest = ScheduleRequest::with_conflict;
    let _: fn(&Message) -> &[u8] = Message::bytes;
}

/// Names a generated client's constructors and options, and each of the given calls.
macro_rules! generated_client {
    ($client:ident, $($method:ident($request:ty) -> $response:ty;)*) => {
        let _ = |transport: Transport, origin: http::Uri| {
            let intercept = |request: Request<()>| Ok::<_, Status>(request);
            let _ = $client::with_interceptor(transport.clone(), intercept);
            let _: $client<Transport> = $client::with_origin(transport.clone(), origin);
            let mut client: $client<Transport> = $client::new(transport)
                .max_decoding_message_size(1_usize)
                .max_encoding_message_size(1_usize);
            let _: [fn($client<Transport>, CompressionEncoding) -> $client<Transport>; 2] =
                [$client::send_compressed, $client::accept_compressed];
            $(
                let request = <$request>::default;
                returns::<Result<Response<$response>, Status>>(client.$method(request()));
                drop(client.$method(Request::new(request())));
            )*
        };
    };
}

fn generated_client_signatures() {
    generated_client! {
        DelayQueueClient,
        schedule(ScheduleRequest) -> ScheduleResponse;
        schedule_batch(ScheduleBatchRequest) -> ScheduleBatchResponse;
        cancel(CancelRequest) -> CancelResponse;
        cancel_batch(CancelBatchRequest) -> CancelBatchResponse;
        reschedule(RescheduleRequest) -> RescheduleResponse;
        get(GetRequest) -> GetResponse;
        subscribe(SubscribeRequest) -> Streaming<SubscribeResponse>;
        pull(PullRequest) -> PullResponse;
        ack(AckRequest) -> AckResponse;
        nack(NackRequest) -> NackResponse;
        extend(ExtendRequest) -> ExtendResponse;
    }
    generated_client! {
        AdminClient,
        list_queues(ListQueuesRequest) -> ListQueuesResponse;
        get_queue(GetQueueRequest) -> GetQueueResponse;
        create_queue(CreateQueueRequest) -> CreateQueueResponse;
        update_queue(UpdateQueueRequest) -> UpdateQueueResponse;
        delete_queue(DeleteQueueRequest) -> DeleteQueueResponse;
        list_messages(ListMessagesRequest) -> ListMessagesResponse;
        purge(PurgeRequest) -> PurgeResponse;
        redrive(RedriveRequest) -> RedriveResponse;
        forecast(ForecastRequest) -> ForecastResponse;
        put_recurring(PutRecurringRequest) -> PutRecurringResponse;
        list_recurring(ListRecurringRequest) -> ListRecurringResponse;
        delete_recurring(DeleteRecurringRequest) -> DeleteRecurringResponse;
        advance_clock(AdvanceClockRequest) -> AdvanceClockResponse;
        diagnose(DiagnoseRequest) -> DiagnoseResponse;
    }
}

/// None of these matches has a wildcard, so a new variant of a oneof fails to compile here.
fn exhaustive_oneofs() {
    let _ = |body| match body {
        message::Body::Data(data) => drop::<Bytes>(data),
        message::Body::Text(text) => drop::<String>(text),
    };
    let _ = |body| match body {
        schedule_request::Body::Data(data) => drop::<Bytes>(data),
        schedule_request::Body::Text(text) => drop::<String>(text),
    };
    let _ = |body| match body {
        recurring::Body::Data(data) => drop::<Bytes>(data),
        recurring::Body::Text(text) => drop::<String>(text),
    };
    type DueParts = (Option<prost_types::Duration>, Option<prost_types::Timestamp>, Option<String>);
    let _: fn(_) -> DueParts = |due| match due {
        schedule_request::Due::Delay(delay) => (Some(delay), None, None),
        schedule_request::Due::DueTime(time) => (None, Some(time), None),
        schedule_request::Due::When(text) => (None, None, Some(text)),
    };
    let _: fn(_) -> DueParts = |due| match due {
        reschedule_request::Due::Delay(delay) => (Some(delay), None, None),
        reschedule_request::Due::DueTime(time) => (None, Some(time), None),
        reschedule_request::Due::When(text) => (None, None, Some(text)),
    };
    let _: fn(_) -> Result<ScheduleResponse, Error> = |result| match result {
        schedule_result::Result::Response(response) => Ok(response),
        schedule_result::Result::Error(error) => Err(error),
    };
    let _: fn(_) -> (Option<String>, Option<prost_types::Duration>) = |rule| match rule {
        recurring::Rule::Cron(expression) => (Some(expression), None),
        recurring::Rule::Every(interval) => (None, Some(interval)),
    };
}

#[tokio::test]
async fn a_program_written_for_the_first_release_compiles_and_runs() -> Result<(), Status> {
    let w = World::start().await;
    let client = Client::with_credentials(&w.server.address, Credentials::default())?;
    trait_impls();
    client_signatures(&client);
    worker_signatures(client.worker("orders"));
    request_helper_signatures();
    generated_client_signatures();
    exhaustive_oneofs();

    let settings = Some(QueueSettings { capacity: Some(10), ..Default::default() });
    #[allow(clippy::needless_update)]
    let create = CreateQueueRequest { queue: "orders".into(), settings, ..Default::default() };
    client.admin().create_queue(create).await?;

    let paid = ScheduleRequest::new("orders", SystemTime::now() + HOUR).with_id("paid");
    assert_eq!(client.schedule(paid.clone()).await?.outcome(), ScheduleOutcome::Created);
    let conflict = client.schedule(paid.with_conflict(OnConflict::Fail)).await.unwrap_err();
    assert_eq!(conflict.code(), Code::AlreadyExists);
    assert_eq!(client.cancel("orders", "paid").await?, CancelOutcome::Cancelled);

    client.schedule(ScheduleRequest::new("orders", HOUR).with_id("unpaid").with_text("a")).await?;
    client.reschedule("orders", "unpaid", Duration::ZERO).await?;
    let broken = ScheduleRequest {
        queue: "orders".into(),
        id: "broken".into(),
        body: Some(schedule_request::Body::Data(Bytes::from_static(b"b"))),
        headers: BTreeMap::from([("kind".into(), "test".into())]),
        due: Some(schedule_request::Due::When("0s".into())),
        ..Default::default()
    };
    client.delay_queue().schedule(broken).await?;

    let bodies = Arc::new(Mutex::new(Vec::new()));
    let handler = |message: Message| {
        let bodies = bodies.clone();
        async move {
            bodies.lock().unwrap().extend_from_slice(message.bytes());
            if message.id == "broken" { Err(Failure::dead("no such order")) } else { Ok(()) }
        }
    };
    let worker = client.worker("orders").concurrency(1).lease(HOUR).consumer("test").limit(2);
    soon(worker.run(handler, std::future::pending())).await?;

    assert_eq!(*bodies.lock().unwrap(), b"ab");
    assert_eq!(client.get("orders", "unpaid").await?, None);
    let dead = client.get("orders", "broken").await?.unwrap();
    assert_eq!((dead.state(), dead.last_error.as_str()), (State::Dead, "no such order"));
    Ok(())
}
