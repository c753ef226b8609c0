//! The list of a queue's settings.

/// Calls the macro `$declare` with every setting, so that each layer can declare what it needs.
///
/// An *ordinary* setting needs only its row here, a field of the same name in the proto's
/// `QueueSettings`, and a place in the store. Its flag, its key in the settings file, its path in an
/// update mask, and its rows in diffs, `queue show` and the dashboard follow from the row. The row
/// names one of the kinds in `setting::Value`, and fills in a `setting::Setting`. The default is
/// always zero, false or empty.
///
/// The other settings have code of their own in each layer. An update replaces a *whole* one, and
/// has a type of its own for one that is changed *in parts*.
macro_rules! settings_table {
    ($declare:ident) => {
        $declare! {
            ordinary {
                capacity: Count {
                    label: "capacity",
                    help: "The most messages stored, dead letters included; 0 is no limit",
                    unset: Unset { diff: "none", ..Unset::reads("no limit") },
                    at_most: Some((limits::CAPACITY, "messages")),
                    is_always_sent: true,
                }
                keep_done: Duration {
                    label: "keep done",
                    help: "How long an acknowledged or cancelled id is remembered",
                    unset: Unset::reads("0s"),
                    is_always_sent: true,
                }
                keep_done_bodies: Switch {
                    label: "keep done bodies",
                    help: "Keep acknowledged messages whole for --keep-done, so that `replay` can send them again",
                    unset: Unset::only_in_diff("no"),
                }
                keep_dead: Duration {
                    label: "keep dead",
                    help: "How long a dead letter is kept; 0s is until it is purged",
                    unset: Unset::reads("until purged"),
                    is_always_sent: true,
                }
                keep_history: Duration {
                    label: "keep history",
                    help: "How long an id's history is kept after its last event; 0s keeps none",
                    unset: Unset { cli: "", ..Unset::reads("0s") },
                }
                pack_after: Duration {
                    label: "pack after",
                    help: "Compress messages that are due further away than this; 0s unpacks them all",
                    unset: Unset::only_in_diff("0s"),
                    at_least: Some((MIN_PACK_AFTER, "1 minute, or 0s to pack nothing")),
                }
                rate_limit: Rate {
                    label: "rate limit",
                    help: "Pace claims, such as 100/s or 5000/10m; none lifts the limit",
                    unset: Unset { cli: "", ..Unset::reads("none") },
                }
                copy_to: Queues {
                    label: "copies to",
                    help: "Copy each due message to these queues, in place of subscribers; '' stops that",
                    at_most: Some((limits::COPIES, "queues")),
                }
                copy_dead_to: Queue {
                    label: "copies dead letters to",
                    help: "Copy each message that becomes a dead letter to this queue; '' stops that",
                }
            }
            whole {
                /// Stops claims, and nothing else.
                paused: bool,
                partitions: usize,
                partition_by: PartitionBy,
                retry: RetryPolicy,
                /// Claims stop while it is closed.
                window: Option<Window>,
            }
            in_parts {
                groups: GroupSettings => GroupUpdate,
                /// Where the servers send each due message, in place of subscribers.
                push: Option<Push> => Option<PushUpdate>,
            }
        }
    };
}

pub(crate) use settings_table;
