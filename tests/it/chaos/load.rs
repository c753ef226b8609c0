//! Starts and ends the load. Its producers and cancellers retry every call until it succeeds.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use delayq::Client;
use fastrand::Rng;
use tokio::{task::JoinSet, time::sleep};
use tokio_util::task::AbortOnDropHandle;
use tonic::{Response, Status};

use super::{
    business_time,
    digests::DigestLoad,
    history::*,
    shared::Shared,
    webhooks,
    workers::{WORKERS, work},
};
use crate::support::*;

const PRODUCERS: u64 = 4;
const PRODUCE_INTERVAL: Duration = Duration::from_millis(100);

pub struct Worker {
    pub frozen: Arc<AtomicBool>,
    _task: AbortOnDropHandle<()>,
}

pub struct Load {
    pub shared: Arc<Shared>,
    producers: JoinSet<()>,
    pub workers: Vec<Worker>,
    digests: Option<DigestLoad>,
    _endpoint: AbortOnDropHandle<()>,
}

impl Load {
    pub async fn start(shared: &Arc<Shared>, rng: &mut Rng, rate: u64) -> Self {
        let api = Api { client: shared.clients[0].clone(), queue: TICKS.into() };
        let retry = Some(RetryPolicy { max_attempts: 1_000, ..ladder(&[ms(50)]).unwrap() });
        // `keep_done` remembers finished ids, which makes a retried Schedule or Cancel idempotent.
        let base = || QueueSettings {
            keep_done: span(2 * TEST_TIMEOUT),
            retry: retry.clone(),
            ..Default::default()
        };
        let with_history = || QueueSettings { keep_history: span(10 * SECOND), ..base() };
        let count = (rate / 8).max(10) as u32;
        api.on(PLAIN).create(QueueSettings { partitions: PARTITIONS, ..base() }).await;
        api.on(RATE_LIMITED)
            .create(QueueSettings { rate_limit: Some(RateLimit { count, per: None }), ..base() })
            .await;
        api.on(FAN_OUT)
            .create(QueueSettings { copy_to: TARGETS.map(String::from).into(), ..base() })
            .await;
        let size = (rate / PRODUCERS / 10).max(1);
        let groups = (0..group_count(size)).map(|number| group_name(number, size));
        let endpoint = webhooks::start(shared, rng.fork(), with_history(), groups).await;
        api.on(ORDERED)
            .create(by_group(3, QueueSettings { groups: ordered().groups, ..with_history() }))
            .await;
        api.on(LIMITED)
            .create(QueueSettings { groups: at_once(GROUP_CONCURRENCY).groups, ..base() })
            .await;
        let few = Some(RetryPolicy { max_attempts: 2, ..ladder(&[ms(50)]).unwrap() });
        let keep_history = span(24 * HOUR);
        api.on(POISONED)
            .create(QueueSettings { retry: few, partitions: 2, keep_history, ..base() })
            .await;
        for queue in [TARGETS[0], TARGETS[1], TICKS, TIMED] {
            api.on(queue).create(base()).await;
        }
        let beat =
            api.put(Recurring { catch_up: CatchUp::All.into(), ..api.every("beat", SECOND) }).await;
        let ticks = (micros(time(Some(beat.next_times[0]))), 0, 0);
        *shared.history.lock() = History { rate_limit: count, ticks, ..History::default() };

        let producers = (0..PRODUCERS)
            .map(|number| produce(shared.clone(), rng.fork(), number, size))
            .collect();
        let digests = Some(DigestLoad::start(shared, rng, with_history()).await);
        let mut load = Self {
            shared: shared.clone(),
            producers,
            digests,
            workers: Vec::new(),
            _endpoint: endpoint,
        };
        load.workers = (0..WORKERS.len()).map(|index| load.worker(index, rng)).collect();
        load
    }

    pub fn worker(&self, index: usize, rng: &mut Rng) -> Worker {
        let frozen = Arc::<AtomicBool>::default();
        let (_, pulls) = WORKERS[index];
        let working = work(self.shared.clone(), rng.fork(), index, pulls, frozen.clone());
        Worker { frozen, _task: AbortOnDropHandle::new(tokio::spawn(working)) }
    }

