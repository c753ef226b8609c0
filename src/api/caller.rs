//! Who is making a call.

use std::net::SocketAddr;

use http::{HeaderMap, HeaderValue};

use crate::{
    domain::{access::Access, message::Payload},
    store::acting_as,
};

/// An authenticated caller, and the metadata of its call.
#[derive(Clone)]
pub struct Caller {
    pub access: Access,
    pub address: SocketAddr,
    pub metadata: HeaderMap,
}

impl Caller {
    /// Runs a handler, so that the history of the messages that it changes names this caller.
    pub fn acts<F: Future>(&self, handler: F) -> impl Future<Output = F::Output> + use<F> {
        acting_as(self.access.token_name(), handler)
    }

    /// Copies the call's trace context to a message, unless the message has one of its own.
    pub(super) fn add_trace_context(&self, payload: &mut Payload) {
        if let Some(Ok(parent)) = self.metadata.get("traceparent").map(HeaderValue::to_str)
            && !payload.headers.contains_key("traceparent")
        {
            payload.add_header_if_room("traceparent", parent);
            // The W3C's specification lets the list be split over several headers.
            let parts =
                self.metadata.get_all("tracestate").iter().filter_map(|part| part.to_str().ok());
            let state = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(",");
            if !state.is_empty() {
                payload.add_header_if_room("tracestate", &state);
            }
        }
    }
}
