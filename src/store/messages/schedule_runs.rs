//! Gives the options of new messages to the script. Consecutive messages with the same options share them,
//! and are called a run.

use std::time::Duration;

use crate::{
    domain::{
        attributes::Attributes,
        error::Result,
        message::{NewMessage, OnConflict, Origin, State},
        message_window::Placement,
        names::QueueName,
        time::micros,
    },
    store::schema::{
        keys::Features,
        scripts::messages::{Conflict, Imported, ItemOptions, Run},
        stored::{fields::Fields, retry::write_policy},
    },
};

/// Where a message goes in its window, if it has one, or why the script must not store it.
pub type Plan = Result<Option<Placement>>;

/// Also returns the features that the messages need.
pub fn runs<'a>(
    queue: &QueueName,
    messages: &[&'a NewMessage],
    plans: &[Plan],
) -> (Vec<Run<'a>>, Features) {
    let (mut runs, mut features, mut start) = (Vec::new(), Features::NONE, 0);
    for end in 1..=messages.len() {
        let (first, plan) = (messages[start], &plans[start]);
        if !messages
            .get(end)
            .is_some_and(|next| have_same_options(first, next) && *plan == plans[end])
        {
            let accepted = first.imported_acceptance(queue).map(|it| it.0);
            let fields = Fields { accepted, ..Fields::from(first) };
            let is_held = first.origin.as_ref().is_some_and(|origin| origin.remaining.is_some());
            features =
                features | (fields.features() | Features::HOLDS.when(is_held)).when(plan.is_ok());
            runs.push(run(first, end - start, plan, &fields));
            start = end;
        }
    }
    (runs, features)
}

fn have_same_options(a: &NewMessage, b: &NewMessage) -> bool {
    (a.due, a.on_conflict, a.expire_after, &a.retry)
        == (b.due, b.on_conflict, b.expire_after, &b.retry)
        && a.origin == b.origin
        && a.origin.as_ref().is_none_or(|origin| origin.uid.is_empty())
        && (a.max_delay, &a.window) == (b.max_delay, &b.window)
        && a.digest.as_ref().map(|it| it.max_items) == b.digest.as_ref().map(|it| it.max_items)
        && a.attributes == b.attributes
        && (a.jitter + b.jitter).is_zero()
}

fn run<'a>(message: &'a NewMessage, count: usize, plan: &Plan, fields: &Fields) -> Run<'a> {
    let (placement, origin) = (plan.as_ref().ok().copied().flatten(), message.origin.as_deref());
    let (on_conflict, replaces) = match message.on_conflict {
        _ if plan.is_err() => (Conflict::Refuse, None),
        OnConflict::Keep => (Conflict::Keep, None),
        OnConflict::Replace => (Conflict::Replace, None),
        OnConflict::Earliest => (Conflict::Earliest, None),
        OnConflict::Fail => (Conflict::Fail, None),
        OnConflict::ReplaceOnly(sequence) => (Conflict::ReplaceOnly, Some(sequence)),
    };
    let is_jittered = !message.jitter.is_zero();
    // A placement includes the jitter.
    let jitter = (is_jittered && placement.is_none())
        .then(|| Duration::from_micros(fastrand::u64(..=micros(message.jitter))));
    Run {
        count,
        on_conflict,
        replaces,
        due: message.due.into(),
        jitter,
        is_jittered,
        expire_after: message.expire_after.filter(|it| micros(*it) > 0),
        policy: message.retry.as_ref().map(write_policy),
        fields: Some(fields.encode()).filter(|encoded| !encoded.is_empty()),
        max_delay: message.max_delay.filter(|it| micros(*it) > 0),
        least_requested: placement.map(|it| it.requested),
        opening: placement.map(|it| it.due),
        created: origin.and_then(|origin| origin.created).filter(|time| time.0 > 0),
        imported: origin.filter(|origin| !origin.is_fresh()).map(imported),
        digest: (message.digest.as_ref()).map(|it| ItemOptions {
            max_items: it.max_items,
            attributes: group_and_tags_hash(&message.attributes),
        }),
    }
}

/// The order of the tags makes no difference to it.
fn group_and_tags_hash(Attributes { group, tags, .. }: &Attributes) -> [u8; 8] {
    let hash = |kind: u8, text: &str| {
        let hash =
            ring::digest::digest(&ring::digest::SHA256, &[&[kind], text.as_bytes()].concat());
        hash.as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes)
    };
    let group = group.iter().map(|it| hash(b'g', it.as_str()));
    group
        .chain(tags.iter().map(|it| hash(b't', it.as_str())))
        .fold(0, u64::wrapping_add)
        .to_be_bytes()
}

fn imported(origin: &Origin) -> Imported<'_> {
    Imported {
        state: match origin.remaining {
            _ if origin.dead => State::Dead,
            _ if origin.done => State::Done,
            Some(_) => State::Held,
            None => State::Scheduled,
        },
        remaining: origin.remaining.unwrap_or_default(),
        seen: origin.seen,
        is_first_in_group: origin.first_in_group,
        attempts: origin.attempts,
        error: &origin.last_error,
    }
}
