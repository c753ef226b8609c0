//! What the dashboard's handlers share.

use tokio_util::sync::CancellationToken;

use crate::api::{Api, auth::Authenticator};

pub struct Site {
    pub api: Api,
    /// The number of the port that serves the API.
    pub api_port: u16,
    pub authenticator: Authenticator,
    /// The names that the dashboard answers to, besides localhost and IP addresses.
    pub hosts: Vec<String>,
    pub stopping: CancellationToken,
}
