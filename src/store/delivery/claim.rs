//! Claims due messages from one partition, and releases or recounts the leases.

use std::{sync::Arc, time::Duration};

use crate::{
    domain::{
        error::Result,
        limits::MIB,
        message::{Delivery, Message, State},
        names::MessageId,
        push::allow_list::Fingerprint,
        receipt::{DeliveryTag, LeaseId},
        subscriber::{Holder, SubscriberKind},
        time::Time,
        uid::Acceptance,
    },
    store::{
        calls::partition::{Partition, StoreError},
        features::push::Destinations,
        redis::reply,
        schema::{
            declare::Binary,
            keys::Features,
            scripts::{
                delivery::StoredEndpoint,
                delivery::{
                    self as scripts, Claimed, Offer, ReconcileLeases, Release, Renew, Renewal,
                },
                windows::StaleWindow,
            },
            stored::{
                payload::read_payload,
                record::{Progress, Record},
                settings::read_names,
            },
        },
    },
};

/// A claim takes at most this many bytes of a response, or one message.
pub const CLAIM_BYTES: usize = MIB;

/// One subscriber's part of a claim: it can take `credit` messages under a new lease.
#[derive(Clone, Debug)]
pub struct ClaimRequest {
    pub lease_id: LeaseId,
    /// At most `MAX_SCRIPT_ITEMS`.
    pub credit: usize,
    /// How much of `credit` is for messages that would have to wait for a handler.
    pub prefetch: usize,
    /// If it is set, at most this many of them may go to the queue's own push endpoint.
    pub own_endpoint_credit: Option<usize>,
    /// No subscriber is idle, so a message that must be delivered alone is to be put off for a moment.
    pub puts_off_isolated: bool,
    pub lease: Duration,
    pub kind: SubscriberKind,
    pub holder: Holder,
    pub actor: Arc<str>,
}

#[derive(Default)]
pub struct Claim {
    /// Redis's time during the claim.
    pub now: Time,
    /// When there may be something to claim again.
    pub next: Option<Time>,
    /// The kind of subscriber that the queue serves. Requests of another kind got nothing.
    pub serves: SubscriberKind,
    /// The deliveries for each request, in order. Requests at the end that got nothing may be
    /// missing.
    pub shares: Vec<Vec<Delivery>>,
    /// Messages that were leased, but whose payload cannot be decoded.
    pub unreadable: Vec<(DeliveryTag, MessageId)>,
    /// Messages that the script made dead letters, because their records are missing or damaged.
    pub quarantined: Vec<MessageId>,
    /// The next message can only be claimed by requests whose holder is not `Holder::Shared`.
    pub needs_isolation: bool,
    /// The queue limits the concurrency of groups, so requests for `auto_ack` got nothing.
    pub refuses_auto_ack: bool,
    /// The next messages may not be held in advance.
    pub refuses_prefetch: bool,
    /// The push endpoints whose messages were passed over until this server has checked their URLs.
    pub unapproved: Vec<StoredEndpoint>,
    /// The windows whose messages were passed over until `put_timelines` has been called for them.
    pub stale_windows: Vec<StaleWindow>,
}

impl Partition {
    /// `isolating` is `Claim::needs_isolation` from the previous claim. It makes the script look at
    /// the next message even if it has no credit to take it. Without `allow_list`, every push endpoint
    /// counts as approved.
    pub async fn claim(
        &self,
        requests: &[ClaimRequest],
        isolating: bool,
        allow_list: Option<Fingerprint>,
    ) -> Result<Claim, StoreError> {
        let offers = requests.iter().map(|request| Offer {
            lease_id: request.lease_id,
            credit: request.credit,
            prefetch: request.prefetch,
            length: request.lease,
            kind: request.kind,
            holder: request.holder,
            actor: &request.actor[..request.actor.floor_char_boundary(u8::MAX.into())],
        });
        let script = scripts::Claim {
            offers: offers.collect(),
            max_bytes: CLAIM_BYTES,
            is_isolating: isolating,
            puts_off_isolated: requests.iter().any(|request| request.puts_off_isolated),
            allow_list,
            own_endpoint_credit: requests.iter().find_map(|request| request.own_endpoint_credit),
        };
        let (claimed, now) = self.run_with(&script, Features::NONE).await?;
        Ok(read_claim(claimed, requests, now)?)
    }

