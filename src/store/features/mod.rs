//! The script calls of the features that a queue may use.

pub mod dead_copies;
mod erasure;
pub mod groups;
pub mod outbox;
pub mod packing;
pub mod push;
pub mod recurring;
pub mod windows;
