//! What scripts can read of packed messages. `page.rs` has the compressed part.

use std::time::Duration;

use crate::{domain::time::Time, store::schema::declare::*};

schema! {
    /// A field of the hash `pages` is a page's number and one of these.
    constants PagePart {
        HEADER: &str = ":header",
        /// The compressed ids and records. Only Erase changes them, by blanking those that are gone.
        DATA: &str = ":data",
    }

    /// A page's header is this, a `PageStatus` for each message, and a row for each message, in the order
    /// of their sort keys. A row is three numbers, of the widths that are given here in the same order.
    layout PageHead {
        count: u8,
        /// The bytes that the messages took as records.
        record_bytes: u32,
        first_due: Time,
        lowest_sequence: u64,
        /// The width of a message's due time less the first.
        due_width: u8,
        /// The width of its sequence number less the lowest.
        sequence_width: u8,
        /// The width of its sequence number less its creation time.
        age_width: u8,
    }

    codes PageStatus [char] {
        /// The row says all that a script needs to know.
        Plain = 'p',
        NeedsRecord = 'r',
        Gone = '.',
    }

    /// A member of `page-order`.
    layout PageListing {
        /// The `SortKey` of the page's last position.
        last_key: [u8; 14],
        number: u32,
        /// How many of its messages are not gone.
        live: u8,
        /// The start of its header's SHA-1, in hexadecimal.
        checksum: [u8; 8],
    }

    /// The field of one bucket in the hash `page-index`. Its value is a `PageIndexEntry` for each message.
    layout BucketName {
        number: u32,
    }

    /// The first 128 bits of the SHA-1 of a secret key and a message's id.
    layout IdDigest {
        /// It picks the bucket.
        hash: U48,
        middle: U48,
        last: u32,
    }

    layout PageIndexEntry {
        /// An `IdDigest`.
        digest: [u8; 16],
        page: u32,
        /// It counts from 1.
        position: u8,
    }

    constants PageIndexField {
        TOTALS: &str = "totals",
    }

    /// What a partition's pages add up to.
    layout PageTotals {
        /// The secret key of the digests.
        key: [u8; 16],
        buckets: u32,
        messages: u64,
        page_bytes: u64,
        /// How many messages the pages were made with.
        positions: u64,
        /// The bytes that those took as records.
        record_bytes: u64,
    }

    /// The state of going through a partition's far-off messages to pack them.
    map PackingPass<'a> {
        /// How many have been added since the latest pass began.
        added: u64,
        added_at: Time,
        /// During a pass, the sort key from which it goes on.
        cursor: Option<&'a [u8]>,
        /// The sort key up to which this pass has unpacked a page to merge messages into it.
        merged_until: Option<&'a [u8]>,
        /// How many messages the latest pass has left.
        skipped: u64,
        /// The pause that its work calls for.
        cost: Duration,
        /// Whether it began because the partition was quiet.
        began_quiet: bool,
        /// Whether it found anything to pack, so that another must check on it.
        is_unfinished: bool,
        /// The earliest start of the next quiet pass.
        resumes_at: Time,
    }
}
