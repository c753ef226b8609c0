//! Checks that each item is in exactly one digest, that each death is reported, and that each replay is delivered.

use std::collections::{BTreeSet, HashMap};

use super::report::Report;

#[derive(Clone, Debug)]
pub struct DigestDelivery {
    pub items: Vec<String>,
    pub uid: String,
    pub arrived: u64,
}

#[derive(Clone, Default)]
pub struct DigestHistory {
    /// For each item, the digest that its response named. An item's id is its producer and a rising number.
    pub accepted: HashMap<String, String>,
    pub deliveries: HashMap<String, Vec<DigestDelivery>>,
    /// How often a worker was told that it had made each digest a dead letter.
    pub deaths: HashMap<String, usize>,
    /// This includes the deaths whose reply was lost.
    pub deaths_in_redis: u64,
    /// The id of each dead letter, with that of a copy.
    pub pulled_copies: BTreeSet<(String, String)>,
    pub pushed_copies: BTreeSet<(String, String)>,
    /// Each digest that was replayed, with when that was asked for.
    pub replays: Vec<(String, u64)>,
}

pub fn check_digests(history: &DigestHistory, report: &mut Report) {
    let (found, mut digests_of) = (&mut report.violations, HashMap::<_, Vec<_>>::new());
    for (id, seen) in &history.deliveries {
        let first = &seen[0];
        found.digest_changed +=
            seen.iter().filter(|it| (&it.items, &it.uid) != (&first.items, &first.uid)).count()
                as u64;
        let mut latest = HashMap::new();
        for item in &first.items {
            digests_of.entry(item).or_default().push(id);
            let (producer, number) = item.split_once('-').unwrap();
            let number: u64 = number.parse().unwrap();
            found.items_out_of_order += u64::from(latest.insert(producer, number) > Some(number));
        }
    }
    for (item, digest) in history
        .accepted
        .iter()
        .filter(|(item, digest)| digests_of.get(item) != Some(&vec![*digest]))
    {
        println!(
            "item {item} was accepted into {digest}, and delivered in {:?}",
            digests_of.get(item)
        );
        found.items_not_in_one_digest += 1;
    }
    for copies in [&history.pulled_copies, &history.pushed_copies] {
        for (id, deaths) in &history.deaths {
            let told = copies.range((id.clone(), String::new())..).take_while(|copy| copy.0 == *id);
            found.deaths_unreported += deaths.saturating_sub(told.count()) as u64;
        }
        found.deaths_unreported += history.deaths_in_redis.saturating_sub(copies.len() as u64);
    }
    for (id, asked) in &history.replays {
        found.replays_lost +=
            u64::from(history.deliveries[id].iter().all(|seen| seen.arrived < *asked));
    }
    (report.items, report.digests) = (history.accepted.len(), history.deliveries.len());
    (report.deaths, report.replays) = (history.deaths_in_redis, history.replays.len());
}

#[test]
fn each_kind_of_violation_is_found() {
    let delivery = |items: &[&str]| DigestDelivery {
        items: items.iter().map(|it| it.to_string()).collect(),
        uid: "u".into(),
        arrived: 1,
    };
    let history = DigestHistory {
        accepted: [("0-0", "a"), ("0-1", "a"), ("0-2", "b"), ("0-3", "b")]
            .map(|(item, id)| (item.into(), id.into()))
            .into(),
        deliveries: [
            ("a".into(), vec![delivery(&["0-1", "0-0"])]),
            ("b".into(), vec![delivery(&["0-1", "0-2"]), delivery(&["0-2"])]),
        ]
        .into(),
        deaths: [("a".into(), 1)].into(),
        pulled_copies: [("a".into(), "u-1".into())].into(),
        replays: vec![("a".into(), 2)],
        ..Default::default()
    };
    let mut report = Report::default();
    check_digests(&history, &mut report);
    let found = report.violations;
    let counts = [
        found.items_not_in_one_digest,
        found.digest_changed,
        found.items_out_of_order,
        found.deaths_unreported,
        found.replays_lost,
    ];
    assert_eq!(counts, [2, 1, 1, 1, 1]);
}
