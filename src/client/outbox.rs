//! Builds rows for the outbox table, which you insert in your own transaction with any database driver.
//!
//! ```
//! use std::time::Duration;
//!
//! use delayq::{outbox::Row, proto::ScheduleRequest};
//!
//! let timeout = ScheduleRequest::new("orders", Duration::from_mins(15)).with_id("order-42");
//! let Row { method, request } = Row::new(&timeout)?;
//! // INSERT INTO delayq_outbox (method, request) VALUES ($1, $2)
//! assert_eq!(method, "Schedule");
//! assert_eq!(request, r#"{"queue":"orders","id":"order-42","delay":"900s"}"#);
//! assert!(Row::new(&timeout.with_priority(3)).is_err());
//! # Ok::<(), delayq::Status>(())
//! ```

use std::collections::BTreeMap;

use tonic::Status;

use super::traces::ScheduleSpan;
use crate::{
    domain::limits,
    proto::{
        CancelByTagRequest, CancelRequest, HoldRequest, RescheduleRequest, ResumeRequest,
        ScheduleRequest, UpdateRequest, reflection::dynamic, schedule_request, update_request,
    },
};

/// The two columns to insert.
#[derive(Clone, Debug)]
pub struct Row {
    /// The call's name.
    pub method: &'static str,
    /// Its request, as JSON.
    pub request: String,
}

/// A request that the outbox can carry.
pub trait Request: prost::Name + Clone {
    /// Checks what it can without the server, and adds the current trace's context to a message.
    fn prepare(&mut self) -> Result<(), Status>;
}

impl Row {
    /// Fails with `INVALID_ARGUMENT` if a name, an id or a size is wrong. The server checks the rest later.
    pub fn new<R: Request>(request: &R) -> Result<Self, Status> {
        let mut request = request.clone();
        request.prepare()?;
        let json = serde_json::to_string(&dynamic(&request));
        let request = json.map_err(|error| Status::invalid_argument(error.to_string()))?;
        Ok(Self { method: R::NAME.trim_end_matches("Request"), request })
    }
}

fn require(condition: bool, rule: &str) -> Result<(), Status> {
    condition.then_some(()).ok_or_else(|| Status::invalid_argument(rule))
}

fn check_queue(name: &str) -> Result<(), Status> {
    require(limits::is_queue_name(name), "a queue's name must be 1 to 128 of A-Z a-z 0-9 . _ : -")
}

fn check_tag(tag: &str) -> Result<(), Status> {
    require((1..=limits::TAG_BYTES).contains(&tag.len()), "a tag must be 1 to 128 bytes")
}

fn check_target(queue: &str, id: &str) -> Result<(), Status> {
    check_queue(queue)?;
    require((1..=limits::ID_BYTES).contains(&id.len()), "an id must be 1 to 256 bytes")
}

fn check_payload(body_bytes: usize, headers: &BTreeMap<String, String>) -> Result<(), Status> {
    require(body_bytes <= limits::BODY_BYTES, "a body must be at most 1 MiB")?;
    let bytes: usize = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    let fit = headers.len() <= limits::HEADERS && bytes <= limits::HEADER_BYTES;
    require(fit, "there can be 64 headers, with 16 KiB in all")
}

impl Request for UpdateRequest {
    fn prepare(&mut self) -> Result<(), Status> {
        check_target(&self.queue, &self.id)?;
        let changes = self.body.is_some() || !self.headers.is_empty() || self.update_mask.is_some();
        require(changes, "an update needs a body, headers or a mask")?;
        let body = match &self.body {
            Some(update_request::Body::Data(data)) => data.len(),
            Some(update_request::Body::Text(text)) => text.len(),
            None => 0,
        };
        check_payload(body, &self.headers)
    }
}

impl Request for ScheduleRequest {
    fn prepare(&mut self) -> Result<(), Status> {
        check_queue(&self.queue)?;
        require(self.id.len() <= limits::ID_BYTES, "an id must be at most 256 bytes")?;
        require(self.due.is_some(), "a due time is required")?;
        let body = match &self.body {
            Some(schedule_request::Body::Data(data)) => data.len(),
            Some(schedule_request::Body::Text(text)) => text.len(),
            None => 0,
        };
        check_payload(body, &self.headers)?;
        require(
            self.group.len() <= limits::GROUP_BYTES && !self.group.contains('/'),
            "a group is up to 128 bytes, with no /",
        )?;
        let is_priority =
            i8::try_from(self.priority).is_ok_and(|it| limits::PRIORITIES.contains(&it));
        require(is_priority, "a priority must be from -2 to 2")?;
        require(self.tags.len() <= limits::TAGS, "there can be 8 tags")?;
        self.tags.iter().try_for_each(|tag| check_tag(tag))?;
        if let Some(digest) = &self.digest {
            let is_key = (1..=limits::DIGEST_KEY_BYTES).contains(&digest.key.len());
            require(is_key, "a digest's key must be 1 to 200 bytes")?;
            require(
                digest.max_items as usize <= limits::DIGEST_ITEMS,
                "a digest can have 1,000 items",
            )?;
            require(self.on_conflict == 0, "on_conflict cannot be given with digest")?;
        }
        ScheduleSpan::start(self);
        Ok(())
    }
}

impl Request for CancelByTagRequest {
    fn prepare(&mut self) -> Result<(), Status> {
        require(!self.queues.is_empty(), "name at least one queue")?;
        self.queues.iter().try_for_each(|pattern| check_queue(&pattern.replace('*', "x")))?;
        check_tag(&self.tag)
    }
}

macro_rules! on_one_message {
    ($($request:ty),*) => {$(
        impl Request for $request {
            fn prepare(&mut self) -> Result<(), Status> {
                check_target(&self.queue, &self.id)
            }
        }
    )*};
}

on_one_message!(CancelRequest, RescheduleRequest, HoldRequest, ResumeRequest);
