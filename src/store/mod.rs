//! Everything that talks to Redis: connections, the stored format, and a Lua script for each change.
//!
//! `Registry` holds the queues' definitions. `Partition` has a method for each script that acts on
//! messages. `PubSub` carries events between servers, and `Replication` follows Redis's replicas. `Migrator`
//! opens an older store, `Diagnostics` checks Redis itself, and `Checker` checks what is stored in it.

// The modules are in layers. Each imports only from those above it.

pub mod redis;

mod schema;

pub mod backup;

mod bundle;

mod calls;

mod migrate;

// The calls of the scripts, by subject.
mod features;

mod delivery;
mod messages;
mod pubsub;
mod queues;

mod redis_files;
mod replication;
mod startup_rewrite;

mod checks;
mod transfer;

mod connect;

pub use self::{
    calls::{
        actor::{Actor, acting_as, current_actor},
        clock_offset::ClockOffset,
        format::StoredFormat,
        partition::{MAX_SCRIPT_BYTES, MAX_SCRIPT_ITEMS, Partition, StoreError},
    },
    checks::{consistency::Checker, diagnosis::Diagnostics},
    connect::Store,
    delivery::claim::{CLAIM_BYTES, ClaimRequest},
    features::{
        dead_copies::{CopyResult, DeadCopies},
        groups::EndpointChange,
        outbox::{Begun, RowScript},
        push::{PushResult, Verdict},
        recurring::{StoredSchedule, TickPlan},
    },
    pubsub::{
        connection::{EventStream, Primary, PubSub},
        events::{Event, Revoked, RevokedMessage, Wakeup, WakeupKind},
        peer_query::{PeerQuery, PeerReply},
    },
    queues::{
        maintenance::MaintenanceStatus,
        registry::Registry,
        scan::{Found, Listed, Scan},
    },
    redis::{MinReplicas, OwnRedis, RedisConfig, RedisTls, RedisUrl, Shard},
    redis_files::RedisFiles,
    replication::Replication,
    schema::{
        keys::PartitionId,
        notices::{LeaseEvent, LeaseUpdate},
        scripts::{delivery::StoredEndpoint, push::EndpointSign},
        stored::{FORMAT, definition::Definition},
    },
    transfer::{PartitionCheck, Repartitioning, Ticket},
};
