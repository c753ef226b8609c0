//! The tagged fields of a record. `lua/lib/attributes.lua` is the other side.

use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};

use super::encoding::{put_counted, take_counted, take_duration, take_number};
use crate::domain::{
    attributes::{Attributes, GroupName, Tag},
    message::NewMessage,
};

const GROUP: u8 = 1;
const LEVEL: u8 = 2;
const TAG: u8 = 3;
const ACCEPTED: u8 = 4;
const HOLD: u8 = 5;
const DEADLINE: u8 = 6;
const WINDOW: u8 = 7;
/// The level of priority 0. A higher priority has a lower level.
const NORMAL_LEVEL: i8 = 3;

pub fn write_attributes(attributes: &Attributes) -> Vec<u8> {
    let mut out = Vec::new();
    let mut put = |field, value: &[u8]| {
        out.put_u8(field);
        put_counted(&mut out, value);
    };
    if let Some(group) = &attributes.group {
        put(GROUP, group.as_str().as_bytes());
    }
    if attributes.priority != 0 {
        put(LEVEL, &(NORMAL_LEVEL - attributes.priority).to_be_bytes());
    }
    attributes.tags.iter().for_each(|tag| put(TAG, tag.as_str().as_bytes()));
    out
}

pub fn write_fields(message: &NewMessage) -> Vec<u8> {
    let mut out = write_attributes(&message.attributes);
    if let Some(own) = &message.window {
        out.put_u8(WINDOW);
        put_counted(&mut out, [&own.window.id()[..], &[own.counts_open_time.into()]].concat());
    }
    if let Some(deadline) = message.origin.as_ref().and_then(|origin| origin.deadline) {
        out.put_u8(DEADLINE);
        put_counted(&mut out, &deadline.0.to_be_bytes()[1..]);
    }
    out
}

#[derive(Default)]
pub struct TaggedFields {
    pub attributes: Attributes,
    /// The sequence number that the message was accepted with, if it has had another since.
    pub accepted: Option<u64>,
    pub remaining: Option<Duration>,
    pub counts_open_time: bool,
}

/// Skips fields that are unknown or damaged.
pub fn read_fields(mut fields: Bytes) -> TaggedFields {
    let mut read = TaggedFields::default();
    let attributes = &mut read.attributes;
    while let (Ok(field), Some(value)) = (fields.try_get_u8(), take_counted(&mut fields)) {
        let text = || String::from_utf8_lossy(&value).into_owned();
        match (field, &value[..]) {
            (GROUP, _) => attributes.group = GroupName::new("", text()).ok(),
            (LEVEL, &[level @ 1..=5]) => attributes.priority = NORMAL_LEVEL - level as i8,
            (TAG, _) => attributes.tags.extend(Tag::new("", text())),
            (ACCEPTED, mut number) => read.accepted = take_number(&mut number),
            (WINDOW, &[.., flag]) => read.counts_open_time = flag == 1,
            (HOLD, mut number) => read.remaining = take_duration(&mut number),
            _ => {}
        }
    }
    read
}
