//! The script calls on the registry, and on a whole partition.

mod audit;
pub mod maintenance;
pub mod registry;
pub mod scan;
mod setup;
mod stats;
