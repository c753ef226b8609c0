//! Parses dates and times as people type them. Text that could mean two instants is refused.

use clap::ValueEnum;
use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    fmt::temporal::DateTimeParser,
    tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase},
};

use super::{error::Quoted, time_zone, when};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const UNREADABLE: &str = "is not a date and time such as 2027-01-05 09:00";

/// The end of the error for a date such as 01/05/2027.
pub const AMBIGUOUS_ORDER: &str =
    "is ambiguous: either the day or the month may come first; write the year first";

/// How to read a date such as 01/05/2027.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DateOrder {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
}

/// Parses a time zone's name or an offset. `UTC+8` is ahead of UTC, as people mean it, although POSIX
/// gives that sign the opposite meaning.
pub fn zone(name: &str) -> Result<TimeZone, String> {
    let (name, quoted) = (name.trim(), Quoted(name));
    if let Ok(zone) = time_zone::find(name) {
        return Ok(zone);
    } else if let Ok(Some(offset)) = read_offset(&name.to_lowercase().replace('−', "-")) {
        return Ok(TimeZone::fixed(offset));
    }
    // A POSIX zone with daylight-saving rules, which follow a comma, is not typed by accident.
    let has_doubtful_sign = name.starts_with(char::is_alphabetic) && !name.contains(',');
    match DateTimeParser::new().parse_time_zone_with(&TimeZoneDatabase::bundled(), name) {
        Ok(zone) if has_doubtful_sign && zone.to_offset(Timestamp::now()) != Offset::UTC => {
            Err(format!(
                "{quoted} could be ahead of UTC or behind it; give a name such as Asia/Shanghai, or an offset such as +08:00"
            ))
        }
        other => other.map_err(|_| {
            format!("{quoted} is not a time zone such as Asia/Shanghai, UTC or +08:00")
        }),
    }
}

/// Parses a date and time, in `zone` unless the text has an offset. A date alone means midnight at
/// its start.
pub fn parse(text: &str, zone: &TimeZone, order: Option<DateOrder>) -> Result<Timestamp, String> {
    let text = text.trim();
    text.parse()
        .or_else(|_| read(text, zone, order))
        .map_err(|cause| format!("{} {cause}", Quoted(text)))
}

/// Like `parse`, but the date may also be `today`, `tomorrow` or `yesterday`. A time of day alone is today's.
pub fn parse_near(text: &str, zone: &TimeZone, now: Timestamp) -> Result<Timestamp, String> {
    let (lower, today) = (text.trim().to_lowercase(), zone.to_datetime(now).date());
    let named =
        [("today", Ok(today)), ("tomorrow", today.tomorrow()), ("yesterday", today.yesterday())];
    let named = named.into_iter().find(|(name, _)| lower.contains(name));
    let dated = match named {
        Some((name, Ok(date))) => format!("{date} {}", lower.replacen(name, "", 1)),
        _ if !lower.is_empty() && split(&lower).0.is_empty() => format!("{today} {lower}"),
        _ => return parse(text, zone, None),
    };
    read(dated.trim(), zone, None).map_err(|cause| format!("{} {cause}", Quoted(text.trim())))
}

/// Reads `now`, a delay from now, or a delay followed by `ago`.
pub fn relative(text: &str, now: Timestamp) -> Option<Timestamp> {
    match (when::delay(text), text.strip_suffix(" ago").map(when::delay)) {
        _ if text.eq_ignore_ascii_case("now") => Some(now),
        (Ok(delay), _) => now.checked_add(delay).ok(),
        (_, Some(Ok(delay))) => now.checked_sub(delay).ok(),
        _ => None,
    }
}

fn read(text: &str, zone: &TimeZone, order: Option<DateOrder>) -> Result<Timestamp, String> {
    let text = text.to_lowercase().replace('：', ":").replace("a.m.", "am").replace("p.m.", "pm");
    let (date, time) = split(&text);
    if date.trim().is_empty() && !time.is_empty() {
        return Err("has no date".into());
    }
    let date = read_date(date, order)?;
    let (time, offset) = if time.is_empty() { (Time::midnight(), None) } else { read_time(time)? };
    let local = DateTime::from_parts(date, time);
    let zone = offset.map_or_else(|| zone.clone(), TimeZone::fixed);
    let candidates = zone.to_ambiguous_timestamp(local);
    let name = zone.iana_name().unwrap_or("this time zone");
    match candidates.offset() {
        AmbiguousOffset::Unambiguous { .. } => {
            candidates.compatible().map_err(|_| UNREADABLE.into())
        }
        AmbiguousOffset::Gap { .. } => Err(format!("does not exist in {name}: the clocks skip it")),
        AmbiguousOffset::Fold { before, after } => Err(format!(
            "is ambiguous: it happens twice in {name}; add the offset {before} for the first, or \
             {after} for the second"
        )),
    }
}

