//! The registry's sorted set `audit`, from an `AuditEntry` to its time.

use bytes::Bytes;
use prost::Message as _;

use crate::{
    domain::{
        audit::{AuditEvent, KEPT_EVENTS},
        time::Time,
    },
    store::schema::declare::*,
};

schema! {
    constants Audit {
        KEPT_EVENTS: usize = KEPT_EVENTS,
    }

    layout AuditEntry {
        time: Time,
        /// A `StoredAuditEvent`, which no script parses.
        event: Rest,
    }
}

#[derive(prost::Message)]
struct StoredAuditEvent {
    #[prost(string, tag = "1")]
    actor: String,
    #[prost(string, tag = "2")]
    address: String,
    #[prost(string, tag = "3")]
    method: String,
    #[prost(string, tag = "4")]
    queue: String,
    #[prost(string, tag = "5")]
    summary: String,
}

pub fn write_audit_entry(event: AuditEvent) -> Bytes {
    let AuditEvent { time, actor, address, method, queue, summary } = event;
    let event = StoredAuditEvent { actor, address, method, queue, summary }.encode_to_vec().into();
    AuditEntry::encode(&AuditEntry { time, event }).into()
}

pub fn read_audit_entry(bytes: Bytes) -> Option<AuditEvent> {
    let AuditEntry { time, event } = AuditEntry::decode(bytes)?;
    let StoredAuditEvent { actor, address, method, queue, summary } =
        StoredAuditEvent::decode(event).ok()?;
    Some(AuditEvent { time, actor, address, method, queue, summary })
}
