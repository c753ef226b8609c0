//! Runs seeded random operations against the server and against a small model, and compares the
//! results. It checks the stored data after each step.

mod features;

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;

use crate::support::*;

const IDS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const MAX_ATTEMPTS: u32 = 3;
const RETRY_DELAYS: [u64; 2] = [0, 20];

/// A time in minutes, and the step at which it was set. The whole test takes under a minute of real
/// time, so real time only breaks ties, as the step does.
type LogicalTime = (u64, u64);

fn minutes(count: u64) -> Duration {
    Duration::from_mins(count)
}

#[derive(Debug, Default)]
struct Entry {
    /// The step that created this message, which tells it from an earlier one with the same id.
    identity: u64,
    body: String,
    state: State,
    due: LogicalTime,
    failures: u32,
    seen: bool,
    /// The step of the claim that holds it.
    lease: Option<u64>,
    /// Empty for none.
    group: &'static str,
    priority: i32,
    tag: &'static str,
    /// It has come back from a lease, and has not been moved since.
    returned: bool,
    deadline: Option<LogicalTime>,
    /// If it is a digest, how many items it has. Its `body` is then theirs, joined.
    items: usize,
    is_open: bool,
    is_updated: bool,
    /// The step of its Ack.
    ended: u64,
}

struct Claimed {
    delivery: Delivery,
    identity: u64,
    lease: u64,
    /// It has not been answered, so it has a slot in its group.
    is_open: bool,
}

struct Simulation {
    api: Api,
    rng: Rng,
    now: LogicalTime,
    entries: BTreeMap<String, Entry>,
    claims: Vec<Claimed>,
    /// `None` if the run uses no groups, priorities, tags or windows.
    groups: Option<GroupSettings>,
    /// Whether the run turns packing on and off.
    packs: bool,
    features: features::Features,
}

fn content(message: &Message) -> Vec<u8> {
    message.items.iter().flat_map(Item::bytes).chain(message.bytes()).copied().collect()
}

impl Entry {
    fn wait_for(&mut self, due: LogicalTime) {
        (self.state, self.due, self.lease) = (State::Scheduled, due, None);
        self.returned = true;
    }

    fn fail(&mut self, at: LogicalTime, delay: Option<u64>) {
        self.failures += 1;
        if self.failures >= MAX_ATTEMPTS {
            (self.state, self.lease) = (State::Dead, None);
        } else {
            self.wait_for((at.0 + delay.unwrap_or(RETRY_DELAYS[self.failures as usize - 1]), at.1));
        }
    }
}

impl Simulation {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn after(&self, delay: u64) -> LogicalTime {
        (self.now.0 + delay, self.now.1)
    }

    async fn step(&mut self) {
        self.now.1 += 1;
        let (id, delay) = (&self.pick_id(), self.pick(&[0, 0, 0, 10, 20]));
        match self.rng.u8(..20) {
            15 | 16 => self.add_item(delay).await,
            17 => self.update(id).await,
            18 | 19 => self.redrive_or_replay(id).await,
            14 if self.packs => self.change_packing().await,
            12 | 13 if self.groups.is_some() => self.hold_or_resume(id).await,
            0..3 => self.schedule(id, delay).await,
            3 if self.groups.is_some() && self.rng.bool() => self.cancel_by_tag().await,
            3 => self.cancel(id).await,
            4 => self.reschedule(id, delay).await,
            5..8 => self.pull().await,
            _ if !self.claims.is_empty() => self.answer(delay).await,
            _ => {}
        }
        let seen = self
            .api
            .get(id)
            .await
            .map(|it| (it.state(), it.attempt, content(&it), it.deadline_time.is_some()));
        let expected = self.entries.get(id).or(self.features.ended.get(id)).map(|it| {
            (
                it.state,
                it.failures + u32::from(it.lease.is_some()),
                it.body.clone().into(),
                it.deadline.is_some(),
            )
        });
        assert_eq!(seen, expected);
        let keeps_state =
            |it: &Event| matches!(it.kind(), EventKind::Updated | EventKind::Appended);
        if let Some(last) = self.api.history(id).await.into_iter().rfind(|it| !keeps_state(it)) {
            let state = match last.kind() {
                EventKind::Acknowledged | EventKind::Cancelled => None,
                EventKind::Delivered => Some(State::Leased),
                EventKind::Dead => Some(State::Dead),
                EventKind::Held => Some(State::Held),
                _ => Some(State::Scheduled),
            };
            assert_eq!(state, self.entries.get(id).map(|it| it.state), "{last:?}");
        }
    }

