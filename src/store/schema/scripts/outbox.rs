//! How the ordinary scripts carry out the rows of an outbox table.

use bytes::Bytes;

use crate::{
    domain::time::Time,
    store::schema::{declare::*, stored::outbox::OutboxKey},
};

schema! {
    /// It replies with the `OutboxState`, unless the token is late.
    script BeginOutbox<'a> ["outbox/begin_outbox", Transaction, Produce, Run -> Option<Bytes>] {
        outbox_id: &'a str,
        epoch: u64,
        call_number: u64,
        forget: Joined<OutboxKey>,
    }

    /// It is in the header of a call that carries out rows.
    layout OutboxCall {
        epoch: u64,
        call_number: u64,
        /// How to tell from the script's reply what became of each row.
        reply: RowReply,
        /// With `Schedule`, a `LatestInsert` for each row.
        inserts: Counted<2>,
        outbox_id: Counted<1>,
        /// An `OutboxKey` for each row.
        keys: Rest,
    }

    /// These replace the same fields of the `OutboxState`, if this row is the last that the script settles.
    layout LatestInsert {
        inserted: Time,
        inserted_here: Time,
    }

    codes RowReply [char] {
        Schedule = 's',
        Cancel = 'c',
        CancelByTag = 't',
        Reschedule = 'r',
        /// Hold, Resume or Update, which fail if there is no such message.
        Change = 'h',
    }
}