/// Splits the date from the time. The time starts at the hour, which is the number in front of the
/// first colon, or in front of am or pm.
fn split(text: &str) -> (&str, &str) {
    let before_hour =
        |rest: &str| rest.trim_end().trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let hour = text.find(':').map(|colon| &text[..colon]);
    match hour.or(text.strip_suffix("am")).or(text.strip_suffix("pm")) {
        Some(through_hour) => text.split_at(before_hour(through_hour)),
        None => (text, ""),
    }
}

/// The runs of digits and of letters in `text`.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut rest in text.split(|c: char| c.is_whitespace() || "-/.,年月日".contains(c)) {
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|c: char| c.is_ascii_digit() != first.is_ascii_digit());
            let word;
            (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
            words.push(word);
        }
    }
    words
}

fn read_date(text: &str, order: Option<DateOrder>) -> Result<Date, String> {
    let named = |names: &[&str], word: &str| {
        names
            .iter()
            .position(|name| word.len() >= 3 && name.starts_with(word))
            .map(|at| at as i16 + 1)
    };
    let (mut numbers, mut month, mut weekday) = (Vec::new(), None, None);
    for word in words(text) {
        if let Some(number) =
            word.parse::<i16>().ok().filter(|_| word.len() <= 4 && !word.starts_with('+'))
        {
            numbers.push((number, word.len() == 4));
        } else if let (Some(number), None) = (named(&MONTHS, word), month) {
            month = Some(number);
        } else if let Some(number) = named(&WEEKDAYS, word) {
            weekday = Some(number);
        } else if !["t", "at", "of", "st", "nd", "rd", "th"].contains(&word) {
            return Err(UNREADABLE.into());
        }
    }
    let (year, month, day) = match (numbers.as_slice(), month) {
        (&[(year, true), (day, false)] | &[(day, false), (year, true)], Some(month))
        | (&[(year, true), (month, false), (day, false)], None) => (year, month, day),
        (&[(first, false), (second, false), (year, true)], None) => match order {
            Some(DateOrder::Dmy) => (year, second, first),
            Some(DateOrder::Mdy) => (year, first, second),
            None if first > 12 || first == second => (year, second, first),
            None if second > 12 => (year, first, second),
            None => return Err(AMBIGUOUS_ORDER.into()),
        },
        (&[(_, false), (_, false), (_, false)], None) | (&[(_, false), (_, false)], Some(_)) => {
            return Err("is ambiguous: write the year with four digits".into());
        }
        (&[(_, false), (_, false)], None) | (&[(_, false)], Some(_)) => {
            return Err("has no year".into());
        }
        _ => return Err(UNREADABLE.into()),
    };
    let small = |number: i16| i8::try_from(number).unwrap_or(0);
    let date =
        Date::new(year, small(month), small(day)).map_err(|_| "is not a day of the calendar")?;
    if weekday.is_some_and(|weekday| weekday != i16::from(date.weekday().to_monday_one_offset())) {
        return Err(format!("is a {:?}", date.weekday()));
    }
    Ok(date)
}

fn read_time(text: &str) -> Result<(Time, Option<Offset>), String> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len());
    let (clock, rest) = (&text[..end], text[end..].trim());
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let parts: Option<Vec<i8>> = clock.split(':').map(|part| part.parse().ok()).collect();
    let (hour, minute, second) = match parts.as_deref() {
        Some(&[hour]) if fraction == "0" => (hour, 0, 0),
        Some(&[hour, minute]) if fraction == "0" => (hour, minute, 0),
        Some(&[hour, minute, second]) => (hour, minute, second),
        _ => return Err(UNREADABLE.into()),
    };
    let (hour, rest) = match rest.split_at_checked(2) {
        Some(("am", rest)) if (1..=12).contains(&hour) => (hour % 12, rest),
        Some(("pm", rest)) if (1..=12).contains(&hour) => (hour % 12 + 12, rest),
        Some(("am" | "pm", _)) => return Err("has an hour outside 1 to 12 with am or pm".into()),
        _ => (hour, rest),
    };
    let nanos = format!("{fraction:0<9.9}").parse().map_err(|_| UNREADABLE)?;
    let time = Time::new(hour, minute, second, nanos).map_err(|_| "is not a time of day")?;
    Ok((time, read_offset(rest.trim())?))
}

