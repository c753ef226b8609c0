//! Brings a store from an older format to this version's. No other code knows an older format, apart from two
//! marks that say what Erase cannot find by tag.
//!
//! Each numbered file is the step to the format of that number. Format 2 only added to format 1, so it has
//! none. Every script of a step can be run again, and by several servers at once. So a server that is
//! killed at any point leaves the rest to the next one.

mod older_servers;
mod v3;

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

pub(super) use self::v3::partition;
use super::{
    calls::{executor::Executor, format::StoredFormat},
    redis::{Lane, reply},
    schema::{
        declare::Reply,
        keys::META,
        stored::{FORMAT, partition::Meta},
    },
};
use crate::domain::{
    error::{Error, Result},
    finding::{Finding, Severity},
};

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How often a server that cannot go on says so again.
const REMINDER_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Migrator {
    pub(super) executor: Arc<Executor>,
}

impl Migrator {
    /// Fails if the store is in a newer format.
    pub async fn stored_format(&self) -> Result<StoredFormat> {
        let Executor { redis, names, .. } = &*self.executor;
        let registry = names.registry();
        let command = redis::cmd("HGET").arg(registry.key(META)).arg(Meta::FORMAT).to_owned();
        let text =
            Option::<String>::read(redis.send(registry.slot, Lane::Admin, &command, "").await?);
        StoredFormat::parse(&text.ok_or_else(reply::unexpected)?.unwrap_or_default())
            .refuse_if_newer("the data in Redis")
    }

    /// Says what a server of this version would do with the store, and whether it is in this version's format.
    pub async fn describe(&self) -> (Finding, bool) {
        let format = self.stored_format().await;
        let (severity, observed, advice) = match &format {
            Ok(StoredFormat::Current) => (Severity::Fine, format!("format {FORMAT}"), ""),
            Ok(StoredFormat::None) => (
                Severity::Warning,
                format!("nothing is stored at {}", self.executor.names.registry().key(META)),
                "A server creates a new store. If there should be one, check --prefix and the database's number.",
            ),
            Ok(_) => (
                Severity::Warning,
                "an older format".into(),
                "The first server of this version migrates it, which cannot be undone. Follow the changelog's steps.",
            ),
            Err(error) => (Severity::Danger, error.to_string(), ""),
        };
        let finding = Finding { node: String::new(), check: "format", severity, observed, advice };
        (finding, format == Ok(StoredFormat::Current))
    }

    /// Returns once the store is in this version's format. It waits for as long as an older server is
    /// running, or a part of Redis is unavailable.
    pub async fn migrate(&self) -> Result<()> {
        let mut logged = None;
        loop {
            let why = match self.try_to_migrate().await {
                Err(Error::Unavailable(why)) => why,
                other => return other,
            };
            if logged.as_ref().is_none_or(|(said, at): &(String, Instant)| {
                *said != why || at.elapsed() > REMINDER_INTERVAL
            }) {
                tracing::warn!("waiting to migrate the data in Redis to format {FORMAT}: {why}");
                logged = Some((why, Instant::now()));
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Migrates the store again whenever a call finds it in an older format. A failover can undo a
    /// migration that the replica had not received, and so can restoring a snapshot.
    pub async fn watch(self) {
        loop {
            self.executor.needs_migration.notified().await;
            if let Err(error) = self.migrate().await {
                tracing::error!(%error, "cannot migrate the data in Redis");
            }
        }
    }

    async fn try_to_migrate(&self) -> Result<()> {
        let executor = &self.executor;
        let is_heard = match self.stored_format().await? {
            StoredFormat::Current | StoredFormat::Newer(_) => return Ok(()),
            // Older servers can no longer change anything, so one that has started since is not waited for.
            StoredFormat::Migrating => false,
            // Most new stores have no other server, and need not listen for one.
            StoredFormat::None if !older_servers::may_be_subscribed(executor).await => false,
            StoredFormat::None | StoredFormat::Older => {
                older_servers::is_any_heard(executor).await?
            }
        };
        // Another server may have begun meanwhile.
        if is_heard
            && matches!(self.stored_format().await?, StoredFormat::None | StoredFormat::Older)
        {
            return Err(Error::Unavailable(
                "an older delayq server is running on it; take a snapshot of Redis, and then stop every older server".into(),
            ));
        }
        v3::migrate(executor).await
    }
}
