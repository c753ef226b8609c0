//! `edit`: changes a stored message's body or headers.

use anyhow::{Result, ensure};
use clap::Args;
use prost_types::FieldMask;
use serde_json::json;

use crate::{
    Client,
    cli::{
        args::body::BodyArgs,
        output::{Output, plain, show},
    },
    domain::message::Body,
    proto::UpdateRequest,
};

#[derive(Args)]
#[command(mut_arg("text", |it| it.help("The new body; - is standard input [default: the body stays]")))]
#[command(mut_arg("headers", |it| it.help("Set a header, and keep the others; may be repeated")))]
pub struct Edit {
    /// The queue
    queue: String,
    /// The message's id
    id: String,
    #[command(flatten)]
    content: BodyArgs,
    /// Remove a header; may be repeated
    #[arg(long, value_name = "NAME")]
    remove_header: Vec<String>,
    /// Change it only if it still has this uid
    #[arg(long, value_name = "UID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    if_uid: Option<String>,
}

impl Edit {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let (has_body, headers) = (self.content.has_body(), self.content.headers());
        for name in &self.remove_header {
            ensure!(!headers.contains_key(name), "--header and --remove-header both name {name}");
        }
        ensure!(
            has_body || !headers.is_empty() || !self.remove_header.is_empty(),
            "give a new body, --file, --header or --remove-header"
        );

        let request = UpdateRequest {
            if_uid: self.if_uid.unwrap_or_default(),
            set_headers: headers,
            remove_headers: self.remove_header,
            update_mask: has_body.then(|| FieldMask { paths: vec!["body".into()] }),
            ..UpdateRequest::new(&self.queue, &self.id)
        };
        let request = match has_body.then(|| self.content.body()).transpose()?.flatten() {
            Some(Body::Text(text)) => request.with_text(text),
            Some(Body::Data(data)) => request.with_data(data),
            None => request,
        };
        let response = client.delay_queue().update(request).await?.into_inner();
        let state = show::word(response.state().as_str_name(), "STATE_");
        let object = json!({
            "queue": self.queue,
            "id": self.id,
            "uid": response.uid,
            "state": state,
            "due_time": show::rfc3339(response.due_time),
        });
        out.print(&object, || format!("updated {}, which is still {state}", plain(&self.id)))
    }
}
