//! Sums dead letters up by their last error.

use std::collections::BTreeMap;

const MAX_ROWS: usize = 10;

/// Returns the line that says what went wrong. It is the first, except in Python's tracebacks.
pub fn headline(error: &str) -> &str {
    let mut lines = error.trim().lines();
    let line = if error.starts_with("Traceback (") { lines.next_back() } else { lines.next() }
        .unwrap_or("");
    &line[..line.floor_char_boundary(200)]
}

/// Returns the longest part of an error's headline that has no number in it, so that errors which differ
/// only in an id count together. A status, as in `HTTP 503` or `502 Bad Gateway`, does not count as a
/// number.
fn constant_part(error: &str) -> &str {
    let line = headline(error);
    let (mut longest, mut start, mut end) = ("", 0, 0);
    for word in line.split_inclusive(' ') {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        let before = line[..end].trim_end_matches([' ', ':']).to_lowercase();
        let is_status = bare.len() <= 3
            && (end == 0 && bare.len() == 3
                || ["http", "status", "code", "answered", "returned", "error"]
                    .iter()
                    .any(|word| before.ends_with(word)));
        end += word.len();
        if bare.contains(|c: char| c.is_ascii_digit()) && !is_status {
            start = end;
        } else if line[start..end].trim().len() > longest.len() {
            longest = line[start..end].trim();
        }
    }
    if longest.is_empty() { line } else { longest }
}

/// Returns the commonest texts, each with the number of errors that contain it.
pub fn summarize(errors: &[&str]) -> Vec<(String, u64)> {
    let mut counts = BTreeMap::<_, u64>::new();
    errors.iter().for_each(|error| *counts.entry(constant_part(error)).or_default() += 1);
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let containing = |part: &str| errors.iter().filter(|error| error.contains(part)).count() as u64;
    let mut rows: Vec<_> = rows
        .into_iter()
        .take(MAX_ROWS)
        .map(|(part, count)| (part.into(), if part.is_empty() { count } else { containing(part) }))
        .collect();
    rows.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    rows
}

#[cfg(test)]
mod tests {
    #[test]
    fn errors_that_differ_in_an_id_count_together_and_statuses_do_not() {
        let errors = [
            "order 41 was not found",
            "order 4200 was not found\n  at main",
            "HTTP 503",
            "502 Bad Gateway",
            "17",
            "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: id",
            "exit status: 2",
            "",
        ];
        let rows = super::summarize(&errors);
        let rows: Vec<_> = rows.iter().map(|(text, count)| (text.as_str(), *count)).collect();
        assert_eq!(
            rows,
            [
                ("was not found", 2),
                ("", 1),
                ("17", 1),
                ("502 Bad Gateway", 1),
                ("HTTP 503", 1),
                ("KeyError: id", 1),
                ("exit status: 2", 1)
            ]
        );
    }
}
