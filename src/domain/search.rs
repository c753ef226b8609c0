//! A search for an id or a tag in all queues, and how far it has got.

use super::{
    attributes::Tag,
    error::{Error, Result},
    message::Message,
    names::{MessageId, QueueName},
    selection::{Cursor, Filter},
};

#[derive(Clone, Debug)]
pub enum Search {
    Id(MessageId),
    Tag(Tag),
}

/// Where a search continues.
#[derive(Clone, Debug)]
pub struct SearchPosition {
    pub queue: QueueName,
    /// Where to go on in that queue, or `None` if it is finished.
    pub within: Option<Cursor>,
}

/// One page of a search.
#[derive(Default)]
pub struct Matches {
    pub messages: Vec<(QueueName, Message)>,
    /// The queues that have only the history of the id.
    pub with_history: Vec<QueueName>,
    pub unreachable: Vec<QueueName>,
    pub next: Option<SearchPosition>,
}

impl Search {
    pub fn new(id: String, tag: String) -> Result<Self> {
        match (id.is_empty(), tag.is_empty()) {
            (false, true) => MessageId::new(id).map(Self::Id),
            (true, false) => Tag::new("tag", tag).map(Self::Tag),
            _ => Err(Error::invalid("id", "give exactly one of id and tag")),
        }
    }

    /// Returns the filter that a search for a tag applies to each queue.
    pub fn filter(&self) -> Filter {
        let tag = if let Self::Tag(tag) = self { Some(tag.clone()) } else { None };
        Filter { tag, includes_ended: true, ..Filter::default() }
    }

    pub fn encode_token(&self, SearchPosition { queue, within }: &SearchPosition) -> String {
        format!(
            "{queue}/{}",
            within.as_ref().map(|cursor| cursor.encode(queue, &self.filter())).unwrap_or_default()
        )
    }

    pub fn decode_token(&self, token: &str) -> Result<Option<SearchPosition>> {
        let read = || {
            let (queue, cursor) = token.split_once('/')?;
            let queue = QueueName::new(queue).ok()?;
            let within = Some(Cursor::decode("", cursor, &queue, &self.filter()).ok()?)
                .filter(|_| !cursor.is_empty());
            Some(SearchPosition { queue, within })
        };
        let wrong = || Error::invalid("page_token", "is not one that this search gave");
        (!token.is_empty()).then(|| read().ok_or_else(wrong)).transpose()
    }
}
