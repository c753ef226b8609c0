//! Does the work that no call or subscriber is waiting for: lapsed leases, expiry, retention,
//! packing and the ticks of recurring schedules.
//!
//! Every server does this for every queue. Each step is bounded and safe to repeat, and a partition
//! with no deadline costs nothing. The promises do not depend on it being on time, since every
//! script treats a deadline that has passed as passed.

mod deadlines;
mod packer;
mod runner;
mod sweep;
mod ticks;

pub use self::{deadlines::DeadlineQueue, packer::Packer, runner::Maintenance, sweep::Sweeper};
