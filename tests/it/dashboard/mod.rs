//! The dashboard, in headless Chromium.

mod actions;
mod finding;
mod mending;
mod pages;
mod targets;
mod truth;

use crate::support::*;

/// Makes a dead letter of each error, with its position as its id.
async fn dead_letters(api: &Api, errors: &[String]) {
    api.fill(errors.len(), NOW).await;
    for delivery in api.pull(errors.len() as u32).await {
        let error = errors[delivery.message.unwrap().id.parse::<usize>().unwrap()].clone();
        let (queue, receipts, action) =
            (api.queue.clone(), vec![delivery.receipt], NackAction::Dead.into());
        api.rpc().nack(NackRequest { queue, receipts, action, error, delay: None }).await.unwrap();
    }
}