fn read_offset(text: &str) -> Result<Option<Offset>, String> {
    let offset = text.strip_prefix("utc").or(text.strip_prefix("gmt")).unwrap_or(text).trim();
    let (sign, digits) = match offset.split_at_checked(1) {
        _ if text.is_empty() => return Ok(None),
        _ if offset.is_empty() || offset == "z" => return Ok(Some(Offset::UTC)),
        Some(("+", digits)) => (1, digits),
        Some(("-", digits)) => (-1, digits),
        _ => {
            return Err(
                "ends in a zone that is ambiguous or unknown; use an offset or --zone".into()
            );
        }
    };
    let compact = digits.split_at_checked(2).filter(|_| digits.len() == 4);
    let (hours, minutes) = digits.split_once(':').or(compact).unwrap_or((digits, "0"));
    match (hours.parse::<u8>(), minutes.parse::<u8>()) {
        (Ok(hours @ 0..=14), Ok(minutes @ 0..60)) => {
            Ok(Offset::from_seconds(sign * (i32::from(hours) * 3_600 + i32::from(minutes) * 60))
                .ok())
        }
        _ => Err("has an offset that is not like +08:00".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_new_york(text: &str) -> Result<String, String> {
        parse(text, &zone("America/New_York").unwrap(), None).map(|time| time.to_string())
    }

    #[test]
    fn many_spellings_name_one_instant() {
        for text in [
            "2027-01-25 09:00",
            "2027/1/25 9:00",
            "2027.01.25T09:00:00.000",
            "2027年1月25日 9：00",
            "25/01/2027 09:00",
            "1/25/2027 9:00:00 AM",
            "Mon, 25 Jan 2027 14:00:00 GMT",
            "January 25th, 2027 at 9am",
            "25-Jan-2027 10:00 p.m. +0800",
            "2027/1/25 19:30 UTC+5:30",
            "2027-01-25T14:00:00Z",
        ] {
            assert_eq!(in_new_york(text).as_deref(), Ok("2027-01-25T14:00:00Z"), "{text}");
        }
    }

    #[test]
    fn refusals_name_the_cause() {
        for (text, cause) in [
            ("01/05/2027 09:00", "day or the month"),
            ("27-01-05 09:00", "four digits"),
            ("09:00", "no date"),
            ("Jan 5 09:00", "no year"),
            ("2027-03-14 02:30", "skip it"),
            ("2027-11-07 01:30", "twice"),
            ("2027-01-05 09:00 CST", "ambiguous or unknown"),
            ("2027-02-30 09:00", "calendar"),
            ("2027-01-05 25:00", "time of day"),
            ("2027-01-05 13:00 pm", "1 to 12"),
            ("Friday 2027-01-05", "is a Tuesday"),
            ("2027-01-05 9", "not a date"),
            ("1799110800", "not a date"),
        ] {
            let error = in_new_york(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn an_offset_means_the_same_as_a_zone_and_inside_a_time() {
        for (name, utc) in [
            ("UTC+8", "01:00"),
            ("utc+08:00", "01:00"),
            ("GMT+8", "01:00"),
            (" UTC +8 ", "01:00"),
            ("+8", "01:00"),
            ("+0800", "01:00"),
            ("GMT-5", "14:00"),
            ("UTC+5:30", "03:30"),
            ("-03:30", "12:30"),
            ("UTC", "09:00"),
            ("Z", "09:00"),
        ] {
            let expected = format!("2031-07-01T{utc}Z").parse();
            assert_eq!(
                parse("2031-07-01 09:00", &zone(name).unwrap(), None).ok(),
                expected.ok(),
                "{name}"
            );
            let inside = parse(&format!("2031-07-01 09:00 {name}"), &TimeZone::UTC, None);
            assert_eq!(inside, parse("2031-07-01 09:00", &zone(name).unwrap(), None), "{name}");
        }
        for name in ["asia/shanghai", "America/Port-au-Prince", "CET-1CEST,M3.5.0,M10.5.0/3"] {
            zone(name).unwrap();
        }
        for (name, cause) in [
            ("CST+8", "ahead of UTC or behind"),
            ("PST-8", "ahead of UTC or behind"),
            ("UTC8", "ahead of UTC or behind"),
            ("UTC+15", "ahead of UTC or behind"),
            ("Beijing", "not a time zone"),
            ("", "not a time zone"),
        ] {
            assert!(zone(name).unwrap_err().contains(cause), "{name}");
        }
    }
}
