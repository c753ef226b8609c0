//! Listens for hints and notices, and proves twice a second that none has been lost.
//!
//! Pub/sub keeps order on a connection, so while this replica's own echoes come back, so does
//! everything else, and idle watchers need not poll. When an echo is missing, they all look.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use super::{Engine, clock::Clock};
use crate::{
    domain::error::{Error, Result},
    store::{Hint, HintKind, Listener, Pulse, Signal},
};

const BEAT: Duration = Duration::from_millis(500);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// After this many missing echoes, the connection counts as silent.
const SILENT_BEATS: u64 = 3;

/// A step of Redis's clock beyond this makes everything look again.
const CLOCK_STEP: Duration = Duration::from_millis(100);

pub async fn run(engine: Arc<Engine>, listener: Listener, pulse: Pulse) {
    let mut link = Ok((listener, pulse));
    for attempt in 1.. {
        let followed = match link {
            Ok((listener, pulse)) => follow(&engine, listener, &pulse).await,
            Err(error) => Err(error),
        };
        match followed {
            Ok(()) => tracing::debug!("the pub/sub connection was lost; reconnecting"),
            Err(error) => report(&engine, Some(&error)),
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
        link = engine.store.listen(attempt).await;
        engine.dispatcher.look_everywhere();
        if link.is_ok() {
            engine.agenda.sweep_soon();
        }
    }
}

fn report(engine: &Engine, failure: Option<&Error>) {
    let healthy = failure.is_none();
    if engine.healthy.send_if_modified(|state| std::mem::replace(state, healthy) != healthy) {
        match failure {
            Some(error) => tracing::error!(%error, "Redis is unavailable"),
            None => tracing::info!("Redis is available again"),
        }
    }
}

/// Returns when the subscription is lost, with an error if Redis is failing too.
async fn follow(engine: &Engine, mut listener: Listener, pulse: &Pulse) -> Result<()> {
    let echoed = AtomicU64::new(0);
    let listening = async {
        while let Some(signal) = listener.next().await {
            match signal {
                Signal::Echo(number) => echoed.store(number, Ordering::Relaxed),
                Signal::Notice(notice) => engine.dispatcher.notice(notice),
                Signal::Hint(hint) => pass_on(engine, hint),
            }
        }
    };
    tokio::select! {
        biased;
        () = listening => Ok(()),
        beaten = beat(engine, pulse, &echoed) => beaten,
    }
}

async fn beat(engine: &Engine, pulse: &Pulse, echoed: &AtomicU64) -> Result<()> {
    let mut clock = Clock::default();
    for number in 1.. {
        let sent = Instant::now();
        let now = pulse.beat(number).await?;
        report(engine, None);
        let (earliest, latest) = (clock.time_at(sent), clock.time_at(Instant::now()));
        if number > 1 && (now > latest + CLOCK_STEP || now + CLOCK_STEP < earliest) {
            engine.dispatcher.look_everywhere();
            engine.agenda.sweep_soon();
        }
        clock.ask(sent, now);

        tokio::time::sleep(BEAT).await;
        match number.saturating_sub(echoed.load(Ordering::Relaxed)) {
            0 => {}
            SILENT_BEATS.. => break,
            _ => engine.dispatcher.look_everywhere(),
        }
    }
    Ok(())
}

fn pass_on(engine: &Engine, hint: Hint) {
    match (hint.kind, engine.dispatcher.post(&hint)) {
        (HintKind::Due, Some(post)) => post.hint(hint.at, hint.now),
        (HintKind::Settings, Some(post)) => post.look(),
        _ => {}
    }
    if hint.kind != HintKind::Due {
        engine.agenda.add(hint.label, hint.at - hint.now);
    }
}
