//! The list of Lua scripts, and how each is joined with the modules that it requires.

use std::sync::LazyLock;

use redis::Cmd;

use self::{Keys::*, WhenFull::*};
use super::format::keys::MESSAGE_KEYS;

macro_rules! modules {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("lua/lib/", $name, ".lua")))),*]
    };
}

const MODULES: &[(&str, &str)] = modules![
    "acknowledge",
    "attributes",
    "bulk_action",
    "cancellation",
    "claim_turns",
    "context",
    "countdown",
    "damaged",
    "debounce",
    "dequeue",
    "done",
    "filter",
    "groups/cache",
    "groups/limits",
    "groups/maintenance",
    "groups/order",
    "groups/selection",
    "groups/sources",
    "groups/state",
    "groups/turns",
    "groups/view",
    "groups/waiting",
    "history",
    "index",
    "insert",
    "lapsed_leases",
    "leases",
    "lost_claims",
    "messages",
    "nack",
    "overlap",
    "packing/counts",
    "packing/header",
    "packing/index",
    "packing/lookup",
    "packing/maintenance",
    "packing/pages",
    "packing/passes",
    "packing/reader",
    "packing/records",
    "packing/runs",
    "packing/totals",
    "packing/unpacking",
    "partition",
    "push/breaker",
    "push/claims",
    "push/endpoints",
    "push/health",
    "rate_limit",
    "receipts",
    "record",
    "recurring",
    "redis_history",
    "retry",
    "revocations",
    "scan",
    "schedule_runs",
    "sorted_sets",
    "transition",
    "view",
    "waiting",
    "windows/definitions",
    "windows/lists",
    "windows/merge",
    "windows/timeline",
    "write_buffer"
];

/// Which keys a script is given.
#[derive(Clone, Copy)]
enum Keys {
    /// A partition's keys, without those of recurring schedules. Every key that is sent costs Redis
    /// time, so the busiest scripts get only these.
    Messages,
    /// All the keys of a partition, or all those of the registry.
    All,
}

/// What a script does when Redis has reached `maxmemory`.
enum WhenFull {
    /// Redis refuses it before it starts. This is for scripts that add data.
    Refuse,
    /// It runs anyway. These scripts must, since they are what frees memory.
    Run,
}

macro_rules! scripts {
    ($($name:ident: $file:literal, $label:literal, $keys:ident, $when_full:ident;)*) => {
        $(pub static $name: LazyLock<Script> = LazyLock::new(|| {
            Script::link(include_str!(concat!("lua/", $file, ".lua")), $label, $keys, $when_full)
        });)*

        pub const LABELS: &[&str] = &[$($label),*];
    };
}

