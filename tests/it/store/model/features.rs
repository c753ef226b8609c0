//! The model's digests, updates, replays and copies of dead letters.

use std::collections::{BTreeMap, BTreeSet};

use super::{Entry, IDS, RETRY_DELAYS, Simulation, content, minutes};
use crate::support::*;

pub const DEAD: &str = "dead";
const MAX_ITEMS: usize = 3;

/// The id, the attempts and the content of a message when it died.
type Death = (String, String, Vec<u8>);

#[derive(Default)]
pub struct Features {
    keeps_done: bool,
    pub ended: BTreeMap<String, Entry>,
    pub deaths: Vec<Death>,
    digest_ids: Vec<String>,
    item_ids: BTreeSet<u64>,
}

impl Features {
    pub fn new(keeps_done: bool) -> Self {
        Self { keeps_done, ..Self::default() }
    }
}

impl Simulation {
    pub fn pick_id(&mut self) -> String {
        let digests = self.features.digest_ids.iter().rev().take(2).map(String::as_str);
        self.rng.choice(Vec::from_iter(IDS.into_iter().chain(digests))).unwrap().into()
    }

    pub fn end(&mut self, id: &str, state: State) {
        if let Some(entry) = self.entries.remove(id).filter(|_| self.features.keeps_done) {
            let failures = entry.failures + u32::from(entry.lease.is_some());
            let body = if state == State::Done { entry.body } else { String::new() };
            let (lease, deadline, ended) = (None, None, self.now.1);
            self.features.ended.insert(
                id.into(),
                Entry { state, failures, body, lease, deadline, ended, ..entry },
            );
        }
    }

    pub fn note_if_dead(&mut self, id: &str) {
        if let Some(entry) = self.entries.get(id).filter(|it| it.state == State::Dead) {
            self.features.deaths.push((
                id.into(),
                entry.failures.to_string(),
                entry.body.clone().into(),
            ));
        }
    }

    pub async fn add_item(&mut self, delay: u64) {
        let (number, is_bounded) = (self.rng.u64(..100), self.rng.bool());
        let (group, tag) = if self.groups.is_some() { ("g", "t") } else { ("", "") };
        let request = ScheduleRequest {
            tags: self.groups.iter().map(|_| tag.into()).collect(),
            retry: ladder(&RETRY_DELAYS.map(minutes)),
            max_delay: is_bounded.then(|| minutes(15)).and_then(span),
            ..self
                .api
                .item("k", &number.to_string(), minutes(delay), MAX_ITEMS as u32)
                .with_group(group)
        };
        let response = self.api.send(request).await;
        if !self.features.item_ids.insert(number) {
            return assert_eq!(response.outcome(), ScheduleOutcome::Kept);
        }

        let (now, due) = (self.now, self.after(delay));
        if let Some((id, _)) = self.entries.iter().find(|(_, it)| it.is_open) {
            assert_eq!((response.outcome(), &response.id), (ScheduleOutcome::Appended, id));
        } else {
            assert_eq!(response.outcome(), ScheduleOutcome::Created);
            let (state, deadline) = (State::Scheduled, is_bounded.then(|| self.after(15)));
            let opened = Entry {
                identity: now.1,
                state,
                due,
                deadline,
                group,
                tag,
                is_open: true,
                ..Entry::default()
            };
            self.entries.insert(response.id.clone(), opened);
            self.features.digest_ids.push(response.id.clone());
        }
        let entry = self.entries.get_mut(&response.id).unwrap();
        entry.due = entry.deadline.map_or(entry.due, |deadline| due.min(deadline));
        entry.body += &number.to_string();
        entry.items += 1;
        if entry.items == MAX_ITEMS {
            (entry.is_open, entry.due) = (false, entry.due.min(now));
        }
    }

    pub async fn update(&mut self, id: &str) {
        let body = format!("edit {}", self.now.1).repeat(self.pick(&[1, 500]));
        let result = self.api.edit(id, &body).await;
        let expected = match self.entries.get_mut(id) {
            Some(entry) if entry.state != State::Leased && entry.items == 0 => {
                (entry.body, entry.is_updated) = (body, true);
                Ok(())
            }
            None if !self.features.ended.contains_key(id) => Err(Code::NotFound),
            _ => Err(Code::FailedPrecondition),
        };
        assert_eq!(result.map_err(|it| it.code()), expected);
    }

    pub async fn redrive_or_replay(&mut self, id: &str) {
        if !self.features.keeps_done || self.rng.bool() {
            let request =
                RedriveRequest { queue: "q".into(), ids: vec![id.into()], ..Default::default() };
            let count = self.api.admin().redrive(request).await.unwrap().into_inner().count;
            let dead = self.entries.get_mut(id).filter(|it| it.state == State::Dead);
            assert_eq!(count, u64::from(dead.is_some()));
            if let Some(entry) = dead {
                (entry.state, entry.due, entry.failures, entry.returned) =
                    (State::Scheduled, self.now, 0, false);
            }
            return;
        }
        let group = if self.groups.is_some() { self.pick(&["g", "h"]) } else { "" };
        let count =
            self.api.replay(&[], MessageFilter { group: group.into(), ..Default::default() }).await;
        let matches = |_: &String, it: &mut Entry| it.state == State::Done && it.group == group;
        let mut done: Vec<_> = self.features.ended.extract_if(.., matches).collect();
        assert_eq!(count.unwrap(), done.len() as u64);
        done.sort_by_key(|(_, entry)| entry.ended);
        for (id, entry) in done {
            self.now.1 += 1;
            let (state, due, identity) = (State::Scheduled, self.now, self.now.1);
            self.entries
                .insert(id, Entry { state, due, identity, failures: 0, returned: false, ..entry });
        }
    }
}

/// The copies of dead letters go through a fan-out, to a queue that is pulled and to one that pushes.
pub struct DeadTargets(Endpoint);

impl DeadTargets {
    pub async fn create(api: &Api) -> Self {
        let endpoint = Endpoint::start().await;
        // The requests are answered only at the end of a run.
        api.on("pushed")
            .create(pushing(Push { timeout: span(15 * MINUTE), ..endpoint.push() }))
            .await;
        api.on(DEAD)
            .create(QueueSettings {
                copy_to: vec!["pulled".into(), "pushed".into()],
                ..Default::default()
            })
            .await;
        Self(endpoint)
    }

    pub async fn expect(&mut self, api: &Api, mut deaths: Vec<Death>) {
        let (mut pulled, mut pushed) = (Vec::new(), Vec::new());
        for copy in api.on("pulled").drain(deaths.len()).await.iter().map(message) {
            let header = |name: &str| copy.headers[name].clone();
            pulled.push((header("delayq-dead-id"), header("delayq-dead-attempts"), content(copy)));
            let posted = self.0.next().await;
            pushed.push(posted.header("delayq-dead-id").to_owned());
            posted.reply(200);
        }
        deaths.sort();
        pulled.sort();
        pushed.sort();
        assert!(!deaths.is_empty());
        assert_eq!(pulled, deaths);
        assert_eq!(pushed, Vec::from_iter(deaths.into_iter().map(|death| death.0)));
        until("the source has let its copies go", async || {
            api.stats().await.waiting_dead_copies == 0
        })
        .await;
    }
}
