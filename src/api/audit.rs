//! ListAuditEvents.

use super::{admin::AdminApi, caller::Caller};
use crate::{
    domain::{
        self,
        access::Right,
        error::{Error, Result},
        limits,
        names::QueueName,
        time::Time,
    },
    proto::{AuditEvent, ListAuditEventsRequest, ListAuditEventsResponse},
};

impl AdminApi {
    pub async fn list_audit_events(
        &self,
        caller: &Caller,
        request: ListAuditEventsRequest,
    ) -> Result<ListAuditEventsResponse> {
        let size = limits::page_size(request.page_size)?;
        let (events, next) =
            self.audit_page(caller, &request.queue, &request.page_token, size).await?;
        Ok(ListAuditEventsResponse {
            events: events.into_iter().map(Into::into).collect(),
            next_page_token: next.map(|time| time.0.to_string()).unwrap_or_default(),
        })
    }

    /// Returns the events that the caller may see, of the queue `only` unless that is empty. It also returns the
    /// time to go on from.
    pub async fn audit_page(
        &self,
        caller: &Caller,
        only: &str,
        page_token: &str,
        size: usize,
    ) -> Result<(Vec<domain::audit::AuditEvent>, Option<Time>)> {
        let access = &caller.access;
        if !only.is_empty() {
            access.queue(Right::Admin, only)?;
        }
        let wrong = |_| Error::invalid("page_token", "is not one that ListAuditEvents gave");
        let before = match page_token {
            "" => Time::LAST,
            token => Time(token.parse().map_err(wrong)?).min(Time::LAST),
        };
        let is_wanted = |event: &domain::audit::AuditEvent| match QueueName::new(&event.queue) {
            _ if !only.is_empty() => event.queue == *only,
            Ok(queue) => access.allows(Right::Admin, &queue),
            Err(_) => access.check_everywhere(Right::Admin).is_ok(),
        };
        self.audit_log.list(before, size, is_wanted).await
    }
}

impl From<domain::audit::AuditEvent> for AuditEvent {
    fn from(event: domain::audit::AuditEvent) -> Self {
        let domain::audit::AuditEvent { time, actor, address, method, queue, summary } = event;
        Self { time: Some(time.into()), actor, address, method, queue, summary }
    }
}
