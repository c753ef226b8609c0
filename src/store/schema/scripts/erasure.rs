//! The scripts of Erase.

use bytes::Bytes;

use super::call::WantedPage;
use crate::{domain::time::Time, store::schema::declare::*};

schema! {
    script EraseTag<'a> ["erasure/erase_tag", Transaction, Produce, Run -> ErasureStep] {
        tag: &'a str,
        /// An `ErasureCursor`.
        cursor: &'a [u8],
    }

    layout ErasureCursor {
        /// It counts the script's steps from 1. The server's own step, for the schedules, is 0.
        step: u8,
        position: Rest,
    }

    reply ErasureStep {
        messages: u64,
        histories: u64,
        /// An `ErasureCursor`, unless the partition is finished.
        cursor: Option<Bytes>,
        /// A page to rewrite before the next call. Its positions are those that are not gone.
        stale_page: Option<WantedPage>,
        untagged_until: Option<Time>,
    }

    script RewritePage ["erasure/rewrite_page", Transaction, Produce, Run -> ()] {
        number: u32,
        /// The header that the page had when it was read.
        header: Bytes,
        /// It is missing if the page is damaged.
        data: Option<Bytes>,
    }
}
