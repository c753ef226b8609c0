//! Divides a sorted list into numbered pages.

const PAGE_SIZE: usize = 50;

pub struct Numbered<T> {
    pub rows: Vec<T>,
    /// How many rows all the pages have.
    pub total: usize,
    pub previous: Option<usize>,
    pub next: Option<usize>,
}

impl<T> Numbered<T> {
    /// `asked` counts from 0. A number past the end gives the last page, and anything else the first.
    pub fn new(all: Vec<T>, asked: &str) -> Self {
        let (total, last) = (all.len(), all.len().saturating_sub(1) / PAGE_SIZE);
        let number = asked.trim().parse().unwrap_or(0).min(last);
        Self {
            rows: all.into_iter().skip(number * PAGE_SIZE).take(PAGE_SIZE).collect(),
            total,
            previous: number.checked_sub(1),
            next: (number < last).then_some(number + 1),
        }
    }
}
