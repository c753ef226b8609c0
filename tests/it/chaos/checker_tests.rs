//! The checker finds each kind of violation when one is injected into a clean history.

use super::{checker::check, history::*, report::Violations};
use crate::support::CancelOutcome::Cancelled;

const DUE: u64 = 100_000_000;

fn seen(queue: &'static str, claimed: u64) -> Received {
    let (arrived, answer) = (claimed + 100, Some(Answer::Ack));
    Received {
        queue,
        claimed,
        arrived,
        due: claimed - 1,
        attempt: 1,
        is_first: true,
        has_body: false,
        answer,
    }
}

/// A history with messages 0 to 19 on time and in order, one rate-limited message, one fanned out,
/// two in an ordered group, two that are pushed in order, one with a window, and one tick.
fn clean() -> History {
    let mut history = History { rate_limit: 1, ticks: (0, 0, 1), ..History::default() };
    let mut add = |id: String, queue, due, queues: &[&'static str]| {
        history.messages.insert(
            id.clone(),
            Scheduled {
                queue,
                requested: 1,
                accepted: 2,
                due,
                open_parity: (queue == TIMED).then(|| minute_parity(due)),
                ..Scheduled::default()
            },
        );
        history.deliveries.insert(id, queues.iter().map(|queue| seen(queue, due + 10)).collect());
    };
    (0..20).for_each(|n| add(n.to_string(), PLAIN, DUE + 1_000 * n, &[PLAIN]));
    add("g/0".into(), ORDERED, DUE, &[ORDERED]);
    add("g/1".into(), ORDERED, DUE + 1_000, &[ORDERED]);
    add("timed".into(), TIMED, DUE, &[TIMED]);
    add("paced".into(), RATE_LIMITED, DUE, &[RATE_LIMITED]);
    add("fanned".into(), FAN_OUT, DUE, &TARGETS);
    add("p/0".into(), PUSHED_IN_ORDER, DUE, &[]);
    add("p/1".into(), PUSHED_IN_ORDER, DUE + 1_000, &[]);
    history.webhooks.insert("p/0".into(), vec![webhook(DUE + 10, "0")]);
    history.webhooks.insert("p/1".into(), vec![webhook(DUE + 1_010, "1")]);
    history.deliveries.insert("beat@1970-01-01T00:00:00Z".into(), vec![seen(TICKS, 1)]);
    history
}

fn webhook(arrived: u64, id: &str) -> Webhook {
    Webhook {
        arrived,
        due: arrived - 10,
        webhook_id: id.into(),
        is_for_its_endpoint: true,
        succeeded: Some(arrived + 100),
    }
}

fn webhooks(history: &mut History) -> &mut Vec<Webhook> {
    history.webhooks.get_mut("p/0").unwrap()
}

fn deliveries<'a>(history: &'a mut History, id: &str) -> &'a mut Vec<Received> {
    history.deliveries.get_mut(id).unwrap()
}

