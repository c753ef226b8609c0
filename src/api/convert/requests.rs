//! Checks the `DelayQueue` service's requests, and turns them into domain values.

use std::time::Duration;

use super::{
    digests,
    values::{duration, known, optional_duration, optional_time, unix_nanos},
    windows,
};
use crate::{
    api::caller::Caller,
    domain::{
        access::QueuePattern,
        attributes::{Attributes, Tag},
        edit::Edit,
        erasure::Erasure,
        error::{Error, Quoted, Result},
        limits,
        message::{Body, Nack, NackAction, NewMessage, OnConflict, Origin, Payload},
        names::{MessageId, QueueName},
        receipt::Receipt,
        retry::RetryPolicy,
        subscriber::{SubscribeOptions, SubscriberKind},
        tag_cancellation::TagCancellation,
        time::Due,
        when,
    },
    proto as wire,
    proto::{reschedule_request, schedule_request, update_request},
};

fn due(wire: Option<schedule_request::Due>) -> Result<Due> {
    match wire {
        Some(schedule_request::Due::Delay(delay)) => duration("delay", delay).map(Due::After),
        Some(schedule_request::Due::DueTime(time)) => {
            Due::at("due_time", unix_nanos("due_time", time)?)
        }
        Some(schedule_request::Due::When(text)) => when::parse(&text),
        None => Err(Error::invalid(
            "due",
            "is required: set delay, due_time or when (a delay of \"0s\" means now)",
        )),
    }
}

pub fn new_due(wire: Option<reschedule_request::Due>) -> Result<Due> {
    due(wire.map(|wire| match wire {
        reschedule_request::Due::Delay(delay) => schedule_request::Due::Delay(delay),
        reschedule_request::Due::DueTime(time) => schedule_request::Due::DueTime(time),
        reschedule_request::Due::When(text) => schedule_request::Due::When(text),
    }))
}

impl TryFrom<wire::RetryPolicy> for RetryPolicy {
    type Error = Error;

    fn try_from(wire: wire::RetryPolicy) -> Result<Self> {
        let delays = wire.delays.into_iter().map(|delay| duration("retry.delays", delay));
        Self::new(wire.max_attempts, delays.collect::<Result<_>>()?, wire.jitter)
    }
}

impl TryFrom<wire::Origin> for Origin {
    type Error = Error;

    fn try_from(mut wire: wire::Origin) -> Result<Self> {
        limits::at_most("origin.attempt", wire.attempt as usize, limits::ATTEMPTS, "attempts")?;
        wire.last_error.truncate(wire.last_error.floor_char_boundary(limits::ERROR_BYTES));
        limits::at_most("origin.uid", wire.uid.len(), 64, "bytes")?;
        if wire.dead && wire.remaining.is_some() {
            return Err(Error::invalid("origin.remaining", "cannot be set for a dead letter"));
        } else if wire.done && (wire.dead || wire.remaining.is_some()) {
            let reason = "cannot be given with origin.dead or origin.remaining";
            return Err(Error::invalid("origin.done", reason));
        }
        Ok(Self {
            created: optional_time("origin.create_time", wire.create_time)?,
            attempts: wire.attempt,
            last_error: wire.last_error,
            dead: wire.dead,
            done: wire.done,
            deaths: limits::at_most(
                "origin.deaths",
                wire.deaths as usize,
                limits::ATTEMPTS,
                "deaths",
            )? as u32,
            seen: wire.seen || wire.first_in_group,
            first_in_group: wire.first_in_group,
            deadline: optional_time("origin.deadline_time", wire.deadline_time)?,
            remaining: optional_duration("origin.remaining", wire.remaining)?,
            uid: wire.uid,
        })
    }
}

fn max_delay(request: &wire::ScheduleRequest) -> Result<Option<Duration>> {
    let refuse = |reason| Err(Error::invalid("max_delay", reason));
    match optional_duration("max_delay", request.max_delay)? {
        Some(Duration::ZERO) => refuse("must be above zero; leave it out for no deadline"),
        Some(_)
            if request.on_conflict() != wire::OnConflict::Replace && request.digest.is_none() =>
        {
            refuse(
                "needs on_conflict to be ON_CONFLICT_REPLACE, or a digest, since it bounds how long later requests put a message off",
            )
        }
        max_delay => Ok(max_delay),
    }
}

