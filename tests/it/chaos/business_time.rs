//! The load on the queue whose messages have windows and are held, and its checks.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use delayq::Client;
use tokio::time::sleep;
use tonic::Response;

use super::{history::*, report::Report, shared::Shared};
use crate::support::*;

/// Gives a request a window that is open in every other minute, and returns that window's parity. If it
/// is closed now, the message arrives overdue, as a backlog does at closing time.
pub fn with_window(request: ScheduleRequest, number: u64) -> (ScheduleRequest, u64) {
    let (parity, minute) = (number % 2, now() / 60_000_000);
    let clock = |minute: u64| format!("{:02}:{:02}", minute / 60 % 24, minute % 60);
    let open = (minute - 4..minute + 52)
        .filter(|it| it % 2 == parity)
        .map(|it| format!("{}-{}", clock(it), clock(it + 1)));
    let request = request.with_window(Window::new("UTC", open));
    if minute % 2 == parity {
        return (request, parity);
    }
    let due = Some(schedule_request::Due::DueTime((SystemTime::now() - MINUTE).into()));
    (ScheduleRequest { due, origin: Some(Origin::default()), ..request }, parity)
}

/// Calls Hold or Resume until it is answered, and returns whether it succeeded.
async fn change(shared: &Shared, id: &str, holds: bool) -> bool {
    let call = |client: Client| async move {
        let result = if holds {
            client.hold(TIMED, id).await.map(drop)
        } else {
            client.resume(TIMED, id).await.map(drop)
        };
        match result {
            Err(status) if ![Code::FailedPrecondition, Code::NotFound].contains(&status.code()) => {
                Err(status)
            }
            other => Ok(Response::new(other.is_ok())),
        }
    };
    let _writing = shared.writes.read().await;
    shared.retry(id.len(), call).await
}

pub async fn hold_for_a_while(shared: Arc<Shared>, id: String, after: Duration) {
    sleep(after).await;
    if change(&shared, &id, true).await {
        let from = now();
        sleep(SECOND).await;
        shared.history.lock().messages.get_mut(&id).unwrap().held = Some(from..now());
        change(&shared, &id, false).await;
    }
}

/// Cancels what would wait for the next minute, and resumes what a Hold that had timed out has held since.
pub async fn release_the_rest(shared: &Shared) {
    let api = Api { client: shared.clients[0].clone(), queue: TIMED.into() };
    for id in api.list(in_state(State::Held), 1_000).await {
        change(shared, &id, false).await;
    }
    for id in api.list(in_state(State::Scheduled), 1_000).await {
        if shared.history.lock().messages[&id].open_parity != Some(minute_parity(now())) {
            let outcome = api.cancel(&id).await;
            shared.history.lock().messages.get_mut(&id).unwrap().cancel = Some((outcome, now()));
        }
    }
}

pub fn check_business_time(history: &History, report: &mut Report) {
    for (id, sent) in history.messages.iter().filter(|(_, sent)| sent.queue == TIMED) {
        report.with_a_window += 1;
        report.held += u64::from(sent.held.is_some());
        for seen in history.seen(id, TIMED) {
            report.violations.outside_its_window +=
                u64::from(Some(minute_parity(seen.claimed)) != sent.open_parity);
            let claimed = history.claimed_on_this_machine(seen);
            report.violations.delivered_while_held +=
                u64::from(sent.held.as_ref().is_some_and(|held| held.contains(&claimed)));
        }
    }
}
