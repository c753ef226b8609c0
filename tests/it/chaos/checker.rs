//! Checks a history against the five delivery guarantees, the rate limit and the recurring ticks.
//!
//! Only one fault excuses anything: `LoseFileEnd` destroys claims on purpose, so those messages may have two
//! holders. Cancel must tell the truth even so.

use std::collections::BTreeMap;

use super::{
    business_time::check_business_time, digest_checker::check_digests, group_checker::check_groups,
    history::*, push_checker::check_pushed, report::Report,
};
use crate::support::CancelOutcome::{Cancelled, Interrupted};

pub fn check(history: &History) -> Report {
    let mut report = Report {
        messages: history.messages.len(),
        faults: history.faults.len(),
        ..Report::default()
    };
    let mut waits = vec![0; history.faults.len()];
    for (id, sent) in &history.messages {
        report.cancelled += u64::from(matches!(sent.cancel, Some((Cancelled, _))));
        if sent.is_pushed() {
            continue;
        }
        let own = [sent.queue];
        for queue in if sent.queue == FAN_OUT { &TARGETS[..] } else { &own } {
            check_message(history, id, sent, &history.seen(id, queue), &mut report);
        }
        let late =
            history.seen(id, PLAIN).iter().map(|seen| seen.arrived.saturating_sub(sent.due)).min();
        for (from, wait) in
            [(sent.requested, sent.accepted - sent.requested), (sent.due, late.unwrap_or(0))]
        {
            if let Some(fault) =
                history.faults.iter().rposition(|fault| fault.start <= from + MARGIN)
            {
                waits[fault] = waits[fault].max(wait / 1_000);
            }
        }
    }
    check_dead_letters(history, &mut report);
    check_order(history, &mut report);
    check_rate(history, &mut report);
    check_ticks(history, &mut report);
    check_groups(history, &mut report);
    check_pushed(history, &mut report);
    check_business_time(history, &mut report);
    check_digests(&history.digests, &mut report);

    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for (fault, wait) in history.faults.iter().zip(waits) {
        by_kind.entry(format!("{:?}", fault.kind)).or_default().push(wait);
    }
    for (kind, mut waits) in by_kind {
        waits.sort();
        report
            .recovery_ms
            .insert(kind, format!("{} / {}", waits[waits.len() / 2], waits[waits.len() - 1]));
    }
    report
}

fn check_message(
    history: &History,
    id: &str,
    sent: &Scheduled,
    seen: &[&Received],
    report: &mut Report,
) {
    let found = &mut report.violations;
    let due = history.earliest_due(sent);
    let is_early = |seen: &&&Received| {
        seen.claimed < due || seen.arrived + history.clock_error(seen.arrived) < due
    };
    for seen in seen.iter().filter(is_early) {
        println!("{id} was early: {sent:?} {seen:?} {:?}", history.faults_near(seen.claimed));
        found.early += 1;
    }
    let removed = matches!(sent.cancel, Some((Cancelled | Interrupted, _)))
        || sent.cancelled_by_tag.is_some()
        || (sent.queue == POISONED && history.dead.contains_key(id));
    found.lost += u64::from(!removed && !seen.iter().any(|seen| seen.answer == Some(Answer::Ack)));

    if let Some(updated) = sent.updated {
        let is_undone = |seen: &&Received| {
            !seen.has_body && seen.claimed > updated + history.clock_error(updated)
        };
        found.update_undone += u64::from(seen.iter().any(is_undone));
        report.updated += 1;
    }
    if let Some((Cancelled, answered)) = sent.cancel {
        for seen in seen {
            println!(
                "{id} was cancelled and delivered: {sent:?} {seen:?} {:?}",
                history.faults_near(seen.claimed)
            );
            match seen.claimed > answered {
                true => found.delivered_after_cancelled += 1,
                false => found.cancelled_though_seen += 1,
            }
        }
    }
    for pair in seen.windows(2) {
        let (first, second) = (pair[0], pair[1]);
        if matches!(first.answer, Some(Answer::Nack(sent)) if sent <= second.claimed + history.clock_error(sent))
        {
            continue;
        }
        report.duplicates += 1;
        // A repeated copy replaces the first, which makes it a new message.
        if second.claimed < first.claimed + LEASE && sent.queue != FAN_OUT {
            match history.may_be_destroyed(first) {
                true => report.two_holders_after_a_destroyed_claim += 1,
                false => {
                    println!(
                        "{id} had two holders: {seen:?} {:?}",
                        history.faults_near(first.claimed)
                    );
                    found.two_holders += 1;
                }
            }
        }
    }
}

