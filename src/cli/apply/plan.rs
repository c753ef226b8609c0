//! Works out the calls that bring a server in line with the settings file. It changes nothing.

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tonic::Code;

use super::{copies, existing, requests::WantedQueue, tables};
use crate::{Client, domain::cron, proto::*};

pub enum Call {
    DeleteSchedule(DeleteRecurringRequest),
    DeleteOverride(PutGroupRequest),
    PutQueue(Box<PutQueueRequest>),
    PutOverride(PutGroupRequest),
    PutSchedule(Recurring),
    DeleteQueue(DeleteQueueRequest),
}

pub struct Step {
    pub call: Call,
    /// `create`, `change` or `delete`.
    pub verb: &'static str,
    pub subject: String,
    pub changes: Vec<SettingChange>,
}

fn verb(is_new: bool) -> &'static str {
    if is_new { "create" } else { "change" }
}

/// Compares two tables key by key. A key that is missing has its default.
fn changes<T: Serialize>(old: Option<T>, new: T) -> Result<Vec<SettingChange>> {
    let (old, new) = (
        old.map(toml::Table::try_from).transpose()?.unwrap_or_default(),
        toml::Table::try_from(new)?,
    );
    let show = |table: &toml::Table, key: &str| {
        table.get(key).map_or_else(|| "default".into(), ToString::to_string)
    };
    let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
    let change = |key: &String| SettingChange {
        setting: key.clone(),
        old_value: show(&old, key),
        new_value: show(&new, key),
    };
    Ok(keys.filter(|key| old.get(*key) != new.get(*key)).map(change).collect())
}

/// With `prune`, it also deletes what the file does not have.
pub async fn plan(client: &Client, mut wanted: Vec<WantedQueue>, prune: bool) -> Result<Vec<Step>> {
    let mut queues = existing::queues(client).await?;
    copies::sort(&mut wanted, &queues)?;
    if prune {
        copies::check_targets_stay(&wanted, &queues)?;
    }
    let new: Vec<_> =
        wanted.iter().map(|it| it.name.clone()).filter(|name| !queues.contains_key(name)).collect();
    let mut steps = Vec::new();
    for queue in wanted {
        let stored = queues.get(&queue.name).and_then(|old| old.settings.as_ref()?.push.as_ref());
        check_has_secrets(queue.settings.push.as_ref(), stored)
            .with_context(|| format!("line {}: queue {}", queue.line, queue.name))?;
        let (mut groups, mut schedules) = match queues.remove(&queue.name) {
            Some(old) => {
                (existing::overrides(client, &old).await?, existing::schedules(client, &old).await?)
            }
            None => Default::default(),
        };
        steps.extend(
            for_queue(client, &queue, &new)
                .await
                .with_context(|| format!("line {}: queue {}", queue.line, queue.name))?,
        );
        for (line, request) in queue.groups {
            let (place, old) =
                (format!("line {line}: group {}", request.group), groups.remove(&request.group));
            steps.extend(for_group(client, request, old).await.context(place)?);
        }
        for schedule in queue.schedules {
            let old = schedules.remove(&schedule.name);
            let place = format!("schedule {} of queue {}", schedule.name, queue.name);
            steps.extend(for_schedule(schedule, old).context(place)?);
        }
        if prune {
            steps.extend(deletions(&queue.name, groups.into_values(), schedules.into_keys()));
        }
    }
    for (name, queue) in queues.into_iter().filter(|_| prune) {
        let is_empty = queue.stats.is_some_and(|it| {
            it.scheduled + it.leased + it.dead + it.held + it.waiting_dead_copies == 0
        });
        ensure!(
            is_empty,
            "queue {name} is not in the file, and is not empty; add it to the file, or delete it with `delayq queue delete --force`"
        );
        steps.extend(deletions(&name, [], existing::schedules(client, &queue).await?.into_keys()));
        steps.push(deletion(
            format!("queue {name}"),
            Call::DeleteQueue(DeleteQueueRequest { queue: name, force: false }),
        ));
    }
    steps.sort_by_key(|step| match step.call {
        Call::DeleteSchedule(_) | Call::DeleteOverride(_) => 0,
        Call::DeleteQueue(_) => 2,
        _ => 1,
    });
    Ok(steps)
}

/// Refuses an endpoint that would go without the secrets or headers which the file says that it has.
fn check_has_secrets(wanted: Option<&Push>, stored: Option<&Push>) -> Result<()> {
    let counts = |push: Option<&Push>| push.map_or([0; 2], |it| [it.secret_count, it.header_count]);
    let parts =
        [("secrets", "[]"), ("headers", "{}")].into_iter().zip(counts(wanted)).zip(counts(stored));
    for (((what, none), wanted), stored) in parts {
        ensure!(
            wanted == 0 || stored > 0,
            "its push has {what}, and this server does not have them; give them in {what}_from_env, or go without with {what}_from_env = {none}"
        );
    }
    Ok(())
}

