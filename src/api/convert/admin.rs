//! The `Admin` service's requests and responses, to and from domain values.

use std::time::Duration;

use super::{
    push, requests,
    values::{known, optional_duration, optional_time},
};
use crate::proto::reflection::dynamic;
use crate::{
    domain::{
        attributes::{GroupName, Tag},
        delay_cause::DelayCause,
        error::{Error, Result},
        finding::{Finding, Severity},
        forecast::{Forecast, Range},
        limits,
        message::State,
        names::QueueName,
        queue::{OUTCOMES, QueueReport, Stats, Subscriber},
        selection::{BulkAction, BulkRequest, Cursor, Filter, Selection},
    },
    proto as wire,
};

pub fn filter(wire: Option<wire::MessageFilter>) -> Result<Filter> {
    let wire = wire.unwrap_or_default();
    limits::at_most("filter.id_prefix", wire.id_prefix.len(), limits::ID_BYTES, "bytes")?;
    limits::at_most(
        "filter.error_contains",
        wire.error_contains.len(),
        limits::ERROR_BYTES,
        "bytes",
    )?;
    let state: wire::State = known("filter.state", wire.state)?;
    let filter = Filter {
        state: State::ALL.into_iter().find(|one| wire::State::from(*one) == state),
        group: GroupName::optional("filter.group", wire.group)?,
        tag: Tag::optional("filter.tag", wire.tag)?,
        id_prefix: wire.id_prefix,
        error_contains: wire.error_contains,
        error_pattern: None,
        includes_ended: false,
        due_after: optional_time("filter.due_after", wire.due_after)?,
        due_before: optional_time("filter.due_before", wire.due_before)?,
    };
    if filter.is_indexed() && filter.state == Some(State::Cancelled) {
        let reason =
            "cannot be CANCELLED with filter.group or filter.tag, which a cancelled message loses";
        return Err(Error::invalid("filter.state", reason));
    }
    Ok(filter)
}

pub fn purge(queue: &QueueName, request: wire::PurgeRequest) -> Result<BulkRequest> {
    bulk(queue, request, BulkAction::Purge)
}

pub fn redrive(queue: &QueueName, request: wire::RedriveRequest) -> Result<BulkRequest> {
    let wire::RedriveRequest {
        ids, filter, all, dry_run, time_limit, resume_token, spread, ..
    } = request;
    let spread = optional_duration("spread", spread)?.unwrap_or(Duration::ZERO);
    let shared = wire::PurgeRequest {
        queue: String::new(),
        ids,
        filter,
        all,
        dry_run,
        time_limit,
        resume_token,
    };
    bulk(queue, shared, BulkAction::Redrive { spread })
}

fn bulk(queue: &QueueName, request: wire::PurgeRequest, action: BulkAction) -> Result<BulkRequest> {
    let (ids, mut filter) = (requests::ids(request.ids)?, filter(request.filter)?);
    let are_done =
        !ids.is_empty() && filter == Filter { state: Some(State::Done), ..Filter::default() };
    let given = [!ids.is_empty(), filter != Filter::default() && !are_done, request.all];
    if given.into_iter().filter(|given| *given).count() != 1 {
        return Err(Error::invalid(
            "filter",
            "give exactly one of ids, a non-empty filter and all",
        ));
    }
    if action != BulkAction::Purge {
        match filter.state.get_or_insert(State::Dead) {
            State::Dead => 0,
            State::Done => limits::at_most(
                "ids",
                ids.len(),
                limits::REPLAYED_IDS,
                "items with the state DONE",
            )?,
            _ => {
                return Err(Error::invalid(
                    "filter.state",
                    "only dead letters and done messages can be redriven",
                ));
            }
        };
    }
    Ok(BulkRequest {
        action,
        dry_run: request.dry_run,
        time_limit: optional_duration("time_limit", request.time_limit)?,
        resume: Cursor::decode("resume_token", &request.resume_token, queue, &filter)?,
        selection: match ids {
            ids if ids.is_empty() => Selection::Matching(filter),
            ids if are_done => Selection::DoneIds(ids),
            ids => Selection::Ids(ids),
        },
    })
}

pub fn range(request: &wire::ForecastRequest) -> Result<Range> {
    Ok(Range {
        start: optional_time("start_time", request.start_time)?,
        end: optional_time("end_time", request.end_time)?,
        bucket: optional_duration("bucket", request.bucket)?,
    })
}

