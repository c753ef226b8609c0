//! Many producers add items to a few digests, which workers acknowledge, give up on and have replayed. The copies
//! of the dead letters go through a fan-out, to a queue that is pulled and to one that pushes.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use delayq::Client;
use fastrand::Rng;
use tokio::{task::JoinSet, time::sleep};

use super::{digest_checker::DigestDelivery, history::*, shared::Shared};
use crate::support::*;

const DIGESTS: &str = "digests";
const DEATHS: &str = "deaths";
const PULLED_DEATHS: &str = "pulled-deaths";
const PUSHED_DEATHS: &str = "pushed-deaths";
/// The first sixteen share one key.
const PRODUCERS: usize = 19;

pub struct DigestLoad {
    shared: Arc<Shared>,
    producers: JoinSet<()>,
    _workers: JoinSet<()>,
}

impl DigestLoad {
    pub async fn start(shared: &Arc<Shared>, rng: &mut Rng, base: QueueSettings) -> Self {
        let (api, endpoint) = (
            Api { client: shared.clients[0].clone(), queue: DIGESTS.into() },
            Endpoint::start().await,
        );
        api.on(PULLED_DEATHS).create(base.clone()).await;
        api.on(PUSHED_DEATHS)
            .create(QueueSettings { push: Some(endpoint.push()), ..base.clone() })
            .await;
        let copy_to = vec![PULLED_DEATHS.into(), PUSHED_DEATHS.into()];
        api.on(DEATHS).create(by_group(2, QueueSettings { copy_to, ..base.clone() })).await;
        let settings =
            QueueSettings { keep_done_bodies: Some(true), copy_dead_to: DEATHS.into(), ..base };
        api.create(by_group(3, settings)).await;

        let mut workers: JoinSet<()> =
            (0..3).map(|server| work(shared.clone(), rng.fork(), server)).collect();
        workers.spawn(redrive(shared.clone()));
        workers.spawn(pull_deaths(shared.clone()));
        workers.spawn(answer_deaths(shared.clone(), endpoint));
        let producers =
            (0..PRODUCERS).map(|number| produce(shared.clone(), rng.fork(), number)).collect();
        Self { shared: shared.clone(), producers, _workers: workers }
    }

    pub async fn finish(self) {
        let shared = &self.shared;
        self.producers.join_all().await;
        for queue in [DIGESTS, DEATHS, PULLED_DEATHS, PUSHED_DEATHS] {
            until(&format!("{queue} is empty"), async || {
                let stats = shared.stats(queue).await;
                stats.scheduled + stats.leased + stats.dead + stats.held + stats.waiting_dead_copies
                    == 0
            })
            .await;
        }
        let deaths = shared.stats(DIGESTS).await.totals.unwrap().dead;
        shared.history.lock().digests.deaths_in_redis = deaths;
    }
}

async fn produce(shared: Arc<Shared>, mut rng: Rng, producer: usize) {
    for number in (0..).take_while(|_| shared.producing.load(Relaxed)) {
        sleep(ms(rng.u64(..300))).await;
        let id = format!("{producer}-{number}");
        let item =
            |key, delay| ScheduleRequest::new(DIGESTS, ms(delay)).with_id(&id).with_digest(key, 20);
        let request = match producer {
            16 => item("lull/k", 200).with_group("lull").with_max_delay(SECOND),
            17 => item("open/k", 500).with_group("open").with_window(hours("00:00-24:00")),
            18 => item("held/k", 500).with_group("held"),
            _ => item("shared", 150),
        };
        let _writing = shared.writes.read().await;
        let call = |client: Client| {
            let request = request.clone();
            async move { client.delay_queue().schedule(request).await }
        };
        let digest = shared.retry(producer, call).await.id;
        shared.history.lock().digests.accepted.insert(id, digest.clone());
        if producer == 18 {
            // A Hold that fails leaves the digest as it is, or held until `redrive` finds it.
            let _ = shared.clients[number % 3]
                .clone()
                .with_timeout(SECOND)
                .hold(DIGESTS, &digest)
                .await;
        }
    }
}

