//! The list of queues, with the worst first.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
};
use serde::Deserialize;

use super::{
    page::{Page, render},
    paging::Numbered,
    site::Site,
    text, user_text,
    viewer::Viewer,
};
use crate::{
    domain::{access::Right, limits, names::QueueName, queue::QueueReport, status::Status},
    engine::Detail,
};

/// Every queue must be counted before they can be sorted, so one request looks at no more than this.
const MAX_QUEUES: usize = 5_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    name: String,
    trouble: String,
    page: String,
    /// The name after which the queues of this request start.
    after: String,
}

#[derive(Template)]
#[template(path = "queues.html")]
struct Home {
    viewer: Viewer,
    params: Params,
    page: Numbered<(Status, QueueReport)>,
    in_trouble: usize,
    /// The last name that was read, if there are more than `MAX_QUEUES`.
    unread_after: Option<String>,
    sandbox_offset: Option<Duration>,
    may_advance: bool,
    may_read_all: bool,
}

impl Params {
    fn wants_trouble(&self) -> bool {
        self.trouble == "true"
    }
}

impl Home {
    fn link(&self, page: &usize, after: &str) -> String {
        let (name, after) = (text::in_url(&self.params.name), text::in_url(after));
        format!("./?name={name}&trouble={}&after={after}&page={page}", self.params.wants_trouble())
    }
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let (mut rows, wanted) = (Vec::new(), params.name.trim().to_lowercase());
    let mut after = QueueName::new(&params.after).ok();
    for _ in 0..MAX_QUEUES / limits::BATCH {
        let reports;
        (reports, after) = site
            .api
            .admin
            .queue_reports(&viewer.caller, after, limits::BATCH, Detail::COUNTS)
            .await?;
        let named = reports
            .into_iter()
            .filter(|report| report.name.as_str().to_lowercase().contains(&wanted));
        rows.extend(named.map(|report| (report.status(), report)));
        if after.is_none() {
            break;
        }
    }
    rows.retain(|(status, _)| status.condition.is_trouble() || !params.wants_trouble());
    rows.sort_by_key(|(status, _)| status.rank());
    render(&Home {
        in_trouble: rows.iter().filter(|(status, _)| status.condition.is_trouble()).count(),
        page: Numbered::new(rows, &params.page),
        may_read_all: viewer.caller.access.check_everywhere(Right::Read).is_ok(),
        unread_after: after.map(|name| name.to_string()),
        sandbox_offset: site.api.monitoring.sandbox_offset(),
        may_advance: viewer.caller.access.check_everywhere(Right::Admin).is_ok(),
        params,
        viewer,
    })
}
