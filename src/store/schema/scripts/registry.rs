//! The scripts on the registry of queues.

use bytes::Bytes;

use crate::{domain::time::Time, store::schema::declare::*};

schema! {
    /// It replies with a `DefinitionEntry` for each queue that exists.
    script ReadDefinitions<'a> ["registry/read_definitions", Registry, Admin, Run -> Vec<Option<Bytes>>] {
        names: Spread<'a>,
    }

    script ListQueues<'a> ["registry/list_queues", Registry, Admin, Run -> Vec<String>] {
        after: Option<&'a str>,
        limit: usize,
    }

    script CountUnlisted ["registry/count_unlisted", Registry, Admin, Run -> i64] {}

    script CreateQueue<'a> ["registry/create_queue", Registry, Produce, RefuseUnlessAsked -> RegistryReply] {
        change: RegistryChange<'a>,
        /// It does nothing unless some queue has this one in its `copy_to`.
        only_if_target: bool,
    }

    script ReviseQueue<'a> ["registry/revise_queue", Registry, Produce, Run -> RegistryReply] {
        change: RegistryChange<'a>,
    }

    script RemoveQueue<'a> ["registry/remove_queue", Registry, Produce, Run -> ()] {
        change: RegistryChange<'a>,
    }

    script AddAuditEvents ["registry/add_audit_events", Registry, Produce, Run -> ()] {
        /// An `AuditEntry` for each. A time of 0 stands for now.
        entries: Vec<Bytes>,
    }

    /// It replies with an `AuditEntry` for each, newest first.
    script ListAuditEvents ["registry/list_audit_events", Registry, Admin, Run -> Vec<Bytes>] {
        before: Time,
        limit: usize,
    }

    map RegistryChange<'a> {
        name: &'a str,
        /// A `DefinitionEntry` with the new settings, and the generation and revision that the caller read.
        entry: Bytes,
        /// The `copy_to` of those settings, with each name after a space.
        copy_to: String,
        copy_dead_to: Option<String>,
    }

    reply RegistryReply {
        has_changed: bool,
        /// The queue's `DefinitionEntry` after the call.
        entry: Option<Bytes>,
        /// Nothing has changed, because this queue would be both a source and a target of copies.
        chained: Option<String>,
        /// Nothing has changed, because the queue's copies would come back to it.
        is_cycle: bool,
    }
}
