//! The scripts with which a server carries the copies of dead letters to their target.

use bytes::Bytes;

use crate::store::schema::declare::*;

schema! {
    /// It waits for replicas, so that no copy tells of a death that a failover then undoes.
    script TakeDeadCopies ["dead_copies/take_dead_copies", Transaction, Deliver, Run -> Option<TakenCopies>] {}

    reply TakenCopies {
        target: String,
        /// The queue no longer has `copy_dead_to`.
        is_former_target: bool,
        /// A `DeathKey` for each.
        keys: Vec<Bytes>,
        /// A `DeadCopy` for each.
        copies: Vec<Bytes>,
    }

    /// The copies that are in neither list stay first in line, and all are tried again after a pause.
    script FinishDeadCopies<'a> ["dead_copies/finish_dead_copies", Transaction, Ack, Run -> ()] {
        finished: Spread<'a>,
        /// The target has refused these for reasons of their own, so they must not hold up the others.
        refused: Spread<'a>,
        needs_pause: bool,
        error: Option<String>,
    }
}
