//! The script calls on the audit log.

use super::registry::Registry;
use crate::{
    domain::{audit::AuditEvent, error::Result, time::Time},
    store::{
        calls::partition::MAX_SCRIPT_ITEMS,
        schema::{
            scripts::registry::{AddAuditEvents, ListAuditEvents},
            stored::audit::{read_audit_entry, write_audit_entry},
        },
    },
};

impl Registry {
    /// An event without a time gets Redis's.
    pub async fn add_audit_events(&self, events: &[AuditEvent]) -> Result<()> {
        for some in events.chunks(MAX_SCRIPT_ITEMS) {
            let entries = some.iter().cloned().map(write_audit_entry).collect();
            self.run(&AddAuditEvents { entries }).await?;
        }
        Ok(())
    }

    /// Returns the next events before a time, newest first, or none at the end.
    pub async fn audit_events(&self, before: Time) -> Result<Vec<AuditEvent>> {
        let entries = self.run(&ListAuditEvents { before, limit: MAX_SCRIPT_ITEMS }).await?;
        Ok(entries.into_iter().filter_map(read_audit_entry).collect())
    }
}
