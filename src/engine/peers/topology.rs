//! Notices failovers and resharding, and keeps watch over each primary, its replicas and its files.

use std::{sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{join_all, join3},
};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::monitor::{Listeners, Monitor};
use crate::{
    domain::error::{Error, Result},
    engine::tasks::{Tasks, exiting_on_panic},
    store::{Primary, RedisFiles, Replication},
};

const INTERVAL: Duration = Duration::from_millis(250);

type Running = (Primary, AbortOnDropHandle<()>);

/// Subscribes on the primaries and reads their clocks, and then goes on in the background. It fails if
/// no primary answers.
pub async fn start_monitors(
    listeners: Listeners,
    replication: Replication,
    files: RedisFiles,
    tasks: &Tasks,
) -> Result<()> {
    let (primaries, listeners) = (listeners.pubsub.primaries(), Arc::new(listeners));
    let mut monitors: Vec<_> =
        primaries.iter().map(|it| Monitor::new(listeners.clone(), it.clone())).collect();
    let results = join_all(monitors.iter_mut().map(Monitor::connect)).await;
    results
        .into_iter()
        .reduce(Result::or)
        .unwrap_or_else(|| Err(Error::Unavailable("Redis has no primary".into())))?;
    let start = |(primary, monitor)| spawn(primary, monitor, &replication, &files);
    let running = primaries.into_iter().zip(monitors).map(start).collect();
    tasks.spawn_loop(follow_topology(listeners, replication, files, running));
    Ok(())
}

fn spawn(
    primary: Primary,
    monitor: Monitor,
    replication: &Replication,
    files: &RedisFiles,
) -> Running {
    let tracking = replication.clone().track(primary.clone());
    let rewriting = files.clone().rewrite_after_each_start(primary.clone());
    let all = join3(monitor.run(), tracking, rewriting).map(drop);
    (primary, AbortOnDropHandle::new(tokio::spawn(exiting_on_panic(all))))
}

async fn follow_topology(
    listeners: Arc<Listeners>,
    replication: Replication,
    files: RedisFiles,
    mut running: Vec<Running>,
) {
    loop {
        sleep(INTERVAL).await;
        match listeners.pubsub.refresh_topology().await {
            Ok(false) => {}
            Ok(true) => {
                tracing::info!("Redis's primaries have changed");
                listeners.resync.everything();
            }
            Err(error) => tracing::debug!(%error, "cannot find Redis's primaries"),
        }
        let primaries = listeners.pubsub.primaries();
        for (replaced, task) in running.extract_if(.., |(primary, _)| !primaries.contains(primary))
        {
            drop(task);
            replication.forget(&replaced);
        }
        for primary in primaries {
            if !running.iter().any(|(known, _)| *known == primary) {
                let monitor = Monitor::new(listeners.clone(), primary.clone());
                running.push(spawn(primary, monitor, &replication, &files));
            }
        }
    }
}
