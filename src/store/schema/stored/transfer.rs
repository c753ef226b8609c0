//! What a store records while `delayq move` or `delayq restore` works on it, and afterwards.

use crate::store::schema::declare::*;

schema! {
    /// The field `transfer` of the registry's `meta`.
    layout TransferState {
        phase: TransferPhase,
        /// It is random, and the same in the source and the target of one try.
        id: [u8; 8],
    }

    codes TransferPhase [char] {
        /// A source that serves, though some of its partitions may be closed.
        Draining = 'd',
        /// A source that is being copied.
        Closed = 'c',
        /// A source whose target may be opened.
        Moved = 'm',
        /// A target that is being filled.
        Receiving = 'r',
        /// A target whose move has been given up.
        Abandoned = 'x',
        /// A target that is complete. The first server that reads its registry makes it `Served`.
        Arrived = 'a',
        Served = 's',
    }

    /// The field `closed` of a partition's `meta`.
    codes Closure [char] {
        ToClaims = 'c',
        ToServers = 's',
    }
}

impl TransferPhase {
    /// Says why servers cannot use a store in this phase.
    pub fn refusal(self) -> &'static str {
        match self {
            Self::Draining => {
                "`delayq move` has stopped all claims; if it is no longer running, run it again, or with --abort"
            }
            Self::Receiving => {
                "the store is being filled by `delayq restore` or `delayq move`; if that has stopped, run it again"
            }
            Self::Abandoned => {
                "the store is closed, because a restore or a move to it did not finish"
            }
            Self::Moved => {
                "the store is closed, because `delayq move` has moved it to another Redis"
            }
            _ => {
                "the store is closed by `delayq move`; use servers on the new Redis once that has finished, or run it with --abort"
            }
        }
    }
}
