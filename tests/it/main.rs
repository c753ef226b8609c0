//! Tests of the real binary on a real Redis, in a folder for each subject.
#![allow(clippy::unwrap_used)]

mod chaos;
mod cli;
mod clients;
mod compatibility;
mod dashboard;
mod delivery;
mod doc_snippets;
mod groups;
mod messages;
mod outbox;
mod packing;
mod push;
mod queues;
mod recurring;
mod redis_faults;
mod server;
mod store;
mod support;
mod transfer;
mod windows;
