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
    edit,
    header::Header,
    page::{Problem, render},
    site::Site,
    status, text, user_text,
    viewer::Viewer,
    waits,
};
use crate::{
    domain::{
        self,
        error::{Error, Result},
        history::Event,
        message::{Lease, Message},
        names::{MessageId, QueueName},
        selection::{Cursor, Filter},
    },
    engine::Detail,
};

/// Each page looks through up to about 50,000 leased messages.
const MAX_LEASE_PAGES: usize = 8;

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
    waits: Vec<String>,
    events: Vec<Event>,
}

impl Single {
    fn status_address(&self) -> String {
        let shown = status::fingerprint(self.found.as_ref().map(|(message, _)| message));
        format!("status?{}&shown={shown}", text::naming(&self.header.queue, self.id.as_str()))
    }

    fn keeps_history(&self) -> bool {
        self.header.report.as_ref().is_none_or(|report| !report.settings.keep_history.is_zero())
    }
}

/// Nothing leads from a message to its lease, so this goes through the leases.
async fn lease_of(
    site: &Site,
    viewer: &Viewer,
    queue: &QueueName,
    message: &Message,
) -> Result<Option<Box<Lease>>> {
    let filter = Filter {
        state: Some(message.state),
        id_prefix: message.id.as_str().into(),
        ..Filter::default()
    };
    let mut next = (message.state == domain::message::State::Leased).then(Cursor::default);
    for _ in 0..MAX_LEASE_PAGES {
        let Some(cursor) = next else { break };
        let page = site.api.admin.message_page(&viewer.caller, queue, &filter, 500, cursor).await?;
        if let Some(same) = page.messages.into_iter().find(|it| it.id == message.id) {
            return Ok(same.lease);
        }
        next = page.next;
    }
    Ok(None)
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
    let mut waits = Vec::new();
    let found = match api.message(&viewer.caller, &header.queue, &id).await {
        Ok(mut message) => {
            message.lease =
                lease_of(&site, &viewer, &header.queue, &message).await.unwrap_or_default();
            waits = waits::explain(&site.api, &viewer, header.report.as_ref(), &message).await;
            let body = text::Body::of(&message.payload, &params.form);
            Some((message, body))
        }
        Err(Error::NotFound(_)) => None,
        Err(error) => return Err(error.into()),
    };
    let events = api.history(&viewer.caller, &header.queue, &id).await?;
    let status =
        if found.is_none() && events.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    Ok((status, render(&Single { viewer, header, id, found, waits, events })?))
}
