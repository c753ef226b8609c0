//! Parses cron expressions, and points out those that are legal but probably not what was meant.

use croner::{
    Cron,
    errors::CronError,
    parser::{CronParser, FixedTimeRule, Seconds, Year},
};

use super::error::{Error, Quoted, Result};

const MAX_BYTES: usize = 512;
const WEEKDAYS: [&str; 8] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub fn parse(text: &str) -> Result<Cron> {
    let refuse = |why: String| Error::invalid("cron", format!("{} {why}", Quoted(text)));
    if let Some(why) = misunderstanding(text) {
        return Err(refuse(why));
    }
    let cron = parse_with(text, FixedTimeRule::All).map_err(|error| {
        refuse(match text.split([' ', '\t', ',']).find(|range| wraps_around(range)) {
            Some(range) => format!("has the range {range}, which runs backwards; split it, as in FRI-SAT,SUN-MON or 22-23,0-2"),
            None => format!("is not valid: {}", error.to_string().replace(char::is_control, " ")),
        })
    })?;
    if !is_interval(&cron) {
        return Ok(cron);
    }
    parse_with(text, FixedTimeRule::SingleValue).map_err(|error| refuse(error.to_string()))
}

/// Puts a valid expression into plain English. A few times of day are listed, since the parser's own
/// wording for them is hard to read.
pub fn describe(text: &str) -> String {
    let Ok(cron) = parse(text) else { return text.into() };
    let sentence = cron.describe().trim_end_matches('.').replace("At every ", "Every ");
    let [hours, minutes, seconds] = times_of_day(&cron);
    if seconds != [0] || hours.len() * minutes.len() > 6 {
        return sentence.replace(", of hour ", " of hours ");
    }
    let times: Vec<_> = hours
        .iter()
        .flat_map(|hour| minutes.iter().map(move |minute| format!("{hour:02}:{minute:02}")))
        .collect();
    let days = sentence
        .find(", on ")
        .or(sentence.find(", in "))
        .map_or(" every day", |at| &sentence[at + 1..]);
    format!("At {}{days}", times.join(", "))
}

/// Returns the hours, the minutes and the seconds that match.
fn times_of_day(cron: &Cron) -> [Vec<u32>; 3] {
    let matching = |count: u32, matches: &dyn Fn(u32) -> Result<bool, CronError>| {
        (0..count).filter(|value| matches(*value).unwrap_or(false)).collect()
    };
    let pattern = &cron.pattern;
    [
        matching(24, &|it| pattern.hour_match(it)),
        matching(60, &|it| pattern.minute_match(it)),
        matching(60, &|it| pattern.second_match(it)),
    ]
}

/// `rule` chooses whether the expression counts as fixed times of day when the clocks change.
fn parse_with(text: &str, rule: FixedTimeRule) -> Result<Cron, CronError> {
    let parser = CronParser::builder().seconds(Seconds::Optional).year(Year::Disallowed);
    // Accept `0/15`, which is common although not standard.
    parser.sloppy_ranges(true).fixed_time_rule(rule).build().parse(text)
}

/// Explains text that is not a cron expression of this dialect at all.
fn misunderstanding(text: &str) -> Option<String> {
    let (fields, start) = (text.split_whitespace().count(), text.trim().to_ascii_lowercase());
    Some(if text.len() > MAX_BYTES {
        format!("is longer than {MAX_BYTES} bytes")
    } else if !text.is_ascii() {
        "has a character that is not ASCII".into()
    } else if start.starts_with("@every") {
        "is an interval; give it as every (--every on the command line) instead of cron".into()
    } else if start.starts_with("cron_tz=") || start.starts_with("tz=") {
        "names a time zone; give that as time_zone (--zone on the command line), and only the fields as cron".into()
    } else if start.starts_with('@') && parse_with(text, FixedTimeRule::All).is_err() {
        "is not @hourly, @daily, @weekly, @monthly or @yearly".into()
    } else if !(5..=6).contains(&fields) && !start.starts_with('@') {
        format!("has {fields} fields; give five, or six with the seconds first")
    } else if fields == 6 && text.split_whitespace().nth(4) == Some("?") {
        "seems to end in a year, as on AWS; leave that out, since six fields start with the seconds"
            .into()
    } else {
        return None;
    })
}

fn wraps_around(range: &str) -> bool {
    const NAMES: &str =
        "SUN MON TUE WED THU FRI SAT JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC";
    let value = |word: &str| {
        word.parse()
            .ok()
            .or_else(|| NAMES.split(' ').position(|name| name.eq_ignore_ascii_case(word)))
    };
    let ends = range.split('/').next().and_then(|range| range.split_once('-'));
    ends.and_then(|(from, to)| value(from).zip(value(to))).is_some_and(|(from, to)| from > to)
}