/// No message may be claimed while one that is due before it waits in its partition.
fn check_order(history: &History, report: &mut Report) {
    let mut claims = BTreeMap::<_, Vec<_>>::new();
    for (id, sent) in
        history.messages.iter().filter(|(_, sent)| sent.queue == PLAIN && !sent.repeated)
    {
        if let Some(first) = history.seen(id, PLAIN).first().filter(|first| first.is_first)
            && history.clock_error(sent.requested) + history.clock_error(first.claimed) == 0
        {
            claims.entry(crc32fast::hash(id.as_bytes()) % PARTITIONS).or_default().push((
                id,
                sent,
                first.claimed,
            ));
        }
    }
    for (partition, claims) in &mut claims {
        let releases: Vec<_> =
            history.releases.iter().filter(|it| it.partition == *partition).collect();
        claims.sort_by_key(|(_, sent, claimed)| (sent.due, *claimed));
        let mut overtaking = std::collections::BTreeSet::new();
        for (id, sent, claimed) in claims.iter().rev() {
            let waited = sent.accepted.min(*claimed)..*claimed;
            let first_passed = overtaking.range(waited).next().copied();
            // To explain it, the released claim must have come after the due time and before it was passed.
            let was_released = |passed| {
                releases.iter().any(|it| sent.due <= it.claimed.end && it.claimed.start <= passed)
            };
            if first_passed.is_some_and(was_released) {
                report.passed_during_a_release += 1;
            } else if first_passed.is_some() {
                let faults = history.faults_near(*claimed);
                println!("{id} was overtaken, and claimed at {claimed}: {sent:?} {faults:?}");
                report.violations.out_of_order += 1;
            }
            report.order_checked += 1;
            report.order_checked_during_faults +=
                u64::from(history.overlaps_fault(sent.due, *claimed, |_| true));
            overtaking.insert(*claimed);
        }
    }
}

/// Checks the claims in each second. It allows 10% extra, because after a pause the limiter may
/// send 100 ms worth of messages in a burst.
fn check_rate(history: &History, report: &mut Report) {
    let mut by_second = BTreeMap::<_, u32>::new();
    for seen in history.deliveries.values().flatten().filter(|seen| seen.queue == RATE_LIMITED) {
        *by_second.entry(seen.claimed / 1_000_000).or_default() +=
            u32::from(!history.may_be_destroyed(seen));
    }
    // When the clock goes back, the same seconds pass twice.
    let passes = |second: u64| 1 + u32::from(history.clock_error(second * 1_000_000) > 0);
    let over = by_second
        .iter()
        .filter(|(second, count)| **count > passes(**second) * (history.rate_limit * 11 / 10 + 1));
    report.violations.over_the_rate = over.count() as u64;
}

fn check_ticks(history: &History, report: &mut Report) {
    let (first, last, made) = history.ticks;
    let id = |tick| format!("beat@{}", jiff::Timestamp::from_microsecond(tick as i64).unwrap());
    let missing = (first..=last)
        .step_by(1_000_000)
        .filter(|tick| !history.deliveries.contains_key(&id(*tick)));
    report.ticks = history.deliveries.keys().filter(|id| id.starts_with("beat@")).count() as u64;
    report.violations.ticks_missing_or_doubled =
        missing.count() as u64 + made.saturating_sub(report.ticks);
}

/// A lease that runs out in an outage uses an attempt, even the last. But no message may lose its last
/// attempt to a poison message, or without any cause.
fn check_dead_letters(history: &History, report: &mut Report) {
    for (id, &claimed) in &history.dead {
        let seen = history.seen(id, POISONED);
        let shared_a_crash = seen.iter().any(|seen| seen.attempt > 1 && seen.answer.is_none());
        // A claim that is made while Redis's clock is behind has a time that lies before the fault.
        let corrected = claimed + STEP_MICROS;
        let during_a_fault = history.overlaps_fault(claimed, claimed + LEASE, |_| true)
            || history.overlaps_fault(corrected, corrected, |it| it.kind == Fault::StepClock);
        *match is_poison(id) {
            true => &mut report.poison_messages,
            false if during_a_fault && !shared_a_crash => &mut report.last_attempts_lost_to_a_fault,
            false => {
                let (sent, faults) = (&history.messages[id], history.faults_near(claimed));
                println!("{id} died of its claim at {claimed}: {sent:?} {seen:?} {faults:?}");
                &mut report.violations.dead_though_innocent
            }
        } += 1;
    }
}