    async fn schedule(&mut self, id: &str, delay: u64) {
        use OnConflict::*;
        let (policy, due) = (self.pick(&[Keep, Replace, Earliest, Fail]), self.after(delay));
        let body = format!("{}", self.now.1).repeat(self.pick(&[1, 1, 1_500]));
        let request = self.api.request(id, minutes(delay)).with_text(&body).with_conflict(policy);
        let (group, priority, tag) = match self.groups {
            Some(_) => {
                (self.pick(&["", "g", "g", "h"]), self.pick(&[-1, 0, 0, 2]), self.pick(&["t", "u"]))
            }
            None => ("", 0, ""),
        };
        let tags = self.groups.iter().map(|_| tag.into()).collect();
        // These windows never close. They put a group's messages in several lists, which a claim merges.
        let zone = self.pick(&[None, Some("UTC"), Some("Asia/Tokyo")]);
        let may_have_window = self.groups.is_some_and(|it| !it.ordered || group.is_empty());
        let window =
            zone.filter(|_| may_have_window).map(|zone| Window::new(zone, ["00:00-24:00"]));
        let is_bounded = policy == Replace && self.groups.is_some() && self.rng.bool();
        let max_delay = is_bounded.then(|| minutes(15)).and_then(span);
        let request =
            ScheduleRequest { group: group.into(), priority, tags, window, max_delay, ..request };
        let result = self
            .api
            .client
            .schedule(ScheduleRequest { retry: ladder(&RETRY_DELAYS.map(minutes)), ..request })
            .await;
        let old = self.entries.get(id);
        let is_remembered = self.features.ended.contains_key(id);
        let expected = match (policy, old) {
            (Keep, None) if is_remembered => Ok(ScheduleOutcome::Kept),
            (Fail, None) if is_remembered => Err(Code::AlreadyExists),
            (_, None) => Ok(ScheduleOutcome::Created),
            (Fail, _) => Err(Code::AlreadyExists),
            (Keep, Some(old)) if old.state != State::Dead => Ok(ScheduleOutcome::Kept),
            (Earliest, Some(old)) if old.state == State::Scheduled && old.due <= due => {
                Ok(ScheduleOutcome::Kept)
            }
            _ => Ok(ScheduleOutcome::Replaced),
        };
        assert_eq!(result.map(|it| it.outcome()).map_err(|it| it.code()), expected);
        if matches!(expected, Ok(ScheduleOutcome::Created | ScheduleOutcome::Replaced)) {
            let seen = old.is_some_and(|old| old.seen);
            let deadline =
                is_bounded.then(|| old.and_then(|old| old.deadline).unwrap_or(self.after(15)));
            let entry = Entry {
                identity: self.now.1,
                body,
                state: State::Scheduled,
                due: due.min(deadline.unwrap_or(due)),
                deadline,
                seen,
                group,
                priority,
                tag,
                ..Entry::default()
            };
            self.features.ended.remove(id);
            self.entries.insert(id.into(), entry);
        }
    }

    /// A change of the setting starts packing or unpacking at once. Sometimes the next steps race with that.
    async fn change_packing(&mut self) {
        let pack_after = self.pick(&[0, 1, 2, 2]);
        self.api.update(packing(minutes(pack_after))).await;
        let is_packable = |it: &&Entry| {
            it.state == State::Scheduled
                && it.due.0 > pack_after
                && !it.returned
                && !it.is_updated
                && it.items == 0
        };
        if self.groups.is_none() && self.rng.bool() {
            let least =
                self.entries.values().filter(is_packable).filter(|it| !it.seen).count() as u64;
            until("the setting has had its effect", async || match self.api.stats().await.packed {
                packed if pack_after == 0 => packed == 0,
                packed => packed >= least,
            })
            .await;
        }
    }

    async fn cancel(&mut self, id: &str) {
        let expected = match self.entries.get(id).or(self.features.ended.get(id)) {
            Some(Entry { state: State::Done, .. }) => CancelOutcome::AlreadyDone,
            Some(Entry { seen: true, .. }) => CancelOutcome::Interrupted,
            Some(_) => CancelOutcome::Cancelled,
            None => CancelOutcome::NotFound,
        };
        assert_eq!(self.api.cancel(id).await, expected);
        self.end(id, State::Cancelled);
    }

    async fn cancel_by_tag(&mut self) {
        let tag = self.pick(&["t", "u"]);
        let tagged = self.entries.iter().filter(|(_, entry)| entry.tag == tag);
        let (seen, unseen): (Vec<_>, Vec<_>) =
            tagged.map(|(id, it)| (id.clone(), it.seen)).partition(|it| it.1);
        let done = self.api.client.cancel_by_tag(["q"], tag).await.unwrap();
        assert_eq!((done.cancelled, done.interrupted), (unseen.len() as u64, seen.len() as u64));
        seen.iter().chain(&unseen).for_each(|(id, _)| self.end(id, State::Cancelled));
    }

