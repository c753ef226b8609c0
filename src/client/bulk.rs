//! Removes or replays all the messages that have a tag or match a filter.

use tonic::Status;

use super::calls::Client;
use crate::{
    domain::limits,
    proto::{
        CancelByTagRequest, CancelByTagResponse, MessageFilter, PurgeRequest, RedriveRequest, State,
    },
};

/// How long the server works on each call.
const TIME_LIMIT: Option<prost_types::Duration> =
    Some(prost_types::Duration { seconds: 1, nanos: 0 });

impl Client {
    /// Cancels every message with `tag` in `queues`, which are names or patterns such as `mail.*`. It
    /// makes as many calls as that takes, and adds up their results. If a named queue does not exist, it
    /// finishes the others and then fails with `NOT_FOUND`.
    pub async fn cancel_by_tag(
        &self,
        queues: impl IntoIterator<Item = impl Into<String>>,
        tag: &str,
    ) -> Result<CancelByTagResponse, Status> {
        let queues = queues.into_iter().map(Into::into).collect();
        let mut request =
            CancelByTagRequest { tag: tag.into(), queues, resume_token: String::new() };
        let mut total = CancelByTagResponse::default();
        loop {
            let step = self.timed(self.delay_queue().cancel_by_tag(request.clone())).await?;
            total.cancelled += step.cancelled;
            total.interrupted += step.interrupted;
            total.interrupted_messages.extend(step.interrupted_messages);
            total.interrupted_messages.truncate(limits::BATCH);
            request.resume_token = step.resume_token;
            if request.resume_token.is_empty() {
                return match step.missing_queues.first() {
                    None => Ok(total),
                    Some(queue) => Err(Status::not_found(format!(
                        "there is no queue {queue}; in any others, {} messages were cancelled and {} interrupted",
                        total.cancelled, total.interrupted
                    ))),
                };
            }
        }
    }

    /// Sends the done messages that match `filter` again, and returns how many there were. The queue must have
    /// `keep_done_bodies`.
    pub async fn replay(&self, queue: &str, filter: MessageFilter) -> Result<u64, Status> {
        let mut request = RedriveRequest {
            queue: queue.into(),
            filter: Some(MessageFilter { state: State::Done.into(), ..filter }),
            time_limit: TIME_LIMIT,
            ..Default::default()
        };
        let mut total = 0;
        loop {
            let step = self.timed(self.admin().redrive(request.clone())).await?;
            (total, request.resume_token) = (total + step.count, step.resume_token);
            if request.resume_token.is_empty() {
                return Ok(total);
            }
        }
    }

    /// Removes the messages that match `filter`, and returns how many there were.
    pub async fn purge(&self, queue: &str, filter: MessageFilter) -> Result<u64, Status> {
        let mut request = PurgeRequest {
            queue: queue.into(),
            filter: Some(filter),
            time_limit: TIME_LIMIT,
            ..Default::default()
        };
        let mut total = 0;
        loop {
            let step = self.timed(self.admin().purge(request.clone())).await?;
            (total, request.resume_token) = (total + step.count, step.resume_token);
            if request.resume_token.is_empty() {
                return Ok(total);
            }
        }
    }
}
