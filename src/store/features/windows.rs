//! Works out for the scripts when windows are open, since Lua knows no time zones.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use bytes::Bytes;

use crate::{
    domain::{
        error::{Error, Result},
        message::NewMessage,
        message_window::{MessageWindow, Placement},
        names::QueueName,
        time::{Due, Time, micros},
        window::{Window, WindowId},
    },
    store::{
        calls::partition::{Partition, StoreError},
        schema::{
            keys::Features,
            scripts::{
                messages::{NewWindow, PrepareSchedule},
                windows::{ListWindows, NewTimeline, PutTimelines, StaleWindow},
            },
            stored::window::{read_window, write_timeline, write_window},
        },
    },
};

/// How many open periods a timeline has.
const PERIODS: usize = 32;
/// A window whose definition is damaged counts as closed, and is looked at again this often.
const DAMAGED_RECHECK: Duration = Duration::from_secs(60);

/// The most computing that the messages of one script call may take, so that the call is answered in time.
const MAX_PLACING_TIME: Duration = Duration::from_millis(750);

fn timeline(window: &Window, now: Time) -> Bytes {
    let periods = window.timeline(now, PERIODS);
    write_timeline(now..periods.last().map_or(Time::LAST, |last| last.end), &periods)
}

/// Places the messages of one Schedule call in their windows.
struct Placer {
    started: Instant,
    queue: QueueName,
    /// Redis's time, read during the call.
    now: Time,
    queue_window: Option<Window>,
    /// The windows met so far, each with whether it is ever open together with the queue's.
    overlaps: HashMap<WindowId, bool>,
    /// The latest placement and what it was for, since counting open time can be slow.
    latest: Option<((MessageWindow, Due, Duration), Placement)>,
    /// Those windows, as the script takes them.
    windows: Vec<NewWindow>,
}

impl Placer {
    fn place(&mut self, own: MessageWindow, due: Due, max_jitter: Duration) -> Result<Placement> {
        if self.started.elapsed() > MAX_PLACING_TIME {
            return Err(Error::Exhausted(
                "the windows of these messages take too long to work out; send fewer at a time"
                    .into(),
            ));
        }
        let overlaps = self.overlaps.entry(own.window.id()).or_insert_with(|| {
            self.windows.push(NewWindow {
                id: own.window.id(),
                definition: write_window(Some(&own.window)).into(),
                timeline: timeline(&own.window, self.now),
            });
            self.queue_window.as_ref().is_none_or(|it| it.overlaps(&own.window, self.now))
        });
        if !*overlaps {
            return Err(Error::FailedPrecondition(format!(
                "the message's window is never open while that of queue {} is, so it would never be delivered",
                self.queue
            )));
        }
        let jitter = Duration::from_micros(fastrand::u64(..=micros(max_jitter)));
        let request = (own, due, jitter);
        let placement = match self.latest.take() {
            Some((same, placement)) if same == request => placement,
            _ => request.0.place(due, jitter, self.now)?,
        };
        self.latest = Some((request, placement));
        Ok(placement)
    }
}

impl Partition {
    /// Returns where each message goes in its window, if it has one, and those windows as the script takes them.
    pub(in crate::store) async fn place(
        &self,
        messages: &[&NewMessage],
    ) -> Result<(Vec<Result<Option<Placement>>>, Vec<NewWindow>), StoreError> {
        let (definition, now) = self.run_with(&PrepareSchedule {}, Features::NONE).await?;
        let request = |it: &&NewMessage| Some((it.window.clone()?, it.due, it.jitter));
        let (queue, requests) =
            (self.id.queue.clone(), Vec::from_iter(messages.iter().map(request)));
        let placing = move || {
            let mut placer = Placer {
                started: Instant::now(),
                queue,
                now,
                queue_window: definition.and_then(|definition| read_window(&definition)),
                overlaps: HashMap::new(),
                latest: None,
                windows: Vec::new(),
            };
            let place = |it: Option<_>| {
                it.map(|(own, due, jitter)| placer.place(own, due, jitter)).transpose()
            };
            (requests.into_iter().map(place).collect(), placer.windows)
        };
        // On the thread that delivers, this would make other messages late.
        let placed = tokio::task::spawn_blocking(placing).await;
        Ok(placed.map_err(|error| Error::Internal(error.to_string()))?)
    }

    /// Returns a window that messages use and that is never open together with `window`, if there is one.
    pub async fn window_apart_from(&self, window: &Window) -> Result<Option<Window>, StoreError> {
        let mut read = 0;
        loop {
            let (page, now) = self.run_with(&ListWindows { skipped: read }, Features::NONE).await?;
            let apart = page
                .iter()
                .filter_map(|bytes| read_window(bytes))
                .find(|own| !own.overlaps(window, now));
            if apart.is_some() || page.is_empty() {
                return Ok(apart);
            }
            read += page.len();
        }
    }

    pub async fn put_timelines(&self, stale: &[StaleWindow], now: Time) -> Result<(), StoreError> {
        if stale.is_empty() {
            return Ok(());
        }
        let renew = |StaleWindow { id, definition }: &StaleWindow| {
            let window = read_window(definition);
            let timeline = window.as_ref().map(|window| timeline(window, now)).unwrap_or_else(|| {
                tracing::error!(queue = %self.id.queue, "a window is damaged, and stays closed until it is given again");
                write_timeline(now..now + DAMAGED_RECHECK, &[])
            });
            NewTimeline {
                id: id.clone(),
                definition: definition.clone(),
                timeline,
                is_damaged: window.is_none(),
            }
        };
        self.run(&PutTimelines { timelines: stale.iter().map(renew).collect() }).await
    }
}