/// Converts everything but the queue's name, which a batch checks once for each queue.
impl TryFrom<wire::ScheduleRequest> for NewMessage {
    type Error = Error;

    fn try_from(mut request: wire::ScheduleRequest) -> Result<Self> {
        let max_delay = max_delay(&request)?;
        let (digest, items) = (digests::options(&mut request)?, digests::imported(&mut request)?);
        let body = request.body.map(|body| match body {
            schedule_request::Body::Data(data) => Body::Data(data),
            schedule_request::Body::Text(text) => Body::Text(text),
        });
        let expire_after = optional_duration("expire_after", request.expire_after)?;
        if expire_after == Some(Duration::ZERO) {
            let reason = "must be above zero, or the message could never be delivered";
            return Err(Error::invalid("expire_after", reason));
        }

        let attributes = Attributes::new(request.group, request.priority, request.tags)?;
        let origin = request.origin.map(Origin::try_from).transpose()?.map(Box::new);
        let due = match origin.as_ref().and_then(|origin| origin.remaining) {
            Some(remaining) if request.due.is_none() => Due::After(remaining),
            _ => match due(request.due)? {
                Due::At(time) if origin.is_some() => Due::Since(time),
                due => due,
            },
        };
        Ok(Self {
            id: match request.id {
                id if id.is_empty() => MessageId::generate(attributes.group.as_ref()),
                id => MessageId::new(id)?,
            },
            payload: Payload { digest: items, ..Payload::new(body, request.headers)? },
            digest,
            due,
            window: windows::of_message(request.window, request.count_open_time, due)?,
            origin,
            on_conflict: match known("on_conflict", request.on_conflict)? {
                wire::OnConflict::Unspecified | wire::OnConflict::Keep => OnConflict::Keep,
                wire::OnConflict::Replace => OnConflict::Replace,
                wire::OnConflict::Earliest => OnConflict::Earliest,
                wire::OnConflict::Fail => OnConflict::Fail,
            },
            retry: request.retry.map(RetryPolicy::try_from).transpose()?,
            attributes,
            expire_after,
            max_delay,
            jitter: optional_duration("jitter", request.jitter)?.unwrap_or_default(),
        })
    }
}

pub fn edit(request: &wire::UpdateRequest) -> Result<Edit> {
    let body = request.body.clone().map(|body| match body {
        update_request::Body::Data(data) => Body::Data(data),
        update_request::Body::Text(text) => Body::Text(text),
    });
    let mask = request.update_mask.as_ref().map_or(&[][..], |mask| &mask.paths);
    let (set, remove) = (&request.set_headers, &request.remove_headers);
    limits::at_most("set_headers", set.len(), limits::HEADERS, "headers")?;
    limits::at_most("remove_headers", remove.len(), limits::HEADERS, "names")?;
    Edit::new(Payload::new(body, request.headers.clone())?, mask, set, remove)
}

/// Checks a repeated field's length and each of its elements.
fn each<W, T>(
    field: &str,
    elements: impl ExactSizeIterator<Item = W>,
    check: impl Fn(W) -> Result<T>,
) -> Result<Vec<T>> {
    let mut checked =
        Vec::with_capacity(limits::at_most(field, elements.len(), limits::BATCH, "items")?);
    for (index, element) in elements.enumerate() {
        checked.push(check(element).map_err(|error| error.at(format!("{field}[{index}]")))?);
    }
    Ok(checked)
}

pub fn ids(ids: Vec<String>) -> Result<Vec<MessageId>> {
    each("ids", ids.into_iter(), MessageId::new)
}

pub fn tag_cancellation(tag: String, queues: &[String]) -> Result<TagCancellation> {
    if queues.is_empty() {
        return Err(Error::invalid("queues", "is required; [\"*\"] covers every queue"));
    }
    Ok(TagCancellation { tag: Tag::new("tag", tag)?, queues: patterns(queues)? })
}

