//! Reads that return domain values. The RPCs convert these to protobuf, and the dashboard renders
//! them, so the right that each read needs is checked in one place.

use std::time::Duration;

use super::{admin::AdminApi, caller::Caller, delay_queue::DelayQueueApi};
use crate::{
    domain::{
        access::Right,
        error::Result,
        error_summary::ErrorCount,
        forecast::{Forecast, Range},
        group::{GroupPage, GroupQuery},
        history::Event,
        message::Message,
        names::{MessageId, QueueName},
        queue::QueueReport,
        recurring::{Recurring, RecurringName},
        search::{Matches, Search, SearchPosition},
        selection::{Count, Cursor, Filter},
    },
    engine::{Detail, Page},
};

/// The path and query of a push URL can be a credential, so only the admin right sees them.
fn hide_urls(caller: &Caller, report: &mut QueueReport) {
    if !caller.access.allows(Right::Admin, &report.name) {
        let own = report.settings.push.as_mut().and_then(|push| push.endpoint.as_mut());
        let failing = report.stats.iter_mut().flat_map(|it| &mut it.failing_endpoints.listed);
        let urls = failing.filter_map(|it| it.url.as_mut()).chain(own.map(|it| &mut it.url));
        urls.for_each(|url| url.hide_secret_part());
    }
}

fn hide_group_urls(caller: &Caller, queue: &QueueName, mut page: GroupPage) -> GroupPage {
    if !caller.access.allows(Right::Admin, queue) {
        let endpoints = page.groups.iter_mut().filter_map(|group| group.endpoint.as_mut());
        endpoints.for_each(|endpoint| endpoint.url.hide_secret_part());
    }
    page
}

impl AdminApi {
    /// Returns a page of the queues that the caller may read, and the last name if there are more.
    pub async fn queue_reports(
        &self,
        caller: &Caller,
        after: Option<QueueName>,
        size: usize,
        detail: Detail,
    ) -> Result<(Vec<QueueReport>, Option<QueueName>)> {
        let (mut reports, last) = self.admin.reports(&caller.access, after, size, detail).await?;
        reports.iter_mut().for_each(|report| hide_urls(caller, report));
        Ok((reports, last))
    }

    pub async fn queue_report(
        &self,
        caller: &Caller,
        queue: &QueueName,
        detail: Detail,
    ) -> Result<QueueReport> {
        caller.access.check(Right::Read, queue)?;
        let mut report = self.admin.report(queue, detail).await?;
        hide_urls(caller, &mut report);
        Ok(report)
    }

    pub async fn message_page(
        &self,
        caller: &Caller,
        queue: &QueueName,
        filter: &Filter,
        size: usize,
        cursor: Cursor,
    ) -> Result<Page> {
        caller.access.check(Right::Read, queue)?;
        self.admin.list(queue, filter, size, cursor).await
    }

    /// Searches the queues that the caller may read.
    pub async fn find(
        &self,
        caller: &Caller,
        search: &Search,
        size: usize,
        from: Option<SearchPosition>,
    ) -> Result<Matches> {
        self.admin.find(&caller.access, search, size, from).await
    }

    /// Counts the messages that match, for at most `time_limit`.
    pub async fn count(
        &self,
        caller: &Caller,
        queue: &QueueName,
        filter: &Filter,
        time_limit: Duration,
    ) -> Result<Count> {
        caller.access.check(Right::Read, queue)?;
        self.admin.count(queue, filter, time_limit).await
    }

    pub async fn count_errors(
        &self,
        caller: &Caller,
        queue: &QueueName,
        filter: &Filter,
        time_limit: Duration,
    ) -> Result<Vec<ErrorCount>> {
        caller.access.check(Right::Read, queue)?;
        self.admin.count_errors(queue, filter, time_limit).await
    }

    pub async fn schedule(
        &self,
        caller: &Caller,
        queue: &QueueName,
        name: &RecurringName,
    ) -> Result<Recurring> {
        caller.access.check(Right::Read, queue)?;
        self.admin.get_recurring(queue, name).await
    }

    pub async fn group_page(
        &self,
        caller: &Caller,
        queue: &QueueName,
        query: &GroupQuery,
        size: usize,
    ) -> Result<GroupPage> {
        caller.access.check(Right::Read, queue)?;
        Ok(hide_group_urls(caller, queue, self.admin.list_groups(queue, query, size).await?))
    }

    pub async fn worst_groups(
        &self,
        caller: &Caller,
        queue: &QueueName,
        query: &GroupQuery,
        limit: usize,
    ) -> Result<GroupPage> {
        caller.access.check(Right::Read, queue)?;
        Ok(hide_group_urls(caller, queue, self.admin.worst_groups(queue, query, limit).await?))
    }

    pub async fn due_counts(
        &self,
        caller: &Caller,
        queue: &QueueName,
        range: Range,
    ) -> Result<Forecast> {
        caller.access.check(Right::Read, queue)?;
        self.admin.forecast(queue, range).await
    }

    /// Returns the schedules whose names come after `after`, and the last name if there are more.
    pub async fn recurring_page(
        &self,
        caller: &Caller,
        queue: &QueueName,
        after: &str,
        size: usize,
    ) -> Result<(Vec<Recurring>, Option<String>)> {
        caller.access.check(Right::Read, queue)?;
        self.admin.list_recurring(queue, after, size).await
    }
}

impl DelayQueueApi {
    pub async fn message(
        &self,
        caller: &Caller,
        queue: &QueueName,
        id: &MessageId,
    ) -> Result<Message> {
        caller.access.check(Right::Read, queue)?;
        self.messages.get(queue, id).await
    }

    pub async fn history(
        &self,
        caller: &Caller,
        queue: &QueueName,
        id: &MessageId,
    ) -> Result<Vec<Event>> {
        caller.access.check(Right::Read, queue)?;
        self.messages.history(queue, id).await
    }
}
