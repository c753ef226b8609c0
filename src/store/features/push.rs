//! The script calls of push on one partition, and the parts of other replies that concern it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;

use crate::{
    domain::{
        attributes::GroupName,
        error::Result,
        push::{
            allow_list::Fingerprint,
            settings::{DEFAULT_TIMEOUT, Destination},
            status::FailingEndpoint,
            url::PushUrl,
        },
        receipt::Receipt,
        time::Time,
    },
    store::{
        calls::partition::{Partition, StoreError},
        schema::{
            declare::{Binary, Joined},
            scripts::{
                delivery::{
                    Failure, FailureAction, PushClaim, ReceiptTag, StoredEndpoint, ids, tags,
                },
                push::{
                    ApproveEndpoint, EndpointReport, EndpointSign, FailingEndpointView, FinishPush,
                    PauseEndpoint, Undelivered,
                },
            },
            stored::push::{read_endpoint, read_push},
        },
    },
};

/// What becomes of a message after its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Acknowledge,
    /// It is tried again by its policy, and no sooner than this.
    Retry(Duration),
    DeadLetter,
    /// The server is stopping, or has no room for it. The message is due again at once, and uses no attempt.
    HandBack,
}

/// The end of one request.
pub struct PushResult {
    pub receipt: Receipt,
    pub verdict: Verdict,
    pub destination: Arc<Destination>,
    /// `None` if the request was given up.
    pub sign: Option<EndpointSign>,
    pub took: Duration,
    /// For how long the endpoint wants no request at all.
    pub pause: Duration,
    pub error: String,
}

impl StoredEndpoint {
    /// Returns `None` if its stored settings are damaged.
    pub fn url(&self) -> Option<PushUrl> {
        read_endpoint(&self.settings).map(|endpoint| endpoint.url)
    }
}

impl Partition {
    /// Calling it again with the same results does nothing more.
    pub async fn finish_push(&self, results: &[&PushResult]) -> Result<(), StoreError> {
        let (mut reports, mut undelivered, mut delivered) = (vec![], vec![], vec![]);
        for PushResult { receipt, verdict, destination, sign, took, pause, error } in results {
            let name = destination.owner.as_ref().map_or("", GroupName::as_str);
            reports.extend(sign.map(|sign| EndpointReport {
                lease_id: receipt.tag.lease_id,
                index: receipt.tag.index,
                sign,
                took: *took,
                pause: *pause,
                name: Bytes::copy_from_slice(name.as_bytes()),
                error: Bytes::copy_from_slice(error.as_bytes()),
            }));
            let (action, delay) = match *verdict {
                Verdict::Acknowledge => {
                    delivered.push(receipt);
                    continue;
                }
                Verdict::Retry(at_least) => (FailureAction::Retry, at_least),
                Verdict::DeadLetter => (FailureAction::DeadLetter, Duration::ZERO),
                Verdict::HandBack => (FailureAction::Postpone, Duration::ZERO),
            };
            undelivered.push(Undelivered {
                tag: ReceiptTag::encode(&receipt.into()).into(),
                id: receipt.id.as_str(),
                failure: Failure { action, delay, error, copied: None },
            });
        }
        let (reports, tags, ids) = (Joined::new(reports), tags(&delivered), ids(&delivered));
        self.run(&FinishPush { reports, undelivered, tags, ids }).await
    }

    /// Holds the queue's own endpoint back, for the pause that it has asked for in a reply.
    pub async fn pause_endpoint(&self, result: &PushResult) -> Result<(), StoreError> {
        self.run(&PauseEndpoint { took: result.took, pause: result.pause, error: &result.error })
            .await
    }

    /// Lets servers with this allow list claim for the endpoint, or records why the list refuses it.
    pub async fn approve_endpoint(
        &self,
        endpoint: &StoredEndpoint,
        allow_list: Fingerprint,
        refusal: Option<&str>,
    ) -> Result<(), StoreError> {
        let StoredEndpoint { name, settings } = endpoint;
        self.run(&ApproveEndpoint { name, settings, allow_list, refusal }).await
    }
}

/// Where the messages of one claim go.
pub struct Destinations {
    of_queue: Arc<Destination>,
    by_group: HashMap<String, Arc<Destination>>,
}

impl Destinations {
    pub fn new(claim: &PushClaim) -> Result<Self> {
        let push = read_push(&claim.of_queue);
        let timeout = push.as_ref().map_or(DEFAULT_TIMEOUT, |push| push.timeout);
        let mut by_group = HashMap::new();
        for StoredEndpoint { name, settings } in &claim.of_groups {
            let (owner, endpoint) =
                (Some(GroupName::new("group", name.clone())?), read_endpoint(settings));
            by_group.insert(name.clone(), Arc::new(Destination { owner, endpoint, timeout }));
        }
        let endpoint = push.and_then(|push| push.endpoint);
        Ok(Self { of_queue: Arc::new(Destination { owner: None, endpoint, timeout }), by_group })
    }

    pub fn of(&self, group: Option<&GroupName>) -> Arc<Destination> {
        group.and_then(|group| self.by_group.get(group.as_str())).unwrap_or(&self.of_queue).clone()
    }
}

pub fn failing_endpoint(view: FailingEndpointView, now: Time) -> Result<FailingEndpoint> {
    Ok(FailingEndpoint {
        group: GroupName::optional("group", view.name)?,
        url: read_endpoint(&view.settings).map(|it| it.url),
        failures: view.failures,
        since: view.since,
        next_probe: Some(view.next_probe).filter(|time| *time > now),
        has_asked_for_pause: view.has_asked_for_pause,
        last_error: view.error,
    })
}
