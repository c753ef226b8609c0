//! Every script, with its arguments and its reply. The head of its file says what it does.
//!
//! The options of a `script` are its file in `lua/scripts`, its `Runner`, its `Lane`, what it does
//! `WhenFull`, and the type of its reply.

pub mod call;
pub mod check;
pub mod dead_copies;
pub mod delivery;
pub mod erasure;
pub mod groups;
pub mod messages;
pub mod outbox;
pub mod packing;
pub mod push;
pub mod queues;
pub mod recurring;
pub mod registry;
pub mod transfer;
pub mod windows;

use super::declare::Declaration;

pub fn declarations() -> Vec<Declaration> {
    // A bundle looks for a script in this order, so the busiest come first.
    let all = [
        delivery::declarations(),
        messages::declarations(),
        call::declarations(),
        push::declarations(),
        groups::declarations(),
        windows::declarations(),
        recurring::declarations(),
        dead_copies::declarations(),
        outbox::declarations(),
        packing::declarations(),
        queues::declarations(),
        registry::declarations(),
        erasure::declarations(),
        transfer::declarations(),
        check::declarations(),
    ];
    all.into_iter().flatten().collect()
}
