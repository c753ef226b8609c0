//! The copies of dead letters that the target of `copy_dead_to` has yet to take.

use crate::store::schema::declare::*;

schema! {
    /// A member of `dead-copies`, and a field of `dead-copy-bodies`.
    layout DeathKey {
        /// The sequence number that the message was accepted with.
        accepted: u64,
        /// It counts the message's deaths from 1.
        number: u32,
        id: Rest,
    }

    /// What a copy is made from. It is stored only once the dead letter itself no longer has it.
    layout DeadCopy {
        attempts: u32,
        error: Counted<2>,
        /// The message's encoded `Fields`.
        fields: Counted<2>,
        payload: Rest,
    }
}
