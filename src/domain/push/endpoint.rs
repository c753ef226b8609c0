//! An endpoint: a URL, with the secrets and headers that are meant only for it.

use std::fmt;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use http::HeaderMap;

use super::url::PushUrl;
use crate::domain::error::{Error, Result};

pub const MAX_SECRETS: usize = 2;

/// A key for signing requests.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(pub Vec<u8>);

impl Secret {
    /// Reads the form that Standard Webhooks gives a secret. Its libraries let the prefix be left out.
    pub fn new(field: &str, text: &str) -> Result<Self> {
        const BASE64: GeneralPurpose = GeneralPurpose::new(
            &alphabet::STANDARD,
            GeneralPurposeConfig::new()
                .with_decode_padding_mode(DecodePaddingMode::Indifferent)
                .with_decode_allow_trailing_bits(true),
        );
        let text = text.trim();
        let key = BASE64.decode(text.strip_prefix("whsec_").unwrap_or(text)).ok();
        let form = "must be whsec_ and 16 to 128 random bytes in base64; \
                    `echo whsec_$(openssl rand -base64 32)` makes one";
        let key = key.filter(|key| (16..=128).contains(&key.len()));
        key.map(Self).ok_or_else(|| Error::invalid(field, form))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub url: PushUrl,
    pub secrets: Vec<Secret>,
    pub headers: HeaderMap,
}

/// New values for some parts of an endpoint. An empty list of secrets or headers clears them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EndpointUpdate {
    pub url: Option<PushUrl>,
    pub secrets: Option<Vec<Secret>>,
    pub headers: Option<HeaderMap>,
}

impl EndpointUpdate {
    /// Write-only values never follow a URL to another origin by themselves, since whoever may change
    /// the URL could then read them. `field` names the endpoint in errors.
    pub fn applied_to(self, old: Option<Endpoint>, field: &str) -> Result<Endpoint> {
        let required = || Error::invalid(format!("{field}.url"), "is required");
        let Some(old) = old else {
            return Ok(Endpoint {
                url: self.url.ok_or_else(required)?,
                secrets: self.secrets.unwrap_or_default(),
                headers: self.headers.unwrap_or_default(),
            });
        };
        let url = self.url.unwrap_or_else(|| old.url.clone());
        let kept = [
            ("secrets", self.secrets.is_none() && !old.secrets.is_empty()),
            ("headers", self.headers.is_none() && !old.headers.is_empty()),
        ];
        if let Some((what, _)) = kept.iter().find(|(_, kept)| *kept && !url.has_origin_of(&old.url))
        {
            return Err(Error::FailedPrecondition(format!(
                "the new URL has another scheme, host or port, so the stored {what} do not carry over; \
                 give them again, or remove them with clear_{what} (--clear-push-{what})"
            )));
        }
        Ok(Endpoint {
            url,
            secrets: self.secrets.unwrap_or(old.secrets),
            headers: self.headers.unwrap_or(old.headers),
        })
    }
}
