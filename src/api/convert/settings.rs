//! A queue's settings, to and from the wire.

use prost_types::FieldMask;

use super::{
    push,
    values::{known, optional_duration, rate_limit},
    windows,
};
use crate::{
    domain::{
        error::{Error, Quoted, Result},
        limits,
        names::QueueName,
        packing::check_pack_after,
        push::settings::PushUpdate,
        retry::RetryPolicy,
        routing::PartitionBy,
        settings::{GroupSettings, Settings, Update},
        settings_diff::SettingChange,
    },
    proto as wire,
    proto::wire_duration,
};

impl From<&RetryPolicy> for wire::RetryPolicy {
    fn from(policy: &RetryPolicy) -> Self {
        Self {
            max_attempts: policy.max_attempts(),
            delays: policy.delays().iter().copied().map(wire_duration).collect(),
            jitter: Some(policy.jitter()),
        }
    }
}

impl From<Settings> for wire::QueueSettings {
    fn from(settings: Settings) -> Self {
        Self {
            paused: Some(settings.paused),
            retry: Some((&settings.retry).into()),
            capacity: Some(settings.capacity),
            keep_done: Some(wire_duration(settings.keep_done)),
            keep_history: Some(settings.keep_history)
                .filter(|keep| !keep.is_zero())
                .map(wire_duration),
            pack_after: Some(settings.pack_after)
                .filter(|after| !after.is_zero())
                .map(wire_duration),
            keep_dead: Some(wire_duration(settings.keep_dead)),
            partitions: settings.partitions as u32,
            rate_limit: settings.rate_limit.map(Into::into),
            groups: (settings.groups != GroupSettings::default()).then(|| settings.groups.into()),
            partition_by: i32::from(match settings.partition_by {
                PartitionBy::Id => wire::PartitionBy::Id,
                PartitionBy::Group => wire::PartitionBy::Group,
            }),
            push: settings.push.map(Into::into),
            window: settings.window.as_ref().map(Into::into),
            copy_to: settings.copy_to.iter().map(QueueName::to_string).collect(),
        }
    }
}

impl From<SettingChange> for wire::SettingChange {
    fn from(SettingChange { setting, old, new }: SettingChange) -> Self {
        Self { setting: setting.into(), old_value: old, new_value: new }
    }
}

/// Makes an update of the fields that are populated.
impl TryFrom<wire::QueueSettings> for Update {
    type Error = Error;

    fn try_from(wire: wire::QueueSettings) -> Result<Self> {
        let (capacity, partitions) =
            (wire.capacity.unwrap_or(0) as usize, wire.partitions as usize);
        limits::at_most("settings.capacity", capacity, limits::CAPACITY, "messages")?;
        limits::at_most("settings.partitions", partitions, limits::PARTITIONS, "partitions")?;
        limits::at_most("settings.copy_to", wire.copy_to.len(), limits::COPIES, "queues")?;
        let mut copy_to = Vec::new();
        for name in &wire.copy_to {
            let target = QueueName::new(name).map_err(|error| error.at("settings.copy_to"))?;
            if copy_to.contains(&target) {
                return Err(Error::invalid("settings.copy_to", format!("names {target} twice")));
            }
            copy_to.push(target);
        }
        Ok(Self {
            rate_limit: rate_limit("settings.rate_limit", wire.rate_limit)?,
            groups: wire.groups.map(GroupSettings::try_from).transpose()?.map(Into::into),
            partition_by: match known("settings.partition_by", wire.partition_by)? {
                wire::PartitionBy::Unspecified => None,
                wire::PartitionBy::Id => Some(PartitionBy::Id),
                wire::PartitionBy::Group => Some(PartitionBy::Group),
            },
            copy_to: Some(copy_to).filter(|targets| !targets.is_empty()),
            push: wire.push.map(PushUpdate::try_from).transpose()?.map(Some),
            window: wire
                .window
                .map(|window| {
                    let is_given = window != wire::Window::default();
                    is_given.then(|| windows::window("settings.window", window)).transpose()
                })
                .transpose()?,
            paused: wire.paused,
            keep_history: optional_duration("settings.keep_history", wire.keep_history)?,
            pack_after: optional_duration("settings.pack_after", wire.pack_after)?
                .map(check_pack_after)
                .transpose()?,
            retry: wire.retry.map(RetryPolicy::try_from).transpose()?,
            capacity: wire.capacity,
            keep_done: optional_duration("settings.keep_done", wire.keep_done)?,
            keep_dead: optional_duration("settings.keep_dead", wire.keep_dead)?,
            partitions: Some(partitions).filter(|count| *count > 0),
        })
    }
}

pub fn update(settings: Option<wire::QueueSettings>, mask: Option<FieldMask>) -> Result<Update> {
    let mut populated = Update::try_from(settings.unwrap_or_default())?;
    let paths = mask.unwrap_or_default().paths;
    if paths.is_empty() {
        if populated == Update::default() {
            return Err(Error::invalid("settings", "is empty, and there is no update_mask"));
        }
        return Ok(populated);
    }
    let (given_push, mut push_parts) = (populated.push.take().flatten(), Vec::new());
    let (all, mut update) = (populated.applied_to(Settings::default())?, Update::default());
    for path in &paths {
        match path.strip_prefix("settings.").unwrap_or(path) {
            "paused" => update.paused = Some(all.paused),
            "retry" => update.retry = Some(all.retry.clone()),
            "capacity" => update.capacity = Some(all.capacity),
            "keep_done" => update.keep_done = Some(all.keep_done),
            "keep_dead" => update.keep_dead = Some(all.keep_dead),
            "partitions" => update.partitions = Some(all.partitions),
            "rate_limit" => update.rate_limit = Some(all.rate_limit),
            "copy_to" => update.copy_to = Some(all.copy_to.clone()),
            "window" => update.window = Some(all.window.clone()),
            "keep_history" => update.keep_history = Some(all.keep_history),
            "pack_after" => update.pack_after = Some(all.pack_after),
            "partition_by" => update.partition_by = Some(all.partition_by),
            "groups" => update.groups = Some(all.groups.into()),
            "groups.concurrency" => {
                update.groups.get_or_insert_default().concurrency = Some(all.groups.concurrency)
            }
            "groups.rate_limit" => {
                update.groups.get_or_insert_default().rate_limit = Some(all.groups.rate_limit)
            }
            "groups.ordered" => {
                update.groups.get_or_insert_default().ordered = Some(all.groups.ordered)
            }
            "push" if given_push.is_none() => update.push = Some(None),
            "push" => push_parts.extend(push::PARTS),
            other
                if let Some(part) =
                    other.strip_prefix("push.").filter(|it| push::PARTS.contains(it)) =>
            {
                push_parts.push(part)
            }
            other => {
                let known = "paused, retry, capacity, keep_done, keep_dead, keep_history, pack_after, rate_limit, copy_to, window, groups, groups.concurrency, groups.rate_limit, groups.ordered, push, push.url, push.secrets, push.headers, push.timeout, push.concurrency";
                let reason = format!("{} is not one of {known}", Quoted(other));
                return Err(Error::invalid("update_mask", reason));
            }
        }
    }
    if !push_parts.is_empty() {
        update.push = Some(Some(push::masked(given_push, &push_parts)?));
    }
    Ok(update)
}
