//! Turns the API's messages into domain values, checking them on the way, and back.

pub mod admin;
mod conditions;
mod digests;
pub mod groups;
pub mod history;
pub mod outbox;
pub mod push;
pub mod requests;
pub mod responses;
pub mod schedules;
pub mod setting_fields;
pub mod settings;
pub mod status;
pub mod values;
pub mod windows;
