//! Reads that return domain values. The RPCs convert these to protobuf, and the dashboard renders
//! them, so the right that each read needs is checked in one place.

use std::time::Duration;

use super::{admin::AdminApi, caller::Caller, delay_queue::DelayQueueApi};
use crate::{
    domain::{
        access::Right,
        error::Result,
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

impl AdminApi {
    /// Returns a page of the queues that the caller may read, and the last name if there are more.
    pub async fn queue_reports(
        &self,
        caller: &Caller,
        after: Option<QueueName>,
        size: usize,
        detail: Detail,
    ) -> Result<(Vec<QueueReport>, Option<QueueName>)> {
        self.admin.reports(&caller.access, after, size, detail).await
    }

    pub async fn queue_report(
        &self,
        caller: &Caller,
        queue: &QueueName,
        detail: Detail,
    ) -> Result<QueueReport> {
        caller.access.check(Right::Read, queue)?;
        self.admin.report(queue, detail).await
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
        self.admin.list_groups(queue, query, size).await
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
