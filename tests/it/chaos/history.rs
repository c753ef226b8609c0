//! What the clients saw. Times are microseconds on this machine's clock, which is Redis's too.

use std::{
    collections::HashMap,
    time::{SystemTime, UNIX_EPOCH},
};

use super::faults::Fault;
use crate::support::CancelOutcome;

pub const PLAIN: &str = "plain";
pub const PACED: &str = "paced";
pub const FANNED: &str = "fanned";
pub const TARGETS: [&str; 2] = ["left", "right"];
pub const TICKS: &str = "ticks";

pub const PARTITIONS: u32 = 6;
pub const LEASE: u64 = 2_000_000;

pub fn micros(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap().as_micros() as u64
}

pub fn now() -> u64 {
    micros(SystemTime::now())
}

/// A message whose Schedule answered OK.
#[derive(Clone, Debug)]
pub struct Sent {
    pub queue: &'static str,
    pub asked: u64,
    pub accepted: u64,
    pub due: u64,
    /// With the time of the answer.
    pub cancel: Option<(CancelOutcome, u64)>,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub queue: &'static str,
    pub claimed: u64,
    pub arrived: u64,
    pub attempt: u32,
    pub answer: Option<Answer>,
}

/// Each is noted before it is sent, since it may count even if its reply is lost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Ack,
    Nack(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub kind: Fault,
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Default)]
pub struct History {
    pub messages: HashMap<String, Sent>,
    pub deliveries: HashMap<String, Vec<Seen>>,
    pub faults: Vec<Window>,
    /// The claims allowed each second on `PACED`.
    pub rate_limit: u32,
    /// The first tick, the last that was due before the schedule was deleted, and how many messages
    /// the schedule made.
    pub ticks: (u64, u64, u64),
}
