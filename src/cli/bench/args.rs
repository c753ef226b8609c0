//! The flags of `bench`.

use std::{path::PathBuf, time::Duration};

use clap::{Args, ValueEnum};

use crate::domain::when;

#[derive(Args)]
pub struct Bench {
    /// What to measure
    #[arg(value_name = "WORK", default_values = ["batch", "single", "cancel", "lateness"])]
    pub workloads: Vec<Workload>,

    /// Messages for each measure of throughput, and for a burst
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    pub messages: u32,

    /// The size of each body, which is random bytes
    #[arg(long, value_name = "BYTES", default_value_t = 100, value_parser = clap::value_parser!(u32).range(..=1 << 20))]
    pub body: u32,

    /// Take the bodies from this file, one on each line
    #[arg(long, value_name = "PATH", conflicts_with = "body")]
    pub bodies: Option<PathBuf>,

    /// Single calls under way at once
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub concurrency: u32,

    /// Messages that fall due each second for lateness, and the limit for rate-limit
    #[arg(long, value_name = "N", default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub rate: u32,

    /// How long lateness and idle last
    #[arg(long, value_name = "DELAY", default_value = "10s", value_parser = when::delay)]
    pub duration: Duration,

    /// For lateness, schedule each message a second ahead during the run, not all beforehand
    #[arg(long)]
    pub live: bool,

    /// Keep this many far-off messages in the queue meanwhile
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub backlog: u32,

    /// Make the backlog overdue, behind a window that is closed
    #[arg(long, requires = "backlog")]
    pub behind_window: bool,

    /// Give the backlog one delay of 15 days, not random ones of up to a month
    #[arg(long, requires = "backlog", conflicts_with = "behind_window")]
    pub fixed_delay: bool,

    /// Give each ten messages of the backlog a tag, from user-0 on
    #[arg(long, requires = "backlog")]
    pub tagged: bool,

    /// The queue's partitions
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub partitions: u32,

    /// The queue's keep_history
    #[arg(long, value_name = "DELAY", value_parser = when::delay)]
    pub keep_history: Option<Duration>,

    /// The queue's pack_after; the backlog, lateness and burst then wait until their messages are packed
    #[arg(long, value_name = "DELAY", value_parser = when::delay, conflicts_with_all = ["behind_window", "live"])]
    pub pack_after: Option<Duration>,

    /// The groups or the keys of digests that --messages are spread over
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    pub groups: u32,

    /// The queues that --messages are spread over, for tags and find
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub queues: u32,

    /// Streams for idle, ten to a queue
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub streams: u32,

    /// Recurring schedules for idle, whose first tick is a day away
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub schedules: u32,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Workload {
    /// Schedule in batches, then drain with batched acks
    Batch,
    /// Schedule with single calls, then drain with single acks out of order
    Single,
    /// Schedule far ahead with single calls, then cancel with single calls
    Cancel,
    /// Get, schedule again, cancel and reschedule messages of the backlog
    ById,
    /// How long after its due time each message arrives
    Lateness,
    /// The same, through a queue that copies to three others
    FanOut,
    /// How closely a backlog keeps to a limit of --rate
    RateLimit,
    /// All messages due at one instant, beside a quiet queue
    Burst,
    /// Schedule in ordered groups, then drain with batched acks
    Groups,
    /// One group's lateness while another's backlog is being drained
    BusyGroup,
    /// One group's lateness while another's backlog waits for a retry
    BlockedGroup,
    /// Schedule and pull an urgent message behind a backlog
    Priority,
    /// Cancel ten messages by their tag
    Tags,
    /// Add items to digests, beside scheduling the same bodies as messages
    Digests,
    /// Add the 1st and the 1,000th item to each of --groups digests
    LongDigests,
    /// Schedule and drain --groups groups with keep_done_bodies, then replay one
    Replay,
    /// Find an id among all queues
    Find,
    /// Hold streams open on empty queues
    Idle,
}