async fn pull(shared: &Shared, queue: &str, server: usize) -> Vec<Delivery> {
    let request = PullRequest {
        queue: queue.into(),
        max_messages: 50,
        wait: span(SECOND),
        lease: span(Duration::from_micros(LEASE)),
        ..Default::default()
    };
    let call = |client: Client| {
        let request = request.clone();
        async move { client.delay_queue().pull(request).await }
    };
    shared.retry(server, call).await.deliveries
}

async fn ack(shared: &Shared, queue: &str, deliveries: &[Delivery]) {
    let call = |client: Client| async move {
        client
            .delay_queue()
            .ack(AckRequest { queue: queue.into(), receipts: receipts(deliveries) })
            .await
    };
    shared.retry(0, call).await;
}

async fn work(shared: Arc<Shared>, mut rng: Rng, server: usize) {
    loop {
        let deliveries = pull(&shared, DIGESTS, server).await;
        for digest in deliveries.iter().map(message) {
            let items = digest.items.iter().map(|item| item.id.clone()).collect();
            let seen = DigestDelivery { items, uid: digest.uid.clone(), arrived: now() };
            shared
                .history
                .lock()
                .digests
                .deliveries
                .entry(digest.id.clone())
                .or_default()
                .push(seen);
        }
        let (dying, done): (Vec<_>, _) = deliveries.into_iter().partition(|_| rng.u8(..8) == 0);
        ack(&shared, DIGESTS, &done).await;
        for delivery in &dying {
            give_up(&shared, delivery).await;
        }
        if let Some(delivery) =
            done.first().filter(|_| rng.u8(..8) == 0 && shared.producing.load(Relaxed))
        {
            replay(&shared, &message(delivery).id).await;
        }
    }
}

async fn give_up(shared: &Shared, delivery: &Delivery) {
    let call = |client: Client| async move {
        let (receipts, action) = (vec![delivery.receipt.clone()], NackAction::Dead.into());
        client
            .delay_queue()
            .nack(NackRequest { queue: DIGESTS.into(), receipts, action, ..Default::default() })
            .await
    };
    let _writing = shared.writes.read().await;
    if shared.retry(1, call).await.stale_receipts.is_empty() {
        *shared.history.lock().digests.deaths.entry(message(delivery).id.clone()).or_default() += 1;
    }
}

async fn replay(shared: &Shared, id: &str) {
    let call = |client: Client| async move {
        let (ids, filter) = (vec![id.into()], Some(in_state(State::Done)));
        client
            .admin()
            .redrive(RedriveRequest { queue: DIGESTS.into(), ids, filter, ..Default::default() })
            .await
    };
    let (_writing, asked) = (shared.writes.read().await, now());
    if shared.retry(2, call).await.count == 1 {
        shared.history.lock().digests.replays.push((id.into(), asked));
    }
}

/// Keeps bringing the dead and the held digests back. What fails is done in the next round.
async fn redrive(shared: Arc<Shared>) {
    for round in 0.. {
        sleep(ms(200)).await;
        let client = &shared.clients[round % 3];
        let once = async {
            client
                .admin()
                .redrive(RedriveRequest { queue: DIGESTS.into(), all: true, ..Default::default() })
                .await?;
            let held = ListMessagesRequest {
                queue: DIGESTS.into(),
                filter: Some(in_state(State::Held)),
                ..Default::default()
            };
            for digest in client.admin().list_messages(held).await?.into_inner().messages {
                client.resume(DIGESTS, &digest.id).await?;
            }
            Ok::<_, tonic::Status>(())
        };
        let _ = tokio::time::timeout(2 * SECOND, once).await;
    }
}

async fn pull_deaths(shared: Arc<Shared>) {
    loop {
        let deliveries = pull(&shared, PULLED_DEATHS, 0).await;
        for copy in deliveries.iter().map(message) {
            let (dead_id, copy_id) = (copy.headers["delayq-dead-id"].clone(), copy.id.clone());
            shared.history.lock().digests.pulled_copies.insert((dead_id, copy_id));
        }
        ack(&shared, PULLED_DEATHS, &deliveries).await;
    }
}

async fn answer_deaths(shared: Arc<Shared>, mut endpoint: Endpoint) {
    loop {
        let posted = endpoint.next_ever().await;
        shared
            .history
            .lock()
            .digests
            .pushed_copies
            .insert((posted.header("delayq-dead-id").into(), posted.id()));
        posted.reply(200);
    }
}
