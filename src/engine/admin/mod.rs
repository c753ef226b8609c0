//! What operators do: queue settings, counts, listings, bulk operations, recurring schedules and
//! the sandbox's clock.

mod audit;
mod bulk;
mod erasure;
mod error_summary;
mod forecast;
mod groups;
mod listing;
mod packing;
mod recurring;
mod sandbox;
mod search;
mod service;
mod settings;
mod stats;
mod survey;

pub use self::{
    audit::{AuditLog, PendingEvent},
    listing::Page,
    sandbox::Sandbox,
    service::Admin,
    survey::Survey,
};
