//! What the clients saw. Times are microseconds on this machine's clock, which is Redis's too
//! except during a `StepClock` fault.

use std::{
    collections::HashMap,
    ops::Range,
    time::{SystemTime, UNIX_EPOCH},
};

use super::digest_checker::DigestHistory;
use crate::support::CancelOutcome;

pub const PLAIN: &str = "plain";
pub const RATE_LIMITED: &str = "paced";
pub const FAN_OUT: &str = "fanned";
pub const TARGETS: [&str; 2] = ["left", "right"];
pub const TICKS: &str = "ticks";

/// Its workers crash on the messages that `is_poison` picks, and each message has two attempts.
pub const POISONED: &str = "poisoned";
/// These two have groups and tags. A message's group is its id up to the slash.
pub const ORDERED: &str = "ordered";
pub const LIMITED: &str = "limited";
pub const GROUP_CONCURRENCY: u32 = 2;
/// These two push. The second has ordered groups, each with an endpoint of its own.
pub const PUSHED: &str = "pushed";
pub const PUSHED_IN_ORDER: &str = "pushed-in-order";

/// Its messages have windows, and some are held for a while.
pub const TIMED: &str = "timed";
pub const PARTITIONS: u32 = 6;
pub const LEASE: u64 = 2_000_000;

/// How far a `StepClock` fault moves Redis's clock, in seconds.
pub const CLOCK_STEP: i64 = 3;
pub const STEP_MICROS: u64 = CLOCK_STEP as u64 * 1_000_000;

pub fn is_poison(id: &str) -> bool {
    crc32fast::hash(id.as_bytes()).is_multiple_of(2_000) || id == "0-0-0"
}

pub fn micros(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap().as_micros() as u64
}

pub fn minute_parity(time: u64) -> u64 {
    time / 60_000_000 % 2
}

pub fn now() -> u64 {
    micros(SystemTime::now())
}

/// A message whose Schedule call succeeded.
#[derive(Clone, Debug, Default)]
pub struct Scheduled {
    pub queue: &'static str,
    pub requested: u64,
    pub accepted: u64,
    pub due: u64,
    /// The call was a retry, and found that an earlier try had stored the message.
    pub repeated: bool,
    /// The outcome of its Cancel, and when that response arrived.
    pub cancel: Option<(CancelOutcome, u64)>,
    /// When a CancelByTag for its tag had finished.
    pub cancelled_by_tag: Option<u64>,
    /// When an Update had given it a body.
    pub updated: Option<u64>,
    /// Its window is open in the even minutes (0) or in the odd ones (1).
    pub open_parity: Option<u64>,
    /// From when a Hold had succeeded until Resume was first sent.
    pub held: Option<Range<u64>>,
}

impl Scheduled {
    pub fn is_pushed(&self) -> bool {
        [PUSHED, PUSHED_IN_ORDER].contains(&self.queue)
    }
}

/// One delivery of a message to a worker.
#[derive(Clone, Debug)]
pub struct Received {
    pub queue: &'static str,
    pub claimed: u64,
    pub arrived: u64,
    pub due: u64,
    pub attempt: u32,
    /// It had no earlier delivery, not even one whose lease ended unseen.
    pub is_first: bool,
    pub has_body: bool,
    pub answer: Option<Answer>,
}

/// One request that the endpoint has received.
#[derive(Clone, Debug)]
pub struct Webhook {
    pub arrived: u64,
    /// When this try was due. Even a first attempt's can be later than the message's original due time, because a
    /// lease that lapses while the server holds it uses no attempt.
    pub due: u64,
    pub webhook_id: String,
    /// Whether it had the path and the signature of the message's own endpoint.
    pub is_for_its_endpoint: bool,
    /// When the endpoint answered with success, if it did.
    pub succeeded: Option<u64>,
}

/// A worker's Ack, or its Nack with the time. It is recorded before it is sent, because it may take
/// effect even if its reply is lost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Ack,
    Nack(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    KillServer,
    FreezeServer,
    KillWorker,
    FreezeWorker,
    CutClients,
    StallClients,
    CutRedis,
    StallRedis,
    FlushScripts,
    RestartRedis,
    KillPrimary,
    FreezePrimary,
    /// The primary is cut off from its replica, accepts writes for a moment, and is then killed.
    KillLonePrimary,
    /// The primary is cut off from its replica and from all that elect a new one, but not from the servers.
    IsolatePrimary,
    /// The primary is killed, and starts again before it has been replaced or while that is under way.
    RestartPrimary,
    /// Only the link between a primary and its replica is cut.
    CutReplica,
    KillReplica,
    FreezeReplica,
    KillSentinel,
    Reshard,
    /// The store is moved to another Redis, after one try that is killed.
    Move,
    /// Redis's clock is set ahead or back, and later put right.
    StepClock,
    /// Redis restarts without the end of its append-only file, which has claims and answers but no
    /// Schedule or Cancel that was confirmed.
    LoseFileEnd,
    /// Redis restarts with the end of its append-only file twice, as a rewrite during `FillDisk` can leave it.
    RepeatFileEnd,
    FillDisk,
    /// A primary and its replica both stay down for a while.
    StopShard,
}

