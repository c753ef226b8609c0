//! The audit log, with the newest event first.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
};
use serde::Deserialize;

use super::{
    page::{Page, render},
    site::Site,
    text, user_text,
    viewer::Viewer,
};
use crate::domain::{
    audit::AuditEvent,
    error::{Error, Result},
    time::Time,
};

const PAGE_SIZE: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    page: String,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Log {
    viewer: Viewer,
    params: Params,
    /// The events and the time to go on from, or why the filter cannot be used.
    found: Result<(Vec<AuditEvent>, Option<Time>)>,
}

pub async fn list(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let found = site
        .api
        .admin
        .audit_page(&viewer.caller, params.queue.trim(), &params.page, PAGE_SIZE)
        .await;
    match found {
        Err(error @ (Error::Unavailable(_) | Error::Internal(_))) => Err(error.into()),
        found => render(&Log { viewer, params, found }),
    }
}
