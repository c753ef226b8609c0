//! Parses the weekly hours of a window, such as `Mon-Fri 09:00-17:00`, as people write them.

use std::ops::Range;

use super::error::Quoted;

pub const DAY_MINUTES: u16 = 24 * 60;
const MAX_BYTES: usize = 128;
const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const EXAMPLES: &str = r#"such as "08:00-21:00", "Mon-Fri 09:00-17:00" or "Fri 22:00-02:00""#;

/// For each day from Monday, the minutes in which it is open. They are in order and do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Week(pub [Vec<Range<u16>>; 7]);

impl Week {
    /// Adds one entry. Hours that end after midnight start on the days that are named.
    pub fn add(&mut self, entry: &str) -> Result<(), String> {
        self.add_plain(entry)
            .map_err(|why| format!("{} {why}; write hours {EXAMPLES}", Quoted(entry)))
    }

    fn add_plain(&mut self, entry: &str) -> Result<(), String> {
        if entry.len() > MAX_BYTES {
            return Err(format!("is longer than {MAX_BYTES} bytes"));
        }
        let text = entry
            .to_lowercase()
            .replace(['\u{2010}', '\u{2011}', '\u{2013}', '\u{2014}', '\u{2212}', '~'], "-")
            .replace(" to ", "-")
            .replace('\u{ff1a}', ":");
        let (mut days, mut rest) = (parse_days("")?, text.trim().trim_end_matches([',', ';']));
        if rest.is_empty() {
            return Err("has no times".into());
        }
        // Hours without days of their own are on the same days as those before them.
        while !rest.is_empty() {
            let (named, hours) =
                rest.split_at(rest.find(|c: char| c.is_ascii_digit()).ok_or("has no times")?);
            let (range, more) = hours.split_once([',', ';']).unwrap_or((hours, ""));
            if !named.trim().is_empty() {
                days = parse_days(named.trim().trim_end_matches([':', ',']))?;
            }
            rest = more;
            let (start, end) = parse_range(range)?;
            for &day in &days {
                if start < end {
                    self.open(day, start..end);
                } else {
                    self.open(day, start..DAY_MINUTES);
                    self.open((day + 1) % 7, 0..end);
                }
            }
        }
        Ok(())
    }

    fn open(&mut self, day: usize, mut minutes: Range<u16>) {
        if minutes.is_empty() {
            return;
        }
        self.0[day].retain(|old| {
            let is_apart = old.end < minutes.start || minutes.end < old.start;
            if !is_apart {
                minutes = minutes.start.min(old.start)..minutes.end.max(old.end);
            }
            is_apart
        });
        self.0[day].push(minutes);
        self.0[day].sort_by_key(|range| range.start);
    }
}

fn parse_days(text: &str) -> Result<Vec<usize>, String> {
    if text.is_empty() {
        return Ok((0..7).collect());
    }
    let day = |word: &str| {
        let word = word.trim().trim_end_matches('.');
        let found = DAYS.iter().position(|name| word.len() >= 2 && name.starts_with(word));
        found.ok_or_else(|| format!("has {}, which is not a day from Mon to Sun", Quoted(word)))
    };
    let mut days = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last) = (day(first)?, day(last)?);
        days.extend((0..=(last + 7 - first) % 7).map(|offset| (first + offset) % 7));
    }
    Ok(days)
}

