//! A queue's heading alone. Pages that otherwise stay still ask for it, so that their status stays true. A message's
//! page also learns from it that the message has changed.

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
    domain::{error::Error, message::Message, names::MessageId},
    engine::Detail,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    /// The address of the page that asks, to which the heading's button must go back.
    page: String,
    id: String,
    /// The `fingerprint` of the message that the page shows.
    shown: Option<u32>,
}

#[derive(Template)]
#[template(path = "in_queue.html")]
struct Heading {
    viewer: Viewer,
    header: Header,
}

/// It changes whenever the message's state, due time or attempts do, or another message takes its id.
pub fn fingerprint(message: Option<&Message>) -> u32 {
    let facts = message.map(|it| (it.acceptance, it.state, it.due, it.attempt));
    crc32fast::hash(format!("{facts:?}").as_bytes())
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(mut viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let header = Header::load(&site, &viewer, &params.queue, "", Detail::LOCAL_COUNTS).await?;
    if let Some(shown) = params.shown {
        let message = match site
            .api
            .delay_queue
            .message(&viewer.caller, &header.queue, &MessageId::new(params.id)?)
            .await
        {
            Err(Error::NotFound(_)) => None,
            other => Some(other?),
        };
        if fingerprint(message.as_ref()) != shown {
            let now = message.map_or("has ended".into(), |it| {
                format!("has changed, and is now {}", it.state.name())
            });
            return Err(Error::FailedPrecondition(format!(
                "the message {now}, so reload the page"
            ))
            .into());
        }
    }
    viewer.here = params.page;
    render(&Heading { viewer, header })
}
