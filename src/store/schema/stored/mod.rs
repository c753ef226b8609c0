//! What is stored in Redis. `docs/stored-format.md` gives the overview.

pub mod audit;
pub mod dead_copy;
pub mod definition;
pub mod digest;
pub mod erasure;
pub mod fields;
pub mod groups;
pub mod history;
pub mod lease;
pub mod outbox;
pub mod packing;
pub mod page;
pub mod partition;
pub mod payload;
pub mod push;
pub mod record;
pub mod replicas;
pub mod retry;
pub mod settings;
pub mod timing;
pub mod transfer;
pub mod window;

#[cfg(test)]
mod tests;

use super::declare::Declaration;

/// The format that this version reads and writes.
pub const FORMAT: u16 = 3;

pub fn declarations() -> Vec<Declaration> {
    let all = [
        audit::declarations(),
        dead_copy::declarations(),
        definition::declarations(),
        digest::declarations(),
        erasure::declarations(),
        fields::declarations(),
        groups::declarations(),
        history::declarations(),
        lease::declarations(),
        outbox::declarations(),
        packing::declarations(),
        partition::declarations(),
        push::declarations(),
        record::declarations(),
        replicas::declarations(),
        retry::declarations(),
        settings::declarations(),
        timing::declarations(),
        transfer::declarations(),
        window::declarations(),
    ];
    all.into_iter().flatten().collect()
}
