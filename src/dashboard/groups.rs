//! A queue's groups, with what blocks each.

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
use crate::{
    api::convert,
    domain::group::{Block, GroupPage, GroupQuery},
    engine::Detail,
};

const PAGE_SIZE: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    prefix: String,
    after: String,
    blocked: bool,
}

#[derive(Template)]
#[template(path = "groups.html")]
struct List {
    viewer: Viewer,
    header: Header,
    query: GroupQuery,
    page: GroupPage,
}

pub async fn list(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let header = Header::load(&site, &viewer, &params.queue, "groups", Detail::COUNTS).await?;
    let query = convert::groups::query(params.prefix, params.after, params.blocked)?;
    let page = site.api.admin.group_page(&viewer.caller, &header.queue, &query, PAGE_SIZE).await?;
    render(&List { viewer, header, query, page })
}
