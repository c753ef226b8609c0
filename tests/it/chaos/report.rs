//! What the checkers find in a history.

use std::collections::BTreeMap;

/// How many times each guarantee was broken.
#[derive(Debug, Default, PartialEq)]
pub struct Violations {
    pub early: u64,
    pub lost: u64,
    pub two_holders: u64,
    pub out_of_order: u64,
    pub delivered_after_cancelled: u64,
    pub cancelled_though_seen: u64,
    pub over_the_rate: u64,
    pub ticks_missing_or_doubled: u64,
    pub dead_though_innocent: u64,
    pub over_a_group_limit: u64,
    pub out_of_order_in_a_group: u64,
    pub groups_left_blocked: u64,
    pub survived_cancel_by_tag: u64,
    pub sent_to_the_wrong_endpoint: u64,
    pub webhook_id_changed: u64,
    pub outside_its_window: u64,
    pub delivered_while_held: u64,
    pub update_undone: u64,
    pub items_not_in_one_digest: u64,
    pub digest_changed: u64,
    pub items_out_of_order: u64,
    pub deaths_unreported: u64,
    pub replays_lost: u64,
}

#[derive(Debug, Default)]
pub struct Report {
    pub violations: Violations,
    pub messages: usize,
    pub faults: usize,
    pub cancelled: u64,
    pub ticks: u64,
    pub order_checked: u64,
    pub order_checked_during_faults: u64,
    /// Messages of the plain queue that others passed while a claim on them was being released.
    pub passed_during_a_release: u64,
    /// Deliveries that no Nack asked for.
    pub duplicates: u64,
    /// These two follow a claim that `LoseFileEnd` has destroyed.
    pub two_holders_after_a_destroyed_claim: u64,
    pub over_a_group_limit_after_a_destroyed_claim: u64,
    pub group_order_checked: u64,
    pub cancelled_by_tag: u64,
    pub with_a_window: u64,
    pub held: u64,
    pub updated: u64,
    pub items: usize,
    pub digests: usize,
    pub deaths: u64,
    pub replays: usize,
    pub pushed: u64,
    pub push_order_checked: u64,
    pub poison_messages: u64,
    /// Messages that had their last attempt alone, and lost it to an injected fault.
    pub last_attempts_lost_to_a_fault: u64,
    /// For each kind of fault, the median and the maximum of the longest delay that each such fault
    /// caused.
    pub recovery_ms: BTreeMap<String, String>,
}
