//! A queue's messages in one state.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use askama::Template;
use axum::{Extension, extract, extract::Query};
use serde::Deserialize;

use super::{
    filter_form,
    filter_form::FilterForm,
    header::Header,
    page::{Page, render},
    site::Site,
    text, user_text,
    viewer::Viewer,
};
use crate::{
    domain::{
        error::{Error, Result},
        error_summary::ErrorCount,
        forecast::Range,
        limits,
        message::{Message, State},
        selection::{Count, Cursor, Filter},
    },
    engine::Detail,
};

const PAGE_SIZE: usize = 50;
/// How long a page may spend on counting its messages, their errors, and the pages before it.
const COUNT_TIME: Duration = Duration::from_millis(500);
const ERRORS_TIME: Duration = Duration::from_secs(1);
const PREVIOUS_TIME: Duration = Duration::from_secs(10);
/// The summary of errors shows this many rows at once, and up to `MAX_ERRORS` when it is opened.
const FIRST_ERRORS: usize = 10;
const MAX_ERRORS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    page: String,
    /// In place of `page`, the token of the page that follows the wanted one.
    before: String,
}

#[derive(Template)]
#[template(path = "messages.html")]
struct List {
    viewer: Viewer,
    header: Header,
    form: FilterForm,
    /// What was found, or why the filter cannot be used.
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
    /// The addresses of this page and its neighbours.
    here: String,
    previous: Option<String>,
    next: Option<String>,
    errors: Vec<ErrorCount>,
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

    fn with_error(&self, found: &Found, pattern: Option<&str>) -> String {
        self.link(&Filter { error_pattern: pattern.map(Into::into), ..found.filter.clone() })
    }

    fn described(&self, found: &Found) -> String {
        filter_form::describe(&self.viewer, &self.header.queue, &found.filter, &found.amount())
    }
}

impl Found {
    /// Says how many match, such as `at least 1,200`.
    fn amount(&self) -> String {
        let bound = if self.count.is_partial { "at least " } else { "" };
        format!("{bound}{}", text::count(self.count.messages))
    }

    /// Returns how many messages have the errors after the first `skipped`.
    fn with_errors_after(&self, skipped: usize) -> u64 {
        self.errors.iter().skip(skipped).map(|it| it.count).sum()
    }
}

pub async fn list(
    extract::State(site): extract::State<Arc<Site>>,
    Extension(mut viewer): Extension<Viewer>,
    Query(params): Query<Params>,
    Query(mut form): Query<FilterForm>,
) -> Page {
    let header =
        Header::load(&site, &viewer, &params.queue, form.state().name(), Detail::COUNTS).await?;
    let finding = async {
        Listing { site: &site, viewer: &viewer, header: &header, filter: form.filter(&viewer)? }
            .find(&params)
            .await
    };
    let found = match finding.await {
        Err(error) if !matches!(error, Error::Invalid { .. } | Error::FailedPrecondition(_)) => {
            return Err(error.into());
        }
        found => found,
    };
    // The form and the address then mean the same times after a button, or a change of zone.
    if let Ok(found) = &found {
        (form, viewer.here) = (FilterForm::showing(&viewer, &found.filter), found.here.clone());
    }
    render(&List { viewer, header, form, found })
}

struct Listing<'a> {
    site: &'a Site,
    viewer: &'a Viewer,
    header: &'a Header,
    filter: Filter,
}

impl Listing<'_> {
    async fn find(self, params: &Params) -> Result<Found> {
        let (queue, filter) = (&self.header.queue, &self.filter);
        let decode = |token| {
            let reason = "this address is damaged, or belongs to another filter; press Filter to start again";
            Cursor::decode("page", token, queue, filter).map_err(|_| Error::invalid("page", reason))
        };
        let start = match params.before.as_str() {
            "" => decode(&params.page)?,
            token => self.page_before(&decode(token)?).await?,
        };
        let is_first_page = start == Cursor::default();
        let is_filtered = *filter != Filter { state: filter.state, ..Filter::default() };
        let count = self.count(is_filtered).await?;
        let page = self.page(start.clone()).await?;
        let errors = match filter.state == Some(State::Dead)
            && filter.error_pattern.is_none()
            && is_first_page
        {
            true => {
                self.site
                    .api
                    .admin
                    .count_errors(&self.viewer.caller, queue, filter, ERRORS_TIME)
                    .await?
            }
            false => Vec::new(),
        };
        let query = filter_form::query(self.viewer, queue, filter);
        let link = |name, cursor: &Cursor| match *cursor == Cursor::default() {
            true => format!("./messages?{query}"),
            false => format!("./messages?{query}&{name}={}", cursor.encode(queue, filter)),
        };
        Ok(Found {
            here: link("page", &start),
            previous: (!is_first_page).then(|| link("before", &start)),
            next: page.next.map(|next| link("page", &next)),
            bulk: format!("{query}&start={}", count.start.encode(queue, filter)),
            messages: page.messages,
            ticks: self.ticks().await?,
            filter: self.filter,
            is_filtered,
            count,
            errors,
        })
    }

    async fn page(&self, start: Cursor) -> Result<crate::engine::Page> {
        self.site
            .api
            .admin
            .message_page(&self.viewer.caller, &self.header.queue, &self.filter, PAGE_SIZE, start)
            .await
    }

    /// A listing goes only forward, so this goes through the pages from the first.
    async fn page_before(&self, later: &Cursor) -> Result<Cursor> {
        let (mut start, began) = (Cursor::default(), Instant::now());
        loop {
            match self.page(start.clone()).await?.next {
                Some(next) if next.after < later.after && began.elapsed() < PREVIOUS_TIME => {
                    start = next
                }
                _ => return Ok(start),
            }
        }
    }

    async fn count(&self, is_filtered: bool) -> Result<Count> {
        let known =
            self.filter.state.and_then(|state| self.header.count(state)).filter(|_| !is_filtered);
        let time_limit = if known.is_some() { Duration::ZERO } else { COUNT_TIME };
        let count = self
            .site
            .api
            .admin
            .count(&self.viewer.caller, &self.header.queue, &self.filter, time_limit)
            .await?;
        Ok(match known {
            Some(messages) if count.is_partial => Count { messages, is_partial: false, ..count },
            _ => count,
        })
    }

    async fn ticks(&self) -> Result<u64> {
        let Filter { due_after: start, due_before: end, .. } = self.filter;
        let only_times = Filter {
            state: Some(State::Scheduled),
            due_after: start,
            due_before: end,
            ..Filter::default()
        };
        if self.filter != only_times || end <= start.max(Some(self.viewer.now)) {
            return Ok(0);
        }
        let range = Range { start, end, bucket: Some(limits::HORIZON) };
        let forecast =
            self.site.api.admin.due_counts(&self.viewer.caller, &self.header.queue, range).await?;
        Ok(forecast.buckets.iter().map(|bucket| bucket.ticks).sum())
    }
}
