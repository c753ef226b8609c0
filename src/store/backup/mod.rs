//! The backup file. It knows nothing of keys, partitions or pages, so any later release can restore it anywhere.

pub mod entries;
pub mod file;
