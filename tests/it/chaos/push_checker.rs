//! Checks the requests that the endpoint has received against the guarantees.

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::{history::*, report::Report};
use crate::support::CancelOutcome::{Cancelled, Interrupted};

/// A message of an ordered group that has reached the endpoint.
struct InOrder<'a> {
    /// The bounds of its original due time. They differ only if its Schedule was repeated.
    due: RangeInclusive<u64>,
    first_arrival: u64,
    requests: &'a [Webhook],
}

pub fn check_pushed(history: &History, report: &mut Report) {
    let mut by_group = BTreeMap::<_, Vec<_>>::new();
    for (id, sent) in history.messages.iter().filter(|(_, sent)| sent.is_pushed()) {
        let requests = history.webhooks.get(id).map_or(&[][..], Vec::as_slice);
        check_message(history, sent, requests, report);
        if let Some((group, _)) = id.split_once('/')
            && let Some(first) = requests.iter().min_by_key(|it| it.arrived)
            && history.clock_error(sent.requested) == 0
        {
            let due = match sent.repeated {
                true => sent.due.min(first.due)..=first.due,
                false => sent.due..=sent.due,
            };
            by_group.entry(group).or_default().push(InOrder {
                due,
                first_arrival: first.arrived,
                requests,
            });
        }
    }
    for messages in by_group.values_mut() {
        check_order(history, messages, report);
    }
}

fn check_message(history: &History, sent: &Scheduled, requests: &[Webhook], report: &mut Report) {
    let (found, due) = (&mut report.violations, history.earliest_due(sent));
    for request in requests {
        found.early += u64::from(request.arrived + history.clock_error(request.arrived) < due);
        found.sent_to_the_wrong_endpoint += u64::from(!request.is_for_its_endpoint);
        found.webhook_id_changed += u64::from(request.webhook_id != requests[0].webhook_id);
        if matches!(sent.cancel, Some((Cancelled, _))) {
            println!(
                "a message was cancelled and pushed: {sent:?} {request:?} {:?}",
                history.faults_near(request.arrived)
            );
        }
        match sent.cancel {
            Some((Cancelled, at)) if request.arrived > at => found.delivered_after_cancelled += 1,
            Some((Cancelled, _)) => found.cancelled_though_seen += 1,
            _ => {}
        }
    }
    let successes = requests.iter().filter(|request| request.succeeded.is_some()).count() as u64;
    found.lost +=
        u64::from(successes == 0 && !matches!(sent.cancel, Some((Cancelled | Interrupted, _))));
    report.duplicates += successes.saturating_sub(1);
    report.pushed += 1;
}

/// No request may arrive before the endpoint has accepted each message that is due before its own.
fn check_order(history: &History, messages: &mut [InOrder], report: &mut Report) {
    let mut successes: Vec<_> = (messages.iter())
        .map(|it| {
            let success = it.requests.iter().filter_map(|request| request.succeeded).min();
            ((*it.due.end(), it.first_arrival), success.unwrap_or(0))
        })
        .collect();
    successes.sort();
    messages.sort_by_key(|it| (*it.due.start(), it.first_arrival));
    let (mut successes, mut latest_success) = (successes.into_iter().peekable(), 0);
    for InOrder { due, first_arrival, requests } in messages {
        let own = (*due.start(), *first_arrival);
        while let Some((_, success)) = successes.next_if(|(place, _)| *place < own) {
            latest_success = latest_success.max(success);
        }
        if *first_arrival < latest_success {
            let faults = history.faults_near(*first_arrival);
            println!(
                "{requests:?}, due in {due:?}, overtook a push that succeeded at {latest_success} {faults:?}"
            );
            report.violations.out_of_order_in_a_group += 1;
        }
        report.push_order_checked += 1;
    }
}
