//! Counts a queue's messages by their last error.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use super::service::Admin;
use crate::{
    domain::{
        error::Result,
        error_summary::{ErrorCount, ErrorSummary},
        names::QueueName,
        selection::{Filter, Position},
    },
    engine::{queues::IfMissing, timeout::with_timeout},
    store::{Partition, Scan},
};

const MAX_PATTERNS: usize = 10_000;

impl Admin {
    /// Returns the commonest error first. It reads the partitions in turn, and stops after `time_limit`. The filter
    /// must have a state.
    pub async fn count_errors(
        &self,
        name: &QueueName,
        filter: &Filter,
        time_limit: Duration,
    ) -> Result<Vec<ErrorCount>> {
        let (started, mut summary) = (Instant::now(), ErrorSummary::default());
        let partitions =
            with_timeout(self.queues.open(name, IfMissing::Refuse)).await?.partitions.len();
        let mut unread =
            VecDeque::from_iter((0..partitions).map(|index| (index, Position::default())));
        while let Some((index, after)) = unread.pop_front() {
            let scan = Scan { state: filter.state, filter, after: &after, by_record: false };
            let call =
                |partition: Arc<Partition>| async move { partition.count_errors(scan).await };
            let (counts, reached) =
                self.queues.on_partition(name, IfMissing::Refuse, |_| index, call).await?;
            counts.into_iter().for_each(|count| summary.add(count));
            unread.extend(reached.map(|position| (index, position)));
            if started.elapsed() >= time_limit || summary.pattern_count() >= MAX_PATTERNS {
                break;
            }
        }
        Ok(summary.into_commonest_first())
    }
}
