//! What is stored about groups, and the index that finds messages by group or by tag.

use std::time::Duration;

use bytes::Bytes;

use crate::{
    domain::{group::GroupOverride, rate_limit::RateLimit, time::Time},
    store::schema::declare::*,
};

schema! {
    /// A value of the hash `groups`. A `GroupLevel` follows for each level that has waiting messages,
    /// and an empty one for `Level::RETURNED` if the group may have a `ReturnedPlace`.
    layout GroupState {
        /// What `blocked-groups` and `group-deadlines` say about the group.
        blocked: Blocked,
        waiting: u32,
        /// It counts deliveries, which can outlast their messages.
        running: u32,
        dead: u32,
        /// When its rate limit next allows a claim.
        next_claim_at: Time,
        /// An `Override`, or nothing.
        overrides: Counted<1>,
        /// The `GroupPlace` of a message that has come back from a lease, or nothing.
        returned: Counted<2>,
        /// The message that was claimed last.
        last_id: Counted<2>,
        /// The `EndpointHealth` of its own push endpoint, or nothing.
        health: Counted<1>,
    }

    codes Blocked [u8] {
        No = 0,
        Yes = 1,
        ForATime = 2,
    }

    layout GroupLevel {
        level: u8,
        /// The first due time. For messages whose window has been found closed, that is its opening.
        due: Time,
        /// Its score in the level's set of turns, or 0 if it is not there.
        turn: Time,
        served_at: Time,
    }

    /// A member of `group-order` is a group's name, a slash and this.
    layout GroupPlace {
        level: u8,
        due: Time,
        member: Rest,
    }

    /// It follows the slash in a second member for a message that has come back from a lease, if another of
    /// its group is in `GroupState::returned`.
    layout ReturnedPlace {
        /// `Level::RETURNED`.
        level: u8,
        sequence: u64,
        /// The message's `GroupPlace`.
        place: Rest,
    }

    /// A value of the hash `group-failures`.
    layout GroupFailure {
        /// When the first of the failures was.
        since: Time,
        count: u32,
        /// How many deliveries must succeed for the group to have recovered.
        successes_needed: u8,
        /// These two are as in `FailureRun`.
        tag_hashes: Counted<1>,
        error: Rest,
    }

    /// A concurrency or count of 0 is no limit, and a negative one leaves it to the queue's settings.
    layout Override {
        paused: bool,
        concurrency: i32,
        rate_count: i32,
        rate_per: Duration,
    }

    /// A member of `index` is one of these, a name and a separator, and then a `Member` with the sequence
    /// number that the message was accepted with. A group that has an override also has one with no `Member`.
    constants IndexPrefix {
        /// The separator is a slash, which no group contains.
        GROUP: &str = "g",
        /// The separator is the byte 0xFF, which no UTF-8 text contains.
        TAG: &str = "t",
        /// It comes before one of the others for a done message, whose number is then the time of its first Ack.
        DONE: &str = "d",
    }
}

const INHERITED: i32 = -1;

/// An override that changes nothing is stored as nothing.
pub fn write_override(overrides: GroupOverride) -> Bytes {
    if overrides == GroupOverride::default() {
        return Bytes::new();
    }
    let stored = |count: u32| i32::try_from(count).unwrap_or(i32::MAX);
    let count = overrides.rate_limit.map(|limit| limit.map_or(0, |limit| limit.count));
    Override::encode(&Override {
        paused: overrides.paused,
        concurrency: overrides.concurrency.map_or(INHERITED, stored),
        rate_count: count.map_or(INHERITED, stored),
        rate_per: overrides.rate_limit.flatten().map_or(Duration::ZERO, |limit| limit.per),
    })
    .into()
}

pub fn read_override(bytes: Bytes) -> Option<GroupOverride> {
    let Override { paused, concurrency, rate_count, rate_per: per } = Override::decode(bytes)?;
    let rate_limit =
        u32::try_from(rate_count).ok().map(|count| (count > 0).then_some(RateLimit { count, per }));
    Some(GroupOverride { paused, concurrency: concurrency.try_into().ok(), rate_limit })
}