fn parse_range(text: &str) -> Result<(u16, u16), String> {
    let (first, last) = text.split_once('-').ok_or("needs a start and an end")?;
    let (first, last) = (first.trim(), last.trim());
    let (start, end) = (parse_minute(first)?, parse_minute(last)?);
    let could_be_afternoon = !last.starts_with('0')
        && !last.ends_with('m')
        && end < start
        && start < end + 12 * 60
        && (end < 10 * 60 || !last.contains([':', '.']));
    if start == DAY_MINUTES {
        Err("starts at 24:00, which is 00:00 of the next day".into())
    } else if start == end {
        Err("starts and ends at the same time; a whole day is 00:00-24:00".into())
    } else if could_be_afternoon {
        let (hour, minute) = (end / 60, end % 60);
        Err(format!(
            "could end at {hour:02}:{minute:02} the next day or at {}:{minute:02}",
            hour + 12
        ))
    } else if last.ends_with("pm")
        && !first.ends_with('m')
        && !first.starts_with('0')
        && start + 12 * 60 < end
    {
        Err("does not say whether it starts in the morning or the afternoon".into())
    } else {
        Ok((start, end))
    }
}

/// Reads a time of day such as `9:30`, `09.30`, `9` or `9:30 pm`, as minutes after midnight.
fn parse_minute(text: &str) -> Result<u16, String> {
    let read = || {
        let (digits, half) = match (text.strip_suffix("am"), text.strip_suffix("pm")) {
            (Some(digits), _) => (digits, Some(0)),
            (_, Some(digits)) => (digits, Some(12)),
            _ => (text, None),
        };
        let digits = digits.trim_end();
        let (hour, minute) = digits.split_once([':', '.']).unwrap_or((digits, "00"));
        let minute = minute.strip_suffix(":00").unwrap_or(minute);
        let minute: u8 = minute.parse().ok().filter(|it| *it < 60 && minute.len() == 2)?;
        let hour = match (hour.parse::<u8>().ok()?, half) {
            (hour @ 1..=12, Some(half)) => hour % 12 + half,
            (hour, None) => hour,
            _ => return None,
        };
        Some(u16::from(hour) * 60 + u16::from(minute)).filter(|it| *it <= DAY_MINUTES)
    };
    read().ok_or_else(|| format!("has {}, which is not a time from 00:00 to 24:00", Quoted(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn week(entries: &[&str]) -> Result<Week, String> {
        let mut week = Week::default();
        entries.iter().try_for_each(|entry| week.add(entry))?;
        Ok(week)
    }

    #[test]
    fn spellings_that_mean_the_same_give_the_same_week() {
        let clean = week(&["Mon-Fri 09:00-17:00"]);
        for typed in [
            &[" monday \u{2013} FRIDAY: 9:00 \u{2013} 17:00 "][..],
            &["Mon to Fri 9am to 5pm"],
            &["Mo,Tues,Wed-Fri 09.00-17.00"],
            &["Mon-Thu 9:00-17:00, Fri 09:00-12:00; 12:00-17:00"],
            &["Mon-Fri\u{a0}09:00:00-12:00, 12-17"],
            &["Wed-Fri 09:00-17:00", "Mon-Wed 09:00-13:00", "Mon-Tue 10:00-17:00"],
        ] {
            assert_eq!(week(typed), clean, "{typed:?}");
        }
        assert_eq!(week(&["Sun 22:00-2:00"]), week(&["Sun 22:00-24:00", "Mon 00:00-02:00"]));
        assert_eq!(week(&["Sat-Mon 18:00-00:00"]), week(&["Mon,Sat,Sun 6pm-24:00"]));
    }

    #[test]
    fn a_mistake_is_quoted_with_its_cause_and_an_example() {
        for (typed, cause) in [
            ("Mon-Fri", "no times"),
            ("Mon-Fry 09:00-17:00", "\"fry\", which is not a day"),
            ("09:00", "a start and an end"),
            ("09:00-25:00", "\"25:00\", which is not a time"),
            ("0900-1700", "not a time"),
            ("9:00-5:00", "05:00 the next day or at 17:00"),
            ("1-5pm", "morning or the afternoon"),
            ("00:00-00:00", "00:00-24:00"),
        ] {
            let error = week(&[typed]).unwrap_err();
            assert!(
                error.contains(typed) && error.contains(cause) && error.contains(EXAMPLES),
                "{error}"
            );
        }
    }
}
