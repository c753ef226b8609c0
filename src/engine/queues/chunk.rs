//! Cuts the items of a call into chunks that one script call can take.

use std::sync::Arc;

use crate::{
    domain::{message::NewMessage, names::MessageId, receipt::Receipt},
    store::{MAX_SCRIPT_BYTES, MAX_SCRIPT_ITEMS},
};

/// Something that is routed to a partition by its message id.
pub trait Item: Send + Sync + 'static {
    fn id(&self) -> &MessageId;

    /// The bytes that it carries besides its id.
    fn weight(&self) -> usize {
        0
    }
}

impl Item for MessageId {
    fn id(&self) -> &MessageId {
        self
    }
}

impl Item for Receipt {
    fn id(&self) -> &MessageId {
        &self.id
    }
}

impl Item for NewMessage {
    fn id(&self) -> &MessageId {
        self.routing_id()
    }

    fn weight(&self) -> usize {
        self.payload.size()
            + self.attributes.size()
            + self.window.as_ref().map_or(0, |own| own.window.size())
    }
}

/// Some items of a call, all for one partition.
pub struct Chunk<I> {
    all: Arc<Vec<I>>,
    positions: Vec<usize>,
    pub weight: usize,
}

impl<I: Item> Chunk<I> {
    /// As many of `positions` as one script call takes, and at least one.
    pub fn first(all: &Arc<Vec<I>>, positions: &[usize]) -> Self {
        let mut chunk = Self { all: all.clone(), positions: Vec::new(), weight: 0 };
        for &position in positions.iter().take(MAX_SCRIPT_ITEMS) {
            let weight = chunk.weight + all[position].weight();
            if weight > MAX_SCRIPT_BYTES && chunk.count() > 0 {
                break;
            }
            chunk.weight = weight;
            chunk.positions.push(position);
        }
        chunk
    }

    pub fn count(&self) -> usize {
        self.positions.len()
    }

    pub fn items(&self) -> impl Iterator<Item = &I> {
        self.positions.iter().map(|&position| &self.all[position])
    }
}
