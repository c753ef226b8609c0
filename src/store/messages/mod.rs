//! The script calls of producers, and those that read one message.

mod cancel;
mod countdown;
mod get;
mod history;
mod schedule;
mod schedule_runs;
mod update;
mod view;
