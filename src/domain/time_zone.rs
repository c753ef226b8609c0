//! Looks time zones up by name.

use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::error::{Error, Quoted, Result};

/// This uses the bundled zone data, because the system's may differ from
/// one server to the next.
pub fn find(name: &str) -> Result<TimeZone> {
    TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        Error::invalid(
            "time_zone",
            format!("{} is not an IANA time zone such as Europe/Berlin", Quoted(name)),
        )
    })
}
