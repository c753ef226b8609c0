//! Finds the queues whose packing `doctor` should report.

use super::service::Admin;
use crate::{
    domain::{access::Access, finding::Finding},
    engine::Detail,
};

/// Only this many queues are checked, so that the call ends in time.
const MAX_QUEUES: usize = 5_000;

impl Admin {
    /// Returns nothing if Redis cannot be read, which the checks of Redis itself report.
    pub async fn packing_findings(&self, access: &Access) -> Vec<Finding> {
        let (reports, _) =
            self.reports(access, None, MAX_QUEUES, Detail::COUNTS).await.unwrap_or_default();
        reports
            .iter()
            .filter_map(|it| it.stats.as_ref()?.packing.finding(&it.name, it.settings.pack_after))
            .collect()
    }
}
