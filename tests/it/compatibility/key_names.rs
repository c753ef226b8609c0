//! The fixtures must hold every kind of key that a release can write.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{FORMAT_1, FORMAT_2, FORMAT_3, RELEASE_0_2_0};

const REGISTRY_KEYS: &str = "queues names names-2 meta copies";
const PARTITION_KEYS: &str = "
    meta due records bodies progress expiry leases lease-ends dead done done-times
    recurring recurring-bodies recurring-names ticks
    index grouped-due group-order groups group-deadlines blocked-groups
    turns-1 turns-2 turns-3 turns-4 turns-5
    endpoint-turns-1 endpoint-turns-2 endpoint-turns-3 endpoint-turns-4 endpoint-turns-5
    endpoints failing-endpoints held windows window-order history history-times
    pages page-order page-index page-deadlines damaged-pages";

const ADDED_BY_FORMAT_3: &str = "
    ended-tags ended-index ended-times failing-groups group-failures stale-pages
    open-digests items item-ids ended-digests dead-copies dead-copy-bodies";

/// Returns the names of the registry's keys and of the partitions'.
fn names(fixtures: &[&str]) -> (BTreeSet<String>, BTreeSet<String>) {
    let fixtures =
        Vec::from_iter(fixtures.iter().map(|text| serde_json::from_str::<Value>(text).unwrap()));
    let (mut registry, mut partition) = (BTreeSet::new(), BTreeSet::new());
    for key in fixtures.iter().flat_map(|fixture| fixture["keys"].as_object().unwrap().keys()) {
        match key.split_once("}:").unwrap() {
            ("delayq:{registry", name) => registry.insert(name.into()),
            (_, name) => partition.insert(name.into()),
        };
    }
    (registry, partition)
}

fn set(names: &str) -> BTreeSet<String> {
    names.split_whitespace().map(Into::into).collect()
}

#[test]
fn the_fixtures_hold_every_key_of_release_0_2_0() {
    assert_eq!(
        names(&[FORMAT_1, FORMAT_2, RELEASE_0_2_0]),
        (set(REGISTRY_KEYS), set(PARTITION_KEYS))
    );
}

/// It has no damage. The fixture of 0.2.0 has a damaged page, which is stored in the same way.
#[test]
fn the_fixture_of_format_3_holds_every_key_of_a_sound_store() {
    let partition = &(&set(PARTITION_KEYS) | &set(ADDED_BY_FORMAT_3)) - &set("damaged-pages");
    assert_eq!(names(&[FORMAT_3]), (set("queues names meta copies audit"), partition));
}
