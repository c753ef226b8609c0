//! The search box, which looks for its text as an id and as a tag in every queue.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use super::{
    page::{Problem, render},
    site::Site,
    text, user_text,
    viewer::Viewer,
};
use crate::domain::{
    error::Result,
    message::Message,
    names::{MessageId, QueueName},
    search::{Matches, Search},
};

const PAGE_SIZE: usize = 50;
/// The most pages of FindMessages that one search reads while it has found little.
const MAX_CALLS: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    q: String,
    /// Where to go on with the id, or with the tag.
    id_page: String,
    tag_page: String,
    /// With this, a single result is listed too, and not opened.
    list: String,
}

#[derive(Default)]
pub struct Found {
    pub messages: Vec<(QueueName, Message)>,
    pub ended: Vec<(QueueName, MessageId)>,
    pub unreachable: Vec<QueueName>,
    /// The links to more results, each with its label.
    pub more: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "search.html")]
struct Results {
    viewer: Viewer,
    query: String,
    found: Found,
}

impl Results {
    fn has_found_tag(&self) -> bool {
        let mut tags = self.found.messages.iter().flat_map(|(_, message)| &message.attributes.tags);
        tags.any(|tag| tag.as_str() == self.query)
    }
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty() && self.ended.is_empty()
    }

    /// Adds what `search` finds from `token` on, and returns the token of the rest.
    pub async fn add(
        &mut self,
        site: &Site,
        viewer: &Viewer,
        search: Search,
        token: &str,
    ) -> Result<Option<String>> {
        let (mut from, before) = (search.decode_token(token)?, self.messages.len());
        for _ in 0..MAX_CALLS {
            let Matches { messages, with_history, unreachable, next } =
                site.api.admin.find(&viewer.caller, &search, PAGE_SIZE, from).await?;
            self.messages.extend(messages);
            self.unreachable.extend(unreachable);
            if let Search::Id(id) = &search {
                self.ended.extend(with_history.into_iter().map(|queue| (queue, id.clone())));
            }
            from = next;
            if from.is_none() || self.messages.len() - before >= PAGE_SIZE / 2 {
                break;
            }
        }
        Ok(from.map(|next| search.encode_token(&next)))
    }
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Result<Response, Problem> {
    let (mut found, query) = (Found::default(), user_text::from_field(&params.q));
    let link = |kind, token: String| {
        format!("find?q={}&{kind}_page={}", text::in_filter(query), text::in_url(&token))
    };
    // An id may really have spaces or quotes around it, but more often they were pasted with it.
    if query != params.q
        && let Ok(id) = MessageId::new(params.q.clone())
    {
        found.add(&site, &viewer, Search::Id(id), "").await?;
    }
    if params.tag_page.is_empty()
        && let Ok(search) = Search::new(query.into(), String::new())
    {
        let next = found.add(&site, &viewer, search, &params.id_page).await?;
        found.more.extend(next.map(|token| ("More with this id", link("id", token))));
    }
    if params.id_page.is_empty()
        && let Ok(search) = Search::new(String::new(), query.into())
    {
        let next = found.add(&site, &viewer, search, &params.tag_page).await?;
        found.more.extend(next.map(|token| ("More with this tag", link("tag", token))));
    }
    found.messages.sort_by(|a, b| a.0.cmp(&b.0));
    found.unreachable.sort();
    found.unreachable.dedup();
    let is_whole = found.more.is_empty()
        && found.unreachable.is_empty()
        && params.id_page.is_empty()
        && params.tag_page.is_empty()
        && params.list.is_empty();
    Ok(match (found.messages.as_slice(), found.ended.as_slice()) {
        ([(queue, Message { id, .. })], []) | ([], [(queue, id)]) if is_whole => {
            Redirect::to(&format!("message?{}", text::naming(queue, id.as_str()))).into_response()
        }
        _ => render(&Results { viewer, query: query.into(), found })?.into_response(),
    })
}