// The columns are the file, the value of the `script` label in metrics, the keys, and what happens
// when Redis is full.
scripts! {
    HEARTBEAT: "heartbeat", "pulse", Messages, Run;
    ACK: "message/ack", "ack", Messages, Run;
    CANCEL: "message/cancel", "cancel", Messages, Run;
    CANCEL_BY_TAG: "message/cancel_by_tag", "cancel_by_tag", Messages, Run;
    CANCEL_IF_UID: "message/cancel_if_uid", "cancel_if_uid", Messages, Run;
    CLAIM: "message/claim", "claim", Messages, Run;
    EXTEND: "message/extend", "extend", Messages, Run;
    GET: "message/get", "get", Messages, Run;
    GET_HISTORY: "message/get_history", "get_history", Messages, Run;
    HOLD: "message/hold", "hold", Messages, Run;
    NACK: "message/nack", "nack", Messages, Run;
    PREPARE_SCHEDULE: "message/prepare_schedule", "prepare_schedule", Messages, Run;
    RECONCILE_LEASES: "message/reconcile_leases", "audit", Messages, Run;
    RELEASE: "message/release", "release", Messages, Run;
    RENEW: "message/renew", "renew", Messages, Run;
    RESCHEDULE: "message/reschedule", "reschedule", Messages, Run;
    RESUME: "message/resume", "resume", Messages, Run;
    SCHEDULE: "message/schedule", "schedule", Messages, Refuse;
    LIST_GROUPS: "group/list", "list_groups", Messages, Run;
    PUT_GROUP: "group/put", "put_group", Messages, Run;
    COUNT_PACKED: "packing/count", "count_packed", Messages, Run;
    PLAN_PAGE: "packing/plan", "plan_page", Messages, Run;
    STORE_PAGE: "packing/store_page", "store_page", Messages, Run;
    UNPACK_AHEAD: "packing/unpack_ahead", "unpack_ahead", Messages, Refuse;
    APPROVE_ENDPOINT: "push/approve", "approve_endpoint", Messages, Run;
    FINISH_PUSH: "push/finish", "finish_push", Messages, Run;
    BULK_BEGIN: "queue/bulk_begin", "bulk_begin", Messages, Run;
    BULK_BY_FILTER: "queue/bulk_by_filter", "treat_matching", Messages, Run;
    BULK_BY_IDS: "queue/bulk_by_ids", "treat_ids", Messages, Run;
    CONFIGURE: "queue/configure", "configure", Messages, Run;
    DROP: "queue/drop", "drop", All, Run;
    FORECAST: "queue/forecast", "forecast", Messages, Run;
    LIST: "queue/list", "list", Messages, Run;
    LIST_QUEUES: "queue/list_queues", "list_queues", All, Run;
    LIST_WINDOWS: "queue/list_windows", "list_windows", Messages, Run;
    MAINTAIN: "queue/maintain", "upkeep", All, Run;
    PUT_TIMELINES: "queue/put_timelines", "put_timelines", Messages, Run;
    REGISTER: "queue/registry", "registry", All, Refuse;
    REGISTRY: "queue/registry", "registry", All, Run;
    SEAL: "queue/seal", "seal", All, Run;
    STATS: "queue/stats", "stats", All, Run;
    DELETE_RECURRING: "recurring/delete", "delete_recurring", All, Run;
    LIST_RECURRING: "recurring/list", "list_recurring", All, Run;
    PUT_RECURRING: "recurring/put", "put_recurring", All, Refuse;
    TICK: "recurring/tick", "tick", All, Refuse;
}

pub struct Script {
    pub label: &'static str,
    pub source: String,
    keys: Keys,
    hash: String,
}

impl Script {
    /// Redis has no `require`, so the modules' sources are put in front of the script. A module runs
    /// when it is first required, so a call pays only for the features that it uses.
    fn link(main: &str, label: &'static str, keys: Keys, when_full: WhenFull) -> Self {
        let mut source = String::from(match when_full {
            Refuse => "#!lua\n",
            Run => "#!lua flags=allow-oom\n",
        });
        source.push_str(include_str!("lua/require.lua"));
        source.push_str("function run_module(name)\n");
        add_requirements(main, &mut Vec::new(), &mut source);
        source.push_str("end\n");
        source.push_str(main);
        Self { label, keys, hash: redis::Script::new(&source).get_hash().into(), source }
    }

    /// Starts a call of the script, with those of `keys` that it has declared.
    pub fn command(&self, keys: &[String]) -> Cmd {
        let keys = match self.keys {
            Messages => &keys[..keys.len().min(MESSAGE_KEYS)],
            All => keys,
        };
        self.command_with_all(keys)
    }

    /// Starts a call with all of `keys`. A partition in format 2 needs this, since its scripts find
    /// the newer keys by their position.
    pub fn command_with_all(&self, keys: &[String]) -> Cmd {
        let mut command = Cmd::with_capacity(keys.len() + 16, 1_024);
        command.arg("EVALSHA").arg(&self.hash).arg(keys.len()).arg(keys);
        command
    }
}

/// Appends the modules that `user` requires and that are not yet `added`, each after its own.
fn add_requirements(user: &str, added: &mut Vec<&'static str>, source: &mut String) {
    for &(name, module) in MODULES {
        if user.contains(&format!("require('{name}')")) && !added.contains(&name) {
            added.push(name);
            add_requirements(module, added, source);
            source.push_str(&format!(
                "if name == '{name}' then return (function()\n{module}end)() end\n"
            ));
        }
    }
}
