//! Creates, changes and deletes queues.
//!
//! The registry and the partitions may be on different shards, so no script covers them all. Each
//! change is decided by one compare-and-set in the registry, and any server can finish it.

use super::{
    groups::{check_can_be_ordered, check_can_drop_push},
    service::Admin,
};
use crate::{
    domain::{
        dead_copy,
        error::{Error, Quoted, Result},
        names::QueueName,
        settings::{Settings, Update},
        settings_diff::SettingChange,
        window::Window,
    },
    engine::{
        queues::{IfMissing, Queue, no_such_queue, unless_stale},
        timeout::with_timeout,
    },
    store::Definition,
};

impl Admin {
    /// Returns how its settings differ from the defaults.
    pub async fn create_queue(
        &self,
        name: &QueueName,
        update: Update,
    ) -> Result<Vec<SettingChange>> {
        self.check_push_url(&update).await?;
        let settings = update.clone().applied_to(Settings::default())?;
        with_timeout(async {
            settings.check(name)?;
            self.check_targets(name, &update).await?;
            self.check_dead_target(name, None, &settings).await?;
            self.queues.definition(name).await?;
            let changes = settings.changes_from(&Settings::default());
            let entry = self.registry.register(name, settings).await?;
            match entry.definition.filter(|_| entry.changed) {
                Some(definition) => {
                    self.queues.configure_partitions(name, &definition).await.map(|()| changes)
                }
                None => Err(Error::AlreadyExists(format!("queue {name} already exists"))),
            }
        })
        .await
    }

    pub async fn update_queue(
        &self,
        name: &QueueName,
        update: &Update,
    ) -> Result<Vec<SettingChange>> {
        self.check_push_url(update).await?;
        with_timeout(async {
            self.check_targets(name, update).await?;
            loop {
                let (queue, definition) = self.queues.look_up(name, IfMissing::Refuse).await?;
                let settings = update.clone().applied_to(definition.settings.clone())?;
                check_change(&queue, &definition.settings, &settings).await?;
                self.check_dead_target(name, Some(&definition), &settings).await?;
                let changes = settings.changes_from(&definition.settings);
                if let Some(revised) =
                    self.registry.revise(name, &Definition { settings, ..definition }).await?
                {
                    return self
                        .queues
                        .configure_partitions(name, &revised)
                        .await
                        .map(|()| changes);
                }
            }
        })
        .await
    }

    /// Creates a queue or replaces its settings. Returns whether it is new, and what has changed.
    pub async fn put_queue(
        &self,
        name: &QueueName,
        update: &Update,
        dry_run: bool,
    ) -> Result<(bool, Vec<SettingChange>)> {
        self.check_push_url(update).await?;
        with_timeout(async {
            self.check_targets(name, update).await?;
            loop {
                let old = self.queues.definition(name).await?;
                let (is_new, before) = (
                    old.is_none(),
                    old.clone().unwrap_or_else(|| Definition::new(Settings::default())),
                );
                let settings = update.clone().in_place_of(&before.settings)?;
                if is_new {
                    settings.check(name)?;
                } else {
                    check_same_partitions(name, &before.settings, &settings)?;
                    check_change(&self.queues.remember(name, &before), &before.settings, &settings)
                        .await?;
                }
                self.check_dead_target(name, old.as_ref(), &settings).await?;
                let changes = settings.changes_from(&before.settings);
                let edited = Definition { settings, ..before };
                let stored = match old {
                    _ if dry_run => return Ok((is_new, changes)),
                    None => {
                        let entry = self.registry.register(name, edited.settings).await?;
                        entry.definition.filter(|_| entry.changed)
                    }
                    Some(_) if changes.is_empty() => old,
                    Some(_) => self.registry.revise(name, &edited).await?,
                };
                if let Some(stored) = stored {
                    self.queues.configure_partitions(name, &stored).await?;
                    return Ok((is_new, changes));
                }
            }
        })
        .await
    }

