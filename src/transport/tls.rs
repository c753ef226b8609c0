//! The server's certificate, and the authority that its clients' certificates must come from.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, server::WebPkiClientVerifier},
};

use crate::pem;

pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Protocol {
    Grpc,
    Http,
}

pub struct Tls([TlsAcceptor; 2]);

impl Tls {
    pub fn acceptor(&self, protocol: Protocol) -> TlsAcceptor {
        self.0[protocol as usize].clone()
    }
}

impl TlsFiles {
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        [&self.certificate, &self.key].into_iter().chain(&self.client_ca).cloned().collect()
    }

    /// `contents` are those of `paths`.
    pub(super) fn load(&self, contents: &[Vec<u8>]) -> Result<Arc<Tls>> {
        let verifier = match self.client_ca.as_ref().zip(contents.get(2)) {
            Some((path, bytes)) => WebPkiClientVerifier::builder_with_provider(
                pem::roots(path, bytes)?.into(),
                pem::provider(),
            )
            .build()?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let chain = pem::certificates(&self.certificate, &contents[0])?;
        let config = ServerConfig::builder_with_provider(pem::provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, pem::key(&self.key, &contents[1])?)
            .with_context(|| {
                format!("{} is not the key of {}", self.key.display(), self.certificate.display())
            })?;
        let offered: [&[&str]; 2] = [&["h2", "http/1.1"], &["http/1.1"]];
        Ok(Arc::new(Tls(offered.map(|protocols| {
            let mut config = config.clone();
            config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().into()).collect();
            Arc::new(config).into()
        }))))
    }
}
