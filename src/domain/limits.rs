//! The bounds and defaults of the API.

use std::{ops::RangeInclusive, time::Duration};

use super::error::{Error, Result};

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

pub const QUEUE_NAME_BYTES: usize = 128;
pub const ID_BYTES: usize = 256;
pub const CONSUMER_BYTES: usize = 256;
pub const BODY_BYTES: usize = MIB;
pub const HEADERS: usize = 64;
pub const HEADER_BYTES: usize = 16 * KIB;
pub const ERROR_BYTES: usize = 2 * KIB;
pub const BATCH: usize = 1_000;
/// One script puts the ids of a replay in their original order, so there can be no more than it takes.
pub const REPLAYED_IDS: usize = 256;
pub const IN_FLIGHT: usize = 10_000;
pub const REQUEST_BYTES: usize = 16 * MIB;
pub const RESPONSE_BYTES: usize = 4 * MIB;
pub const RETRY_STEPS: usize = 100;
pub const ATTEMPTS: usize = 1_000_000;
pub const CAPACITY: usize = 1_000_000_000_000;
pub const PARTITIONS: usize = 64;
pub const COPIES: usize = 16;
pub const RECURRING_NAME_BYTES: usize = 200;
pub const DIGEST_KEY_BYTES: usize = 200;
pub const DIGEST_ITEMS: usize = 1_000;
pub const DIGEST_BYTES: usize = MIB;
pub const GROUP_BYTES: usize = 128;
pub const GROUP_CONCURRENCY: usize = 1_000_000;
pub const PRIORITIES: RangeInclusive<i8> = -2..=2;
pub const TAGS: usize = 8;
pub const TAG_BYTES: usize = 128;
pub const BUCKETS: usize = 1_000;
pub const OPEN_HOURS: usize = 28;
pub const CLOSED_DATES: usize = 400;
/// How far ahead open time is counted: 10 years. The count goes day by day, so this bounds its work.
pub const OPEN_TIME_HORIZON: Duration = Duration::from_hours(3_653 * 24);

/// How far ahead a message may be due: 100 years, leap days included.
pub const HORIZON: Duration = Duration::from_hours(36_525 * 24);
pub const SHORTEST_LEASE: Duration = Duration::from_millis(100);
pub const LONGEST_LEASE: Duration = Duration::from_hours(12);
pub const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub const DEFAULT_LEASE: Duration = Duration::from_secs(60);
pub const DEFAULT_IN_FLIGHT: usize = 10;
/// An idle stream gets an empty response this often.
pub const HEARTBEAT: Duration = Duration::from_secs(15);

/// Returns `amount` if it is at most `bound`. The error names `field`, and gives both numbers in
/// `unit`.
pub fn at_most(field: &str, amount: usize, bound: usize, unit: &str) -> Result<usize> {
    if amount > bound {
        return Err(Error::invalid(field, format!("must be at most {bound} {unit}, got {amount}")));
    }
    Ok(amount)
}

pub fn within_horizon(field: &str, duration: Duration) -> Result<Duration> {
    if duration > HORIZON {
        return Err(Error::invalid(field, "must be at most 100 years"));
    }
    Ok(duration)
}

pub fn page_size(asked: u32) -> Result<usize> {
    if asked == 0 { Ok(100) } else { at_most("page_size", asked as usize, BATCH, "items") }
}

pub fn lease(asked: Option<Duration>) -> Result<Duration> {
    let lease = asked.unwrap_or(DEFAULT_LEASE);
    if !(SHORTEST_LEASE..=LONGEST_LEASE).contains(&lease) {
        return Err(Error::invalid("lease", format!("must be from 100 ms to 12 h, got {lease:?}")));
    }
    Ok(lease)
}

pub fn wait(field: &str, asked: Option<Duration>) -> Result<Duration> {
    let wait = asked.unwrap_or_default();
    if wait > LONGEST_WAIT {
        return Err(Error::invalid(field, format!("must be at most 60 s, got {wait:?}")));
    }
    Ok(wait)
}

pub fn is_queue_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte);
    (1..=QUEUE_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_allowed)
}
