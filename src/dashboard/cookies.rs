//! Reads the dashboard's cookies. None of them is a credential.

use axum::http::{HeaderMap, header::COOKIE};

/// Returns a cookie's value, which is stored percent-encoded.
pub fn read(headers: &HeaderMap, name: &str) -> Option<String> {
    let pairs = headers
        .get_all(COOKIE)
        .iter()
        .filter_map(|header| header.to_str().ok())
        .flat_map(|all| all.split(';'));
    let (_, value) = pairs
        .filter_map(|pair| pair.trim().split_once('='))
        .find(|(its_name, _)| *its_name == name)?;
    Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned())
}
