//! The calls of producers, and what becomes of one message.

mod bad_input;
mod cancel;
mod digests;
mod erasure;
mod find;
mod history;
mod hold;
mod max_delay;
mod priority;
mod schedule;
mod tags;
mod uid;
mod update;
