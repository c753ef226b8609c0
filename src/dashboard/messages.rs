//! A queue's messages in one state.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{Extension, extract, extract::Query};
use serde::Deserialize;

use super::{
    error_summary::{self, summarize},
    filter_form,
    filter_form::FilterForm,
    header::Header,
    page::{Page, render},
    site::Site,
    text,
    viewer::Viewer,
};
use crate::{
    domain::{
        error::{Error, Result},
        forecast::Range,
        limits,
        message::{Message, State},
        selection::{Count, Cursor, Filter},
    },
    engine::Detail,
};

const PAGE_SIZE: usize = 50;
const COUNT_TIME: Duration = Duration::from_millis(500);
/// How many earlier pages a URL remembers. Before those, Previous goes to the first page.
const MAX_EARLIER: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    page: String,
    /// The tokens of the earlier pages, latest first, each followed by a dot.
    earlier: String,
}

#[derive(Template)]
#[template(path = "messages.html")]
struct List {
    viewer: Viewer,
    header: Header,
    form: FilterForm,
    /// What was found, or why the filter cannot be read.
    found: Result<Found>,
}

struct Found {
    filter: Filter,
    /// Whether the filter has more than the state.
    is_filtered: bool,
    messages: Vec<Message>,
    count: Count,
    /// The query of an action on all that were counted.
    bulk: String,
    previous: Option<String>,
    next: Option<String>,
    /// The commonest errors, and among how many dead letters.
    errors: (Vec<(String, u64)>, u64),
    /// The ticks of recurring schedules in the filter's range.
    ticks: u64,
}

impl List {
    fn link(&self, filter: &Filter) -> String {
        format!("messages?{}", filter_form::query(&self.viewer, &self.header.queue, filter))
    }

    fn ranges(&self, found: &Found) -> [(&'static str, String); 4] {
        filter_form::common_ranges(&self.viewer).map(|(name, due_after, due_before)| {
            (name, self.link(&Filter { due_after, due_before, ..found.filter.clone() }))
        })
    }

    fn with_error(&self, found: &Found, text: &str) -> String {
        self.link(&Filter { error_contains: text.into(), ..found.filter.clone() })
    }
}

impl Found {
    /// Says how many match, such as `at least 1,200`.
    fn amount(&self) -> String {
        format!(
            "{}{}",
            if self.count.is_partial { "at least " } else { "" },
            text::count(self.count.messages)
        )
    }
}

pub async fn list(
    extract::State(site): extract::State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
    Query(form): Query<FilterForm>,
) -> Page {
    let header =
        Header::load(&site, &viewer, &params.queue, form.state().name(), Detail::COUNTS).await?;
    let found = match find(&site, &viewer, &header, &form, params).await {
        Err(error) if !matches!(error, Error::Invalid { .. }) => return Err(error.into()),
        found => found,
    };
    render(&List { viewer, header, form, found })
}

async fn find(
    site: &Site,
    viewer: &Viewer,
    header: &Header,
    form: &FilterForm,
    params: Params,
) -> Result<Found> {
    let (admin, caller, queue, filter) =
        (&site.api.admin, &viewer.caller, &header.queue, form.filter(viewer)?);
    let page = admin
        .message_page(
            caller,
            queue,
            &filter,
            PAGE_SIZE,
            Cursor::decode("page", &params.page, queue, &filter)?,
        )
        .await?;
    let is_filtered = filter != Filter { state: filter.state, ..Filter::default() };
    let count = match header.count(form.state()).filter(|_| !is_filtered) {
        Some(messages) => Count {
            messages,
            is_partial: false,
            ..admin.count(caller, queue, &filter, Duration::ZERO).await?
        },
        None => admin.count(caller, queue, &filter, COUNT_TIME).await?,
    };
    let mut errors = (Vec::new(), 0);
    if form.state() == State::Dead && filter.error_contains.is_empty() && params.page.is_empty() {
        let sample = admin
            .message_page(caller, queue, &filter, limits::BATCH, Cursor::default())
            .await?
            .messages;
        errors = (
            summarize(&Vec::from_iter(sample.iter().map(|it| it.last_error.as_str()))),
            sample.len() as u64,
        );
    }
    let mut ticks = 0;
    let only_times = Filter {
        state: filter.state,
        due_after: filter.due_after,
        due_before: filter.due_before,
        ..Filter::default()
    };
    if form.state() == State::Scheduled
        && filter == only_times
        && filter.due_before > Some(viewer.now)
        && filter.due_before > filter.due_after
    {
        let range = Range {
            start: filter.due_after,
            end: filter.due_before,
            bucket: Some(limits::HORIZON),
        };
        ticks = admin
            .due_counts(caller, queue, range)
            .await?
            .buckets
            .iter()
            .map(|bucket| bucket.ticks)
            .sum();
    }
    let query = filter_form::query(viewer, queue, &filter);
    let link = |page: &str, earlier: &str| {
        format!("messages?{query}&page={}&earlier={}", text::in_url(page), text::in_url(earlier))
    };
    let (previous, before_that) = params.earlier.split_once('.').unwrap_or_default();
    let earlier: String = format!("{}.{}", params.page, params.earlier)
        .split_inclusive('.')
        .take(MAX_EARLIER)
        .collect();
    Ok(Found {
        previous: (!params.page.is_empty()).then(|| link(previous, before_that)),
        next: page.next.map(|next| link(&next.encode(queue, &filter), &earlier)),
        bulk: format!("{query}&start={}", count.start.encode(queue, &filter)),
        messages: page.messages,
        filter,
        is_filtered,
        count,
        errors,
        ticks,
    })
}
