//! Connects the handlers to the servers that tonic generates. An RPC that is in the proto and not
//! listed here does not compile.

use std::{net::SocketAddr, sync::Arc};

use futures_util::{StreamExt, stream::BoxStream};
use parking_lot::Mutex;
use tonic::{Request, Response, Status, codec::CompressionEncoding};

use self::generated::{
    admin_server::{Admin, AdminServer},
    delay_queue_server::{DelayQueue, DelayQueueServer},
};
use super::{admin::AdminApi, caller::Caller, delay_queue::DelayQueueApi, subscribe::Responses};
use crate::{
    domain::{access::Access, limits},
    proto,
};

#[allow(clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/server/delayq.v1.rs"));
}

pub type DelayQueueService = DelayQueueServer<DelayQueueApi>;
pub type AdminService = AdminServer<AdminApi>;

/// Who is calling. Both services expect it in each request's extensions.
#[derive(Clone)]
pub struct Identity {
    pub access: Access,
    pub address: SocketAddr,
}

pub fn delay_queue_service(api: Arc<DelayQueueApi>) -> DelayQueueService {
    DelayQueueServer::from_arc(api)
        .accept_compressed(CompressionEncoding::Gzip)
        .max_decoding_message_size(limits::REQUEST_BYTES)
}

pub fn admin_service(api: Arc<AdminApi>) -> AdminService {
    AdminServer::from_arc(api)
        .accept_compressed(CompressionEncoding::Gzip)
        .max_decoding_message_size(limits::REQUEST_BYTES)
}

fn split<T>(request: Request<T>) -> Result<(Caller, T), Status> {
    let (metadata, mut extensions, message) = request.into_parts();
    let Identity { access, address } =
        extensions.remove().ok_or_else(|| Status::internal("the caller is not known"))?;
    Ok((Caller { access, address, metadata: metadata.into_headers() }, message))
}

/// Implements each unary RPC by calling the handler of the same name.
macro_rules! service {
    ($service:ident for $api:ident { $($rpc:ident($request:ident) -> $response:ident;)* } $($streaming:tt)*) => {
        #[tonic::async_trait]
        impl $service for $api {
            $(async fn $rpc(&self, request: Request<proto::$request>) -> Result<Response<proto::$response>, Status> {
                let (caller, request) = split(request)?;
                Ok(Response::new(caller.acts($api::$rpc(self, &caller, request)).await?))
            })*

            $($streaming)*
        }
    };
}

service! {
    DelayQueue for DelayQueueApi {
        schedule(ScheduleRequest) -> ScheduleResponse;
        schedule_batch(ScheduleBatchRequest) -> ScheduleBatchResponse;
        cancel(CancelRequest) -> CancelResponse;
        cancel_batch(CancelBatchRequest) -> CancelBatchResponse;
        cancel_by_tag(CancelByTagRequest) -> CancelByTagResponse;
        reschedule(RescheduleRequest) -> RescheduleResponse;
        update(UpdateRequest) -> UpdateResponse;
        hold(HoldRequest) -> HoldResponse;
        resume(ResumeRequest) -> ResumeResponse;
        get(GetRequest) -> GetResponse;
        get_history(GetHistoryRequest) -> GetHistoryResponse;
        pull(PullRequest) -> PullResponse;
        ack(AckRequest) -> AckResponse;
        nack(NackRequest) -> NackResponse;
        extend(ExtendRequest) -> ExtendResponse;
    }

    type SubscribeStream = BoxStream<'static, Result<proto::SubscribeResponse, Status>>;

    async fn subscribe(
        &self,
        request: Request<proto::SubscribeRequest>,
    ) -> Result<Response<Self::SubscribeStream>, Status> {
        let (caller, request) = split(request)?;
        let responses = DelayQueueApi::subscribe(self, &caller, request).await?;
        let mut response = Response::new(futures_util::stream::empty().boxed());
        response.extensions_mut().insert(StreamedResponses(Arc::new(Mutex::new(Some(responses)))));
        Ok(response)
    }
}

service! {
    Admin for AdminApi {
        list_queues(ListQueuesRequest) -> ListQueuesResponse;
        get_queue(GetQueueRequest) -> GetQueueResponse;
        create_queue(CreateQueueRequest) -> CreateQueueResponse;
        update_queue(UpdateQueueRequest) -> UpdateQueueResponse;
        put_queue(PutQueueRequest) -> PutQueueResponse;
        delete_queue(DeleteQueueRequest) -> DeleteQueueResponse;
        list_messages(ListMessagesRequest) -> ListMessagesResponse;
        scan_ids(ScanIdsRequest) -> ScanIdsResponse;
        find_messages(FindMessagesRequest) -> FindMessagesResponse;
        purge(PurgeRequest) -> PurgeResponse;
        redrive(RedriveRequest) -> RedriveResponse;
        forecast(ForecastRequest) -> ForecastResponse;
        put_group(PutGroupRequest) -> PutGroupResponse;
        list_groups(ListGroupsRequest) -> ListGroupsResponse;
        put_recurring(PutRecurringRequest) -> PutRecurringResponse;
        list_recurring(ListRecurringRequest) -> ListRecurringResponse;
        delete_recurring(DeleteRecurringRequest) -> DeleteRecurringResponse;
        advance_clock(AdvanceClockRequest) -> AdvanceClockResponse;
        diagnose(DiagnoseRequest) -> DiagnoseResponse;
        apply_outbox(ApplyOutboxRequest) -> ApplyOutboxResponse;
        list_audit_events(ListAuditEventsRequest) -> ListAuditEventsResponse;
        erase(EraseRequest) -> EraseResponse;
    }
}

/// Carries Subscribe's responses past tonic's encoder, as an extension of the response. The
/// transport encodes them itself, for the reasons given in `transport/grpc/stream_body.rs`.
#[derive(Clone)]
pub struct StreamedResponses(Arc<Mutex<Option<Responses>>>);

impl StreamedResponses {
    pub fn take(self) -> Option<Responses> {
        self.0.lock().take()
    }
}
