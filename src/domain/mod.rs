//! Messages, names, limits and rules. Nothing here does I/O.

pub mod access;
pub mod activity;
pub mod attributes;
pub mod calendar;
pub mod cron;
pub mod error;
pub mod finding;
pub mod forecast;
pub mod group;
pub mod limits;
pub mod message;
pub mod names;
pub mod queue;
pub mod receipt;
pub mod recurring;
pub mod retry;
pub mod revocation;
pub mod routing;
pub mod selection;
pub mod settings;
pub mod spelling;
pub mod subscriber;
pub mod tag_cancellation;
pub mod tick_history;
pub mod time;
pub mod when;
