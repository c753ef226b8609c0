//! What is stored so that Erase can find all that is left of a tag's messages.

use bytes::Bytes;

use crate::{domain::time::Time, store::schema::declare::*};

schema! {
    /// The hash `ended-tags` has one under each id that had tags, while anything is remembered of it. The sorted
    /// set `ended-index` has a member for each tag, which is the tag, the byte 0xFF and the id.
    layout EndedTags {
        /// When the latest of its tagged messages ended.
        ended: Time,
        /// That message's number if it was a digest, and otherwise 0.
        digest: u64,
        /// Each tag, followed by the byte 0xFF.
        tags: Rest,
    }

    /// The sorted set `stale-pages` has two members for each page and tag, if the page's data still has a message
    /// with that tag which is gone. An empty tag stands for tags that are not known.
    constants StalePrefix {
        /// The tag, the byte 0xFF and a `PageNumber` follow.
        TAG: &str = "t",
        /// A `PageNumber` and the tag follow.
        PAGE: &str = "p",
    }

    layout PageNumber {
        number: u32,
    }
}

impl EndedTags {
    pub fn tags(&self) -> Vec<Bytes> {
        let tags = self.tags.split(|byte| *byte == 0xFF).filter(|tag| !tag.is_empty());
        tags.map(Bytes::copy_from_slice).collect()
    }
}
