//! Records and lists the events of the audit log.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{
    domain::{
        audit::{AuditEvent, MAX_SUMMARY_BYTES},
        error::{Error, Result},
        time::Time,
    },
    engine::{tasks::Tasks, timeout::with_timeout},
    store::Registry,
};

#[derive(Clone)]
pub struct AuditLog {
    pub(in crate::engine) registry: Registry,
    pub(in crate::engine) tasks: Tasks,
}

/// The event of a call that is under way. If it is dropped, as when the caller goes away, it is recorded as
/// unfinished.
pub struct PendingEvent {
    log: AuditLog,
    event: Option<AuditEvent>,
    /// How many messages the call has changed so far.
    pub changed: AtomicU64,
}

impl AuditLog {
    pub fn begin(&self, event: AuditEvent) -> PendingEvent {
        PendingEvent { log: self.clone(), event: Some(event), changed: AtomicU64::new(0) }
    }

    /// Returns up to `size` events before a time, newest first, and the time to go on from if there are more.
    pub async fn list(
        &self,
        mut before: Time,
        size: usize,
        is_wanted: impl Fn(&AuditEvent) -> bool,
    ) -> Result<(Vec<AuditEvent>, Option<Time>)> {
        let mut found = Vec::new();
        while found.len() <= size {
            let events = with_timeout(self.registry.audit_events(before)).await?;
            let Some(last) = events.last() else { return Ok((found, None)) };
            before = last.time;
            found.extend(events.into_iter().filter(&is_wanted));
        }
        found.truncate(size);
        let next = found.last().map(|last| last.time);
        Ok((found, next))
    }

    /// The server's log has the event even if Redis does not take it.
    fn record(&self, event: AuditEvent, mut summary: String) -> impl Future + use<> {
        summary.truncate(summary.floor_char_boundary(MAX_SUMMARY_BYTES));
        let AuditEvent { actor, address, method, queue, .. } = &event;
        tracing::info!(actor, address, method, queue, summary, "audit");
        let (registry, events) = (self.registry.clone(), [AuditEvent { summary, ..event }]);
        self.tasks.spawn(async move {
            if let Err(error) = with_timeout(registry.add_audit_events(&events)).await {
                tracing::warn!(%error, "cannot store an event in the audit log");
            }
        })
    }
}

impl PendingEvent {
    /// Records what `summary` says about the call's result, unless that is nothing.
    pub async fn finish<T>(
        mut self,
        result: Result<T>,
        summary: impl FnOnce(&T) -> Option<String>,
    ) -> Result<T> {
        match &result {
            Ok(value) => {
                if let Some((event, summary)) = self.event.take().zip(summary(value)) {
                    self.log.record(event, summary).await;
                }
            }
            Err(Error::Unavailable(_) | Error::Internal(_)) => {}
            Err(_) if self.changed.load(Relaxed) > 0 => {}
            Err(_) => self.event = None,
        }
        result
    }
}

impl Drop for PendingEvent {
    fn drop(&mut self) {
        let Some(event) = self.event.take() else { return };
        let summary = match self.changed.load(Relaxed) {
            0 => "it did not finish, and may have taken effect".into(),
            count => format!("it did not finish, and had changed at least {count}"),
        };
        drop(self.log.record(event, summary));
    }
}
