//! The `Admin` service.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{
    caller::Caller,
    convert::{admin, groups, outbox, responses, schedules, settings, values},
};
use crate::{
    domain::{
        access::Right,
        attributes::GroupName,
        audit,
        error::{Error, Result},
        limits,
        names::QueueName,
        recurring::{self, RecurringName},
        search::Search,
        selection::{BulkAction, BulkRequest, Cursor, Selection},
        settings::Update,
        when,
    },
    engine::{Admin, AuditLog, Detail, Outbox, PendingEvent, Sandbox},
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
    pub(super) audit_log: AuditLog,
}

impl AdminApi {
    /// Starts the audit event of a call that is about to change something.
    pub fn audit(&self, caller: &Caller, method: &str, queue: Option<&QueueName>) -> PendingEvent {
        self.audit_log.begin(audit::AuditEvent {
            actor: caller.access.token_name().as_deref().unwrap_or_default().into(),
            address: caller.address.ip().to_canonical().to_string(),
            method: method.into(),
            queue: queue.map(QueueName::to_string).unwrap_or_default(),
            ..Default::default()
        })
    }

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
        let event = self.audit(caller, "CreateQueue", Some(&queue));
        let created = self.admin.create_queue(&queue, update).await;
        event.finish(created, |changes| audit::of_settings(true, changes)).await?;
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
        let event = self.audit(caller, "UpdateQueue", Some(&queue));
        let updated = self.admin.update_queue(&queue, &update).await;
        event.finish(updated, |changes| audit::of_settings(false, changes)).await?;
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
        let event = (!request.dry_run).then(|| self.audit(caller, "PutQueue", Some(&name)));
        let put = self.admin.put_queue(&name, &update, request.dry_run).await;
        let (created, changes) = match event {
            Some(event) => event.finish(put, |put| audit::of_settings(put.0, &put.1)).await?,
            None => put?,
        };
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
        let event = self.audit(caller, "DeleteQueue", Some(&queue));
        let deleted = self.admin.delete_queue(&queue, request.force).await;
        let summary = |count: &Option<u64>| match count {
            Some(count) => Some(format!("deleted, with {count} stored")),
            None => Some("deleted, with whatever was stored".into()),
        };
        event.finish(deleted, summary).await?;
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

    /// Purges or redrives, and returns the count and the resume token.
    pub async fn run_bulk(
        &self,
        caller: &Caller,
        queue: &QueueName,
        bulk: BulkRequest,
    ) -> Result<(u64, String)> {
        caller.access.check(Right::Admin, queue)?;
        let method = if bulk.action == BulkAction::Purge { "Purge" } else { "Redrive" };
        let run = async |count: &AtomicU64| {
            let token = match (self.admin.run_bulk(queue, &bulk, count).await?, &bulk.selection) {
                (Some(next), Selection::Matching(filter)) => next.encode(queue, filter),
                _ => String::new(),
            };
            Ok((count.load(Relaxed), token))
        };
        if bulk.dry_run {
            return run(&AtomicU64::new(0)).await;
        }
        let event = self.audit(caller, method, Some(queue));
        let result = run(&event.changed).await;
        event.finish(result, |&(count, _)| (count > 0).then(|| audit::of_bulk(&bulk, count))).await
    }

    pub async fn purge(&self, caller: &Caller, request: PurgeRequest) -> Result<PurgeResponse> {
        let queue = caller.access.queue(Right::Admin, &request.queue)?;
        let bulk = admin::purge(&queue, request)?;
        let (count, resume_token) = self.run_bulk(caller, &queue, bulk).await?;
        Ok(PurgeResponse { count, resume_token })
    }

    pub async fn redrive(
        &self,
        caller: &Caller,
        request: RedriveRequest,
    ) -> Result<RedriveResponse> {
        let queue = caller.access.queue(Right::Admin, &request.queue)?;
        let bulk = admin::redrive(&queue, request)?;
        let (count, resume_token) = self.run_bulk(caller, &queue, bulk).await?;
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
        let would_change =
            self.admin.would_change_group(&queue, &group, overrides, &endpoint).await?;
        if request.dry_run {
            return Ok(PutGroupResponse { group: None, would_change });
        }
        let event = self.audit(caller, "PutGroup", Some(&queue));
        let put = self.admin.put_group(&queue, &group, overrides, &endpoint).await;
        let group = event.finish(put, |group| would_change.then(|| audit::of_group(group))).await?;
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
        let new: recurring::Recurring = wire.try_into()?;
        let old = self.admin.find_recurring(&queue, &new.name).await?;
        let event = self.audit(caller, "PutRecurring", Some(&queue));
        let summary = |placed: &recurring::Recurring| {
            (!old.is_some_and(|old| old.is_same_as(placed))).then(|| audit::of_schedule(placed))
        };
        let placed = event
            .finish(self.admin.put_recurring(&queue, &new, keeps_pause).await, summary)
            .await?;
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
        let name = RecurringName::new("name", request.name)?;
        let old = self.admin.find_recurring(&queue, &name).await?;
        let which = old.as_ref().map_or("a schedule".into(), audit::schedule_name);
        let event = self.audit(caller, "DeleteRecurring", Some(&queue));
        let deleted = self.admin.delete_recurring(&queue, &name).await;
        event.finish(deleted, |()| Some(format!("deleted {which}"))).await?;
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
        let event = self.audit(caller, "AdvanceClock", None);
        let moved = match wait.is_zero() {
            true => sandbox.advance(by).await,
            false => sandbox.advance_in_steps(by, wait).await,
        };
        let summary = (!by.is_zero()).then(|| format!("by {}", when::exact(by)));
        let (time, caught_up) = event.finish(moved, |_| summary).await?;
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
            let (of_redis, of_store, of_queues) = tokio::join!(
                self.diagnostics.diagnose(),
                self.admin.registry.describe_closure(),
                self.admin.packing_findings(&caller.access)
            );
            findings.extend(of_redis.into_iter().chain(of_store).chain(of_queues));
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
