//! Says for each thing that is stored how a backup and an erasure deal with it, so that no new one is overlooked.

use std::collections::BTreeSet;

use crate::store::schema::{
    declare::{Declared, Shape},
    keys::{Features, REGISTRY_KEYS},
    stored::partition::Meta,
};

/// How a backup deals with the keys.
const BACKUP: [(&str, &str); 3] = [
    (
        "An entry carries it.",
        "meta records bodies progress done recurring recurring-bodies ticks groups endpoints failing-endpoints \
         windows history pages open-digests items item-ids ended-digests dead-copies dead-copy-bodies ended-tags \
         dead queues audit",
    ),
    (
        "A restore makes it from the entries.",
        "due expiry done-times recurring-names index ended-index ended-times grouped-due group-order \
         group-deadlines blocked-groups turns endpoint-turns held window-order history-times page-order page-index \
         page-deadlines names copies",
    ),
    (
        "It ends with the store.",
        "leases lease-ends failing-groups group-failures damaged-pages stale-pages",
    ),
];

/// How an erasure deals with them. `tests/it/messages/erasure.rs` searches every key for what it has erased.
const ERASURE: [(&str, &str); 3] = [
    (
        "Ending a message removes its entries.",
        "due records bodies progress expiry dead index grouped-due group-order held window-order page-index \
         open-digests",
    ),
    (
        "Erase has a step for it.",
        "meta leases lease-ends done done-times recurring recurring-bodies recurring-names ticks ended-tags \
         ended-index ended-times groups endpoints history history-times pages stale-pages items item-ids \
         ended-digests dead-copies dead-copy-bodies group-failures",
    ),
    (
        "It has no id, body, header, error or tag.",
        "group-deadlines blocked-groups turns endpoint-turns failing-endpoints windows page-order page-deadlines \
         damaged-pages failing-groups queues names copies audit",
    ),
];

/// How a backup deals with the fields of `meta`.
const META: [(&str, &str); 3] = [
    (
        "An entry carries it.",
        "SEQUENCE FAILOVER_AT DEAD_COPY_TARGET NEXT_CLAIM_AT SKIPPED_AT EARLIER OUTBOX UNTAGGED_BEFORE",
    ),
    (
        "A restore makes it from the entries.",
        "FORMAT GENERATION REVISION SETTINGS FEATURES NEXT_DEADLINE REPLICATION_ID LIMITED_GROUPS UNORDERED_GROUPS \
         ENDPOINTS WINDOWS GROUPED_WITH_WINDOW LAST_PAGE PACKING_PASS",
    ),
    (
        "It ends with the store.",
        "SEALED CLOSED TRANSFER FILLED_BY REVOKED CONFIRMED_AT REMOVED BODIES_DROPPED_UNTIL COPY_FAILED_AT \
         DEAD_COPIES_WAIT_UNTIL DEAD_COPY_ERROR PROMISED_SLICE WAITING_SERVERS REFRESH_AFTER LAST_GROUP_CLAIM \
         UNGROUPED_SERVED_AT PROBE_CLOCK CLOSED_LISTS LIST_CLOSED_AT PACKING_PAUSED_UNTIL UNLISTED_PAGES_AFTER \
         ACTIVE_AT FAILED FAILURE_RUN SNAPSHOTS PACED_AT",
    ),
];

fn listed(table: [(&str, &'static str); 3]) -> BTreeSet<&'static str> {
    table.iter().flat_map(|(_, names)| names.split_whitespace()).collect()
}

#[test]
fn backups_and_erasure_deal_with_every_key() {
    let keys = Features::ALL.keys().chain(REGISTRY_KEYS.iter().copied());
    let keys = BTreeSet::from_iter(
        keys.map(|key| key.trim_end_matches(char::is_numeric).trim_end_matches('-')),
    );
    assert_eq!(listed(BACKUP), keys);
    assert_eq!(listed(ERASURE), keys);
}

#[test]
fn backups_deal_with_every_field_of_meta() {
    let Shape::Constants(fields) = Meta::shape() else { panic!("Meta has constants") };
    assert_eq!(listed(META), fields.into_iter().map(|(name, _)| name).collect());
}
