//! Erase.

use super::{admin::AdminApi, caller::Caller, convert::requests};
use crate::{
    domain::{access::Right, erasure::Erasure, error::Result, names::QueueName},
    proto::{EraseRequest, EraseResponse},
};

impl AdminApi {
    /// Checks an erasure, and erases nothing.
    pub async fn check_erasure(&self, caller: &Caller, request: &EraseRequest) -> Result<Erasure> {
        let erasure = requests::erasure(request.tag.clone(), &request.queues)?;
        for pattern in &erasure.queues {
            caller.access.check_pattern(Right::Admin, pattern)?;
        }
        // A mistyped name must not look like a queue with nothing to erase.
        if request.resume_token.is_empty() && !request.queues.is_empty() {
            self.admin.check_all_match(&erasure.queues).await?;
        }
        Ok(erasure)
    }

    pub async fn erase(&self, caller: &Caller, request: EraseRequest) -> Result<EraseResponse> {
        let erasure = self.check_erasure(caller, &request).await?;
        let from = erasure.decode_token(&request.resume_token)?;
        let audit = |queue: &QueueName| self.audit(caller, "Erase", Some(queue));
        let (erased, next) = self.admin.erase(&erasure, from, audit).await?;
        Ok(EraseResponse {
            messages: erased.messages,
            histories: erased.histories,
            schedules: erased.schedules,
            resume_token: next.map(|next| erasure.encode_token(next)).unwrap_or_default(),
            untagged_until: erased.untagged_until.map(Into::into),
        })
    }
}
