//! Erases a tag, after showing what has it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
    response::Response,
};
use serde::Deserialize;

use super::{
    notice::Notice,
    page::{Page, render},
    search::Found,
    site::Site,
    text, user_text,
    viewer::Viewer,
};
use crate::{
    domain::{error::Result, search::Search, time::Time},
    proto::{EraseRequest, EraseResponse},
};

/// How long one press works before it reports back.
const TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    tag: String,
    /// Names or patterns, with commas or spaces between them.
    queues: String,
    /// The token of an erasure that is not complete.
    resume: String,
}

impl Params {
    fn request(&self) -> EraseRequest {
        let names = self.queues.split(|it: char| it == ',' || it.is_whitespace());
        EraseRequest {
            tag: user_text::from_field(&self.tag).into(),
            queues: names.filter(|name| !name.is_empty()).map(Into::into).collect(),
            resume_token: self.resume.clone(),
        }
    }

    fn described(&self) -> String {
        let EraseRequest { tag, queues, .. } = self.request();
        let queues = if queues.is_empty() { "every queue".into() } else { queues.join(", ") };
        format!("the tag {} in {queues}", user_text::quoted(&tag))
    }

    fn link(&self, resume: &str) -> String {
        let [tag, queues, resume] = [&self.tag, &self.queues, resume].map(text::in_url);
        format!("erase?tag={tag}&queues={queues}&resume={resume}")
    }
}

#[derive(Template)]
#[template(path = "erase.html")]
struct Preview {
    viewer: Viewer,
    params: Params,
    /// What has the tag, or why it cannot be erased. It is `None` until a tag is given.
    found: Option<Result<Found>>,
}

async fn find(site: &Site, viewer: &Viewer, params: &Params) -> Result<Found> {
    let (request, mut found) = (params.request(), Found::default());
    let erasure = site.api.admin.check_erasure(&viewer.caller, &request).await?;
    let rest = found.add(site, viewer, Search::new(String::new(), request.tag)?, "").await?;
    found.more.extend(
        rest.map(|_| ("There may be more", format!("find?q={}", text::in_url(&params.tag)))),
    );
    found.messages.retain(|(queue, _)| erasure.covers(queue));
    found.unreachable.retain(|queue| erasure.covers(queue));
    Ok(found)
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let found =
        if params.tag.is_empty() { None } else { Some(find(&site, &viewer, &params).await) };
    render(&Preview { viewer, params, found })
}

pub async fn erase(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Response {
    let (mut request, mut total, began) =
        (params.request(), EraseResponse::default(), Instant::now());
    let described = params.described();
    loop {
        let step = match site.api.admin.erase(&viewer.caller, request.clone()).await {
            Ok(step) => step,
            Err(error) if request.resume_token.is_empty() => {
                return Notice::of_error(&error, &described).on_page(&params.link(""));
            }
            Err(error) => {
                let text =
                    format!("The erasure of {described} is not complete: {error}. Press again.");
                return Notice::problem(text).on_page(&params.link(&request.resume_token));
            }
        };
        request.resume_token = total.add_step(step);
        if request.resume_token.is_empty() || began.elapsed() >= TIME_LIMIT {
            break;
        }
    }
    let mut text = format!(
        "Erased {described}: {}, {} and what was remembered of {}.",
        text::counted(total.messages, "message"),
        text::counted(total.schedules, "schedule"),
        text::counted(total.histories, "id"),
    );
    if let Some(until) = total.untagged_until {
        let until = viewer.format(Time(until.seconds as u64 * 1_000_000), "%F %T");
        text += &format!(
            " Messages that ended under release 0.2.0 left no tags, so their ids and errors may stay until {until}."
        );
    }
    match request.resume_token.as_str() {
        "" => Notice::done(text).on_page("erase"),
        token => Notice::problem(text + " It is not complete, so press again.")
            .on_page(&params.link(token)),
    }
}
