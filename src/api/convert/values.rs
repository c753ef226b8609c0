//! Times, durations, rate limits and enums, to and from the wire.

use std::time::Duration;

use prost_types::Timestamp;

use crate::{
    domain::{
        error::{Error, Result},
        limits,
        rate_limit::RateLimit,
        time::Time,
    },
    proto,
};

const NANOS: i32 = 1_000_000_000;

pub fn duration(field: &str, wire: prost_types::Duration) -> Result<Duration> {
    match (u64::try_from(wire.seconds), u32::try_from(wire.nanos)) {
        (Ok(seconds), Ok(nanos)) if wire.nanos < NANOS => {
            limits::within_horizon(field, Duration::new(seconds, nanos))
        }
        (Ok(_), Ok(_)) => Err(Error::invalid(field, "nanos must be at most 999999999")),
        _ => Err(Error::invalid(field, "must not be negative")),
    }
}

pub fn optional_duration(
    field: &str,
    wire: Option<prost_types::Duration>,
) -> Result<Option<Duration>> {
    wire.map(|wire| duration(field, wire)).transpose()
}

pub fn unix_nanos(field: &str, wire: Timestamp) -> Result<i128> {
    if !(0..NANOS).contains(&wire.nanos) {
        return Err(Error::invalid(field, "nanos must be from 0 to 999999999"));
    }
    Ok(i128::from(wire.seconds) * i128::from(NANOS) + i128::from(wire.nanos))
}

pub fn optional_time(field: &str, wire: Option<Timestamp>) -> Result<Option<Time>> {
    wire.map(|wire| unix_nanos(field, wire).map(Time::from_nanos)).transpose()
}

impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        Self { seconds: (time.0 / 1_000_000) as i64, nanos: (time.0 % 1_000_000) as i32 * 1_000 }
    }
}

/// A value from a newer API is refused, since guessing at it could do the wrong thing for good.
pub fn known<E: TryFrom<i32>>(field: &str, number: i32) -> Result<E> {
    E::try_from(number).map_err(|_| Error::invalid(field, format!("{number} is not a known value")))
}

/// `Some(None)` is a limit that is given and empty, which means no limit.
pub fn rate_limit(
    field: &str,
    wire: Option<proto::RateLimit>,
) -> Result<Option<Option<RateLimit>>> {
    wire.map(|limit| {
        RateLimit::new(field, limit.count, optional_duration(&format!("{field}.per"), limit.per)?)
    })
    .transpose()
}

impl From<RateLimit> for proto::RateLimit {
    fn from(RateLimit { count, per }: RateLimit) -> Self {
        Self { count, per: Some(proto::wire_duration(per)) }
    }
}
