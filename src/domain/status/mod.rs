//! Sums up how a queue or a group is doing.
//!
//! The API, the command line, the dashboard and the metrics all show this. It depends only on what Redis stores, so
//! every server gives the same answer.

mod condition;
mod of_group;
mod of_queue;

pub use self::condition::{Condition, Status};
