//! The `Admin` service.

use std::sync::Arc;

use super::{
    caller::Caller,
    convert::{admin, groups, outbox, responses, schedules, settings, values},
};
use crate::{
    domain::{
        access::Right,
        attributes::GroupName,
        error::{Error, Result},
        limits,
        names::QueueName,
        recurring::RecurringName,
        search::Search,
        selection::{BulkRequest, Cursor, Selection},
        settings::Update,
    },
    engine::{Admin, Detail, Outbox, Sandbox},
    proto::*,
    store::{Checker, Diagnostics},
};

/// The handlers of the `Admin` service. Each checks the caller's rights.
pub struct AdminApi {
    pub(super) admin: Arc<Admin>,
    pub(super) sandbox: Option<Arc<Sandbox>>,
    pub(super) diagnostics: Diagnostics,
    pub(super) checker: Checker,
    pub(super) outbox: Arc<Outbox>,
}

impl AdminApi {
    pub async fn list_queues(
        &self,
        caller: &Caller,
        request: ListQueuesRequest,
    ) -> Result<ListQueuesResponse> {
        let after = Some(&request.page_token).filter(|token| !token.is_empty());
        let after = after.map(|name| QueueName::new(name)).transpose();
        let after =
            after.map_err(|_| Error::invalid("page_token", "is not one that ListQueues gave"))?;
        let size = limits::page_size(request.page_size)?;
        let (reports, next) = self.queue_reports(caller, after, size, Detail::BRIEF).await?;
        // At their largest, 1,000 queues would not fit in a response.
        let (mut queues, mut next, mut bytes) = (Vec::new(), next.map(|name| name.to_string()), 0);
        for queue in reports.into_iter().map(Queue::from) {
            bytes += prost::Message::encoded_len(&queue);
            if bytes > limits::RESPONSE_BYTES / 2 {
                next = queues.last().map(|last: &Queue| last.name.clone());
                break;
            }
            queues.push(queue);
        }
        Ok(ListQueuesResponse { queues, next_page_token: next.unwrap_or_default() })
    }

    pub async fn apply_outbox(
        &self,
        caller: &Caller,
        request: ApplyOutboxRequest,
    ) -> Result<ApplyOutboxResponse> {
        let request = outbox::request(&caller.access, request)?;
        let report = self.outbox.apply(&caller.access, request).await;
        Ok(ApplyOutboxResponse {
            results: report.outcomes.into_iter().map(Into::into).collect(),
            remembered: report.remembered.into_iter().map(Into::into).collect(),
            late: report.is_late,
            time: Some(self.outbox.clock.now().into()),
        })
    }

    async fn show(&self, caller: &Caller, queue: &QueueName) -> Result<Option<Queue>> {
        let detail = Detail { with_activity: false, ..Detail::FULL };
        Ok(Some(self.queue_report(caller, queue, detail).await?.into()))
    }

    pub async fn get_queue(
        &self,
        caller: &Caller,
        request: GetQueueRequest,
    ) -> Result<GetQueueResponse> {
        let queue = caller.access.queue(Right::Read, &request.queue)?;
        Ok(GetQueueResponse { queue: self.show(caller, &queue).await? })
    }

    pub async fn create_queue(
        &self,
        caller: &Caller,
        request: CreateQueueRequest,
    ) -> Result<CreateQueueResponse> {
        let queue = caller.access.queue(Right::Admin, &request.queue)?;
        let update = Update::try_from(request.settings.unwrap_or_default())?;
        check_targets(caller, &update)?;
        self.admin.create_queue(&queue, update).await?;
        Ok(CreateQueueResponse { queue: self.show(caller, &queue).await? })
    }

    pub async fn update_queue(
        &self,
        caller: &Caller,
        request: UpdateQueueRequest,
    ) -> Result<UpdateQueueResponse> {
        let queue = caller.access.queue(Right::Admin, &request.queue)?;
        let update = settings::update(request.settings, request.update_mask)?;
        check_targets(caller, &update)?;
        self.admin.update_queue(&queue, &update).await?;
        Ok(UpdateQueueResponse { queue: self.show(caller, &queue).await? })
    }

    pub async fn put_queue(
        &self,
        caller: &Caller,
        request: PutQueueRequest,
    ) -> Result<PutQueueResponse> {
        let name = caller.access.queue(Right::Admin, &request.queue)?;
        let update = Update::try_from(request.settings.unwrap_or_default())?;
        check_targets(caller, &update)?;
        let (created, changes) = self.admin.put_queue(&name, &update, request.dry_run).await?;
        let queue = if request.dry_run { None } else { self.show(caller, &name).await? };
        Ok(PutQueueResponse {
            queue,
            created,
            changes: changes.into_iter().map(Into::into).collect(),
        })
    }

