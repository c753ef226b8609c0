//! What version 0.2.0 added to the Rust API.

use std::{
    fmt::Debug,
    time::{Duration, SystemTime},
};

use delayq::{
    CancellationToken, Client, Code, Context, Failure, OrFailure, Status, Worker, proto::*,
    tonic::Response,
};

use crate::support::{World, soon};

const HOUR: Duration = Duration::from_secs(3_600);

/// Compiles only if `future` can be spawned and has the output `T`. It is never polled.
fn returns<T>(_future: impl Future<Output = T> + Send) {}

fn client_signatures(client: &Client) {
    let _: fn(Client, Duration) -> Client = Client::with_timeout;
    let filter = MessageFilter::default();
    returns::<Result<Duration, Status>>(client.hold("q", "id"));
    returns::<Result<SystemTime, Status>>(client.resume("q", "id"));
    returns::<Result<Vec<Event>, Status>>(client.history("q", "id"));
    returns::<Vec<Result<ScheduleResponse, Status>>>(
        client.schedule_all([ScheduleRequest::default()]),
    );
    returns::<Vec<Result<CancelOutcome, Status>>>(client.cancel_all("q", ["id"]));
    returns::<Result<CancelByTagResponse, Status>>(client.cancel_by_tag([String::new()], "tag"));
    returns::<Result<(), Status>>(client.check_filter("q", &filter));
    returns::<Result<u64, Status>>(client.purge("q", filter));
}

fn worker_signatures(worker: Worker) {
    fn common<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}
    common::<Context>();
    let _: fn(&Context) -> &CancellationToken = Context::cancellation_token;
    let _: fn(&Context) -> bool = Context::is_cancelled;
    let handler = |_: Message, context: Context| async move {
        context.cancelled().await;
        Err::<(), _>("text").or_retry()?;
        Err::<(), _>(std::fmt::Error).or_give_up()
    };
    returns::<Result<(), Status>>(worker.run_with_context(handler, async {}));
}

fn request_helper_signatures() {
    let _: fn(ScheduleRequest, String) -> ScheduleRequest = ScheduleRequest::with_group;
    let _: fn(ScheduleRequest, i32) -> ScheduleRequest = ScheduleRequest::with_priority;
    let _: fn(ScheduleRequest, &'static str) -> ScheduleRequest = ScheduleRequest::with_tag;
    let _: fn(ScheduleRequest, Window) -> ScheduleRequest = ScheduleRequest::with_window;
    let _: fn(ScheduleRequest) -> ScheduleRequest = ScheduleRequest::counting_open_time;
    let _: fn(ScheduleRequest, Duration) -> ScheduleRequest = ScheduleRequest::with_max_delay;
    let _: Window = Window::new("UTC", ["09:00-17:00"]).closed_on("2027-01-01");
}

fn reexports(request: &ScheduleRequest) -> delayq::bytes::Bytes {
    let _: Option<delayq::prost_types::Duration> = request.expire_after;
    delayq::prost::Message::encode_to_vec(request).into()
}

fn generated_client_signatures(client: &Client) {
    macro_rules! calls {
        ($client:expr, $($method:ident($request:ty) -> $response:ty;)*) => {$(
            returns::<Result<Response<$response>, Status>>($client.$method(<$request>::default()));
        )*};
    }
    calls! {
        client.delay_queue(),
        cancel_by_tag(CancelByTagRequest) -> CancelByTagResponse;
        hold(HoldRequest) -> HoldResponse;
        resume(ResumeRequest) -> ResumeResponse;
        get_history(GetHistoryRequest) -> GetHistoryResponse;
    }
    calls! {
        client.admin(),
        put_queue(PutQueueRequest) -> PutQueueResponse;
        upgrade_queue(UpgradeQueueRequest) -> UpgradeQueueResponse;
        find_messages(FindMessagesRequest) -> FindMessagesResponse;
        put_group(PutGroupRequest) -> PutGroupResponse;
        list_groups(ListGroupsRequest) -> ListGroupsResponse;
    }
}

#[tokio::test]
async fn a_program_written_for_the_second_release_compiles_and_runs() -> Result<(), Status> {
    let w = World::start().await;
    let client = Client::new(&w.server.address)?.with_timeout(HOUR);
    client_signatures(&client);
    worker_signatures(client.worker("orders"));
    request_helper_signatures();
    generated_client_signatures(&client);
    assert!(reexports(&ScheduleRequest::default()).is_empty());

    let paid = ScheduleRequest::new("orders", HOUR).with_id("paid").with_tag("order-42");
    let unpaid =
        ScheduleRequest::new("orders", Duration::ZERO).with_id("unpaid").with_group("shop");
    assert!(client.schedule_all([paid, unpaid]).await.iter().all(Result::is_ok));
    assert!(client.hold("orders", "paid").await? <= HOUR);
    assert_eq!(client.get("orders", "paid").await?.unwrap().state(), State::Held);
    assert_eq!(client.resume("orders", "missing").await.unwrap_err().code(), Code::NotFound);
    assert_eq!(client.cancel_by_tag(["orders"], "order-42").await?.cancelled, 1);

    let handler = async |message: Message, _: Context| -> Result<(), Failure> {
        Err(format!("{} has no such order", message.group)).or_give_up()
    };
    soon(client.worker("orders").limit(1).run_with_context(handler, std::future::pending()))
        .await?;
    assert_eq!(client.get("orders", "unpaid").await?.unwrap().last_error, "shop has no such order");
    Ok(())
}
