//! An even pace of claims.

use std::time::Duration;

use super::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub count: u32,
    pub per: Duration,
}

impl RateLimit {
    /// `None` is no limit.
    pub fn new(field: &str, count: u32, per: Option<Duration>) -> Result<Option<Self>> {
        let periods = Duration::from_millis(1)..=Duration::from_hours(30 * 24);
        match (count, per.unwrap_or(Duration::from_secs(1))) {
            (0, _) if per.is_none() => Ok(None),
            (0, _) => Err(Error::invalid(
                format!("{field}.count"),
                "must be at least 1; to stop claims, pause the queue or the group",
            )),
            (count, per) if periods.contains(&per) => Ok(Some(Self { count, per })),
            _ => Err(Error::invalid(format!("{field}.per"), "must be from 1 ms to 30 days")),
        }
    }

    pub fn per_second(self) -> f64 {
        f64::from(self.count) / self.per.as_secs_f64()
    }
}
