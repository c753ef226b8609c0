//! Sums messages up by their last error.
//!
//! Errors count as the same if they have the same pattern, which is their main line with a star in place of each id.
//! Scripts work the patterns out, so that a filter can select exactly the messages that were counted under one.

use std::{cmp::Reverse, collections::BTreeMap};

#[derive(Clone, Debug)]
pub struct ErrorCount {
    /// It is empty for messages that have no error.
    pub pattern: String,
    /// The errors' main line, if they all have the same.
    pub headline: Option<String>,
    pub count: u64,
}

#[derive(Debug, Default)]
pub struct ErrorSummary(BTreeMap<String, ErrorCount>);

impl ErrorSummary {
    pub fn add(&mut self, more: ErrorCount) {
        let entry =
            self.0.entry(more.pattern.clone()).or_insert(ErrorCount { count: 0, ..more.clone() });
        entry.headline.take_if(|headline| Some(&*headline) != more.headline.as_ref());
        entry.count += more.count;
    }

    pub fn pattern_count(&self) -> usize {
        self.0.len()
    }

    pub fn into_commonest_first(self) -> Vec<ErrorCount> {
        let mut counts = Vec::from_iter(self.0.into_values());
        counts.sort_by_key(|it| Reverse(it.count));
        counts
    }
}