pub fn erasure(tag: String, queues: &[String]) -> Result<Erasure> {
    let queues = if queues.is_empty() { patterns(&["*".into()]) } else { patterns(queues) }?;
    Ok(Erasure { tag: Tag::new("tag", tag)?, queues })
}

fn patterns(queues: &[String]) -> Result<Vec<QueuePattern>> {
    each("queues", queues.iter(), |text| {
        text.parse().map_err(|why| Error::invalid("", format!("{why}; got {}", Quoted(text))))
    })
}

pub fn receipts(receipts: &[String]) -> Result<Vec<Receipt>> {
    each("receipts", receipts.iter(), |receipt| Receipt::decode(receipt))
}

pub fn lease(wire: Option<prost_types::Duration>) -> Result<Duration> {
    limits::lease(optional_duration("lease", wire)?)
}

/// Returns the name that a history records for a consumer.
fn actor(consumer: &str, caller: &Caller) -> Result<std::sync::Arc<str>> {
    limits::at_most("consumer", consumer.len(), limits::CONSUMER_BYTES, "bytes")?;
    Ok(if consumer.is_empty() {
        caller.access.token_name().unwrap_or_default()
    } else {
        consumer.into()
    })
}

pub fn subscribe(
    request: wire::SubscribeRequest,
    queue: QueueName,
    caller: &Caller,
) -> Result<SubscribeOptions> {
    let (lease, renew_for) =
        (lease(request.lease)?, optional_duration("renew_for", request.renew_for)?);
    let renew_for = renew_for.filter(|duration| !duration.is_zero());
    match renew_for {
        Some(_) if request.auto_ack => {
            return Err(Error::invalid(
                "renew_for",
                "cannot be used with auto_ack, which leaves no lease to renew",
            ));
        }
        Some(asked) if !(lease..=limits::LONGEST_LEASE).contains(&asked) => {
            return Err(Error::invalid(
                "renew_for",
                format!("must be from the lease ({lease:?}) to 12 h, got {asked:?}"),
            ));
        }
        _ => {}
    }
    Ok(SubscribeOptions {
        queue,
        max_in_flight: match request.max_in_flight as usize {
            0 => limits::DEFAULT_IN_FLIGHT,
            asked => limits::at_most("max_in_flight", asked, limits::IN_FLIGHT, "messages")?,
        },
        lease,
        renew_for,
        auto_ack: request.auto_ack,
        prefetch: request.prefetch && !request.auto_ack,
        is_pull: false,
        actor: actor(&request.consumer, caller)?,
        consumer: request.consumer,
        address: caller.address.to_string(),
        kind: SubscriberKind::Client,
    })
}

/// Returns the options of a Pull, and how long it waits.
pub fn pull(
    request: &wire::PullRequest,
    queue: QueueName,
    caller: &Caller,
) -> Result<(SubscribeOptions, Duration)> {
    let asked = request.max_messages.max(1) as usize;
    let options = SubscribeOptions {
        queue,
        max_in_flight: limits::at_most("max_messages", asked, limits::BATCH, "messages")?,
        lease: lease(request.lease)?,
        renew_for: None,
        auto_ack: false,
        prefetch: false,
        is_pull: true,
        consumer: "(pull)".into(),
        actor: actor(&request.consumer, caller)?,
        address: caller.address.to_string(),
        kind: SubscriberKind::Client,
    };
    Ok((options, limits::wait("wait", optional_duration("wait", request.wait)?)?))
}

pub fn nack(action: i32, delay: Option<prost_types::Duration>, error: String) -> Result<Nack> {
    let action = match (known("action", action)?, optional_duration("delay", delay)?) {
        (wire::NackAction::Unspecified | wire::NackAction::Retry, delay) => {
            NackAction::Retry(delay)
        }
        (wire::NackAction::Postpone, Some(delay)) => NackAction::Postpone(delay),
        (wire::NackAction::Postpone, None) => {
            return Err(Error::invalid("delay", "is required to postpone (\"0s\" means now)"));
        }
        (wire::NackAction::Dead, _) => NackAction::Dead,
        (wire::NackAction::Release, _) => NackAction::Release,
    };
    Ok(Nack::new(action, error))
}
