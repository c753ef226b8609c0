//! Workers that subscribe or pull, fail now and then, and crash on poison messages.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use delayq::Client;
use fastrand::Rng;
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{history::*, shared::Shared};
use crate::support::*;

/// Each worker's queue, and whether it pulls instead of subscribing.
pub const WORKERS: [(&str, bool); 19] = [
    (PLAIN, false),
    (PLAIN, false),
    (PLAIN, false),
    (PLAIN, true),
    (PLAIN, true),
    (RATE_LIMITED, false),
    (RATE_LIMITED, true),
    (TARGETS[0], false),
    (TARGETS[1], true),
    (TICKS, false),
    (POISONED, false),
    (POISONED, false),
    (POISONED, true),
    (ORDERED, false),
    (ORDERED, true),
    (LIMITED, false),
    (LIMITED, true),
    (TIMED, false),
    (TIMED, true),
];

pub async fn work(
    shared: Arc<Shared>,
    mut rng: Rng,
    index: usize,
    pulls: bool,
    frozen: Arc<AtomicBool>,
) {
    let (queue, mut answering) = (WORKERS[index].0, JoinSet::new());
    let lease = span(Duration::from_micros(LEASE));
    for server_index in index.. {
        let mut rpc = Client::new(&shared.addresses[server_index % 3]).unwrap().delay_queue();
        let subscribe = SubscribeRequest {
            queue: queue.into(),
            max_in_flight: 1_000,
            lease,
            ..Default::default()
        };
        let pull = PullRequest {
            consumer: String::new(),
            queue: queue.into(),
            max_messages: 500,
            wait: span(SECOND),
            lease,
        };
        let mut stream = match pulls {
            true => None,
            false => timeout(2 * SECOND, rpc.subscribe(subscribe)).await.ok().and_then(Result::ok),
        };
        while let Some(deliveries) = match &mut stream {
            Some(stream) => stream.get_mut().message().await.ok().flatten().map(|it| it.deliveries),
            None if pulls => timeout(6 * SECOND, rpc.pull(pull.clone()))
                .await
                .ok()
                .and_then(Result::ok)
                .map(|it| it.into_inner().deliveries),
            None => None,
        } {
            while frozen.load(Relaxed) {
                sleep(ms(10)).await;
            }
            // Work that takes a moment lets the checker see deliveries that overlap.
            if [ORDERED, LIMITED].contains(&queue) {
                sleep(ms(5)).await;
            }
            let crashes = queue == POISONED && ids(&deliveries).into_iter().any(is_poison);
            let (mut acks, mut nacks, arrived) = (Vec::new(), Vec::new(), now());
            for delivery in deliveries {
                let (message, fails) =
                    (delivery.message.unwrap(), queue != POISONED && rng.u8(..50) == 0);
                let answer =
                    (!crashes).then_some(if fails { Answer::Nack(arrived) } else { Answer::Ack });
                let claimed = micros(time(delivery.lease_end_time)) - LEASE;
                let (due, attempt) = (micros(time(message.due_time)), message.attempt);
                let is_first = attempt == 1 && message.last_error.is_empty();
                let has_body = message.body.is_some();
                let seen =
                    Received { queue, claimed, arrived, due, attempt, is_first, has_body, answer };
                shared.history.lock().deliveries.entry(message.id).or_default().push(seen);
                if fails { &mut nacks } else { &mut acks }.push(delivery.receipt);
            }
            if crashes {
                break;
            } else if acks.len() + nacks.len() > 0 {
                answering.spawn(answer(shared.clone(), rng.usize(..3), queue, acks, nacks));
            }
            while answering.try_join_next().transpose().unwrap().is_some() {}
        }
        sleep(ms(20)).await;
    }
}

async fn answer(
    shared: Arc<Shared>,
    server_index: usize,
    queue: &str,
    acks: Vec<String>,
    nacks: Vec<String>,
) {
    let call = |client: Client| {
        let ack = AckRequest { queue: queue.into(), receipts: acks.clone() };
        let nack =
            NackRequest { queue: queue.into(), receipts: nacks.clone(), ..Default::default() };
        async move {
            if !nack.receipts.is_empty() {
                client.delay_queue().nack(nack).await?;
            }
            client.delay_queue().ack(ack).await
        }
    };
    shared.retry(server_index, call).await;
}
