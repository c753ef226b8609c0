//! Flags and value parsers that several commands share.

pub mod attributes;
pub mod body;
pub mod due;
pub mod limits;
pub mod ordinary_settings;
pub mod push;
pub mod remote;
pub mod retry;
pub mod settings;
pub mod window;
