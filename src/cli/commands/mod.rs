//! The commands that call a server, with a file for each subject.

pub mod advance;
pub mod audit;
pub mod bulk;
mod damage;
pub mod doctor;
pub mod edit;
pub mod erase;
mod exec;
pub mod export;
pub mod groups;
pub mod history;
pub mod listing;
pub mod messages;
pub mod outbox;
pub mod queues;
pub mod recurring;
pub mod repair;
pub mod single;
pub mod subscribe;
