//! Parses and formats delays and instants as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp, civil};

use super::{
    error::{Error, Quoted, Result},
    time::Due,
};

const MAX_DELAY_BYTES: usize = 128;
/// Each unit, in milliseconds.
const UNITS: [(&str, u128); 5] =
    [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1_000), ("ms", 1)];
const DELAY_EXAMPLES: &str = "such as 90s, 15m, 2h, 15d or 1h 30m";

/// Reads the `when` field: a delay, or an RFC 3339 time.
pub fn parse(text: &str) -> Result<Due> {
    let text = text.trim();
    let refuse = |reason: String| Error::invalid("when", reason);
    let looks_like_a_date = text.get(..5).is_some_and(|start| {
        start.ends_with(['-', '/']) && start.bytes().take(4).all(|byte| byte.is_ascii_digit())
    });
    if !looks_like_a_date {
        return Due::after("when", delay(text).map_err(refuse)?);
    }
    match text.parse::<Timestamp>() {
        Ok(instant) => Due::at("when", instant.as_nanosecond()),
        Err(_) if text.parse::<civil::DateTime>().is_ok() => Err(refuse(format!(
            "{} has no UTC offset, so it names no one instant; give a time that ends in Z or in an \
             offset such as +08:00",
            Quoted(text)
        ))),
        Err(_) => Err(refuse(format!(
            "{} is not an RFC 3339 time such as 2027-01-05T09:00:00+08:00",
            Quoted(text)
        ))),
    }
}

/// Reads a delay. Units may be in either case, so `M` is minutes; a day is 24 hours.
pub fn delay(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let quoted = Quoted(text);
    if text.is_empty() {
        return Err(format!("is empty; give a delay {DELAY_EXAMPLES}"));
    }
    if text.parse::<f64>().is_ok_and(f64::is_finite) {
        return Err(format!("{quoted} is a bare number; add a unit, {DELAY_EXAMPLES}"));
    }
    if text.contains(':') {
        return Err(format!(
            "{quoted} could be a delay or a time of day with no date or offset; write a delay \
             {DELAY_EXAMPLES}"
        ));
    }
    if text.as_bytes().windows(3).any(|it| matches!(it, [b'0'..=b'9', b',', b'0'..=b'9'])) {
        return Err(format!(
            "{quoted} has a comma, which could mark thousands or a fraction; write 3600s or 1.5h"
        ));
    }
    let unreadable = || format!("{quoted} is not a delay {DELAY_EXAMPLES}");
    if text.len() > MAX_DELAY_BYTES {
        return Err(unreadable());
    }
    let span: Span = text.to_ascii_lowercase().parse().map_err(|_| unreadable())?;
    if span.get_years() != 0 || span.get_months() != 0 {
        return Err(format!("{quoted} counts months or years, which vary in length; use days"));
    }
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(|_| unreadable())?;
    Duration::try_from(signed).map_err(|_| format!("{quoted} must not be negative"))
}

/// A delay in as many units as it needs, in a form that `delay` reads back exactly.
pub fn exact(delay: Duration) -> String {
    let mut rest = delay.as_micros();
    let part = |(unit, size): (&str, u128)| {
        let count = rest / size;
        rest %= size;
        (count > 0).then(|| format!("{count}{unit}"))
    };
    let parts: Vec<_> = UNITS
        .map(|(unit, millis)| (unit, millis * 1_000))
        .into_iter()
        .chain([("us", 1)])
        .filter_map(part)
        .collect();
    if parts.is_empty() { "0s".into() } else { parts.join(" ") }
}

/// A delay in its two largest units, such as `1h 30m`, in a form that `delay` reads.
pub fn brief(delay: Duration) -> String {
    let millis = delay.as_millis();
    let Some(first) = UNITS.iter().position(|(_, size)| millis >= *size) else {
        return "0s".into();
    };
    let (unit, size) = UNITS[first];
    match UNITS.get(first + 1).map(|(unit, smaller)| (unit, millis % size / smaller)) {
        Some((smaller, rest)) if rest > 0 => format!("{}{unit} {rest}{smaller}", millis / size),
        _ => format!("{}{unit}", millis / size),
    }
}

/// Formats a time relative to `now`, to the nearest second, such as `in 14m 30s` or `2h ago`.
pub fn relative(time: Timestamp, now: Timestamp) -> String {
    let seconds = time.duration_since(now).as_secs_f64().round() as i64;
    let distance = brief(Duration::from_secs(seconds.unsigned_abs()));
    match seconds {
        0 => "now".into(),
        1.. => format!("in {distance}"),
        _ => format!("{distance} ago"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::time::Time;

    #[test]
    fn reads_what_people_type() {
        for (text, seconds) in [
            ("90s", 90),
            ("15m", 900),
            ("15M", 900),
            ("2H", 7_200),
            ("15d", 1_296_000),
            (" 1h 30m ", 5_400),
            ("1h30m", 5_400),
            ("1.5h", 5_400),
            ("2 weeks", 1_209_600),
            ("PT15M", 900),
            ("0s", 0),
        ] {
            assert_eq!(parse(text), Ok(Due::After(Duration::from_secs(seconds))), "{text}");
        }
        let instant = parse("2027-01-05T09:00:00.0000001+08:00");
        assert_eq!(instant, Ok(Due::At(Time(1_799_110_800_000_001))));
    }

    #[test]
    fn a_brief_delay_reads_back_and_no_text_causes_a_panic() {
        let mut rng = fastrand::Rng::with_seed(8);
        let pieces = [
            "1",
            "2027-",
            "99999999999",
            "d",
            "h",
            "m",
            "s",
            " ",
            ".",
            "-",
            ":",
            "T",
            "Z",
            "é",
            "P",
        ];
        for _ in 0..20_000 {
            let exact = Duration::from_millis(rng.u64(..1 << 41) >> rng.u32(..40));
            let read = delay(&brief(exact)).unwrap();
            assert!(read <= exact && exact - read <= exact / 24, "{exact:?}");
            let text: String = (0..rng.usize(..8)).map(|_| rng.choice(pieces).unwrap()).collect();
            if let Ok(Due::After(delay)) = parse(&text) {
                assert!(delay <= crate::domain::limits::HORIZON, "{text}");
            }
        }
    }

    #[test]
    fn refusals_name_the_cause() {
        for (text, cause) in [
            ("", "empty"),
            ("900", "bare number"),
            ("1799110800.5", "bare number"),
            ("2027-01-05T09:00:00", "no UTC offset"),
            ("2027-01-05", "no UTC offset"),
            ("2027-02-30T09:00:00Z", "not an RFC 3339 time"),
            ("09:00:00", "time of day"),
            ("-5m", "negative"),
            ("5m ago", "negative"),
            ("1 month", "vary in length"),
            ("40000d", "100 years"),
            ("1970-01-21T00:00:00Z", "year 2000"),
            ("3,600s", "thousands"),
            ("soon", "not a delay"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.starts_with("when: ") && error.contains(cause), "{text}: {error}");
        }
    }
}
