//! A queue's recurring schedules.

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
    text, user_text,
    viewer::Viewer,
};
use crate::{
    domain::recurring::{Overlap, Recurring, Rule},
    engine::Detail,
};

const PAGE_SIZE: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    after: String,
}

#[derive(Template)]
#[template(path = "recurring.html")]
struct Schedules {
    viewer: Viewer,
    header: Header,
    schedules: Vec<Recurring>,
    next: Option<String>,
}

impl Schedules {
    fn has_ended(&self, schedule: &Recurring) -> bool {
        match schedule.timing.paused {
            true => schedule.timing.end.is_some_and(|end| end <= self.viewer.now),
            false => schedule.next.is_none(),
        }
    }
}

pub async fn list(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let header = Header::load(&site, &viewer, &params.queue, "recurring", Detail::COUNTS).await?;
    let (schedules, next) = site
        .api
        .admin
        .recurring_page(&viewer.caller, &header.queue, &params.after, PAGE_SIZE)
        .await?;
    render(&Schedules { viewer, header, schedules, next })
}
