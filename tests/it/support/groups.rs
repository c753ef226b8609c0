//! Shorthand for groups and tags.

use std::time::Duration;

use tonic::Status;

use super::{api::Api, wait::NOW};
use delayq::proto::*;

pub fn for_groups(groups: GroupSettings) -> QueueSettings {
    QueueSettings { groups: Some(groups), ..Default::default() }
}

pub fn ordered() -> QueueSettings {
    for_groups(GroupSettings { ordered: true, ..Default::default() })
}

pub fn at_once(concurrency: u32) -> QueueSettings {
    for_groups(GroupSettings { concurrency, ..Default::default() })
}

pub fn by_group(partitions: u32, settings: QueueSettings) -> QueueSettings {
    QueueSettings { partitions, partition_by: PartitionBy::Group.into(), ..settings }
}

impl Api {
    /// A request whose group is its id up to the slash.
    pub fn grouped(&self, id: &str, delay: Duration) -> ScheduleRequest {
        self.request(id, delay).with_group(id.split_once('/').map_or("", |(group, _)| group))
    }

    /// Schedules such messages for now, in order.
    pub async fn send_grouped(&self, ids: &[&str]) {
        self.send_all(ids.iter().map(|id| self.grouped(id, NOW))).await;
    }

    pub async fn put_group(&self, group: &str, request: PutGroupRequest) -> Result<Group, Status> {
        let request = PutGroupRequest { queue: self.queue.clone(), group: group.into(), ..request };
        Ok(self.admin().put_group(request).await?.into_inner().group.unwrap())
    }

    pub async fn pause_group(&self, group: &str, paused: bool) -> Group {
        self.put_group(group, PutGroupRequest { paused: Some(paused), ..Default::default() })
            .await
            .unwrap()
    }

    /// The groups on every page.
    pub async fn groups(&self, request: ListGroupsRequest) -> Vec<Group> {
        let (mut request, mut groups) =
            (ListGroupsRequest { queue: self.queue.clone(), ..request }, Vec::new());
        loop {
            let page = self.admin().list_groups(request.clone()).await.unwrap().into_inner();
            groups.extend(page.groups);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                return groups;
            }
        }
    }

    pub async fn group(&self, name: &str) -> Group {
        self.groups(ListGroupsRequest { prefix: format!("{name}/"), ..Default::default() })
            .await
            .pop()
            .unwrap()
    }
}