/// Returns whether the expression repeats through the day, as opposed to naming times of day. That is
/// so if its seconds, minutes or hours are three or more evenly spaced values that fill their range.
/// It looks at the values, so that `*`, `0/1` and `0-23` are treated alike.
fn is_interval(cron: &Cron) -> bool {
    times_of_day(cron).into_iter().zip([24, 60, 60]).any(|(values, count)| {
        let [first, second, _, ..] = values[..] else { return false };
        let step = second - first;
        first < step && (first..count).step_by(step as usize).eq(values)
    })
}

/// Returns a sentence for each thing in a valid expression that people often write by mistake.
pub fn warnings(text: &str) -> Vec<String> {
    let fields: Vec<_> = text.split_whitespace().rev().collect();
    let [weekday, _month, day, ..] = fields[..] else { return Vec::new() };
    let units = [
        ("months", "year", 12),
        ("days", "month", 31),
        ("hours", "day", 24),
        ("minutes", "hour", 60),
        ("seconds", "minute", 60),
    ];
    let mut warnings: Vec<_> = fields[1..]
        .iter()
        .zip(units)
        .filter_map(|(field, unit)| uneven_step(field, unit))
        .collect();

    // Only Quartz and its relatives write `?`, and they count from 1 for Sunday.
    let number =
        weekday.split(|c: char| !c.is_ascii_digit()).next().and_then(|it| it.parse::<usize>().ok());
    if let Some(number @ 1..=7) = number.filter(|_| day == "?") {
        let (ours, theirs) = (WEEKDAYS[number], WEEKDAYS[number - 1]);
        warnings.push(format!("day {number} of the week is {ours} here, but {theirs} in Quartz; write names, such as MON-FRI"));
    }
    if ![day, weekday].iter().any(|field| ["*", "?"].contains(field)) && !weekday.starts_with('+') {
        warnings.push(
            "both day fields are set, so it ticks on the days that match either one, not only both"
                .into(),
        );
    }
    warnings
}

fn uneven_step(field: &str, (unit, period, count): (&str, &str, u32)) -> Option<String> {
    let whole = [format!("0-{}", count - 1), format!("1-{count}")];
    let is_whole = |range: &str| !range.contains(['-', ',']) || whole.iter().any(|it| it == range);
    let (range, step) = field.split_once('/').filter(|(range, _)| is_whole(range))?;
    let step: u32 = step.parse().ok()?;
    let does = match step {
        _ if step > count => format!("matches once in each {period}"),
        _ if count.is_multiple_of(step) => return None,
        _ => format!("starts again with each {period}"),
    };
    Some(format!(
        "{range}/{step} does not mean every {step} {unit}: it {does}; for an even interval, give every (--every on the command line) instead of cron"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likely_mistakes_get_a_warning() {
        for (text, warning) in [
            ("*/90 * * * *", "*/90 does not mean every 90 minutes: it matches once in each hour"),
            ("0/45 * * * * *", "every 45 seconds: it starts again with each minute"),
            ("0 */5 * * *", "every 5 hours: it starts again with each day"),
            ("0 0 */2 * *", "every 2 days: it starts again with each month"),
            ("0 0 9 ? * 2-6", "day 2 of the week is Tuesday here, but Monday in Quartz"),
            ("0 0 9 ? * 6#3", "is Saturday here, but Friday"),
            ("0 9 13 * FRI", "either one"),
            ("0-59/90 * * * *", "matches once in each hour"),
        ] {
            parse(text).unwrap();
            assert!(
                matches!(&warnings(text)[..], [only] if only.contains(warning)),
                "{text}: {:?}",
                warnings(text)
            );
        }
        for text in
            ["*/15 */6 * */3 *", "0 9 * * 1-5", "0 0 9 ? * MON-FRI", "0 9-17/5 1 * ?", "@daily"]
        {
            parse(text).unwrap();
            assert!(warnings(text).is_empty(), "{text}");
        }
    }

    #[test]
    fn other_dialects_are_told_what_to_write() {
        for (text, advice) in [
            ("@every 5m", "--every"),
            ("CRON_TZ=Asia/Tokyo 0 9 * * *", "--zone"),
            ("TZ=UTC 0 9 * * *", "--zone"),
            ("@reboot", "@hourly"),
            ("0 9 * * ? *", "end in a year"),
            ("0 9 * * x", "'X'"),
            ("0 8 * * FRI-MON", "FRI-SAT,SUN-MON"),
            ("0 22-2 * * *", "22-23,0-2"),
            ("0 0 1 nov-feb *", "backwards"),
            ("0 0 9 * * ? 2030", "has 7 fields"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(advice), "{text}: {error}");
        }
        parse("0 22-23,0-2 * * FRI-SAT,SUN-MON").unwrap();
    }
}
