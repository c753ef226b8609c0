//! Encodes the options of new messages for `lua/lib/schedule_runs.lua`.

use std::time::Duration;

use bytes::BufMut;

use super::format::{attributes::write_fields, encoding};
use crate::domain::{
    message::{NewMessage, OnConflict},
    time::micros,
};

/// Consecutive messages with the same options share one encoding of them, called a run. The script
/// stores none for which `is_refused` is true.
pub fn write_runs(messages: &[&NewMessage], is_refused: impl Fn(&NewMessage) -> bool) -> Vec<u8> {
    let mut out = Vec::new();
    for run in messages.chunk_by(|a, b| have_same_options(a, b) && is_refused(a) == is_refused(b)) {
        out.put_u16(run.len() as u16);
        put_options(&mut out, run[0], is_refused(run[0]));
    }
    out
}

fn have_same_options(a: &NewMessage, b: &NewMessage) -> bool {
    (a.due, a.on_conflict, a.expire_after, &a.retry)
        == (b.due, b.on_conflict, b.expire_after, &b.retry)
        && a.origin == b.origin
        && a.max_delay == b.max_delay
        && a.attributes == b.attributes
        && (a.jitter + b.jitter).is_zero()
}

fn put_options(out: &mut Vec<u8>, message: &NewMessage, refuse: bool) {
    out.put_u8(match message.on_conflict {
        _ if refuse => b'x',
        OnConflict::Keep => b'k',
        OnConflict::Replace => b'r',
        OnConflict::Earliest => b'e',
        OnConflict::Fail => b'f',
        OnConflict::ReplaceOnly(_) => b'o',
    });
    encoding::put_number(
        out,
        match message.on_conflict {
            OnConflict::ReplaceOnly(sequence) => sequence,
            _ => 0,
        },
    );
    encoding::put_due(out, message.due);
    encoding::put_number(out, fastrand::u64(..=micros(message.jitter)));
    encoding::put_duration(out, message.expire_after.unwrap_or(Duration::ZERO));
    let mut policy = Vec::new();
    message.retry.iter().for_each(|retry| encoding::put_policy(&mut policy, retry));
    encoding::put_counted(out, &policy);
    let (mut history, origin) = (Vec::new(), message.origin.as_deref());
    encoding::put_number(out, origin.and_then(|origin| origin.created).unwrap_or_default().0);
    if let Some(origin) = origin.filter(|it| it.has_history()) {
        history.put_u8(if origin.dead {
            b'x'
        } else if origin.remaining.is_some() {
            b'h'
        } else {
            b's'
        });
        encoding::put_duration(&mut history, origin.remaining.unwrap_or_default());
        history.put_u8(origin.seen.into());
        history.put_u8(origin.first_in_group.into());
        history.put_u32(origin.attempts);
        history.put_slice(origin.last_error.as_bytes());
    }
    encoding::put_counted(out, &history);
    encoding::put_counted(out, write_fields(message));
    out.put_u8((!message.jitter.is_zero()).into());
    let mut timing = Vec::new();
    message.max_delay.into_iter().for_each(|longest| encoding::put_duration(&mut timing, longest));
    encoding::put_counted(out, timing);
}
