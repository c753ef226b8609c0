//! Bounds the memory of the requests that are under way.

use std::{sync::Arc, time::Duration};

use bytes::{Bytes, BytesMut};
use http_body::Body as _;
use http_body_util::{BodyExt, Full};
use tokio::{sync::Semaphore, time::timeout};
use tonic::{Code, Status, body::Body};

use super::{
    middleware::{Call, Handler, Middleware, Response, early_status},
    stream_body::FRAME_HEADER_BYTES,
};
use crate::{
    api::request_memory::RequestMemory,
    domain::{error::Error, limits, limits::MIB},
};

const BUDGET_BYTES: usize = 64 * MIB;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// The RPCs that finish or remove work, or that an operator needs in order to end an overload.
/// They have a budget of their own, so that a flood of other calls cannot shut them out.
const DRAINING: [&str; 20] = [
    "Ack",
    "Nack",
    "Extend",
    "Cancel",
    "CancelBatch",
    "CancelByTag",
    "PutGroup",
    "ListGroups",
    "Pull",
    "Subscribe",
    "ListQueues",
    "GetQueue",
    "CreateQueue",
    "UpdateQueue",
    "DeleteQueue",
    "Purge",
    "Redrive",
    "Erase",
    "DeleteRecurring",
    "AdvanceClock",
];

/// Reads each request whole before passing it on, and charges it to a budget until the response
/// starts. So it suits only RPCs that take a single request.
pub struct RequestBudget {
    draining: Arc<Semaphore>,
    other: Arc<Semaphore>,
}

impl Default for RequestBudget {
    fn default() -> Self {
        let budget = || Arc::new(Semaphore::new(BUDGET_BYTES));
        Self { draining: budget(), other: budget() }
    }
}

impl Middleware for RequestBudget {
    async fn handle(&self, call: &mut Call, inner: &impl Handler) -> Result<Response, Status> {
        let method = call.request.uri().path().rsplit('/').next().unwrap_or_default();
        let budget = if DRAINING.contains(&method) { &self.draining } else { &self.other };
        let mut memory = RequestMemory::new(budget.clone())?;
        let too_slow =
            |_| Error::invalid("request", format!("did not arrive within {READ_TIMEOUT:?}"));
        let reading = read(call.request.body_mut(), &mut memory);
        let bytes = timeout(READ_TIMEOUT, reading).await.map_err(too_slow)??;

        *call.request.body_mut() = Body::new(Full::new(bytes));
        let (response, decoded) = memory.scope(inner.respond(call)).await;
        // These are tonic's codes for a request that is too large, before and after decompression.
        // Clients retry RESOURCE_EXHAUSTED, and that could never help here.
        if !decoded && matches!(early_status(&response), Code::OutOfRange | Code::ResourceExhausted)
        {
            return Err(too_large().into());
        }
        Ok(response)
    }
}

/// Charges for bytes as they arrive, so that merely announcing a large request costs nothing.
async fn read(body: &mut Body, memory: &mut RequestMemory) -> Result<Bytes, Status> {
    // Chunks that must wait for more are copied, since each keeps the connection's read buffer alive.
    let mut buffer = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame?.into_data() else { continue };
        let length = buffer.len() + chunk.len();
        if length > FRAME_HEADER_BYTES + limits::REQUEST_BYTES {
            return Err(too_large().into());
        }
        memory.cover(length)?;
        if buffer.is_empty() && body.is_end_stream() {
            return Ok(chunk);
        }
        buffer.extend_from_slice(&chunk);
    }
    Ok(buffer.freeze())
}

pub fn too_large() -> Error {
    Error::invalid("request", format!("must be at most {} bytes", limits::REQUEST_BYTES))
}
