//! PutGroup and ListGroups.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::service::Admin;
use crate::{
    domain::{
        attributes::GroupName,
        error::{Error, Result},
        group::{EndpointAction, Group, GroupPage, GroupQuery, OverrideUpdate},
        names::QueueName,
        push::{allow_list::Fingerprint, endpoint::EndpointUpdate},
    },
    engine::{
        queues::{IfMissing, Queue},
        timeout::with_timeout,
    },
    store::{EndpointChange, MAX_SCRIPT_ITEMS, Partition, StoreError},
};

impl Admin {
    pub async fn put_group(
        &self,
        name: &QueueName,
        group: &GroupName,
        overrides: OverrideUpdate,
        push: &EndpointAction,
    ) -> Result<Group> {
        let (queue, _) = with_timeout(self.queues.look_up(name, IfMissing::Refuse)).await?;
        queue.routing.check_takes_groups(name)?;
        if let EndpointAction::Update(EndpointUpdate { url: Some(url), .. }) = push {
            self.push_guard.check(url).await?;
        }
        let approved_by = self.push_guard.allow_list.fingerprint();
        let call = |partition: Arc<Partition>| async move {
            loop {
                let change = match push {
                    EndpointAction::Update(push) => {
                        merge_endpoint(&partition, group, push, approved_by).await?
                    }
                    EndpointAction::Keep => EndpointChange::Keep,
                    EndpointAction::Remove => EndpointChange::Remove,
                };
                if let Some(group) = partition.put_group(group, overrides, &change).await? {
                    return Ok(group);
                }
            }
        };
        self.queues
            .on_partition(
                name,
                IfMissing::Refuse,
                |routing| routing.partition_of_group(group),
                call,
            )
            .await
    }

    /// Checks what `put_group` can without changing anything, and returns whether that would.
    pub async fn would_change_group(
        &self,
        name: &QueueName,
        group: &GroupName,
        overrides: OverrideUpdate,
        push: &EndpointAction,
    ) -> Result<bool> {
        if let EndpointAction::Update(EndpointUpdate { url: Some(url), .. }) = push {
            self.push_guard.check(url).await?;
        }
        let only = GroupQuery::only(group);
        let old = self.list_groups(name, &only, 1).await?.groups.pop();
        let (old_overrides, old_endpoint) =
            old.map(|old| (old.overrides, old.endpoint)).unwrap_or_default();
        let endpoint = match push {
            EndpointAction::Keep => old_endpoint.clone(),
            EndpointAction::Remove => None,
            EndpointAction::Update(update) => {
                Some(update.clone().applied_to(old_endpoint.clone(), "push")?)
            }
        };
        Ok((overrides.applied_to(old_overrides.paused), endpoint) != (old_overrides, old_endpoint))
    }

    pub async fn list_groups(
        &self,
        name: &QueueName,
        query: &GroupQuery,
        size: usize,
    ) -> Result<GroupPage> {
        // Asking for one more than fits shows whether there is a next page.
        let call =
            |partition: Arc<Partition>| async move { partition.list_groups(query, size + 1).await };
        let pages = self.queues.on_every_partition(name, call).await?;
        // A partition that has more groups may have some just after the last that it read.
        let mut next =
            pages.iter().filter_map(|page| page.next.clone()).min_by_key(GroupName::sort_key);
        let known_until = next.as_ref().map(GroupName::sort_key);
        let mut groups: Vec<_> = pages.into_iter().flat_map(|page| page.groups).collect();
        groups
            .retain(|group| known_until.as_ref().is_none_or(|last| group.name.sort_key() <= *last));
        groups.sort_by_cached_key(|group| group.name.sort_key());
        if groups.len() > size {
            groups.truncate(size);
            next = groups.last().map(|last| last.name.clone());
        }
        Ok(GroupPage { groups, next })
    }

    /// Returns groups with the worst first, and the name to go on from if it has not read them all. It reads the
    /// next `limit` by name. If there are more, the first call adds as many that are blocked, and that are failing.
    pub async fn worst_groups(
        &self,
        name: &QueueName,
        query: &GroupQuery,
        limit: usize,
    ) -> Result<GroupPage> {
        let mut found = self.many_groups(name, query.clone(), limit).await?;
        if found.next.is_some() && query.after.is_none() {
            let blocked = GroupQuery { blocked_only: true, ..query.clone() };
            found.groups.extend(self.many_groups(name, blocked, limit).await?.groups);
            let call =
                |partition: Arc<Partition>| async move { partition.failing_groups(limit).await };
            let failing = self.queues.on_every_partition(name, call).await?.into_iter().flatten();
            found.groups.extend(failing.filter(|it| it.name.sort_key().starts_with(&query.prefix)));
            found.groups.sort_by_cached_key(|group| group.name.sort_key());
            found.groups.dedup_by(|a, b| a.name == b.name);
        }
        found.groups.sort_by_cached_key(|group| group.status().rank());
        Ok(found)
    }

    async fn many_groups(
        &self,
        name: &QueueName,
        mut query: GroupQuery,
        limit: usize,
    ) -> Result<GroupPage> {
        let mut groups = Vec::new();
        for _ in 0..limit.div_ceil(MAX_SCRIPT_ITEMS) {
            let page = self.list_groups(name, &query, limit - groups.len()).await?;
            groups.extend(page.groups);
            query.after = page.next;
            if query.after.is_none() || groups.len() >= limit {
                break;
            }
        }
        Ok(GroupPage { groups, next: query.after })
    }
}

/// Fails if a group of the queue has an override or a message that `ordered` would contradict.
pub(super) async fn check_can_be_ordered(queue: &Queue) -> Result<()> {
    let checks = queue.partitions.iter().map(|partition| partition.has_unordered_groups());
    if try_join_all(checks).await?.contains(&true) {
        return Err(Error::FailedPrecondition(format!(
            "queue {} cannot be ordered while a group overrides its concurrency with anything but 1; \
             ListGroups shows the overrides",
            queue.name
        )));
    }
    let checks = queue.partitions.iter().map(|partition| partition.has_grouped_with_window());
    if try_join_all(checks).await?.contains(&true) {
        return Err(Error::FailedPrecondition(format!(
            "queue {} cannot be ordered while a grouped message has a window of its own",
            queue.name
        )));
    }
    Ok(())
}

/// Fails while a group has an endpoint of its own, whose messages must not go to subscribers.
pub(super) async fn check_can_drop_push(queue: &Queue) -> Result<()> {
    let checks = queue.partitions.iter().map(|partition| partition.has_group_endpoints());
    if try_join_all(checks).await?.contains(&true) {
        return Err(Error::FailedPrecondition(format!(
            "queue {} needs its push while a group has an endpoint of its own; ListGroups shows them",
            queue.name
        )));
    }
    Ok(())
}

/// Reads a group's endpoint, and applies `update` to it.
async fn merge_endpoint(
    partition: &Partition,
    group: &GroupName,
    update: &EndpointUpdate,
    approved_by: Fingerprint,
) -> Result<EndpointChange, StoreError> {
    let only = GroupQuery::only(group);
    let old = partition.list_groups(&only, 1).await?.groups.pop().and_then(|it| it.endpoint);
    Ok(EndpointChange::Replace {
        new: update.clone().applied_to(old.clone(), "push")?,
        old,
        approved_by,
    })
}
