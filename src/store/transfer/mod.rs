//! Reads a whole store as the entries of a backup, and fills another from them. A move does both at once.
//!
//! `messages` and `others` convert between entries and what is stored. `read` and `write` work on one partition,
//! and `source` and `target` on all of them. `closing` keeps servers out meanwhile.

mod closing;
#[cfg(test)]
mod coverage;
mod messages;
mod others;
mod partition_state;
mod read;
mod repartitioning;
mod source;
mod target;
mod write;

pub use self::{
    closing::Ticket,
    repartitioning::{PartitionCheck, Repartitioning},
};
