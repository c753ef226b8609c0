//! The actions on a queue, a group and a recurring schedule.

use super::target::Target;
use crate::{
    api::convert::schedules,
    dashboard::notice::Notice,
    domain::{attributes::GroupName, error::Result, recurring::RecurringName},
    proto::*,
};

impl Target<'_> {
    pub(super) async fn pause_queue(&self, paused: bool) -> Result<Notice> {
        let (queue, settings) =
            (self.queue, Some(QueueSettings { paused: Some(paused), ..Default::default() }));
        let request = UpdateQueueRequest { queue: queue.to_string(), settings, update_mask: None };
        self.api.admin.update_queue(&self.viewer.caller, request).await?;
        Ok(Notice::done(match paused {
            true => format!(
                "The queue {queue} is paused. Messages are still accepted, and none is delivered."
            ),
            false => format!("The queue {queue} is resumed."),
        }))
    }

    /// PutGroup replaces the whole override, so the group's own limits are read first.
    pub(super) async fn pause_group(&self, paused: bool) -> Result<Notice> {
        let (admin, caller, queue) = (&self.api.admin, &self.viewer.caller, self.queue.to_string());
        let prefix = GroupName::new("the name", self.id.into())?.sort_key();
        let only = ListGroupsRequest { queue: queue.clone(), prefix, ..Default::default() };
        let Group { concurrency, rate_limit, scheduled, .. } =
            admin.list_groups(caller, only).await?.groups.pop().unwrap_or_default();
        let (group, paused) = (self.id.into(), Some(paused));
        let request =
            PutGroupRequest { queue, group, paused, concurrency, rate_limit, ..Default::default() };
        admin.put_group(caller, request).await?;
        let result = match paused {
            Some(false) => "resumed.",
            _ if scheduled == 0 => "paused. It has no waiting messages now.",
            _ => "paused. Other groups are delivered as before.",
        };
        Ok(Notice::done(format!("The group {} is {result}", self.named())))
    }

    pub(super) async fn pause_schedule(&self, paused: bool) -> Result<Notice> {
        let (admin, caller) = (&self.api.admin, &self.viewer.caller);
        let schedule = admin
            .schedule(caller, self.queue, &RecurringName::new("name", self.id.into())?)
            .await?;
        let recurring =
            Some(Recurring { paused: Some(paused), ..schedules::response(self.queue, schedule) });
        let placed =
            admin.put_recurring(caller, PutRecurringRequest { recurring }).await?.recurring;
        let has_ended = placed.is_none_or(|it| it.next_times.is_empty());
        let sentence = |result| format!("The schedule {} {result}", self.named());
        Ok(match paused {
            true => Notice::done(sentence("is paused, until somebody resumes it.")),
            false if has_ended => {
                Notice::problem(sentence("has reached its end, so it will not run again."))
            }
            false => Notice::done(sentence(
                "is resumed. It does not catch up on the ticks of the pause.",
            )),
        })
    }

    pub(super) async fn delete_schedule(&self) -> Result<Notice> {
        let request =
            DeleteRecurringRequest { queue: self.queue.to_string(), name: self.id.into() };
        self.api.admin.delete_recurring(&self.viewer.caller, request).await?;
        Ok(Notice::done(format!(
            "The schedule {} is deleted. Messages that it has made stay.",
            self.named()
        )))
    }
}