    /// Stops producing, and waits until every queue is empty.
    pub async fn finish(mut self) {
        let shared = &self.shared;
        shared.producing.store(false, Relaxed);
        let last = now();
        std::mem::take(&mut self.producers).join_all().await;
        self.digests.take().unwrap().finish().await;
        let first = shared.history.lock().ticks.0;
        until("the ticks have caught up", async || {
            shared.stats(TICKS).await.totals.unwrap().ticked > (last - first) / 1_000_000
        })
        .await;
        let delete = DeleteRecurringRequest { queue: TICKS.into(), name: "beat".into() };
        shared.clients[0].admin().delete_recurring(delete).await.unwrap();
        let mut queues = [&[FAN_OUT][..], &WORKERS.map(|(queue, _)| queue)].concat();
        queues.dedup();
        queues.extend([PUSHED, PUSHED_IN_ORDER]);
        for queue in queues {
            self.drain(queue).await;
            if [ORDERED, LIMITED].contains(&queue) {
                let left = groups_left(shared, queue).await;
                shared.history.lock().groups_left += left;
                continue;
            }
            let api = Api { client: shared.clients[0].clone(), queue: queue.into() };
            for id in api.list(in_state(State::Dead), 1_000).await {
                let events = api.history(&id).await;
                let claims = events.iter().filter(|event| event.kind() == EventKind::Delivered);
                let last = claims
                    .max_by_key(|event| event.attempt)
                    .expect("a dead letter has no delivery");
                shared.history.lock().dead.insert(id, micros(time(last.time)));
            }
        }
        let made = shared.stats(TICKS).await.totals.unwrap().ticked;
        shared.history.lock().ticks = (first, last, made);
    }

    /// Waits until a queue is empty. A long run may leave a backlog, so it fails only if that stops shrinking.
    async fn drain(&self, queue: &'static str) {
        let (mut fewest, mut shrank) = (u64::MAX, Instant::now());
        while fewest > 0 {
            if queue == TIMED {
                business_time::release_the_rest(&self.shared).await;
            }
            let stats = self.shared.stats(queue).await;
            let left = stats.scheduled + stats.leased + stats.held;
            if left < fewest {
                (fewest, shrank) = (left, Instant::now());
            } else if shrank.elapsed() > TEST_TIMEOUT {
                let api = Api { client: self.shared.clients[0].clone(), queue: queue.into() };
                panic!("{queue} does not drain: {stats:?}\n{:#?}", api.problems().await);
            }
            sleep(ms(10)).await;
        }
    }
}

/// An ordered group delivers one message at a time, so a higher rate needs more groups for its queue to keep up.
fn group_count(batch_size: u64) -> u64 {
    (batch_size / 3).max(12)
}

fn group_name(number: u64, batch_size: u64) -> String {
    format!("g{}", number % group_count(batch_size))
}

async fn produce(shared: Arc<Shared>, mut rng: Rng, producer: u64, size: u64) {
    let (mut cancellers, mut interval) = (JoinSet::new(), tokio::time::interval(PRODUCE_INTERVAL));
    interval.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    for batch in (0..).take_while(|_| shared.producing.load(Relaxed)) {
        interval.tick().await;
        let queue = match rng.u8(..15) {
            _ if (producer, batch) == (0, 0) => POISONED,
            0 => RATE_LIMITED,
            1 => FAN_OUT,
            2 => POISONED,
            10 => ORDERED,
            11 => LIMITED,
            12 => PUSHED,
            13 => PUSHED_IN_ORDER,
            14 => TIMED,
            _ => PLAIN,
        };
        // A few wait long enough to be packed even on a busy machine.
        let delay = ms(rng.u64(..if queue == PLAIN && batch % 8 == 1 { 6_000 } else { 1_000 }));
        let (has_groups, tag) =
            ([ORDERED, LIMITED, PUSHED_IN_ORDER].contains(&queue), format!("{producer}-{batch}"));
        let request = |n: u64| {
            let (request, id) = (
                ScheduleRequest::new(queue, delay + ms(n % 20)),
                format!("{producer}-{batch}-{n}"),
            );
            if !has_groups {
                return request.with_id(id);
            }
            let group = group_name(n, size);
            let request = request
                .with_id(format!("{group}/{id}"))
                .with_group(group)
                .with_priority(n as i32 % 3);
            if n % 5 == 1 && queue != PUSHED_IN_ORDER { request.with_tag(&tag) } else { request }
        };
        let (mut requests, requested): (Vec<_>, _) = ((0..size).map(request).collect(), now());
        let mut parities = Vec::new();
        if queue == TIMED {
            let timed = (0..).zip(requests).map(|(n, it)| {
                business_time::with_window(
                    if n % 3 == 0 { it } else { it.with_group(group_name(n, size)) },
                    n,
                )
            });
            (requests, parities) = timed.unzip();
        }
        let schedule = |client: Client| {
            let request = ScheduleBatchRequest { requests: requests.clone() };
            async move {
                let results =
                    client.delay_queue().schedule_batch(request).await?.into_inner().results;
                let response = |result: ScheduleResult| match result.result.unwrap() {
                    schedule_result::Result::Response(response) => Ok(response),
                    schedule_result::Result::Error(error) => Err(Status::unknown(error.message)),
                };
                results.into_iter().map(response).collect::<Result<Vec<_>, _>>().map(Response::new)
            }
        };
        let mut to_cancel = Vec::new();
        let responses = {
            let _writing = shared.writes.read().await;
            shared.retry(rng.usize(..3), schedule).await
        };
        for (index, response) in responses.into_iter().enumerate() {
            // A retry reports the message's present due time, which a Nack may already have moved.
            let repeated = response.outcome() == ScheduleOutcome::Kept;
            let due = if repeated {
                requested
                    + if requests[index].origin.is_some() { 0 } else { delay.as_micros() as u64 }
            } else {
                micros(time(response.due_time))
            };
            let sent = Scheduled {
                queue,
                requested,
                accepted: now(),
                due,
                repeated,
                open_parity: parities.get(index).copied(),
                ..Scheduled::default()
            };
            to_cancel.extend(
                (rng.u8(..5) == 0 && !has_groups && !is_poison(&response.id))
                    .then(|| response.id.clone()),
            );
            shared.history.lock().messages.insert(response.id.clone(), sent);
            if index % 25 == 2 && [PLAIN, ORDERED, TIMED].contains(&queue) {
                cancellers.spawn(update(
                    shared.clone(),
                    queue,
                    response.id,
                    delay.mul_f64(rng.f64()),
                ));
            } else if queue == TIMED && index % 25 < 2 {
                cancellers.spawn(business_time::hold_for_a_while(
                    shared.clone(),
                    response.id,
                    delay / 2,
                ));
            }
        }
        // Cancel in the middle of the batch's due times, so that Cancel races the claims.
        if has_groups {
            let tagged = requests.into_iter().filter(|request| !request.tags.is_empty()).collect();
            cancellers.spawn(cancel_by_tag(
                shared.clone(),
                rng.usize(..3),
                tag,
                tagged,
                delay + ms(rng.u64(..8)),
            ));
            continue;
        }
        cancellers.spawn(cancel(
            shared.clone(),
            rng.usize(..3),
            queue,
            to_cancel,
            delay + ms(rng.u64(..8)),
        ));
    }
    cancellers.join_all().await;
}

