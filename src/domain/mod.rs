//! Messages, names, limits and rules. Nothing here does I/O.

pub mod error;
pub mod limits;
pub mod message;
pub mod names;
pub mod receipt;
pub mod retry;
pub mod settings;
pub mod time;
pub mod when;
