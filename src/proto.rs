//! The `delayq.v1` API: its messages, and the generated clients.
//!
//! Later releases add fields, so build a message with `..Default::default()`.

use std::time::Duration;

#[allow(missing_docs, clippy::all)]
mod generated {
    tonic::include_proto!("delayq.v1");
}

pub use generated::*;

#[cfg(feature = "outbox")]
pub(crate) mod reflection;

/// The compiled `.proto` files, comments included.
#[cfg(feature = "outbox")]
pub(crate) const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

#[cfg(feature = "server")]
impl EraseResponse {
    /// Adds the answer to a later call of the same erasure, and returns its resume token.
    pub(crate) fn add_step(&mut self, step: Self) -> String {
        self.messages += step.messages;
        self.histories += step.histories;
        self.schedules += step.schedules;
        let times = self.untagged_until.into_iter().chain(step.untagged_until);
        self.untagged_until = times.max_by_key(|time| time.seconds);
        step.resume_token
    }
}

/// Converts to a protobuf duration, and saturates if it is too long.
pub(crate) fn wire_duration(duration: Duration) -> prost_types::Duration {
    let seconds = i64::try_from(duration.as_secs()).unwrap_or(i64::MAX);
    prost_types::Duration { seconds, nanos: duration.subsec_nanos() as i32 }
}