async fn cancel(
    shared: Arc<Shared>,
    server_index: usize,
    queue: &str,
    ids: Vec<String>,
    after: Duration,
) {
    sleep(after).await;
    let call = |client: Client| {
        let request = CancelBatchRequest { queue: queue.into(), ids: ids.clone() };
        async move { client.delay_queue().cancel_batch(request).await }
    };
    let _writing = shared.writes.read().await;
    let response = shared.retry(server_index, call).await;
    let mut history = shared.history.lock();
    for (id, outcome) in ids.iter().zip(response.outcomes()) {
        history.messages.get_mut(id).unwrap().cancel = Some((outcome, now()));
    }
}

/// Gives a message a body, unless it has been claimed by then.
async fn update(shared: Arc<Shared>, queue: &str, id: String, after: Duration) {
    sleep(after).await;
    let request = &UpdateRequest::new(queue, &id).with_text("updated");
    let call = |client: Client| async move {
        match client.update(request.clone()).await {
            Err(status) if ![Code::FailedPrecondition, Code::NotFound].contains(&status.code()) => {
                Err(status)
            }
            other => Ok(Response::new(other.is_ok())),
        }
    };
    let _writing = shared.writes.read().await;
    if shared.retry(id.len(), call).await {
        shared.history.lock().messages.get_mut(&id).unwrap().updated = Some(now());
    }
}

async fn cancel_by_tag(
    shared: Arc<Shared>,
    server_index: usize,
    tag: String,
    tagged: Vec<ScheduleRequest>,
    after: Duration,
) {
    sleep(after).await;
    let tag = &tag;
    let call = |client: Client| async move {
        client.cancel_by_tag([ORDERED, LIMITED], tag).await.map(Response::new)
    };
    let _writing = shared.writes.read().await;
    shared.retry(server_index, call).await;
    let mut history = shared.history.lock();
    for request in tagged {
        history.messages.get_mut(&request.id).unwrap().cancelled_by_tag = Some(now());
    }
}

/// Waits for an empty queue's groups to end, and returns how many have not.
async fn groups_left(shared: &Shared, queue: &'static str) -> u64 {
    let started = Instant::now();
    loop {
        let groups = shared.stats(queue).await.groups;
        if groups == 0 || started.elapsed() > TEST_TIMEOUT {
            return groups;
        }
        sleep(ms(20)).await;
    }
}