    /// Undoes a claim that no subscriber has seen.
    pub async fn release(&self, lease_id: LeaseId) -> Result<(), StoreError> {
        self.run(&Release { lease_id, has_failed_copies: false }).await
    }

    /// Undoes a fan-out's claim whose copies were refused. Unlike a Nack, that takes no memory.
    pub async fn release_uncopied(&self, lease_id: LeaseId) -> Result<(), StoreError> {
        self.run(&Release { lease_id, has_failed_copies: true }).await
    }

    /// Makes each lease last at least the given time from now, unless it has ended.
    pub async fn renew(&self, leases: &[(LeaseId, Duration)]) -> Result<(), StoreError> {
        let renewals = leases.iter().map(|&(lease_id, length)| Renewal { lease_id, length });
        self.run(&Renew { renewals: renewals.collect() }).await
    }

    /// Recounts leases, which sends a notice for each. The work is bounded, so this returns how many of
    /// `lease_ids` it got through.
    pub async fn reconcile_leases(&self, lease_ids: &[LeaseId]) -> Result<usize, StoreError> {
        self.run(&ReconcileLeases { lease_ids: lease_ids.into() }).await
    }
}

fn read_claim(claimed: Claimed, requests: &[ClaimRequest], now: Time) -> Result<Claim> {
    let copy_to = read_names(&claimed.copy_to.unwrap_or_default());
    let destinations = claimed.push.as_ref().map(Destinations::new).transpose()?;
    let mut claim = Claim {
        now,
        next: Some(claimed.next_claim).filter(|next| *next < Time::LAST),
        serves: SubscriberKind::served(&copy_to, destinations.is_some()),
        quarantined: claimed.quarantined,
        needs_isolation: claimed.needs_isolation,
        refuses_auto_ack: claimed.refuses_auto_ack,
        refuses_prefetch: claimed.refuses_prefetch,
        stale_windows: claimed.stale_windows,
        unapproved: claimed.push.map(|push| push.unapproved).unwrap_or_default(),
        ..Claim::default()
    };
    let mut extras = claimed.extras.into_iter().peekable();
    let mut taken = (1..).zip(claimed.ids.into_iter().zip(claimed.records));
    for (request, share) in requests.iter().zip(claimed.shares) {
        let mut deliveries = Vec::with_capacity(share);
        for (index, (position, (id, record))) in taken.by_ref().take(share).enumerate() {
            let extra = extras.next_if(|extra| extra.position == position).unwrap_or_default();
            let record = Record::decode(record).ok_or_else(reply::unexpected)?;
            let sequence = record.head.sequence;
            let tag = DeliveryTag { lease_id: request.lease_id, index: index as u8, sequence };
            let Some(payload) = read_payload(extra.payload.unwrap_or(record.payload)) else {
                claim.unreadable.push((tag, id));
                continue;
            };
            let mut message = Message {
                id,
                payload,
                attributes: record.fields.attributes(),
                acceptance: Acceptance(record.fields.accepted.unwrap_or(sequence)),
                due: record.head.due,
                created: record.head.created,
                state: State::Leased,
                ended: None,
                lease: None,
                attempt: 1,
                last_error: String::new(),
                retry: record.retry,
                expires: record.expires,
                seen: true,
                first_in_group: false,
                is_kept: false,
                deaths: 0,
                remaining: None,
                deadline: None,
                window: None,
            };
            let mut targets = copy_to.clone();
            if let Some(progress) = extra.progress.and_then(Progress::decode) {
                let copied = read_names(&progress.copied);
                targets.retain(|target| !copied.contains(target));
                message.attempt = progress.attempts.saturating_add(1);
                message.last_error = String::from_utf8_lossy(&progress.error).into_owned();
                // A copy gets the original due time, however long its target has held it up.
                if request.kind != SubscriberKind::FanOut {
                    message.due = progress.due;
                }
            }
            let destination =
                destinations.as_ref().map(|it| it.of(message.attributes.group.as_ref()));
            deliveries.push(Delivery {
                message,
                tag,
                lease_end: now + request.lease,
                targets,
                destination,
            });
        }
        claim.shares.push(deliveries);
    }
    Ok(claim)
}