    /// Returns how many messages it had, unless they could not be counted.
    pub async fn delete_queue(&self, name: &QueueName, force: bool) -> Result<Option<u64>> {
        let count = match force {
            true => {
                self.stats(name).await.ok().map(|it| it.scheduled + it.leased + it.dead + it.held)
            }
            false => Some(0),
        };
        with_timeout(async {
            loop {
                let definition =
                    self.queues.definition(name).await?.ok_or_else(|| no_such_queue(name))?;
                if !force {
                    self.seal(name, &definition).await?;
                }
                let deleting = Definition { deleting: true, ..definition };
                if let Some(deleting) = self.registry.revise(name, &deleting).await? {
                    return self.queues.finish_deleting(name, &deleting).await.map(|()| count);
                }
            }
        })
        .await
    }

    async fn check_push_url(&self, update: &Update) -> Result<()> {
        match update.push_url() {
            Some(url) => self.push_guard.check(url).await,
            None => Ok(()),
        }
    }

    /// Checks the targets of copies. Chains and cycles are refused by the registry's script and not here,
    /// since two updates could race to make one.
    async fn check_targets(&self, source: &QueueName, update: &Update) -> Result<()> {
        if update.copy_to.as_ref().is_some_and(|targets| targets.contains(source)) {
            return Err(Error::invalid("settings.copy_to", "must not name the queue itself"));
        }
        for target in update.targets().filter(|_| !self.queues.auto_create()) {
            self.queues.look_up(target, IfMissing::Refuse).await?;
        }
        Ok(())
    }

    /// Fails if `new` has another `copy_dead_to` than before, which could never take the copies.
    async fn check_dead_target(
        &self,
        source: &QueueName,
        old: Option<&Definition>,
        new: &Settings,
    ) -> Result<()> {
        let is_new = old.is_none_or(|old| old.settings.copy_dead_to != new.copy_dead_to);
        let Some(name) = new.copy_dead_to.as_ref().filter(|_| is_new) else { return Ok(()) };
        let Some(target) = self.queues.definition(name).await? else { return Ok(()) };
        let has_groups = old.is_some() && self.stats(source).await?.groups > 0;
        dead_copy::check_target(new, has_groups, name, &target.settings)
    }

    /// Fails unless the queue is empty. It then takes no messages until its definition gets a new
    /// revision.
    async fn seal(&self, name: &QueueName, definition: &Definition) -> Result<()> {
        self.queues.configure_partitions(name, definition).await?;
        for partition in &self.queues.remember(name, definition).partitions {
            if unless_stale(partition.seal().await)? == Some(false) {
                self.queues.unseal(name, definition).await?;
                let why = format!(
                    "queue {name} holds messages, schedules or copies of dead letters; force deletes them too"
                );
                return Err(Error::FailedPrecondition(why));
            }
        }
        Ok(())
    }
}

fn check_same_partitions(name: &QueueName, old: &Settings, new: &Settings) -> Result<()> {
    match new.changes_from(old).into_iter().find(|change| change.setting.starts_with("partition")) {
        Some(SettingChange { setting, old, new }) => Err(Error::FailedPrecondition(format!(
            "queue {name} has {setting} = {old}, which is fixed at its creation and cannot become {new}; `delayq move` can change it"
        ))),
        None => Ok(()),
    }
}

async fn check_change(queue: &Queue, old: &Settings, new: &Settings) -> Result<()> {
    let fixed = |field| Err(Error::invalid(field, "can only be set when the queue is created"));
    if new.partitions != old.partitions {
        return fixed("settings.partitions");
    } else if new.partition_by != old.partition_by {
        return fixed("settings.partition_by");
    } else if new.groups.ordered && !old.groups.ordered {
        check_can_be_ordered(queue).await?;
    }
    if let Some(window) = new.window.as_ref().filter(|_| new.window != old.window) {
        check_strands_nothing(queue, window).await?;
    }
    if old.push.is_some() && new.push.is_none() {
        check_can_drop_push(queue).await?;
    }
    new.check(&queue.name)
}

async fn check_strands_nothing(queue: &Queue, window: &Window) -> Result<()> {
    for partition in &queue.partitions {
        if let Some(Some(own)) = unless_stale(partition.window_apart_from(window).await)? {
            return Err(Error::FailedPrecondition(format!(
                "queue {} has messages with the window {}, which would never be open together with this one",
                queue.name,
                Quoted(&own.text().to_string())
            )));
        }
    }
    Ok(())
}
