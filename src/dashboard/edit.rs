//! Changes the body of one message. A body that is refused stays in the form.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension, Form,
    extract::{self, Query},
    response::{IntoResponse, Response},
};
use prost_types::FieldMask;
use serde::Deserialize;

use super::{
    actions::Target,
    header::Header,
    notice::Notice,
    page::{Page, Problem, render},
    site::Site,
    text, user_text,
    viewer::Viewer,
};
use crate::{
    domain::{
        access::Right,
        error::{Error, Result},
        limits,
        message::{Body, Message, State},
    },
    engine::Detail,
    proto::UpdateRequest,
};

/// A form takes up to six bytes for one of the body, which it does for a line break.
pub const MAX_FORM_BYTES: usize = 7 * limits::MIB;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    queue: String,
    id: String,
    uid: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Draft {
    body: String,
    /// The checksum of the body that the viewer began with.
    began_with: u32,
    /// It is given if the body is to be saved although it is no longer JSON.
    anyway: Option<String>,
}

#[derive(Template)]
#[template(path = "edit.html")]
struct Editor {
    viewer: Viewer,
    header: Header,
    params: Params,
    draft: Draft,
    problem: String,
    is_broken_json: bool,
}

/// Returns a message's body if a form can change it without harm, or else why not.
pub fn editable_text(message: &Message) -> Result<&str> {
    let body = text::as_text(text::bytes(&message.payload));
    let reason = match body {
        _ if message.payload.digest.is_some() => "a digest cannot be edited".into(),
        _ if !matches!(message.state, State::Scheduled | State::Held | State::Dead) => {
            format!("it is {}", message.state.name())
        }
        Some(body) if with_line_breaks_of(body, body) == body => return Ok(body),
        _ => "its body is binary or has mixed line breaks, so use the command delayq edit".into(),
    };
    Err(Error::FailedPrecondition(reason))
}

/// A browser sends every line break as CR LF, whatever the text had.
fn with_line_breaks_of(original: &str, typed: &str) -> String {
    let line_break = if original.contains("\r\n") { "\r\n" } else { "\n" };
    typed.replace("\r\n", "\n").replace(['\r', '\n'], line_break)
}

fn checksum(body: &str) -> u32 {
    crc32fast::hash(body.as_bytes())
}

impl Editor {
    async fn load(site: &Site, viewer: Viewer, params: Params, draft: Draft) -> Result<Self> {
        let header = Header::load(site, &viewer, &params.queue, "", Detail::COUNTS).await?;
        viewer.caller.access.check(Right::Produce, &header.queue)?;
        Ok(Self { viewer, header, params, draft, problem: String::new(), is_broken_json: false })
    }

    fn target<'a>(&'a self, site: &'a Site) -> Target<'a> {
        let Params { id, uid, .. } = &self.params;
        Target { api: &site.api, viewer: &self.viewer, queue: &self.header.queue, id, uid }
    }

    fn message_page(&self) -> String {
        format!("message?{}", text::naming(&self.header.queue, &self.params.id))
    }

    async fn save(&mut self, site: &Site) -> Result<()> {
        let message = self.target(site).message().await?;
        let old = editable_text(&message)?;
        let new = with_line_breaks_of(old, &self.draft.body);
        if checksum(old) != std::mem::replace(&mut self.draft.began_with, checksum(old)) {
            let reason = "its body has changed since you began; saving again replaces that change";
            return Err(Error::FailedPrecondition(reason.into()));
        } else if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&new)
            && text::is_json(old)
            && self.draft.anyway.is_none()
        {
            self.is_broken_json = true;
            return Err(Error::invalid("the body was JSON, and now is not", error.to_string()));
        }
        let request = UpdateRequest {
            if_uid: self.params.uid.clone(),
            update_mask: Some(FieldMask { paths: vec!["body".into()] }),
            ..UpdateRequest::new(self.header.queue.as_str(), &self.params.id)
        };
        let request = match message.payload.body {
            Some(Body::Data(_)) => request.with_data(new),
            _ => request.with_text(new),
        };
        let call = site.api.delay_queue.update(&self.viewer.caller, request);
        self.target(site).audited("Update", call, |_| true).await.map(drop)
    }
}

pub async fn show(
    extract::State(site): extract::State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
) -> Page {
    let mut editor = Editor::load(&site, viewer, params, Draft::default()).await?;
    let message = editor.target(&site).message().await?;
    let body = editable_text(&message)?;
    editor.draft = Draft { body: body.into(), began_with: checksum(body), anyway: None };
    render(&editor)
}

pub async fn save(
    extract::State(site): extract::State<Arc<Site>>,
    Extension(viewer): Extension<Viewer>,
    Query(params): Query<Params>,
    Form(draft): Form<Draft>,
) -> Result<Response, Problem> {
    let mut editor = Editor::load(&site, viewer, params, draft).await?;
    let named = user_text::quoted(&editor.params.id);
    if let Err(error) = editor.save(&site).await {
        editor.problem = Notice::of_error(&error, &named).text;
        return Ok(render(&editor)?.into_response());
    }
    Ok(Notice::done(format!("Changed the body of {named}, and nothing else."))
        .on_page(&editor.message_page()))
}
