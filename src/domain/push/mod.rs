//! Push: delivering messages as HTTP requests to an endpoint.

pub mod allow_list;
pub mod endpoint;
pub mod headers;
mod public_addresses;
pub mod settings;
pub mod status;
pub mod url;
