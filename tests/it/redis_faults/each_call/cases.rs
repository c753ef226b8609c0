//! Every RPC and every background job, with what it must leave behind.
//!
//! Each case starts on a queue with the messages `waiting`, `held`, `leased`, `dead` and `due`, and the schedule
//! `daily`. In a request, `$Q` is the queue, `$RECEIPT` is that of `leased`, and `$URL` is an endpoint that
//! accepts everything.

pub enum Step {
    /// An RPC and the fields of its request. The field `queue` is added if it has one.
    Call(&'static str, &'static str),
    /// Waits until these keys of the queue's partitions have this many entries together.
    UntilSize(&'static str, u64),
    UntilPacked,
    /// Subscribes, and acknowledges `due` once the server has renewed its lease.
    Subscribe,
}

pub struct Case {
    pub steps: &'static [Step],
    /// The facts that it adds (`+`) and removes (`-`).
    pub changes: &'static str,
}

use Step::*;

const fn case(steps: &'static [Step], changes: &'static str) -> Case {
    Case { steps, changes }
}

pub const RPCS: &[Case] = &[
    case(&[Call("Schedule", r#""id": "new", "delay": "3600s", "tags": ["t"]"#)], "+new:SCHEDULED"),
    case(
        &[Call("Schedule", r#""id": "dead", "delay": "60s", "onConflict": "ON_CONFLICT_REPLACE""#)],
        "-dead:DEAD +dead:SCHEDULED",
    ),
    case(
        &[Call(
            "Schedule",
            r#""id": "new", "delay": "0s", "window": {"timeZone": "UTC", "open": ["09:00-10:00"]}"#,
        )],
        "+new:SCHEDULED",
    ),
    case(
        &[Call(
            "ScheduleBatch",
            r#""requests": [{"queue": "$Q-other", "id": "a", "delay": "60s"}, {"queue": "$Q", "id": "b", "delay": "60s"}]"#,
        )],
        "+other/a:SCHEDULED +b:SCHEDULED",
    ),
    case(&[Call("Cancel", r#""id": "waiting""#)], "-waiting:SCHEDULED"),
    case(&[Call("CancelBatch", r#""ids": ["held", "leased"]"#)], "-held:HELD -leased:LEASED"),
    case(&[Call("CancelByTag", r#""queues": ["$Q"], "tag": "t""#)], "-waiting:SCHEDULED"),
    case(&[Call("Reschedule", r#""id": "waiting", "delay": "0s""#)], ""),
    case(&[Call("Update", r#""id": "dead", "text": "new""#)], ""),
    case(&[Call("Hold", r#""id": "waiting""#)], "-waiting:SCHEDULED +waiting:HELD"),
    case(&[Call("Resume", r#""id": "held""#)], "-held:HELD +held:SCHEDULED"),
    case(&[Call("Get", r#""id": "held""#), Call("GetHistory", r#""id": "held""#)], ""),
    case(&[Call("Ack", r#""receipts": ["$RECEIPT"]"#)], "-leased:LEASED"),
    case(&[Call("Nack", r#""receipts": ["$RECEIPT"]"#)], "-leased:LEASED +leased:SCHEDULED"),
    case(&[Call("Extend", r#""receipts": ["$RECEIPT"], "lease": "7200s""#)], ""),
    case(&[Call("ListQueues", ""), Call("GetQueue", ""), Call("Forecast", "")], ""),
    case(&[Call("ListMessages", ""), Call("ScanIds", ""), Call("ListGroups", "")], ""),
    case(&[Call("FindMessages", r#""id": "held""#), Call("ListRecurring", "")], ""),
    case(&[Call("Diagnose", r#""deep": true"#), Call("ListAuditEvents", "")], ""),
    case(&[Call("Erase", r#""queues": ["$Q"], "tag": "t""#)], "-waiting:SCHEDULED"),
    case(
        &[Call("CreateQueue", r#""queue": "$Q-other", "settings": {"paused": true}"#)],
        "+other/paused",
    ),
    case(&[Call("UpdateQueue", r#""settings": {"paused": true}"#)], "+paused"),
    case(
        &[Call("PutQueue", r#""queue": "$Q-other", "settings": {"paused": true}"#)],
        "+other/paused",
    ),
    case(
        &[Call("DeleteQueue", r#""force": true"#)],
        "-waiting:SCHEDULED -held:HELD -leased:LEASED -dead:DEAD -due:SCHEDULED -schedule:daily",
    ),
    case(&[Call("Purge", r#""filter": {"idPrefix": "d"}"#)], "-dead:DEAD -due:SCHEDULED"),
    case(&[Call("Redrive", r#""all": true"#)], "-dead:DEAD +dead:SCHEDULED"),
    case(&[Call("PutGroup", r#""group": "g", "paused": true"#)], "+paused:g"),
    case(
        &[Call(
            "ApplyOutbox",
            r#""outboxId": "o", "databaseTime": "2026-01-01T00:00:00Z", "rows": [
                {"key": {"seq": 1, "createTime": "2026-01-01T00:00:00Z"}, "cancel": {"queue": "$Q", "id": "held"}},
                {"key": {"seq": 2, "createTime": "2026-01-01T00:00:00Z"},
                 "schedule": {"queue": "$Q", "id": "held", "when": "1h", "onConflict": "ON_CONFLICT_REPLACE"}}]"#,
        )],
        "-held:HELD +held:SCHEDULED",
    ),
    case(&[Call("DeleteRecurring", r#""name": "daily""#)], "-schedule:daily"),
];

pub const JOBS: &[Case] = &[
    // Claims, renewals and the counting of what a subscriber holds.
    case(&[Subscribe], "-due:SCHEDULED"),
    // Taking back a lease that has ended.
    case(&[Call("Pull", r#""lease": "0.1s""#), UntilSize("lease-ends", 1)], ""),
    // Expiry.
    case(
        &[
            Call("Schedule", r#""id": "new", "delay": "0s", "expireAfter": "0.1s""#),
            UntilSize("records", 5),
        ],
        "",
    ),
    // Forgetting dead letters, ended ids and histories.
    case(
        &[
            Call("Cancel", r#""id": "waiting""#),
            Call(
                "UpdateQueue",
                r#""settings": {"keepDead": "0.1s", "keepDone": "0.1s", "keepHistory": "0.1s"}"#,
            ),
            UntilSize("dead", 0),
            UntilSize("done", 0),
        ],
        "-waiting:SCHEDULED -dead:DEAD",
    ),
    // Ticks.
    case(
        &[
            Call(
                "PutRecurring",
                r#""recurring": {"queue": "$Q", "name": "s", "every": "1s", "overlap": "OVERLAP_SKIP"}"#,
            ),
            UntilSize("records", 6),
        ],
        "+schedule:s +s:SCHEDULED",
    ),
    // Putting the groups in order.
    case(&[Call("UpdateQueue", r#""settings": {"groups": {"ordered": true}}"#)], ""),
    // Fan-out.
    case(
        &[Call("UpdateQueue", r#""settings": {"copyTo": ["$Q-other"]}"#), UntilSize("records", 4)],
        "-due:SCHEDULED +other/due:SCHEDULED",
    ),
    // Copying a dead letter.
    case(
        &[
            Call("UpdateQueue", r#""settings": {"copyDeadTo": "$Q-other"}"#),
            Call("Nack", r#""receipts": ["$RECEIPT"], "action": "NACK_ACTION_DEAD""#),
            UntilSize("dead-copies", 0),
            Call("Purge", r#""queue": "$Q-other", "all": true"#),
        ],
        "-leased:LEASED +leased:DEAD",
    ),
    // Keeping a done message, and replaying it.
    case(
        &[
            Call("UpdateQueue", r#""settings": {"keepDone": "600s", "keepDoneBodies": true}"#),
            Call("Ack", r#""receipts": ["$RECEIPT"]"#),
            Call("Redrive", r#""filter": {"state": "STATE_DONE"}"#),
        ],
        "-leased:LEASED +leased:SCHEDULED",
    ),
    // Adding items.
    case(
        &[
            Call("Schedule", r#""id": "a", "delay": "3600s", "digest": {"key": "k"}"#),
            Call("Schedule", r#""id": "b", "delay": "3600s", "digest": {"key": "k"}"#),
            UntilSize("items", 2),
        ],
        "+k:SCHEDULED",
    ),
    // Push.
    case(
        &[
            Call("UpdateQueue", r#""settings": {"push": {"url": "$URL", "timeout": "1s"}}"#),
            UntilSize("records", 4),
        ],
        "-due:SCHEDULED",
    ),
    // Packing and unpacking.
    case(
        &[
            Call("UpdateQueue", r#""settings": {"packAfter": "60s"}"#),
            UntilPacked,
            Call("Cancel", r#""id": "waiting""#),
            Call("UpdateQueue", r#""settings": {"packAfter": "0s"}"#),
            UntilSize("pages", 0),
        ],
        "-waiting:SCHEDULED",
    ),
];