#[test]
fn each_injected_violation_is_found_and_nothing_else() {
    let finds = |corrupt: fn(&mut History), count: fn(&mut Violations) -> &mut u64| {
        let (mut history, mut expected) = (clean(), Violations::default());
        assert_eq!(check(&history).violations, expected);
        corrupt(&mut history);
        *count(&mut expected) = 1;
        assert_eq!(check(&history).violations, expected);
    };
    finds(|it| deliveries(it, "0")[0].arrived = DUE - 1, |it| &mut it.early);
    finds(
        |it| deliveries(it, "timed")[0] = seen(TIMED, DUE + 60_000_000),
        |it| &mut it.outside_its_window,
    );
    finds(
        |it| it.messages.get_mut("timed").unwrap().held = Some(DUE..2 * DUE),
        |it| &mut it.delivered_while_held,
    );
    finds(|it| deliveries(it, "0").clear(), |it| &mut it.lost);
    finds(|it| deliveries(it, "0")[0].answer = Some(Answer::Nack(DUE + 200)), |it| &mut it.lost);
    finds(|it| deliveries(it, "fanned").truncate(1), |it| &mut it.lost);
    finds(|it| deliveries(it, "0").push(seen(PLAIN, DUE + LEASE)), |it| &mut it.two_holders);
    finds(|it| deliveries(it, "0")[0] = seen(PLAIN, 2 * DUE), |it| &mut it.out_of_order);
    finds(
        |it| it.messages.get_mut("0").unwrap().cancel = Some((Cancelled, 2 * DUE)),
        |it| &mut it.cancelled_though_seen,
    );
    finds(
        |it| {
            it.messages.get_mut("0").unwrap().cancel = Some((Cancelled, DUE));
            it.faults.push(FaultPeriod { kind: Fault::KillPrimary, start: DUE, end: 2 * DUE });
        },
        |it| &mut it.delivered_after_cancelled,
    );
    finds(
        |it| drop(it.deliveries.insert("more".into(), vec![seen(RATE_LIMITED, DUE); 2])),
        |it| &mut it.over_the_rate,
    );
    finds(
        |it| {
            it.messages.get_mut("0").unwrap().cancel = Some((Cancelled, 2 * DUE));
            it.faults.push(FaultPeriod { kind: Fault::KillPrimary, start: DUE, end: 2 * DUE });
        },
        |it| &mut it.cancelled_though_seen,
    );
    finds(|it| it.dead.extend([("1".into(), DUE)]), |it| &mut it.dead_though_innocent);
    finds(|it| it.ticks.1 += 1_000_000, |it| &mut it.ticks_missing_or_doubled);
    finds(|it| deliveries(it, "g/0")[0].arrived = DUE + 2_000, |it| &mut it.over_a_group_limit);
    finds(
        |it| deliveries(it, "g/0")[0] = seen(ORDERED, 2 * DUE),
        |it| &mut it.out_of_order_in_a_group,
    );
    finds(|it| it.groups_left = 1, |it| &mut it.groups_left_blocked);
    finds(
        |it| it.messages.get_mut("g/0").unwrap().cancelled_by_tag = Some(DUE),
        |it| &mut it.survived_cancel_by_tag,
    );
    finds(|it| it.ticks.2 += 1, |it| &mut it.ticks_missing_or_doubled);
    finds(|it| webhooks(it)[0].arrived = DUE - 1, |it| &mut it.early);
    finds(|it| webhooks(it)[0].succeeded = None, |it| &mut it.lost);
    finds(|it| webhooks(it)[0].succeeded = Some(2 * DUE), |it| &mut it.out_of_order_in_a_group);
    finds(
        |it| webhooks(it)[0].is_for_its_endpoint = false,
        |it| &mut it.sent_to_the_wrong_endpoint,
    );
    finds(|it| webhooks(it).push(webhook(2 * DUE, "other")), |it| &mut it.webhook_id_changed);
    finds(
        |it| it.messages.get_mut("p/0").unwrap().cancel = Some((Cancelled, DUE)),
        |it| &mut it.delivered_after_cancelled,
    );
}

#[test]
fn deliveries_near_a_clock_step_are_checked_in_the_order_of_their_claims() {
    let (nacked, step) = (seen(PLAIN, DUE + 10), DUE + 2 * LEASE);
    let nacked = Received { answer: Some(Answer::Nack(nacked.arrived)), ..nacked };
    let two_holders = |faults: &[(Fault, u64)], later: &[Received]| {
        let mut history = clean();
        history.destroyed.push(DUE..DUE + 300_000);
        let window = |&(kind, start)| FaultPeriod { kind, start, end: start + 1_000_000 };
        history.faults.extend(faults.iter().map(window));
        *deliveries(&mut history, "0") = [later, std::slice::from_ref(&nacked)].concat();
        check(&history).violations.two_holders
    };
    let second = Received { attempt: 2, ..seen(PLAIN, DUE + 50_000) };

    // Redis forgets two attempts, so the third delivery is a first attempt again.
    let faults = [(Fault::LoseFileEnd, DUE), (Fault::StepClock, step)];
    let third = seen(PLAIN, DUE + STEP_MICROS);
    assert_eq!(two_holders(&faults, &[second.clone(), third.clone()]), 0);
    let overlapping = Received { attempt: 2, ..seen(PLAIN, third.claimed + 1_000) };
    assert_eq!(two_holders(&faults, &[second.clone(), third, overlapping]), 1);

    // The second claim is made while the clock is behind, so it seems to be the first.
    let behind = Received { claimed: second.claimed - STEP_MICROS, ..second };
    assert_eq!(two_holders(&[(Fault::StepClock, DUE + 1_000)], &[behind]), 0);
}

