//! What every workload needs: temporary queues, producers and a consumer.

use std::{
    cell::RefCell,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use tokio::{sync::mpsc, time::timeout};
use tonic::Streaming;

use super::{
    args::Bench,
    bodies::Bodies,
    report::{self, Samples},
    tracker::{self, ClockSkew, DeliveryTracker, unix_nanos, wire_nanos},
};
use crate::{
    Client, Due,
    cli::output::{self, Output},
    domain::limits::{self, MIB},
    proto::{schedule_result::Result::Response, *},
};

/// A message that is this late counts as lost.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);
/// It is longer than the longest pause that packing makes.
const PACKING_TIMEOUT: Duration = Duration::from_secs(150);
const CONCURRENT_BATCHES: u32 = 4;

/// The client and flags of a run, and the queues to delete when it ends.
pub struct Harness {
    pub client: Client,
    pub out: Output,
    pub flags: Bench,
    bodies: Bodies,
    queues: RefCell<Vec<String>>,
}

/// How the consumer acknowledges its deliveries.
#[derive(Clone, Copy)]
pub enum Acks {
    Batched,
    /// One call for each message, in random order.
    Single,
}

/// The total time of some work, and the latency of each of its calls.
pub struct Timed(pub Duration, pub Samples);

impl Harness {
    pub fn new(client: &Client, out: Output, flags: Bench) -> Result<Self> {
        Ok(Self {
            client: client.clone(),
            out,
            bodies: Bodies::new(&flags)?,
            flags,
            queues: RefCell::default(),
        })
    }

    pub async fn create_queue(&self, settings: QueueSettings) -> Result<String> {
        let queue = format!("bench-{:012x}", fastrand::u64(..1 << 48));
        let keep_history = self.flags.keep_history.map(wire_duration);
        let pack_after = self.flags.pack_after.map(wire_duration);
        let settings = Some(QueueSettings {
            partitions: self.flags.partitions,
            keep_history,
            pack_after,
            ..settings
        });
        self.queues.borrow_mut().push(queue.clone());
        self.client
            .admin()
            .create_queue(CreateQueueRequest { queue: queue.clone(), settings })
            .await?;
        Ok(queue)
    }

    pub async fn clean_up(&self) -> Result<()> {
        for queue in self.queues.take() {
            match self
                .client
                .admin()
                .delete_queue(DeleteQueueRequest { queue: queue.clone(), force: true })
                .await
            {
                Err(status) if status.code() != tonic::Code::NotFound => {
                    return Err(status).with_context(|| format!("queue {queue} is left behind"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn request(&self, queue: &str, number: u32, due: impl Into<Due>) -> ScheduleRequest {
        ScheduleRequest::new(queue, due)
            .with_id(tracker::id(number))
            .with_data(self.bodies.get(number))
    }

    /// Estimates how far Redis's clock is from ours. Redis reads its clock between a request and
    /// its response, so each call bounds the difference. If the bounds include zero, as on one
    /// machine, the clocks are taken to be equal.
    pub async fn skew(&self, queue: &str) -> Result<ClockSkew> {
        let (mut min, mut max, delay) = (i128::MIN, i128::MAX, Duration::from_hours(1));
        for _ in 0..20 {
            let sent = unix_nanos(SystemTime::now());
            let response = self.client.schedule(ScheduleRequest::new(queue, delay)).await?;
            let stamped = wire_nanos(response.due_time) - delay.as_nanos() as i128;
            (min, max) =
                (min.max(stamped - unix_nanos(SystemTime::now())), max.min(stamped - sent));
            self.client.cancel(queue, &response.id).await?;
        }
        let nanos = if (min..=max).contains(&0) { 0 } else { min.midpoint(max) };
        Ok(ClockSkew { nanos, max_error: (max - nanos).max(0) })
    }

    /// Makes `calls` calls, `concurrency` at a time.
    pub async fn timed(
        calls: u32,
        concurrency: u32,
        call: impl AsyncFn(u32) -> Result<()>,
    ) -> Result<Timed> {
        let (started, samples) = (Instant::now(), RefCell::new(Samples::default()));
        let one = async |number| {
            let sent = Instant::now();
            call(number).await?;
            samples.borrow_mut().record(sent.elapsed());
            anyhow::Ok(())
        };
        stream::iter(0..calls).map(Ok).try_for_each_concurrent(concurrency as usize, one).await?;
        Ok(Timed(started.elapsed(), samples.take()))
    }

    /// Makes `count` single calls, `--concurrency` at a time, and reports them.
    pub async fn singly(
        &self,
        name: &str,
        count: u32,
        call: impl AsyncFn(u32) -> Result<()>,
    ) -> Result<()> {
        let bar = output::progress(name, Some(count.into()));
        let counted = async |number| call(number).await.inspect(|()| bar.inc(1));
        let Timed(took, calls) = Self::timed(count, self.flags.concurrency, counted).await?;
        drop(bar);
        report::print(self.out, name, count, took, &calls)
    }

    pub async fn send(&self, requests: Vec<ScheduleRequest>) -> Result<()> {
        let response =
            self.client.delay_queue().schedule_batch(ScheduleBatchRequest { requests }).await?;
        for result in response.into_inner().results {
            match result.result {
                Some(Response(response)) if response.outcome() != ScheduleOutcome::Kept => {}
                Some(schedule_result::Result::Error(error)) => bail!("{}", error.message),
                _ => bail!("a message was not created"),
            }
        }
        Ok(())
    }

    /// Schedules `count` messages in the largest batches.
    pub async fn fill(
        &self,
        count: u32,
        request: impl Fn(u32) -> ScheduleRequest,
    ) -> Result<Timed> {
        let size = (4 * MIB / (self.bodies.longest() + 1)).min(limits::BATCH) as u32;
        let bar = output::progress("Scheduling", Some(count.into()));
        Self::timed(count.div_ceil(size), CONCURRENT_BATCHES, async |batch| {
            let numbers = batch * size..count.min((batch * size).saturating_add(size));
            bar.inc(numbers.len() as u64);
            self.send(numbers.map(&request).collect()).await
        })
        .await
    }

    pub async fn subscribe(&self, queue: &str) -> Result<Streaming<SubscribeResponse>> {
        let request = SubscribeRequest {
            queue: queue.into(),
            max_in_flight: 2_000,
            consumer: "delayq bench".into(),
            ..Default::default()
        };
        let mut stream = self.client.delay_queue().subscribe(request).await?.into_inner();
        stream.message().await?;
        Ok(stream)
    }

    /// Receives and acknowledges every message that `tracker` expects. Returns the latencies of the
    /// Ack calls.
    pub async fn consume(
        &self,
        queue: &str,
        mut stream: Streaming<SubscribeResponse>,
        tracker: &mut DeliveryTracker,
        acks: Acks,
        bar: ProgressBar,
    ) -> Result<Samples> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let receiving = async move {
            let mut last_delivery = Instant::now();
            while tracker.missing > 0 {
                let response = timeout(DELIVERY_TIMEOUT, stream.message())
                    .await
                    .context("the server has gone silent")??;
                let (deliveries, arrived) =
                    (response.context("the stream ended")?.deliveries, SystemTime::now());
                if !deliveries.is_empty() {
                    last_delivery = Instant::now();
                }
                ensure!(
                    last_delivery.elapsed() < DELIVERY_TIMEOUT,
                    "{} messages are lost",
                    tracker.missing
                );
                bar.inc(deliveries.len() as u64);
                let mut receipts = Vec::with_capacity(deliveries.len());
                for delivery in deliveries {
                    tracker.record(&delivery.message.unwrap_or_default(), arrived)?;
                    receipts.push(delivery.receipt);
                }
                let _ = sender.send(receipts);
            }
            Ok(())
        };
        let batches = tokio_stream::wrappers::UnboundedReceiverStream::new(receiver);
        let calls = batches.flat_map(|mut receipts: Vec<String>| {
            stream::iter(match acks {
                Acks::Batched => vec![receipts],
                Acks::Single => {
                    fastrand::shuffle(&mut receipts);
                    receipts.into_iter().map(|receipt| vec![receipt]).collect()
                }
            })
        });
        let samples = RefCell::new(Samples::default());
        let ack = async |receipts| {
            let sent = Instant::now();
            let response =
                self.client.delay_queue().ack(AckRequest { queue: queue.into(), receipts }).await?;
            samples.borrow_mut().record(sent.elapsed());
            ensure!(response.get_ref().stale_receipts.is_empty(), "an Ack did not count");
            Ok(())
        };
        let acking = calls.map(Ok).try_for_each_concurrent(self.flags.concurrency as usize, ack);
        tokio::try_join!(receiving, acking)?;
        Ok(samples.take())
    }

    async fn stats(&self, queue: &str) -> Result<QueueStats> {
        let response =
            self.client.admin().get_queue(GetQueueRequest { queue: queue.into() }).await?;
        Ok(response.into_inner().queue.and_then(|queue| queue.stats).unwrap_or_default())
    }

    /// With `--pack-after`, waits until `count` messages are packed.
    pub async fn until_packed(&self, queue: &str, count: u32) -> Result<()> {
        let (mut last, mut changed) = (0, Instant::now());
        while self.flags.pack_after.is_some_and(|after| !after.is_zero()) && last < u64::from(count)
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let packed = self.stats(queue).await?.packed;
            if std::mem::replace(&mut last, packed) != packed {
                changed = Instant::now();
            }
            ensure!(
                changed.elapsed() < PACKING_TIMEOUT,
                "only {packed} of {count} messages were packed"
            );
        }
        Ok(())
    }

    /// Checks that only the backlog is left. Any other message was either not acknowledged or never
    /// delivered.
    pub async fn check_drained(&self, queue: &str, backlog: u32) -> Result<()> {
        let stats = self.stats(queue).await?;
        let held = stats.scheduled + stats.leased + stats.dead;
        ensure!(
            held == u64::from(backlog),
            "the queue holds {held} messages, and should hold {backlog}"
        );
        Ok(())
    }
}