async fn for_queue(client: &Client, queue: &WantedQueue, new: &[String]) -> Result<Option<Step>> {
    let request = PutQueueRequest {
        queue: queue.name.clone(),
        settings: Some(queue.settings.clone()),
        dry_run: false,
    };
    let mut trial = PutQueueRequest { dry_run: true, ..request.clone() };
    let response = match client.admin().put_queue(trial.clone()).await {
        // With --no-auto-create, a target is not found if this file is about to create it.
        Err(status) if status.code() == Code::NotFound => {
            let (settings, mut left_out) = (trial.settings.get_or_insert_default(), Vec::new());
            if settings.copy_to.iter().any(|target| new.contains(target)) {
                left_out.push(("copy_to", settings.copy_to.join(", ")));
                settings.copy_to.retain(|target| !new.contains(target));
            }
            if new.contains(&settings.copy_dead_to) {
                left_out.push(("copy_dead_to", std::mem::take(&mut settings.copy_dead_to)));
            }
            let mut response = client.admin().put_queue(trial).await?.into_inner();
            for (setting, new_value) in left_out {
                let old = response.changes.extract_if(.., |it| it.setting == setting).next();
                let old_value = old.map_or("none".into(), |it| it.old_value);
                response.changes.push(SettingChange {
                    setting: setting.into(),
                    old_value,
                    new_value,
                });
            }
            response
        }
        response => response?.into_inner(),
    };
    let is_needed = response.created || !response.changes.is_empty();
    Ok(is_needed.then(|| Step {
        call: Call::PutQueue(Box::new(request)),
        verb: verb(response.created),
        subject: format!("queue {}", queue.name),
        changes: response.changes,
    }))
}

async fn for_group(
    client: &Client,
    request: PutGroupRequest,
    old: Option<Group>,
) -> Result<Option<Step>> {
    let PutGroupRequest { paused, concurrency, rate_limit, push, .. } = request.clone();
    let stored = old.as_ref().and_then(|old| old.push.as_ref());
    check_has_secrets(push.as_ref(), stored)?;
    // Only the server can compare secrets, so they are left out of this comparison.
    let (secret_count, header_count) =
        stored.map_or((0, 0), |it| (it.secret_count, it.header_count));
    let push =
        push.filter(|it| !it.url.is_empty()).map(|it| Push { secret_count, header_count, ..it });
    let new = tables::group(Group {
        paused: paused.unwrap_or(old.as_ref().is_some_and(|old| old.paused)),
        concurrency,
        rate_limit,
        push,
        ..Group::default()
    });
    let (is_new, mut changes) = (old.is_none(), changes(old.map(tables::group), new)?);
    let would_change = match client
        .admin()
        .put_group(PutGroupRequest { dry_run: true, ..request.clone() })
        .await
    {
        Err(status) if status.code() == Code::NotFound => !changes.is_empty(),
        response => response?.into_inner().would_change,
    };
    if changes.is_empty() {
        changes.push(SettingChange {
            setting: "push's secrets or headers".into(),
            old_value: "hidden".into(),
            new_value: "hidden".into(),
        });
    }
    let subject = format!("group {} of queue {}", request.group, request.queue);
    Ok(would_change.then(|| Step {
        call: Call::PutOverride(request),
        verb: verb(is_new),
        subject,
        changes,
    }))
}

fn for_schedule(recurring: Recurring, old: Option<Recurring>) -> Result<Option<Step>> {
    if let Some(recurring::Rule::Cron(text)) = &recurring.rule
        && old.as_ref().is_none_or(|old| old.rule != recurring.rule)
    {
        cron::refuse_misleading(text)?;
    }
    let paused = recurring.paused.or(old.as_ref().and_then(|old| old.paused));
    let start_time = recurring.start_time.or(old.as_ref().and_then(|old| old.start_time));
    let (is_new, changes) = (
        old.is_none(),
        changes(
            old.map(tables::schedule),
            tables::schedule(Recurring { start_time, paused, ..recurring.clone() }),
        )?,
    );
    let subject = format!("schedule {} of queue {}", recurring.name, recurring.queue);
    Ok((!changes.is_empty()).then(|| Step {
        call: Call::PutSchedule(recurring),
        verb: verb(is_new),
        subject,
        changes,
    }))
}

fn deletion(subject: String, call: Call) -> Step {
    Step { call, verb: "delete", subject, changes: Vec::new() }
}

fn deletions(
    queue: &str,
    groups: impl IntoIterator<Item = Group>,
    schedules: impl Iterator<Item = String>,
) -> Vec<Step> {
    let group = |Group { name: group, .. }| {
        deletion(
            format!("the override of group {group} of queue {queue}"),
            Call::DeleteOverride(PutGroupRequest {
                queue: queue.into(),
                group,
                ..Default::default()
            }),
        )
    };
    let schedule = |name| {
        deletion(
            format!("schedule {name} of queue {queue}"),
            Call::DeleteSchedule(DeleteRecurringRequest { queue: queue.into(), name }),
        )
    };
    groups
        .into_iter()
        .filter(tables::has_settings)
        .map(group)
        .chain(schedules.map(schedule))
        .collect()
}
