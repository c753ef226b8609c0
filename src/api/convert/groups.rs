//! Groups, their settings and their overrides, to and from the wire.

use super::{push, values::rate_limit};
use crate::{
    domain::{
        attributes::GroupName,
        error::{Error, Result},
        group::{Block, EndpointAction, Group, GroupQuery, OverrideUpdate},
        limits,
        settings::GroupSettings,
    },
    proto as wire,
};

fn concurrency(field: &str, asked: u32) -> Result<u32> {
    limits::at_most(field, asked as usize, limits::GROUP_CONCURRENCY, "deliveries").map(|_| asked)
}

impl TryFrom<wire::GroupSettings> for GroupSettings {
    type Error = Error;

    fn try_from(wire: wire::GroupSettings) -> Result<Self> {
        Ok(Self {
            concurrency: concurrency("settings.groups.concurrency", wire.concurrency)?,
            rate_limit: rate_limit("settings.groups.rate_limit", wire.rate_limit)?.flatten(),
            ordered: wire.ordered,
        })
    }
}

impl From<GroupSettings> for wire::GroupSettings {
    fn from(GroupSettings { concurrency, rate_limit, ordered }: GroupSettings) -> Self {
        Self { concurrency, rate_limit: rate_limit.map(Into::into), ordered }
    }
}

pub fn overrides(request: &wire::PutGroupRequest) -> Result<OverrideUpdate> {
    Ok(OverrideUpdate {
        paused: request.paused,
        concurrency: request
            .concurrency
            .map(|asked| concurrency("concurrency", asked))
            .transpose()?,
        rate_limit: rate_limit("rate_limit", request.rate_limit)?,
    })
}

/// A secret cannot be read back, so an endpoint is removed only if the request is plain about that.
pub fn endpoint(request: &wire::PutGroupRequest) -> Result<EndpointAction> {
    let is_empty =
        request.paused.is_none() && request.concurrency.is_none() && request.rate_limit.is_none();
    Ok(match &request.push {
        Some(push) if *push != wire::Push::default() => {
            EndpointAction::Update(push::of_group(push)?)
        }
        None if !is_empty => EndpointAction::Keep,
        _ => EndpointAction::Remove,
    })
}

/// A page token is the name of the last group that was read.
pub fn query(prefix: String, page_token: String, blocked_only: bool) -> Result<GroupQuery> {
    GroupName::optional("prefix", prefix.strip_suffix('/').unwrap_or(&prefix).into())?;
    match GroupName::optional("page_token", page_token) {
        Ok(after) if after.as_ref().is_none_or(|after| after.sort_key().starts_with(&prefix)) => {
            Ok(GroupQuery { prefix, after, blocked_only })
        }
        _ => Err(Error::invalid("page_token", "is not one that ListGroups gave for this prefix")),
    }
}

impl From<Group> for wire::Group {
    fn from(group: Group) -> Self {
        let status = Some(group.status().into());
        let (reason, id, until) = match group.block {
            None => (wire::BlockReason::Unspecified, None, None),
            Some(Block::Paused) => (wire::BlockReason::Paused, None, None),
            Some(Block::NoEndpoint) => (wire::BlockReason::NoEndpoint, None, None),
            Some(Block::Concurrency(id)) => (wire::BlockReason::Concurrency, Some(id), None),
            Some(Block::Retry(id, until)) => (wire::BlockReason::Retry, Some(id), Some(until)),
            Some(Block::RateLimit(until)) => (wire::BlockReason::RateLimit, None, Some(until)),
            Some(Block::Endpoint(until)) => (wire::BlockReason::Endpoint, None, Some(until)),
        };
        Self {
            name: group.name.into_string(),
            scheduled: group.scheduled,
            running: group.running,
            dead: group.dead,
            next_due_time: group.next_due.map(Into::into),
            block_reason: reason.into(),
            blocking_id: id
                .or(group.first_retry.map(|(id, _)| id))
                .map(|id| id.into_string())
                .unwrap_or_default(),
            status,
            blocked_until_time: until.map(Into::into),
            push: group.endpoint.map(Into::into),
            push_error: group.push_error,
            paused: group.overrides.paused,
            concurrency: group.overrides.concurrency,
            rate_limit: group
                .overrides
                .rate_limit
                .map(|limit| limit.map(Into::into).unwrap_or_default()),
        }
    }
}
