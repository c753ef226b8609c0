//! What packing far-off messages saves, and when it is worth turning on.

use std::time::Duration;

use super::{
    finding::{Finding, Severity},
    names::QueueName,
    size,
};

/// The least `pack_after`. It leaves time to unpack a message before it is due.
pub const MIN_PACK_AFTER: Duration = Duration::from_secs(60);
/// Packing saves at least about this much of each message, whatever its body.
const LEAST_SAVED_BYTES: u64 = 170;
const WORTH_PACKING: u64 = 100_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct PackingStats {
    pub packed: u64,
    /// An estimate of the Redis memory that the packed messages take.
    pub bytes: u64,
    /// An estimate of how much more they would take unpacked.
    pub saved_bytes: u64,
    pub damaged_pages: u64,
    /// Unpacked messages that are due in over an hour, and have no group, priority or window.
    pub far_off: u64,
}

impl PackingStats {
    /// Adds the counts of another partition.
    pub fn merge(&mut self, other: Self) {
        self.packed += other.packed;
        self.bytes += other.bytes;
        self.saved_bytes += other.saved_bytes;
        self.damaged_pages += other.damaged_pages;
        self.far_off += other.far_off;
    }

    /// Returns the bytes that turning packing on would save at least, if it is off and they are many.
    pub fn possible_saving(&self, pack_after: Duration) -> Option<u64> {
        (pack_after.is_zero() && self.far_off >= WORTH_PACKING)
            .then_some(self.far_off * LEAST_SAVED_BYTES)
    }

    /// Returns what `doctor` says about a queue, if anything. It is about no one Redis node.
    pub fn finding(&self, queue: &QueueName, pack_after: Duration) -> Option<Finding> {
        let (severity, observed, advice) = if self.damaged_pages > 0 {
            let advice = "Their messages are not delivered. The server's log names the pages, and docs/troubleshooting.md says how to repair them.";
            (Severity::Danger, format!("{queue} has damaged pages: {}", self.damaged_pages), advice)
        } else if let Some(saving) = self.possible_saving(pack_after) {
            let advice = "Many messages are due in over an hour. Compress them by giving `delayq queue update` the queue's name and `--pack-after 1h`.";
            (
                Severity::Warning,
                format!("{queue} could save {} or more", size::brief(saving)),
                advice,
            )
        } else if self.packed > 0 {
            (Severity::Fine, format!("{queue} saves about {}", size::brief(self.saved_bytes)), "")
        } else {
            return None;
        };
        Some(Finding { node: String::new(), check: "packing", severity, observed, advice })
    }
}