/// A claim on the plain queue that a server has put back, since it reached no worker.
#[derive(Clone, Debug)]
pub struct Release {
    pub partition: u32,
    /// The claim was made at some time in this period.
    pub claimed: Range<u64>,
}

/// When a fault began, and when Redis had recovered from it.
#[derive(Clone, Copy, Debug)]
pub struct FaultPeriod {
    pub kind: Fault,
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Default)]
pub struct History {
    pub messages: HashMap<String, Scheduled>,
    pub deliveries: HashMap<String, Vec<Received>>,
    pub webhooks: HashMap<String, Vec<Webhook>>,
    pub digests: DigestHistory,
    pub faults: Vec<FaultPeriod>,
    /// How many of the faults ended with another primary.
    pub failovers: u64,
    /// The periods whose writes a `LoseFileEnd` fault has destroyed.
    pub destroyed: Vec<Range<u64>>,
    pub releases: Vec<Release>,
    /// The dead letters that were left at the end, each with the time of its last claim.
    pub dead: HashMap<String, u64>,
    /// The groups that still had messages or a slot in use at the end.
    pub groups_left: u64,
    /// The claims allowed each second on `RATE_LIMITED`.
    pub rate_limit: u32,
    /// The first tick, the last that was due before the schedule was deleted, and how many messages
    /// the schedule made.
    pub ticks: (u64, u64, u64),
}

/// How far a fault's effects reach beyond its window, in microseconds. A fault also undoes what was
/// under way just before it.
pub const MARGIN: u64 = 500_000;

impl History {
    pub fn overlaps_fault(
        &self,
        from: u64,
        to: u64,
        counts: impl Fn(&FaultPeriod) -> bool,
    ) -> bool {
        self.faults
            .iter()
            .any(|fault| counts(fault) && from <= fault.end + MARGIN && to + MARGIN >= fault.start)
    }

    /// The faults that began within ten seconds of `time`, to explain a violation.
    pub fn faults_near(&self, time: u64) -> Vec<&FaultPeriod> {
        self.faults.iter().filter(|fault| fault.start.abs_diff(time) < 10_000_000).collect()
    }

    /// Whether a claim may have been among the writes that were destroyed on purpose. Redis writes a claim
    /// to its file before it replies, so one that had already arrived at a worker was not.
    pub fn may_be_destroyed(&self, seen: &Received) -> bool {
        self.destroyed.iter().any(|lost| seen.arrived >= lost.start && seen.claimed <= lost.end)
    }

    pub fn earliest_due(&self, sent: &Scheduled) -> u64 {
        // The due time of a repeated Schedule is worked out from this machine's clock.
        sent.due - if sent.repeated { self.clock_error(sent.requested) } else { 0 }
    }

    /// How far Redis's clock may have been from this machine's at `time`, on either clock.
    pub fn clock_error(&self, time: u64) -> u64 {
        let (from, to) = (time.saturating_sub(STEP_MICROS), time + STEP_MICROS);
        STEP_MICROS
            * u64::from(self.overlaps_fault(from, to, |fault| fault.kind == Fault::StepClock))
    }

    pub fn seen(&self, id: &str, queue: &str) -> Vec<&Received> {
        let mut seen: Vec<_> =
            self.deliveries.get(id).into_iter().flatten().filter(|it| it.queue == queue).collect();
        seen.sort_by_key(|seen| self.claimed_on_this_machine(seen));
        seen
    }

    /// When a claim was made, on this machine's clock. A claim was made on a stepped clock if it
    /// seems to follow its own arrival, or to precede it by the whole step during a `StepClock`.
    pub fn claimed_on_this_machine(&self, seen: &Received) -> u64 {
        let corrected = match seen.claimed > seen.arrived {
            true => seen.claimed - STEP_MICROS,
            false => seen.claimed + STEP_MICROS,
        };
        let stepped = self.faults.iter().any(|fault| {
            fault.kind == Fault::StepClock && (fault.start..fault.end + MARGIN).contains(&corrected)
        });
        if stepped && corrected <= seen.arrived { corrected } else { seen.claimed }
    }
}
