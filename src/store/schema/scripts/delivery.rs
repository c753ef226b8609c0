//! The scripts that lease messages and end their deliveries.

use std::time::Duration;

use bytes::Bytes;

use super::windows::StaleWindow;
use crate::{
    domain::{
        names::MessageId,
        push::allow_list::Fingerprint,
        receipt::{LeaseId, Receipt},
        subscriber::{Holder, SubscriberKind},
        time::Time,
    },
    store::schema::declare::*,
};

/// Positions in a list of the arguments, in order and counted from 1.
pub type Positions = Vec<usize>;

schema! {
    script Claim<'a> ["delivery/claim", Transaction, Deliver, Run -> Claimed] {
        /// With no offers, the script only reports when to claim next.
        offers: Vec<Offer<'a>>,
        /// The most bytes to take. The first message is taken whatever its size.
        max_bytes: usize,
        /// The caller knows that the first due message had to be delivered alone.
        is_isolating: bool,
        /// It has no idle subscriber, so such messages are to be put off for a moment.
        puts_off_isolated: bool,
        /// The fingerprint of the caller's allow list. Without it, every push endpoint counts as approved.
        allow_list: Option<Fingerprint>,
        /// The most messages to take for the queue's own push endpoint.
        own_endpoint_credit: Option<usize>,
    }

    /// One subscriber's room for a new lease.
    map Offer<'a> {
        lease_id: LeaseId,
        /// How many messages it can take.
        credit: usize,
        /// How many of those would have to wait for a handler.
        prefetch: usize,
        length: Duration,
        kind: SubscriberKind,
        holder: Holder,
        actor: &'a str,
    }

    codes_of SubscriberKind [char] {
        Client = 'c',
        FanOut = 'f',
        Push = 'p',
    }

    reply Claimed {
        next_claim: Time,
        copy_to: Option<Bytes>,
        /// How many messages each offer got. Offers at the end that got nothing may be missing.
        shares: Vec<usize>,
        ids: Vec<MessageId>,
        records: Vec<Bytes>,
        extras: Vec<Extra>,
        /// The messages that have been made dead letters, because their records are missing or damaged.
        quarantined: Vec<MessageId>,
        /// The next message must be delivered alone.
        needs_isolation: bool,
        refuses_auto_ack: bool,
        /// The next messages may not be held in advance.
        refuses_prefetch: bool,
        stale_windows: Vec<StaleWindow>,
        push: Option<PushClaim>,
    }

    /// What a claimed message stores outside its record.
    #[derive(Default)]
    reply Extra {
        /// Its position in `ids`, counted from 1.
        position: usize,
        progress: Option<Bytes>,
        payload: Option<Bytes>,
    }

    /// Where the messages of one claim go.
    reply PushClaim {
        /// The settings of the queue's endpoint.
        of_queue: Bytes,
        /// The groups' endpoints that the claimed messages go to.
        of_groups: Vec<StoredEndpoint>,
        /// The endpoints whose messages were passed over until the caller has checked their URLs.
        unapproved: Vec<StoredEndpoint>,
    }

    #[derive(Clone, PartialEq, Eq, Hash)]
    reply StoredEndpoint {
        /// The group whose endpoint it is, or nothing for the queue's.
        name: String,
        settings: Bytes,
    }

    /// A receipt without its message's id.
    layout ReceiptTag {
        lease_id: LeaseId,
        index: u8,
        sequence: u64,
    }

    /// This and the next two reply with the receipts that are stale.
    script Ack<'a> ["delivery/ack", Transaction, Ack, Run -> Positions] {
        tags: Joined<ReceiptTag>,
        ids: Spread<'a>,
        /// If the receipts may be those of one whole lease, their members as it stores them.
        whole_lease: Option<Bytes>,
    }

    script Nack<'a> ["delivery/nack", Transaction, Deliver, Run -> Positions] {
        tags: Joined<ReceiptTag>,
        ids: Spread<'a>,
        failure: Failure<'a>,
    }

    script Extend<'a> ["delivery/extend", Transaction, Deliver, Run -> Positions] {
        tags: Joined<ReceiptTag>,
        ids: Spread<'a>,
        /// How long from now the deliveries are to last.
        length: Duration,
    }

    map Failure<'a> {
        action: FailureAction,
        delay: Duration,
        error: &'a str,
        /// The fan-out targets that got their copy during this delivery, each after a space.
        copied: Option<String>,
    }

    codes FailureAction [char] {
        /// Retry by the policy, but no sooner than the delay.
        Retry = 'r',
        RetryAfterDelay = 'w',
        Postpone = 'p',
        DeadLetter = 'd',
        Release = 'b',
    }

    script Release ["delivery/release", Transaction, Ack, Run -> ()] {
        lease_id: LeaseId,
        /// It is a fan-out's lease, whose copies were refused.
        has_failed_copies: bool,
    }

    script Renew ["delivery/renew", Transaction, Deliver, Run -> ()] {
        renewals: Vec<Renewal>,
    }

    map Renewal {
        lease_id: LeaseId,
        /// How long from now the lease is to last.
        length: Duration,
    }

    /// It replies with how many of the leases it has counted.
    script ReconcileLeases ["delivery/reconcile_leases", Transaction, Ack, Run -> usize] {
        lease_ids: Vec<LeaseId>,
    }
}

impl From<&Receipt> for ReceiptTag {
    fn from(Receipt { tag, .. }: &Receipt) -> Self {
        Self { lease_id: tag.lease_id, index: tag.index, sequence: tag.sequence }
    }
}

/// Returns, for each of `count` items, whether `positions` leaves it out.
pub fn unlisted(positions: &[usize], count: usize) -> Vec<bool> {
    let mut listed = positions.iter().peekable();
    (1..=count).map(|position| listed.next_if_eq(&&position).is_none()).collect()
}

pub fn tags(receipts: &[&Receipt]) -> Joined<ReceiptTag> {
    Joined::new(receipts.iter().map(|&receipt| receipt.into()))
}

pub fn ids<'a>(receipts: &[&'a Receipt]) -> Spread<'a> {
    receipts.iter().map(|receipt| receipt.id.as_str()).collect()
}
