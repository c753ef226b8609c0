//! The scripts that record what has become of push requests and their endpoints.

use std::time::Duration;

use bytes::Bytes;

use super::delivery::{Failure, ReceiptTag};
use crate::{
    domain::{push::allow_list::Fingerprint, receipt::LeaseId, time::Time},
    store::schema::declare::*,
};

schema! {
    reply FailingEndpointView {
        name: String,
        settings: Bytes,
        failures: u32,
        since: Time,
        next_probe: Time,
        has_asked_for_pause: bool,
        error: String,
    }

    script ApproveEndpoint<'a> ["push/approve_endpoint", Transaction, Ack, Run -> ()] {
        name: &'a str,
        /// The settings that were checked.
        settings: &'a [u8],
        allow_list: Fingerprint,
        /// Why the list refuses the URL, unless it permits it.
        refusal: Option<&'a str>,
    }

    script PauseEndpoint<'a> ["push/pause_endpoint", Transaction, Ack, Run -> ()] {
        /// How long the request took whose reply asked for the pause.
        took: Duration,
        pause: Duration,
        error: &'a str,
    }

    script FinishPush<'a> ["push/finish_push", Transaction, Deliver, Run -> ()] {
        /// One for each request that says something about its endpoint.
        reports: Joined<EndpointReport>,
        undelivered: Vec<Undelivered<'a>>,
        /// The receipts of the messages that were delivered.
        tags: Joined<ReceiptTag>,
        ids: Spread<'a>,
    }

    layout EndpointReport {
        /// This and the next identify the delivery.
        lease_id: LeaseId,
        index: u8,
        sign: EndpointSign,
        took: Duration,
        /// For how long the endpoint wants no request at all.
        pause: Duration,
        name: Counted<1>,
        error: Counted<2>,
    }

    /// What a request has shown about its endpoint.
    codes EndpointSign [char] {
        Down = 'd',
        Works = 'w',
        /// It answered with an error, whose cause may be the endpoint or the message.
        Unclear = 'u',
    }

    map Undelivered<'a> {
        /// A `ReceiptTag`.
        tag: Bytes,
        id: &'a str,
        failure: Failure<'a>,
    }
}
