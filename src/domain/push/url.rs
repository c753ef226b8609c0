//! The URL of a push endpoint.

use std::{fmt, net::IpAddr};

use http::Uri;

use crate::domain::error::{Error, Result};

const MAX_BYTES: usize = 2_048;

/// An http or https URL in its normal form, in which an IP address has only one spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PushUrl(Uri);

impl PushUrl {
    /// Errors do not quote the text, which may hold a password.
    pub fn new(field: &str, text: &str) -> Result<Self> {
        let invalid = |reason: &str| Error::invalid(field, reason);
        let form = "must be an http or https URL, such as https://shop.example/hooks";
        let mut url =
            url::Url::parse(text).map_err(|error| invalid(&format!("{form} ({error})")))?;
        url.set_fragment(None);
        if !matches!(url.scheme(), "http" | "https") {
            Err(invalid(form))
        } else if !url.username().is_empty() || url.password().is_some() {
            Err(invalid(
                "must not have a user name or password; put them in an Authorization header",
            ))
        } else if url.as_str().len() > MAX_BYTES {
            Err(invalid(&format!("must be at most {MAX_BYTES} bytes")))
        } else {
            Self::from_stored(url.as_str()).ok_or_else(|| invalid(form))
        }
    }

    pub fn from_stored(text: &str) -> Option<Self> {
        text.parse().ok().map(Self)
    }

    pub fn as_uri(&self) -> &Uri {
        &self.0
    }

    pub fn host(&self) -> &str {
        self.0.host().unwrap_or_default().trim_matches(['[', ']'])
    }

    /// Returns the host if it is an IP address and not a name.
    pub fn address(&self) -> Option<IpAddr> {
        self.host().parse().ok()
    }

    pub fn has_origin_of(&self, other: &Self) -> bool {
        (self.0.scheme(), self.0.authority()) == (other.0.scheme(), other.0.authority())
    }
}

impl fmt::Display for PushUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
