//! Lists and overrides the groups of one partition.

use bytes::Bytes;

use crate::{
    domain::{
        attributes::GroupName,
        error::{Error, Result},
        group::{Block, Failure, Group, GroupPage, GroupQuery, OverrideUpdate},
        names::MessageId,
        push::{allow_list::Fingerprint, endpoint::Endpoint},
        time::Time,
    },
    store::{
        calls::partition::{MAX_SCRIPT_ITEMS, Partition, StoreError},
        schema::{
            declare::Binary,
            keys::Features,
            scripts::groups::{
                BlockReason, GroupBlock, GroupRefusal, GroupView, ListFailingGroups, ListGroups,
                PutGroup,
            },
            stored::{
                groups::{GroupFailure, read_override, write_override},
                partition::Meta,
                push::{read_endpoint, write_endpoint},
            },
        },
    },
};

/// A group's new push endpoint, and the stored one that it was merged with.
#[expect(clippy::large_enum_variant, reason = "it is never stored or moved")]
pub enum EndpointChange {
    Keep,
    Remove,
    Replace { old: Option<Endpoint>, new: Endpoint, approved_by: Fingerprint },
}

impl Partition {
    /// It does nothing and returns `None` if the endpoint has changed since it was read.
    pub async fn put_group(
        &self,
        group: &GroupName,
        update: OverrideUpdate,
        endpoint: &EndpointChange,
    ) -> Result<Option<Group>, StoreError> {
        let stored = |endpoint| Some(Bytes::from(write_endpoint(endpoint)));
        let (endpoint, old_endpoint, approved_by) = match endpoint {
            EndpointChange::Keep => (None, None, None),
            EndpointChange::Remove => (stored(None), None, None),
            EndpointChange::Replace { new, old, approved_by } => {
                (stored(Some(new)), stored(old.as_ref()), Some(*approved_by))
            }
        };
        let script = PutGroup {
            name: group.as_str(),
            overrides: write_override(update.applied_to(false)),
            overrides_if_paused: write_override(update.applied_to(true)),
            resumes: update.paused == Some(false),
            endpoint,
            old_endpoint,
            approved_by,
        };
        let (reply, _) = self.run_with(&script, Features::GROUPS).await?;
        let why = match reply.refusal {
            Some(GroupRefusal::Ordered) => {
                "is ordered, so the concurrency of a group can only be 1"
            }
            Some(GroupRefusal::NoPush) => {
                "has no push, which a group's own endpoint needs; set that first"
            }
            Some(GroupRefusal::Changed) | None => {
                return Ok(reply.view.map(read_group).transpose()?);
            }
        };
        Err(Error::FailedPrecondition(format!("queue {} {why}", self.id.queue)).into())
    }

    /// Reads up to `limit` groups, or as many as one script call may.
    pub async fn list_groups(
        &self,
        query: &GroupQuery,
        limit: usize,
    ) -> Result<GroupPage, StoreError> {
        let script = ListGroups {
            prefix: &query.prefix,
            after: query.after.as_ref().map_or("", GroupName::as_str),
            limit: limit.min(MAX_SCRIPT_ITEMS),
            blocked_only: query.blocked_only,
        };
        let listing = self.run(&script).await?;
        Ok(GroupPage {
            groups: listing.groups.into_iter().map(read_group).collect::<Result<_>>()?,
            next: GroupName::optional("group", listing.last.unwrap_or_default())?,
        })
    }

    /// Reads about `limit` of the groups whose deliveries are failing, in no order.
    pub async fn failing_groups(&self, limit: usize) -> Result<Vec<Group>, StoreError> {
        let mut groups = Vec::new();
        loop {
            let views = self.run(&ListFailingGroups { skipped: groups.len() }).await?;
            let is_last = views.len() < MAX_SCRIPT_ITEMS;
            groups.extend(views.into_iter().map(read_group).collect::<Result<Vec<_>>>()?);
            if is_last || groups.len() >= limit {
                return Ok(groups);
            }
        }
    }

    /// Returns whether an override lets some group run more than one delivery at a time.
    pub async fn has_unordered_groups(&self) -> Result<bool> {
        Ok(self.read_meta([Meta::UNORDERED_GROUPS]).await? != [0])
    }

    pub async fn has_group_endpoints(&self) -> Result<bool> {
        Ok(self.read_meta([Meta::ENDPOINTS]).await? != [0])
    }

    /// Returns whether a message has both a group and a window.
    pub async fn has_grouped_with_window(&self) -> Result<bool> {
        Ok(self.read_meta([Meta::GROUPED_WITH_WINDOW]).await? != [0])
    }
}

fn read_block(GroupBlock { reason, id, ends, next_probe }: GroupBlock) -> Block {
    let id = id.unwrap_or_else(|| MessageId::from_stored(Vec::new()));
    match reason {
        BlockReason::Paused => Block::Paused,
        BlockReason::NoEndpoint => Block::NoEndpoint,
        BlockReason::Concurrency => Block::Concurrency(id),
        BlockReason::Retry => Block::Retry(id, ends.unwrap_or_default()),
        BlockReason::RateLimit => Block::RateLimit(ends.unwrap_or_default()),
        BlockReason::Endpoint => Block::Endpoint(next_probe.unwrap_or_default()),
    }
}

fn read_group(view: GroupView) -> Result<Group> {
    Ok(Group {
        name: GroupName::new("group", view.name)?,
        scheduled: view.waiting,
        running: view.running,
        dead: view.dead,
        next_due: Some(view.next_due).filter(|due| *due < Time::LAST),
        behind: view.behind,
        queue_wait: view.queue_wait,
        block: view.block.map(read_block),
        first_retry: view.first_retry.map(|first| (first.id, first.due)),
        failure: view.failure.and_then(GroupFailure::decode).map(|stored| Failure {
            since: stored.since,
            count: stored.count,
            error: String::from_utf8_lossy(&stored.error).into(),
        }),
        next_probe: view.next_probe,
        overrides: read_override(view.overrides).unwrap_or_default(),
        endpoint: view.endpoint.and_then(|settings| read_endpoint(&settings)),
        push_error: view.endpoint_error.unwrap_or_default(),
    })
}
