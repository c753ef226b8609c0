//! The `delayq.v1` API: messages, and the generated clients.

pub(crate) mod admin;
pub(crate) mod requests;
pub(crate) mod responses;
pub(crate) mod schedules;
pub(crate) mod settings;
pub(crate) mod status;
pub(crate) mod values;

#[allow(missing_docs, clippy::all)]
mod generated {
    tonic::include_proto!("delayq.v1");
}

pub use generated::*;

/// The compiled `.proto` files, comments included.
pub(crate) const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
