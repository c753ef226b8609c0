//! A queue's heading alone. Pages that otherwise stay still ask for it, so that their status stays true.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
};
use serde::Deserialize;

use super::{
    header::Header,
    page::{Page, render},
    site::Site,
    text,
    viewer::Viewer,
};
use crate::engine::Detail;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
}

#[derive(Template)]
#[template(path = "in_queue.html")]
struct Heading {
    viewer: Viewer,
    header: Header,
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let header = Header::load(&site, &viewer, &params.queue, "", Detail::LOCAL_COUNTS).await?;
    render(&Heading { viewer, header })
}
