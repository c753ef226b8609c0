//! Checks and orders the queues of the settings file by what they copy to each other.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::requests::WantedQueue;
use crate::proto::{Queue, QueueSettings};

/// The settings that every queue will have once the file has been applied.
type Outcome<'a> = BTreeMap<&'a String, &'a QueueSettings>;

fn targets(settings: &QueueSettings) -> impl Iterator<Item = &String> {
    settings.copy_to.iter().chain([&settings.copy_dead_to]).filter(|name| !name.is_empty())
}

/// Puts each target before its sources, so that it exists and has its new settings when they name it. It refuses
/// chains and cycles, which the server would notice only half way through the changes.
pub fn sort(wanted: &mut [WantedQueue], queues: &BTreeMap<String, Queue>) -> Result<()> {
    let stored = queues.iter().filter_map(|(name, queue)| Some((name, queue.settings.as_ref()?)));
    let outcome: Outcome = stored.chain(wanted.iter().map(|it| (&it.name, &it.settings))).collect();
    check_chains(wanted, &outcome)?;
    let depths = depths(&outcome);
    if let Some(WantedQueue { name, line, .. }) =
        wanted.iter().find(|it| !depths.contains_key(&it.name))
    {
        bail!(
            "line {line}: the copies of queue {name} would go round in a cycle, through copy_dead_to or copy_to"
        );
    }
    // A queue must also have stopped getting copies before it makes any.
    let copies_now = |name: &String| {
        queues
            .get(name)
            .and_then(|it| it.settings.as_ref())
            .is_some_and(|it| !it.copy_to.is_empty())
    };
    wanted.sort_by_cached_key(|it| {
        (depths[&it.name], !it.settings.copy_to.is_empty(), !copies_now(&it.name))
    });
    Ok(())
}

/// Returns how many steps a copy can take from each queue. It leaves out those that lead into a cycle.
fn depths(outcome: &Outcome) -> BTreeMap<String, usize> {
    let mut depths = BTreeMap::new();
    for depth in 0.. {
        let is_known = |name: &String| depths.contains_key(name) || !outcome.contains_key(name);
        let next = outcome
            .iter()
            .filter(|(name, settings)| !is_known(name) && targets(settings).all(is_known));
        let next: Vec<_> = next.map(|(name, _)| (name.to_string(), depth)).collect();
        if next.is_empty() {
            break;
        }
        depths.extend(next);
    }
    depths
}

fn check_chains(wanted: &[WantedQueue], outcome: &Outcome) -> Result<()> {
    for (source, settings) in outcome {
        let copies =
            |target: &&String| outcome.get(target).is_some_and(|it| !it.copy_to.is_empty());
        if let Some(target) = settings.copy_to.iter().find(copies) {
            let line = wanted
                .iter()
                .find(|it| [*source, target].contains(&&it.name))
                .map_or(1, |it| it.line);
            bail!(
                "line {line}: queue {target} would both get copies from {source} and make them; chains and cycles are refused"
            );
        }
    }
    Ok(())
}

/// A target that `--prune` deleted would come back with the first copy, without its settings.
pub fn check_targets_stay(wanted: &[WantedQueue], queues: &BTreeMap<String, Queue>) -> Result<()> {
    for WantedQueue { name, line, settings, .. } in wanted {
        for target in targets(settings).filter(|target| queues.contains_key(*target)) {
            ensure!(
                wanted.iter().any(|it| it.name == *target),
                "line {line}: queue {name} copies to {target}, which --prune would delete; add it to the file"
            );
        }
    }
    Ok(())
}
