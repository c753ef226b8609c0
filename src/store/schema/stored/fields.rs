//! The fields of a record that most messages do not have. A new attribute gets a tag here.

use std::time::Duration;

use bytes::Bytes;

use crate::{
    domain::{
        attributes::{self, Attributes, GroupName},
        message::NewMessage,
        time::Time,
    },
    store::schema::{declare::*, keys::Features},
};

schema! {
    tagged Fields {
        group: Option<Rest> = 1,
        /// The level of its priority, unless that is the normal one.
        level: Option<u8> = 2,
        tags: Vec<Rest> = 3,
        /// The sequence number that it was accepted with, if it has had another since.
        accepted: Option<u64> = 4,
        hold: Option<HoldField> = 5,
        /// No replacement with a `max_delay` makes it due later than this.
        deadline: Option<Time> = 6,
        window: Option<WindowField> = 7,
        /// Update has changed its payload. Packing tells records apart by their sequence numbers, which
        /// Update keeps, so such a message is not packed again.
        is_updated: Option<bool> = 8,
        /// It is a digest whose payload is in the sorted set `items`.
        has_items: Option<bool> = 9,
        /// While it is kept after its Ack, how many attempts it took, unless that was one.
        done_attempts: Option<u32> = 10,
        /// How often it has become a dead letter while its queue had `copy_dead_to`.
        deaths: Option<u32> = 11,
        /// When it was first acknowledged, if it has been replayed since.
        first_done: Option<Time> = 12,
    }

    layout HoldField {
        /// How long after Resume the message will be due.
        remaining: Duration,
        since: Time,
    }

    layout WindowField {
        id: [u8; 8],
        counts_open_time: bool,
    }

    /// Levels count from 1, and a higher priority has a lower level.
    constants Level {
        /// No message has this level. It marks what is stored about a group's returned messages.
        RETURNED: u8 = 0,
        NORMAL: u8 = 3,
        LAST: u8 = 5,
    }
}

fn to_bytes(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

impl From<&Attributes> for Fields {
    fn from(Attributes { group, priority, tags }: &Attributes) -> Self {
        Self {
            group: group.as_ref().map(|group| to_bytes(group.as_str())),
            level: Level::NORMAL.checked_sub_signed(*priority).filter(|it| *it != Level::NORMAL),
            tags: tags.iter().map(|tag| to_bytes(tag.as_str())).collect(),
            ..Self::default()
        }
    }
}

impl From<&NewMessage> for Fields {
    fn from(message: &NewMessage) -> Self {
        let window = (message.window.as_ref())
            .map(|own| WindowField { id: own.window.id(), counts_open_time: own.counts_open_time });
        let deadline = message.origin.as_ref().and_then(|origin| origin.deadline);
        let has_items = message.digest.as_ref().map(|_| true);
        let deaths = message.origin.as_ref().map(|origin| origin.deaths).filter(|count| *count > 0);
        Self { window, deadline, has_items, deaths, ..Self::from(&message.attributes) }
    }
}

impl Fields {
    /// Leaves out those that are damaged.
    pub fn attributes(&self) -> Attributes {
        let text = |bytes: &Bytes| String::from_utf8_lossy(bytes).into_owned();
        let level = self.level.filter(|level| (1..=Level::LAST).contains(level));
        Attributes {
            group: self.group.as_ref().and_then(|name| GroupName::new("", text(name)).ok()),
            priority: level.map_or(0, |level| Level::NORMAL as i8 - level as i8),
            tags: self.tags.iter().flat_map(|tag| attributes::Tag::new("", text(tag))).collect(),
        }
    }

    /// Returns the features whose keys a message with these fields needs.
    pub fn features(&self) -> Features {
        Features::INDEX.when(!self.tags.is_empty())
            | Features::GROUPS.when(self.group.is_some() || self.level.is_some())
            | Features::WINDOWS.when(self.window.is_some())
            | Features::DIGESTS.when(self.has_items.is_some())
    }
}
