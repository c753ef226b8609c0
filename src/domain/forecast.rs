//! Forecasts: counts of a queue's messages by due time.

use std::time::Duration;

use super::{
    calendar::Calendar,
    error::{Error, Result},
    limits,
    time::{Time, micros},
};

/// Bounds the work of counting ticks.
const MAX_TICK_STEPS: usize = 50_000;

/// The period to forecast and the width of its buckets. The default is the next 24 hours, in 24
/// buckets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Range {
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub bucket: Option<Duration>,
}

impl Range {
    /// The start of each bucket, and then the end of the last.
    pub fn edges(self, now: Time) -> Result<Vec<Time>> {
        let start = self.start.unwrap_or(now);
        let end = self.end.unwrap_or(start + Duration::from_hours(24)).min(Time::LAST);
        if end <= start {
            return Err(Error::invalid("end_time", "must be after start_time, or after now"));
        }
        let length = end.0 - start.0;
        let width = self.bucket.map_or(length.div_ceil(24), micros);
        if width == 0 {
            return Err(Error::invalid("bucket", "must be above zero"));
        }
        let count = length.div_ceil(width) as usize;
        if count > limits::BUCKETS {
            let reason = format!("must give at most {} buckets, got {count}", limits::BUCKETS);
            return Err(Error::invalid("bucket", reason));
        }
        Ok((start.0..end.0).step_by(width as usize).map(Time).chain([end]).collect())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Bucket {
    pub start: Time,
    pub count: u64,
    /// The ticks of recurring schedules, which have no message yet.
    pub ticks: u64,
    /// The queue's window is closed for all of it.
    pub is_closed: bool,
}

/// The messages due before, within and after a range.
#[derive(Clone, Debug)]
pub struct Forecast {
    pub earlier: u64,
    pub buckets: Vec<Bucket>,
    pub later: u64,
    pub held: u64,
    pub has_more_ticks: bool,
}

/// Counts the ticks between each of `edges` and the next, for calendars with their next tick. Also returns
/// whether it gave up before the end.
pub fn count_ticks(
    calendars: impl Iterator<Item = (Calendar, Time)>,
    edges: &[Time],
) -> (Vec<u64>, bool) {
    let (mut counts, mut steps_left) = (vec![0; edges.len() - 1], MAX_TICK_STEPS);
    for (calendar, next) in calendars {
        let mut tick = calendar.first_from(next.max(edges[0]));
        while let Some(first) = tick
            && let Some(&end) = edges.get(edges.partition_point(|edge| *edge <= first))
        {
            if steps_left == 0 {
                return (counts, true);
            }
            let count = calendar.count_without_search(first, end);
            counts[edges.partition_point(|edge| *edge <= first) - 1] += count.unwrap_or(1);
            tick = if count.is_some() { calendar.first_from(end) } else { calendar.after(first) };
            steps_left -= 1;
        }
    }
    (counts, false)
}
