//! The audit log, which says who has changed what.

use super::{
    group::Group,
    rate_limit::RateLimit,
    recurring::Recurring,
    selection::{BulkAction, BulkRequest, Selection},
    settings_diff::SettingChange,
    time::Time,
    when,
};

/// How many events the store keeps.
pub const KEPT_EVENTS: usize = 10_000;
pub const MAX_SUMMARY_BYTES: usize = 1_024;

/// It outlasts an erasure, so it must have no body, tag or message id. It has no secret either.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditEvent {
    /// No two events of a store have the same.
    pub time: Time,
    pub actor: String,
    pub address: String,
    pub method: String,
    /// It is empty if the call was about the whole server.
    pub queue: String,
    pub summary: String,
}

/// Returns `None` if nothing has changed. A URL is left out, since some have a secret in their path.
pub fn of_settings(is_new: bool, changes: &[SettingChange]) -> Option<String> {
    let describe = |SettingChange { setting, old, new }: &SettingChange| match *setting {
        "push.url" => "a new push.url".into(),
        _ if is_new => format!("{setting} {new}"),
        _ => format!("{setting} from {old} to {new}"),
    };
    let parts = is_new.then(|| "created".into()).into_iter().chain(changes.iter().map(describe));
    Some(Vec::from_iter(parts).join("; ")).filter(|summary| !summary.is_empty())
}

pub fn of_group(group: &Group) -> String {
    let overrides = group.overrides;
    let rate = |limit: Option<RateLimit>| match limit {
        Some(limit) => format!("rate_limit {}/{}", limit.count, when::exact(limit.per)),
        None => "no rate_limit".into(),
    };
    let parts = [
        Some(if overrides.paused { "paused" } else { "not paused" }.into()),
        overrides.concurrency.map(|count| format!("concurrency {count}")),
        overrides.rate_limit.map(rate),
        group.endpoint.as_ref().map(|_| "an endpoint of its own".into()),
    ];
    format!(
        "group {}: {}",
        group.name.as_str(),
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    )
}

/// A schedule's name is the start of its messages' ids, so it is left out if those can be erased.
pub fn schedule_name(schedule: &Recurring) -> String {
    match schedule.attributes.tags.is_empty() {
        true => format!("schedule {}", schedule.name.as_str()),
        false => "a schedule with tags".into(),
    }
}

pub fn of_schedule(schedule: &Recurring) -> String {
    let rule = schedule.timing.description();
    let paused = if schedule.timing.paused { ", paused" } else { "" };
    format!("{}: {rule}{paused}", schedule_name(schedule))
}

pub fn of_bulk(bulk: &BulkRequest, count: u64) -> String {
    let done = match bulk.action {
        BulkAction::Purge => "purged",
        _ if bulk.is_replay() => "replayed",
        BulkAction::Redrive { .. } => "redriven",
    };
    let Selection::Matching(filter) = &bulk.selection else {
        return format!("{count} {done}, selected by id");
    };
    let parts = [
        filter.state.map(|state| format!("state {}", state.name())),
        filter.group.as_ref().map(|group| format!("group {}", group.as_str())),
        filter.tag.as_ref().map(|_| "a tag".into()),
        (!filter.id_prefix.is_empty()).then(|| "the start of the id".into()),
        (!filter.error_contains.is_empty()).then(|| "a part of the error".into()),
        filter.error_pattern.as_ref().map(|_| "the kind of error".into()),
        filter.due_after.map(|time| format!("due from {}", time.timestamp())),
        filter.due_before.map(|time| format!("due before {}", time.timestamp())),
    ];
    match Vec::from_iter(parts.into_iter().flatten()).join(", ").as_str() {
        "" => format!("{count} {done}, with no filter"),
        how => format!("{count} {done}, selected by {how}"),
    }
}