    pub async fn delete_queue(
        &self,
        caller: &Caller,
        request: DeleteQueueRequest,
    ) -> Result<DeleteQueueResponse> {
        let queue = caller.access.queue(Right::Admin, &request.queue)?;
        self.admin.delete_queue(&queue, request.force).await?;
        Ok(DeleteQueueResponse {})
    }

    pub async fn list_messages(
        &self,
        caller: &Caller,
        request: ListMessagesRequest,
    ) -> Result<ListMessagesResponse> {
        let queue = caller.access.queue(Right::Read, &request.queue)?;
        let (filter, size) =
            (admin::filter(request.filter)?, limits::page_size(request.page_size)?);
        let cursor = Cursor::decode("page_token", &request.page_token, &queue, &filter)?;
        let page = self.message_page(caller, &queue, &filter, size, cursor).await?;
        Ok(ListMessagesResponse {
            messages: page
                .messages
                .into_iter()
                .map(|one| responses::message(&queue, one))
                .collect(),
            next_page_token: page.next.map(|next| next.encode(&queue, &filter)).unwrap_or_default(),
        })
    }

    pub async fn scan_ids(
        &self,
        caller: &Caller,
        request: ScanIdsRequest,
    ) -> Result<ScanIdsResponse> {
        let queue = caller.access.queue(Right::Read, &request.queue)?;
        let filter = admin::filter(request.filter)?;
        let cursor = Cursor::decode("page_token", &request.page_token, &queue, &filter)?;
        let (ids, next) = self.admin.scan_ids(&queue, &filter, cursor).await?;
        Ok(ScanIdsResponse {
            ids: ids.into_iter().map(|id| id.into_string()).collect(),
            next_page_token: next.map(|next| next.encode(&queue, &filter)).unwrap_or_default(),
        })
    }

    pub async fn find_messages(
        &self,
        caller: &Caller,
        request: FindMessagesRequest,
    ) -> Result<FindMessagesResponse> {
        let search = Search::new(request.id, request.tag)?;
        let (size, from) =
            (limits::page_size(request.page_size)?, search.decode_token(&request.page_token)?);
        let found = self.find(caller, &search, size, from).await?;
        let names = |names: Vec<QueueName>| names.iter().map(QueueName::to_string).collect();
        Ok(FindMessagesResponse {
            messages: found
                .messages
                .into_iter()
                .map(|(queue, message)| responses::message(&queue, message))
                .collect(),
            next_page_token: found.next.map(|next| search.encode_token(&next)).unwrap_or_default(),
            queues_with_history: names(found.with_history),
            unreachable_queues: names(found.unreachable),
        })
    }

    async fn run_bulk(&self, queue: &QueueName, bulk: BulkRequest) -> Result<(u64, String)> {
        Ok(match (self.admin.run_bulk(queue, &bulk).await?, &bulk.selection) {
            ((count, Some(next)), Selection::Matching(filter)) => {
                (count, next.encode(queue, filter))
            }
            ((count, _), _) => (count, String::new()),
        })
    }

    pub async fn purge(&self, caller: &Caller, request: PurgeRequest) -> Result<PurgeResponse> {
        let queue = caller.access.queue(Right::Admin, &request.queue)?;
        let (count, resume_token) = self.run_bulk(&queue, admin::purge(&queue, request)?).await?;
        Ok(PurgeResponse { count, resume_token })
    }

    pub async fn redrive(
        &self,
        caller: &Caller,
        request: RedriveRequest,
    ) -> Result<RedriveResponse> {
        let queue = caller.access.queue(Right::Admin, &request.queue)?;
        let (count, resume_token) = self.run_bulk(&queue, admin::redrive(&queue, request)?).await?;
        Ok(RedriveResponse { count, resume_token })
    }

    pub async fn forecast(
        &self,
        caller: &Caller,
        request: ForecastRequest,
    ) -> Result<ForecastResponse> {
        let queue = caller.access.queue(Right::Read, &request.queue)?;
        Ok(self.due_counts(caller, &queue, admin::range(&request)?).await?.into())
    }

    pub async fn put_group(
        &self,
        caller: &Caller,
        request: PutGroupRequest,
    ) -> Result<PutGroupResponse> {
        let queue = caller.access.queue(Right::Admin, &request.queue)?;
        let (overrides, endpoint) = (groups::overrides(&request)?, groups::endpoint(&request)?);
        let group = GroupName::new("group", request.group)?;
        if request.dry_run {
            let would_change =
                self.admin.would_change_group(&queue, &group, overrides, &endpoint).await?;
            return Ok(PutGroupResponse { group: None, would_change });
        }
        let group = self.admin.put_group(&queue, &group, overrides, &endpoint).await?;
        Ok(PutGroupResponse { group: Some(group.into()), would_change: false })
    }

