//! A queue's groups, with the worst first and what holds each back.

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
    paging::Numbered,
    site::Site,
    text, user_text,
    viewer::Viewer,
};
use crate::{
    api::convert,
    domain::{
        attributes::GroupName,
        error::{Error, Result},
        group::{Block, Group, GroupPage},
        status::Condition,
    },
    engine::Detail,
};

/// Groups must be read before they can be sorted, so one request reads no more than this of each kind.
const MAX_GROUPS: usize = 2_000;

type Applies = fn(&Group) -> bool;

const CAUSES: [(&str, Applies); 8] = [
    ("all", |_| true),
    ("in trouble", |it| it.status().condition.is_trouble()),
    ("failing", |it| it.status().condition == Condition::Failing),
    ("retry", |it| it.first_retry.is_some()),
    ("concurrency", |it| matches!(it.block, Some(Block::Concurrency(_)))),
    ("rate limit", |it| matches!(it.block, Some(Block::RateLimit(_)))),
    ("paused", |it| it.overrides.paused),
    ("blocked", |it| it.block.is_some()),
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    prefix: String,
    cause: String,
    page: String,
    /// The name after which the groups of this request start.
    after: String,
}

#[derive(Template)]
#[template(path = "groups.html")]
struct List {
    viewer: Viewer,
    header: Header,
    params: Params,
    cause: &'static str,
    /// What was found, or why the filter cannot be read.
    found: Result<Found>,
}

struct Found {
    page: Numbered<Group>,
    /// Each cause, with the number of groups that it applies to.
    causes: [(&'static str, usize); CAUSES.len()],
    /// The last name that was read, if there are more.
    unread_after: Option<GroupName>,
}

impl List {
    fn link(&self, cause: &str, page: &usize, after: &str) -> String {
        let [prefix, cause, after] = [&self.params.prefix, cause, after].map(text::in_url);
        format!(
            "groups?queue={}&prefix={prefix}&cause={cause}&after={after}&page={page}",
            self.header.queue
        )
    }
}

pub async fn list(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let header = Header::load(&site, &viewer, &params.queue, "groups", Detail::COUNTS).await?;
    let (cause, applies) = CAUSES.into_iter().find(|it| it.0 == params.cause).unwrap_or(CAUSES[0]);
    // A message's id starts with its group and a slash, and then stands for that group.
    let prefix = user_text::from_field(&params.prefix).split_inclusive('/').next().unwrap_or("");
    let finding = async {
        let query = convert::groups::query(prefix.into(), params.after.clone(), false)?;
        let GroupPage { mut groups, next } =
            site.api.admin.worst_groups(&viewer.caller, &header.queue, &query, MAX_GROUPS).await?;
        let causes =
            CAUSES.map(|(name, applies)| (name, groups.iter().filter(|it| applies(it)).count()));
        groups.retain(applies);
        Ok(Found { page: Numbered::new(groups, &params.page), causes, unread_after: next })
    };
    let found = match finding.await {
        Err(error) if !matches!(error, Error::Invalid { .. }) => return Err(error.into()),
        found => found,
    };
    render(&List { viewer, header, params, cause, found })
}