#[test]
fn a_clock_step_explains_a_dead_letter_only_if_its_last_lease_ran_during_the_step() {
    let start = DUE + 3 * STEP_MICROS;
    let unexplained = |kind, claimed| {
        let mut history = clean();
        history.faults.push(FaultPeriod { kind, start, end: start + 1_000_000 });
        history.dead.insert("1".into(), claimed);
        check(&history).violations.dead_though_innocent
    };
    assert_eq!(unexplained(Fault::StepClock, start - STEP_MICROS), 0);
    assert_eq!(unexplained(Fault::CutClients, start - STEP_MICROS), 1);
    assert_eq!(unexplained(Fault::StepClock, start + STEP_MICROS), 1);
}

#[test]
fn a_failover_excuses_nothing() {
    let mut history = clean();
    history.faults.push(FaultPeriod { kind: Fault::KillLonePrimary, start: DUE, end: 3 * DUE });
    deliveries(&mut history, "19").push(seen(PLAIN, DUE + LEASE));
    deliveries(&mut history, "0")[0] = seen(PLAIN, 2 * DUE);
    deliveries(&mut history, "g/0")[0] = seen(ORDERED, 2 * DUE);
    history.messages.get_mut("g/1").unwrap().repeated = true;
    let expected = Violations {
        two_holders: 1,
        out_of_order: 1,
        out_of_order_in_a_group: 1,
        ..Violations::default()
    };
    assert_eq!(check(&history).violations, expected);
}

#[test]
fn a_repeated_push_keeps_its_place_when_a_lapse_has_moved_its_due_time() {
    let out_of_order = |[first, second]: [u64; 2]| {
        let mut history = clean();
        history.messages.values_mut().for_each(|sent| sent.repeated = sent.is_pushed());
        *webhooks(&mut history) = vec![Webhook { due: first, ..webhook(2 * DUE, "0") }];
        history
            .webhooks
            .insert("p/1".into(), vec![Webhook { due: DUE + 1_000, ..webhook(second, "1") }]);
        check(&history).violations.out_of_order_in_a_group
    };
    assert_eq!(out_of_order([DUE + LEASE, 3 * DUE]), 0);
    assert_eq!(out_of_order([DUE, DUE + 1_010]), 1);
}

#[test]
fn a_second_holder_is_excused_only_if_the_first_claim_may_have_been_destroyed() {
    let two_holders = |destroyed| {
        let mut history = History { destroyed: vec![destroyed], ..clean() };
        deliveries(&mut history, "0").push(seen(PLAIN, DUE + LEASE));
        check(&history).violations.two_holders
    };
    assert_eq!([DUE..DUE + 20, DUE - 9..DUE, DUE + 200..2 * DUE].map(two_holders), [0, 1, 1]);
}

#[test]
fn being_passed_is_excused_only_by_a_release_in_that_partition_and_at_that_time() {
    let own = crc32fast::hash(b"0") % PARTITIONS;
    let out_of_order = |partition, claimed| {
        let mut history = History { releases: vec![Release { partition, claimed }], ..clean() };
        deliveries(&mut history, "0")[0] = seen(PLAIN, 2 * DUE);
        check(&history).violations.out_of_order
    };
    assert_eq!(out_of_order(own, DUE..DUE + 5), 0);
    assert_eq!(out_of_order(own + 1, DUE..DUE + 5), 1);
    assert_eq!(out_of_order(own, DUE - 5..DUE - 1), 1);
    assert_eq!(out_of_order(own, DUE + LEASE..DUE + 2 * LEASE), 1);
}
