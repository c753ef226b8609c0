//! Sets up push from the server's flags.

use anyhow::Result;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::config::Config;
use crate::{
    domain::push::allow_list::AllowList,
    engine::{Guard, PushOptions},
    pem,
};

pub fn options(config: &Config, max_connections: usize) -> Result<PushOptions> {
    let mut roots = match &config.push_ca {
        Some(path) => pem::roots(path, &pem::read(path)?)?,
        None => RootCertStore::empty(),
    };
    if !config.push_allow.is_empty() {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let tls = ClientConfig::builder_with_provider(pem::provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let guard = Guard::new(AllowList::new(config.push_allow.clone()));
    Ok(PushOptions { guard, tls, max_connections })
}