    /// Returns whether an ordered group waits for this message, or could deliver it now.
    fn is_next_in_order(&self, id: &str) -> bool {
        let Some(entry) = self.entries.get(id).filter(|it| !it.group.is_empty()) else {
            return false;
        };
        self.groups.is_some_and(|it| it.ordered) && (entry.returned || self.may_go(entry))
    }

    async fn reschedule(&mut self, id: &str, delay: u64) {
        let result = self.api.client.reschedule(&self.api.queue, id, minutes(delay)).await;
        let (due, stays_first) = (self.after(delay), self.is_next_in_order(id));
        let expected = match self.entries.get_mut(id) {
            Some(entry) if entry.state == State::Scheduled => {
                (entry.due, entry.identity, entry.returned) = (due, self.now.1, stays_first);
                entry.deadline = None;
                Ok(())
            }
            Some(_) => Err(Code::FailedPrecondition),
            None if self.features.ended.contains_key(id) => Err(Code::FailedPrecondition),
            None => Err(Code::NotFound),
        };
        assert_eq!(result.map(drop).map_err(|it| it.code()), expected);
    }

    async fn hold_or_resume(&mut self, id: &str) {
        let holds = self.rng.u8(..3) == 0;
        let result = if holds {
            self.api.hold(id).await.map(drop)
        } else {
            self.api.resume(id).await.map(drop)
        };
        let (from, to) =
            if holds { (State::Scheduled, State::Held) } else { (State::Held, State::Scheduled) };
        let expected = match self.entries.get_mut(id) {
            Some(entry) if entry.state == from => {
                (entry.state, entry.due.1, entry.identity) = (to, self.now.1, self.now.1);
                (entry.returned, entry.deadline) = (false, None);
                Ok(())
            }
            Some(entry) if holds && entry.state != State::Held => Err(Code::FailedPrecondition),
            Some(_) => Ok(()),
            None if self.features.ended.contains_key(id) => {
                if holds {
                    Err(Code::FailedPrecondition)
                } else {
                    Ok(())
                }
            }
            None => Err(Code::NotFound),
        };
        assert_eq!(result.map_err(|it| it.code()), expected);
    }

    fn waiting(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.entries.iter().filter(|(_, it)| it.state == State::Scheduled)
    }

    /// Returns whether nothing in its own group keeps a message from being claimed.
    fn may_go(&self, entry: &Entry) -> bool {
        let settings = self.groups.unwrap_or_default();
        let is_grouped = !entry.group.is_empty();
        let ordered = settings.ordered && is_grouped;
        let in_group = self.waiting().map(|(_, it)| it).filter(|it| it.group == entry.group);
        let rivals = in_group.filter(|it| ordered || it.priority == entry.priority);
        let first = rivals.min_by_key(|it| (!(ordered && it.returned), it.due, it.identity));
        let running = self
            .claims
            .iter()
            .filter(|it| it.is_open && message(&it.delivery).group == entry.group);
        first.is_some_and(|first| std::ptr::eq(first, entry))
            && entry.due < self.now
            && (!is_grouped || running.count() < settings.concurrency as usize)
    }

    /// Returns the ids that may be claimed next. They differ only in whose turn it is.
    fn claimable(&self) -> Vec<&str> {
        let free: Vec<_> = self.waiting().filter(|(_, entry)| self.may_go(entry)).collect();
        let highest = free.iter().map(|(_, entry)| entry.priority).max();
        free.into_iter()
            .filter(|(_, it)| Some(it.priority) == highest)
            .map(|(id, _)| id.as_str())
            .collect()
    }

    async fn pull(&mut self) {
        let max_messages = self.rng.usize(1..4);
        let deliveries = self.api.pull(max_messages as u32).await;
        let is_full = deliveries.len() == max_messages;
        for delivery in deliveries {
            let (id, claimable) = (message(&delivery).id.as_str(), self.claimable());
            assert!(
                claimable.contains(&id),
                "{id} is not one of {claimable:?}: {:?}",
                self.entries
            );
            let entry = self.entries.get_mut(id).unwrap();
            assert_eq!(
                (message(&delivery).attempt, content(message(&delivery))),
                (entry.failures + 1, entry.body.clone().into_bytes())
            );
            (entry.state, entry.seen, entry.lease) = (State::Leased, true, Some(self.now.1));
            (entry.deadline, entry.is_open) = (None, false);
            self.claims.push(Claimed {
                delivery,
                identity: entry.identity,
                lease: self.now.1,
                is_open: true,
            });
        }
        assert!(is_full || self.claimable().is_empty(), "{:?} were left", self.claimable());
    }

