//! Which stored formats this server may use. `docs/stored-format.md` explains how they change.

use crate::domain::error::Error;

/// The registry's own format. It stays at 1, so that servers of every version can share it.
pub const REGISTRY_FORMAT: u8 = 1;

/// The format of a new queue, and the only one that version 0.1.0 knows.
pub const FIRST_FORMAT: u8 = 1;

/// The format that groups, priorities, tags, windows, Hold, history, push and packing need.
pub const SECOND_FORMAT: u8 = 2;

/// The newest format of a queue that this server knows.
pub const NEWEST_FORMAT: u8 = 2;

/// This server's version as a writer of format 2.
///
/// Format 2 grows by optional fields, which an older server keeps without understanding them. Where
/// that would break a promise, the new feature raises this number, and stores it as the `min_writer`
/// of each queue that uses the feature. Older servers are then refused on those queues.
pub const WRITER_VERSION: u16 = 1;

/// The error for data that only a newer server may use. `what` names the data.
pub fn too_new(what: impl std::fmt::Display) -> Error {
    Error::FailedPrecondition(format!(
        "{what} is stored in a newer format than this delayq can write; upgrade this server"
    ))
}