    pub async fn list_groups(
        &self,
        caller: &Caller,
        request: ListGroupsRequest,
    ) -> Result<ListGroupsResponse> {
        let queue = caller.access.queue(Right::Read, &request.queue)?;
        let query = groups::query(request.prefix, request.page_token, request.blocked_only)?;
        let page =
            self.group_page(caller, &queue, &query, limits::page_size(request.page_size)?).await?;
        Ok(ListGroupsResponse {
            groups: page.groups.into_iter().map(Into::into).collect(),
            next_page_token: page.next.map(GroupName::into_string).unwrap_or_default(),
        })
    }

    pub async fn put_recurring(
        &self,
        caller: &Caller,
        request: PutRecurringRequest,
    ) -> Result<PutRecurringResponse> {
        let wire = request.recurring.ok_or_else(|| Error::invalid("recurring", "is required"))?;
        let queue = caller.access.queue(Right::Produce, &wire.queue)?;
        let keeps_pause = wire.paused.is_none();
        let placed = self.admin.put_recurring(&queue, &wire.try_into()?, keeps_pause).await?;
        let mut warnings = placed.timing.warnings();
        if keeps_pause && placed.timing.paused {
            warnings.push(
                "the schedule is still paused; put it with paused set to false, or run `delayq recurring resume`".into(),
            );
        }
        Ok(PutRecurringResponse { recurring: Some(schedules::response(&queue, placed)), warnings })
    }

    pub async fn list_recurring(
        &self,
        caller: &Caller,
        request: ListRecurringRequest,
    ) -> Result<ListRecurringResponse> {
        let queue = caller.access.queue(Right::Read, &request.queue)?;
        limits::at_most(
            "page_token",
            request.page_token.len(),
            limits::RECURRING_NAME_BYTES,
            "bytes",
        )?;
        let size = limits::page_size(request.page_size)?;
        let (found, next) = self.recurring_page(caller, &queue, &request.page_token, size).await?;
        Ok(ListRecurringResponse {
            recurring: found.into_iter().map(|one| schedules::response(&queue, one)).collect(),
            next_page_token: next.unwrap_or_default(),
        })
    }

    pub async fn delete_recurring(
        &self,
        caller: &Caller,
        request: DeleteRecurringRequest,
    ) -> Result<DeleteRecurringResponse> {
        let queue = caller.access.queue(Right::Produce, &request.queue)?;
        self.admin.delete_recurring(&queue, &RecurringName::new("name", request.name)?).await?;
        Ok(DeleteRecurringResponse {})
    }

    pub async fn advance_clock(
        &self,
        caller: &Caller,
        request: AdvanceClockRequest,
    ) -> Result<AdvanceClockResponse> {
        caller.access.check_everywhere(Right::Admin)?;
        let by =
            values::duration("by", request.by.ok_or_else(|| Error::invalid("by", "is required"))?)?;
        let field = "wait_for_handlers";
        let wait =
            limits::wait(field, values::optional_duration(field, request.wait_for_handlers)?)?;
        let no_sandbox = || "the clock moves only under `delayq serve --sandbox`".into();
        let sandbox =
            self.sandbox.as_ref().ok_or_else(|| Error::FailedPrecondition(no_sandbox()))?;
        let (time, caught_up) = if wait.is_zero() {
            sandbox.advance(by).await?
        } else {
            sandbox.advance_in_steps(by, wait).await?
        };
        Ok(AdvanceClockResponse { time: Some(time.into()), catching_up: !caught_up })
    }

    pub async fn diagnose(
        &self,
        caller: &Caller,
        request: DiagnoseRequest,
    ) -> Result<DiagnoseResponse> {
        caller.access.check_everywhere(if request.deep { Right::Admin } else { Right::Read })?;
        let (mut findings, mut resume_token) = (Vec::new(), String::new());
        if !request.deep || request.resume_token.is_empty() {
            let (of_redis, of_queues) = tokio::join!(
                self.diagnostics.diagnose(),
                self.admin.packing_findings(&caller.access)
            );
            findings.extend(of_redis.into_iter().chain(of_queues));
        }
        if request.deep {
            let of_data;
            (of_data, resume_token) = self.checker.check(&request.resume_token).await?;
            findings.extend(of_data);
        }
        Ok(DiagnoseResponse {
            findings: findings.into_iter().map(Into::into).collect(),
            resume_token,
        })
    }
}

/// Requires the right to produce to each target, or copies would be a way to write to any queue.
fn check_targets(caller: &Caller, update: &Update) -> Result<()> {
    update.targets().try_for_each(|target| caller.access.check(Right::Produce, target))
}
