//! What 0.2.0 answered about each queue just before the fixture was saved. A later release must give
//! the same settings, counts, totals, messages, uids, histories, groups and schedules.

use std::fmt::Debug;

use base64::{Engine, engine::general_purpose::STANDARD};
use prost::Message as _;
use ring::digest::{SHA256, digest};

use super::{Opened, Writer, opening_time};
use crate::support::*;

/// These queues change by themselves as soon as they are opened.
const CHANGING: [&str; 3] = ["deleting-1", "deleting-2", "probing"];

#[derive(prost::Message)]
struct Answers {
    #[prost(message, optional, tag = "1")]
    settings: Option<QueueSettings>,
    #[prost(message, optional, tag = "2")]
    stats: Option<QueueStats>,
    #[prost(message, repeated, tag = "3")]
    messages: Vec<Message>,
    /// The events of all those messages, one message after another.
    #[prost(message, repeated, tag = "4")]
    events: Vec<Event>,
    #[prost(message, repeated, tag = "5")]
    groups: Vec<Group>,
    #[prost(message, repeated, tag = "6")]
    schedules: Vec<Recurring>,
}

pub async fn store(w: &mut Writer) {
    for name in settled_queues(&w.api).await {
        let answers = ask(&w.api.on(&name)).await;
        w.notes.insert(format!("answers {name}"), STANDARD.encode(answers.encode_to_vec()));
    }
}

pub async fn check(opened: &Opened) {
    let names: Vec<_> =
        opened.notes.keys().filter_map(|note| note.strip_prefix("answers ")).collect();
    assert_eq!(settled_queues(&opened.api).await, names);
    for name in names {
        let noted = STANDARD.decode(&opened.notes[&format!("answers {name}")]).unwrap();
        let (then, now) = (Answers::decode(&*noted).unwrap(), ask(&opened.api.on(name)).await);
        assert_eq!(now.settings, then.settings, "{name}");
        assert_eq!(now.stats, then.stats, "{name}");
        assert_same(name, &now.messages, &then.messages);
        assert_same(name, &now.events, &then.events);
        assert_same(name, &now.groups, &then.groups);
        assert_same(name, &now.schedules, &then.schedules);
    }
}

/// Compares one item at a time, so that a failure is short enough to read.
#[track_caller]
fn assert_same<T: Debug + PartialEq>(queue: &str, now: &[T], then: &[T]) {
    for index in 0..now.len().max(then.len()) {
        assert_eq!(now.get(index), then.get(index), "{queue}");
    }
}

async fn settled_queues(api: &Api) -> Vec<String> {
    let mut names = api.queue_names().await;
    names.retain(|name| !CHANGING.contains(&name.as_str()));
    names
}

async fn ask(api: &Api) -> Answers {
    let Queue { settings, stats, .. } = api.queue().await;
    // How much is packed is up to the server, and `packing` checks it.
    let stats = stats.map(|it| QueueStats { packed: 0, packed_bytes: 0, saved_bytes: 0, ..it });
    let mut ids = Vec::new();
    for state in [State::Unspecified, State::Done, State::Cancelled] {
        ids.extend(api.list(in_state(state), 1_000).await);
    }
    ids.sort();
    let (mut messages, mut events) = (Vec::new(), Vec::new());
    for id in ids {
        messages.push(comparable(api.get(&id).await.unwrap()));
        events.extend(api.history(&id).await);
    }
    let mut groups = api.groups(ListGroupsRequest::default()).await;
    // That release gave no status.
    groups.iter_mut().for_each(|group| group.status = None);
    // The pause before an endpoint's next probe has ended by the time that the fixture is opened.
    for group in groups.iter_mut().filter(|group| !group.push_error.is_empty()) {
        (group.block_reason, group.blocked_until_time) = (0, None);
    }
    let request = ListRecurringRequest { queue: api.queue.clone(), ..Default::default() };
    let mut schedules = api.admin().list_recurring(request).await.unwrap().into_inner().recurring;
    // A description is not stored, and its wording may change.
    schedules.iter_mut().for_each(|schedule| schedule.description.clear());
    Answers { settings, stats, messages, events, groups, schedules }
}

/// Clears what may rightly differ, and replaces a large body with its digest to keep the fixture small.
fn comparable(mut message: Message) -> Message {
    // In another Redis, whatever is already due counts as seen.
    message.seen &= time(message.due_time) > opening_time();
    if message.state() == State::Held {
        message.expire_time = None;
    }
    if message.bytes().len() > 100 {
        let digest = digest(&SHA256, message.bytes()).as_ref().to_vec();
        message.body = Some(message::Body::Data(digest.into()));
    }
    message
}
