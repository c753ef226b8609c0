//! `apply` and `dump`, which keep queues, group overrides and recurring schedules in one TOML file.

mod command;
mod copies;
mod dump;
mod existing;
mod file;
mod plan;
mod requests;
mod tables;
mod values;

pub use self::{command::Apply, dump::dump};
