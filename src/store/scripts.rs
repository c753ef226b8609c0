//! The list of Lua scripts and modules, and how a call of a script starts.

use std::sync::LazyLock;

use redis::Cmd;

use self::{Keys::*, WhenFull::*};
use super::{bundle::Bundle, format::keys::MESSAGE_KEYS};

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
#[derive(Clone, Copy, PartialEq)]
enum WhenFull {
    /// Redis refuses it before it starts. This is for scripts that add data.
    Refuse,
    /// It runs anyway. These scripts must, since they are what frees memory.
    Run,
}

macro_rules! scripts {
    ($($name:ident: $file:literal, $label:literal, $keys:ident, $when_full:ident;)*) => {
        $(pub static $name: Script = Script {
            file: $file,
            main: include_str!(concat!("lua/", $file, ".lua")),
            label: $label,
            keys: $keys,
            when_full: $when_full,
        };)*

        static SCRIPTS: &[&Script] = &[$(&$name),*];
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
    file: &'static str,
    main: &'static str,
    pub label: &'static str,
    keys: Keys,
    when_full: WhenFull,
}

impl Script {
    /// Returns what Redis must have loaded to run the script.
    pub fn bundle(&self) -> &'static Bundle {
        static REFUSED: LazyLock<Bundle> = LazyLock::new(|| bundle(Refuse, "#!lua"));
        static RUN: LazyLock<Bundle> = LazyLock::new(|| bundle(Run, "#!lua flags=allow-oom"));
        match self.when_full {
            Refuse => &REFUSED,
            Run => &RUN,
        }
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
        command.arg("EVALSHA").arg(&self.bundle().hash).arg(keys.len()).arg(keys).arg(self.file);
        command
    }
}

fn bundle(when_full: WhenFull, first_line: &str) -> Bundle {
    let scripts = SCRIPTS.iter().filter(|script| script.when_full == when_full);
    let scripts: Vec<_> = scripts.map(|script| (script.file, script.main)).collect();
    Bundle::link(first_line, &scripts, MODULES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_required_module_is_listed() {
        let sources = SCRIPTS.iter().map(|it| it.main).chain(MODULES.iter().map(|it| it.1));
        for rest in sources.flat_map(|source| source.split("require('").skip(1)) {
            let name = rest.split('\'').next();
            assert!(MODULES.iter().any(|module| Some(module.0) == name), "{name:?} is missing");
        }
    }
}