impl From<Forecast> for wire::ForecastResponse {
    fn from(Forecast { earlier, buckets, later, held, has_more_ticks }: Forecast) -> Self {
        let buckets = buckets.into_iter().map(|it| wire::ForecastBucket {
            start_time: Some(it.start.into()),
            count: it.count,
            closed: it.is_closed,
            ticks: it.ticks,
        });
        Self { buckets: buckets.collect(), earlier, later, held, has_more_ticks }
    }
}

impl From<Stats> for wire::QueueStats {
    fn from(stats: Stats) -> Self {
        Self {
            scheduled: stats.scheduled,
            overdue: stats.overdue,
            leased: stats.leased,
            dead: stats.dead,
            held: stats.held,
            packed: stats.packing.packed,
            packed_bytes: stats.packing.bytes,
            saved_bytes: stats.packing.saved_bytes,
            damaged_pages: stats.packing.damaged_pages,
            waiting_dead_copies: stats.waiting_dead_copies,
            recurring: stats.recurring,
            groups: stats.groups,
            blocked_groups: stats.blocked_groups,
            failing_groups: stats.failing_groups,
            next_due_time: stats.next_due.map(Into::into),
            totals: totals(stats.totals),
        }
    }
}

fn totals(counts: [u64; OUTCOMES.len()]) -> Option<wire::QueueTotals> {
    let mut totals = dynamic(&wire::QueueTotals::default());
    for (name, count) in OUTCOMES.into_iter().zip(counts) {
        totals.try_set_field_by_name(name, prost_reflect::Value::U64(count)).ok()?;
    }
    totals.transcode_to().ok()
}

impl From<QueueReport> for wire::Queue {
    fn from(report: QueueReport) -> Self {
        let subscriber = |Subscriber { consumer, address, in_flight, max_in_flight, stuck }| {
            wire::Subscriber { consumer, address, in_flight, max_in_flight, stuck }
        };
        let failing = report.stats.as_ref().map(|stats| stats.failing_endpoints.clone());
        let status = || push::status(report.live.requests, failing.unwrap_or_default());
        Self {
            delay_causes: report
                .delay_causes()
                .into_iter()
                .map(|cause| wire::DelayCause::from(cause).into())
                .collect(),
            dead_copy_error: report
                .stats
                .as_ref()
                .and_then(|it| it.dead_copy_error.clone())
                .unwrap_or_default(),
            status: Some(report.status().into()),
            window_status: report.window_status().map(Into::into),
            push_status: report.settings.push.is_some().then(status),
            name: report.name.to_string(),
            settings: Some(report.settings.into()),
            stats: report.stats.map(Into::into),
            subscribers: report.live.subscribers.into_iter().map(subscriber).collect(),
            format: report.format.into(),
            subscriber_count: report.live.subscriber_count,
        }
    }
}

impl From<DelayCause> for wire::DelayCause {
    fn from(cause: DelayCause) -> Self {
        match cause {
            DelayCause::Paused => Self::Paused,
            DelayCause::WindowClosed => Self::WindowClosed,
            DelayCause::NoSubscriber => Self::NoSubscriber,
            DelayCause::SubscribersFull => Self::SubscribersFull,
            DelayCause::SubscribersStuck => Self::SubscribersStuck,
            DelayCause::RateLimit => Self::RateLimit,
            DelayCause::GroupsBlocked => Self::GroupsBlocked,
            DelayCause::FanOutFailing => Self::FanOutFailing,
            DelayCause::EndpointFailing => Self::EndpointFailing,
            DelayCause::RetryAfter => Self::RetryAfter,
            DelayCause::NoEndpoint => Self::NoEndpoint,
            DelayCause::DeadCopiesFailing => Self::DeadCopiesFailing,
            DelayCause::Moving => Self::Moving,
        }
    }
}

impl From<Finding> for wire::Finding {
    fn from(Finding { node, check, severity, observed, advice }: Finding) -> Self {
        let severity = match severity {
            Severity::Fine => wire::Severity::Fine,
            Severity::Warning => wire::Severity::Warning,
            Severity::Danger => wire::Severity::Danger,
        };
        Self {
            node,
            check: check.into(),
            severity: severity.into(),
            observed,
            advice: advice.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use prost_reflect::ReflectMessage;

    use super::*;

    #[test]
    fn the_domain_and_the_proto_have_the_same_totals() {
        let totals = dynamic(&totals([1; OUTCOMES.len()]).expect("the proto lacks a total"));
        let in_proto = Vec::from_iter(totals.descriptor().fields().map(|it| it.name().to_owned()));
        assert_eq!(in_proto, OUTCOMES);
    }
}
