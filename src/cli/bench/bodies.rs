//! The bodies of a run's messages.

use std::fs;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;

use super::args::Bench;
use crate::domain::limits::MIB;

/// Random bodies repeat only after this many bytes, so that compression gains nothing from them.
const RANDOM_BYTES: usize = 16 * MIB;

pub struct Bodies(Vec<Bytes>);

impl Bodies {
    pub fn new(flags: &Bench) -> Result<Self> {
        let Some(path) = &flags.bodies else {
            let (size, mut all) = (flags.body as usize, vec![0; RANDOM_BYTES]);
            fastrand::fill(&mut all);
            let all = Bytes::from(all);
            return Ok(Self(
                (0..RANDOM_BYTES / size.max(64))
                    .map(|n| all.slice(n * size..(n + 1) * size))
                    .collect(),
            ));
        };
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let lines: Vec<_> = text
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| Bytes::from(line.to_owned()))
            .collect();
        ensure!(!lines.is_empty(), "{} has no bodies; give one on each line", path.display());
        Ok(Self(lines))
    }

    pub fn get(&self, number: u32) -> Bytes {
        self.0[number as usize % self.0.len()].clone()
    }

    pub fn longest(&self) -> usize {
        self.0.iter().map(Bytes::len).max().unwrap_or(0)
    }
}