    /// Acks, nacks or extends a delivery, whose receipt may already be stale.
    async fn answer(&mut self, delay: u64) {
        let (action, due) = (self.rng.u8(..7), self.after(delay));
        let recent = self.rng.usize(self.claims.len().saturating_sub(4)..self.claims.len());
        let oldest_open =
            self.claims.iter().position(|claim| claim.is_open).filter(|_| self.rng.bool());
        let claim = &mut self.claims[oldest_open.unwrap_or(recent)];
        claim.is_open &= action == 1;
        let (one, id) =
            (std::slice::from_ref(&claim.delivery), &message(&claim.delivery).id.clone());
        let stale = match action {
            0 => self.api.ack(one).await,
            1 => self.api.extend(one, HOUR).await.stale_receipts,
            2 => self.api.nack(one, NackAction::Postpone, Some(minutes(delay))).await,
            3 => self.api.nack(one, NackAction::Dead, None).await,
            4 => self.api.nack(one, NackAction::Retry, Some(minutes(delay))).await,
            _ => self.api.nack(one, NackAction::Retry, None).await,
        };
        let counts = |entry: &&mut Entry| {
            entry.identity == claim.identity && (action == 0 || entry.lease == Some(claim.lease))
        };
        let entry = self.entries.get_mut(id).filter(counts);
        assert_eq!(stale.is_empty(), entry.is_some(), "action {action} on {id}");
        match (action, entry) {
            (1, _) | (_, None) => return,
            (0, _) => self.end(id, State::Done),
            (2, Some(entry)) => entry.wait_for(due),
            (3, Some(entry)) => {
                (entry.state, entry.lease, entry.failures) = (State::Dead, None, entry.failures + 1)
            }
            (_, Some(entry)) => entry.fail(self.now, (action == 4).then_some(delay)),
        }
        self.note_if_dead(id);
    }
}

#[tokio::test]
async fn the_server_agrees_with_the_model() {
    simulate(None, false).await;
}

#[tokio::test]
async fn packing_at_random_moments_changes_no_result() {
    simulate(None, true).await;
}

#[tokio::test]
async fn limited_groups_with_priorities_and_tags_agree_with_the_model() {
    simulate(Some(GroupSettings { concurrency: 2, ..Default::default() }), true).await;
}

#[tokio::test]
async fn ordered_groups_with_priorities_and_tags_agree_with_the_model() {
    simulate(Some(GroupSettings { concurrency: 1, ordered: true, rate_limit: None }), false).await;
}

async fn simulate(groups: Option<GroupSettings>, packs: bool) {
    let w = World::with(&ALLOW_LOOPBACK).await;
    let mut targets = features::DeadTargets::create(&w).await;
    for seed in 0..6 {
        println!("seed {seed}");
        // Without these two, most messages take the fast paths.
        let keeps_done = seed % 2 == 1;
        let base = if keeps_done { keeping_bodies() } else { QueueSettings::default() };
        let (keep_history, copy_dead_to) = (groups.and(span(HOUR)), features::DEAD.into());
        w.create(QueueSettings { keep_history, groups, copy_dead_to, ..base }).await;
        let mut simulation = Simulation {
            api: w.api.clone(),
            rng: Rng::with_seed(seed),
            now: (0, 0),
            entries: BTreeMap::new(),
            claims: Vec::new(),
            groups,
            packs,
            features: features::Features::new(keeps_done),
        };
        for _ in 0..400 {
            simulation.step().await;
            assert_eq!(w.problems().await, NONE, "after step {}", simulation.now.1);
        }
        for id in Vec::from_iter(simulation.entries.keys().cloned()) {
            simulation.cancel(&id).await;
        }
        w.ack(&simulation.claims.into_iter().map(|claim| claim.delivery).collect::<Vec<_>>()).await;
        targets.expect(&w, simulation.features.deaths).await;
        for state in [State::Done, State::Cancelled] {
            w.client.purge("q", in_state(state)).await.unwrap();
        }
        let has_histories = w.redis.data_keys().iter().any(|key| key.ends_with(":history"));
        let may_stay = |key: &String| {
            !key.contains("{q/")
                || has_histories && key.contains(":ended-")
                || [":history", ":item-ids", ":ended-digests"].iter().any(|it| key.contains(it))
        };
        assert!(w.redis.data_keys().iter().all(may_stay), "{:?}", w.redis.data_keys());
        w.delete(false).await.unwrap();
    }
}
