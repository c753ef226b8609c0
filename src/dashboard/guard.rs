//! Authenticates requests, and protects the dashboard from other web sites.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, header, uri::Authority},
    middleware::Next,
    response::Response,
};
use base64::{Engine, engine::general_purpose::STANDARD};

use super::{page::Problem, site::Site, viewer};
use crate::{
    api::{Caller, auth},
    domain::error::{Error, Quoted},
};

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn add_security_headers(request: Request, next: Next) -> Response {
    let is_live_update = viewer::is_live_update(request.headers());
    let mut response = next.run(request).await;
    // The browser's prompt for a password would keep the page from learning that it is stale.
    if is_live_update {
        response.headers_mut().remove(header::WWW_AUTHENTICATE);
    }
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A browser gives its token as the password of Basic authentication, under any user name.
pub async fn authenticate(
    State(site): State<Arc<Site>>,
    axum::Extension(address): axum::Extension<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let basic =
        auth::credentials(request.headers(), "Basic").and_then(|pair| STANDARD.decode(pair).ok());
    let password = basic.as_ref().and_then(|pair| pair.splitn(2, |byte| *byte == b':').nth(1));
    let access = site
        .authenticator
        .authenticate(auth::credentials(request.headers(), "Bearer").or(password))?;
    let caller = Caller { access, address, metadata: HeaderMap::new() };
    request.extensions_mut().insert(caller.clone());
    Ok(caller.acts(next.run(request)).await)
}

/// Refuses unknown host names, and changes that another site's page asks for.
pub async fn same_site(
    State(site): State<Arc<Site>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let host = text(request.headers(), header::HOST.as_str()).unwrap_or("");
    let refusal = if !host.parse().is_ok_and(|host: Authority| is_own(host.host(), &site.hosts)) {
        format!("the dashboard does not answer to {}; list that name in --http-hosts", Quoted(host))
    } else if request.method() == Method::POST && !comes_from(request.headers(), host) {
        "a change must come from one of the dashboard's own pages".into()
    } else {
        return Ok(next.run(request).await);
    };
    Err(Error::PermissionDenied(refusal).into())
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Returns whether the dashboard answers to this host name. Without the check, another site could
/// point one of its own names at this address (DNS rebinding) and read the pages.
fn is_own(name: &str, hosts: &[String]) -> bool {
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || hosts
            .iter()
            .map(|host| host.trim())
            .chain(["localhost"])
            .any(|own| own.eq_ignore_ascii_case(name))
}

/// Returns whether a request comes from one of the dashboard's own pages. `Sec-Fetch-Site` is
/// preferred to `Origin`, since a proxy may have rewritten the host.
fn comes_from(headers: &HeaderMap, host: &str) -> bool {
    match text(headers, "sec-fetch-site") {
        Some(site) => site == "same-origin",
        None => text(headers, "origin")
            .and_then(|origin| origin.split_once("://"))
            .is_some_and(|(_, from)| from == host),
    }
}
