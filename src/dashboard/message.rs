//! One message, and the history of its id.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
    http::StatusCode,
    response::Html,
};
use serde::Deserialize;

use super::{
    header::Header,
    page::{Problem, render},
    site::Site,
    text,
    viewer::Viewer,
};
use crate::{
    domain::{error::Error, history::Event, message::Message, names::MessageId},
    engine::Detail,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    id: String,
    form: String,
}

#[derive(Template)]
#[template(path = "message.html")]
struct Single {
    viewer: Viewer,
    header: Header,
    id: MessageId,
    found: Option<(Message, text::Body)>,
    events: Vec<Event>,
}

impl Single {
    fn keeps_history(&self) -> bool {
        self.header.report.as_ref().is_none_or(|report| !report.settings.keep_history.is_zero())
    }
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Result<(StatusCode, Html<String>), Problem> {
    let (header, api) = (
        Header::load(&site, &viewer, &params.queue, "", Detail::COUNTS).await?,
        &site.api.delay_queue,
    );
    let id = MessageId::new(params.id)?;
    let found = match api.message(&viewer.caller, &header.queue, &id).await {
        Ok(message) => {
            let body = text::Body::of(&message.payload, &params.form);
            Some((message, body))
        }
        Err(Error::NotFound(_)) => None,
        Err(error) => return Err(error.into()),
    };
    let events = api.history(&viewer.caller, &header.queue, &id).await?;
    let status =
        if found.is_none() && events.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    Ok((status, render(&Single { viewer, header, id, found, events })?))
}
