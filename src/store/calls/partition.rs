//! A handle on one partition, and the part of a script call that is the same for every script.
//!
//! The calls themselves are methods of `Partition`, in the folders beside this one.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use redis::Cmd;

use super::{actor::current_actor, executor::Executor, format::StoredFormat, packed_records};
use crate::{
    domain::{
        error::{Error, Result},
        limits::MIB,
        routing::Routing,
        time::Time,
    },
    store::{
        bundle,
        redis::{Lane, Shard, reply},
        schema::{
            declare::{Binary, Reply, Runner, Script, ScriptInfo},
            keys::{Features, KeyGroup, META, PartitionId},
            scripts::call::{CallHeader, Limit, Status},
            stored::{definition::Definition, settings::features_of, transfer::TransferPhase},
        },
    },
};

/// The most messages that one script call takes.
pub const MAX_SCRIPT_ITEMS: usize = Limit::ITEMS;
/// The most bytes of payload that one script call takes, unless a single message is larger.
pub const MAX_SCRIPT_BYTES: usize = MIB;

/// How long a call is repeated while the partition is taking back lapsed leases, or asks for more records.
const REPEAT_TIMEOUT: Duration = Duration::from_secs(3);

/// One partition of one generation of a queue.
pub struct Partition {
    pub id: PartitionId,
    pub generation: u64,
    pub routing: Routing,
    /// The `Features` that the partition uses, as far as this server knows. A script that finds more says
    /// so, and this follows.
    features: AtomicU16,
    pub(in crate::store) executor: Arc<Executor>,
    pub(in crate::store) keys: KeyGroup,
    /// The channel's name and `id` as text, which every call sends.
    channel: Bytes,
    id_text: Bytes,
    /// Set if this handle was made to carry out some rows of an outbox.
    outbox: Option<OutboxHeader>,
}

/// An encoded `OutboxCall`, and the scripts that it is for.
pub(in crate::store) struct OutboxHeader {
    pub scripts: &'static [ScriptInfo],
    pub bytes: Bytes,
}

/// Why a script call on a partition gave no result. With the first three the script did nothing,
/// because the partition or this server's idea of the queue is out of date.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the partition is not set up")]
    Absent,
    #[error("the queue has been deleted")]
    Deleted,
    #[error("the queue is about to be deleted")]
    Sealed,
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Partition {
    pub(in crate::store) fn new(
        executor: Arc<Executor>,
        id: PartitionId,
        definition: &Definition,
    ) -> Self {
        Self {
            keys: executor.names.partition(&id),
            channel: executor.names.shared_channel.clone().into(),
            id_text: id.to_string().into(),
            id,
            generation: definition.generation,
            routing: definition.settings.routing(),
            features: features_of(&definition.settings).0.into(),
            executor,
            outbox: None,
        }
    }

    pub(in crate::store) fn with_outbox(&self, header: OutboxHeader) -> Self {
        Self {
            id: self.id.clone(),
            features: self.features.load(Relaxed).into(),
            executor: self.executor.clone(),
            keys: self.keys.clone(),
            channel: self.channel.clone(),
            id_text: self.id_text.clone(),
            outbox: Some(header),
            ..*self
        }
    }

    pub(in crate::store) fn is_for_outbox(&self) -> bool {
        self.outbox.is_some()
    }

    pub fn shard(&self) -> Shard {
        self.executor.redis.shard(self.keys.slot)
    }

    /// Returns false if it is on a shard of a cluster that has stopped answering.
    pub fn is_responsive(&self) -> bool {
        self.executor.redis.is_responsive(self.keys.slot)
    }

    /// Whether a write spends longer on the way to its replicas than in Redis.
    pub fn has_distant_replicas(&self) -> bool {
        self.executor.redis.has_distant_replicas(self.keys.slot)
    }

    /// Whether its scripts may record who has called them.
    pub fn may_keep_history(&self) -> bool {
        Features(self.features.load(Relaxed)).contains(Features::HISTORY)
    }

    /// Reads numbers from the meta hash without a script. One that is missing reads as 0.
    pub(in crate::store) async fn read_meta<const N: usize>(
        &self,
        fields: [&str; N],
    ) -> Result<[u64; N]> {
        let command = redis::cmd("HMGET").arg(self.keys.key(META)).arg(&fields[..]).to_owned();
        let value = self.executor.redis.send(self.keys.slot, Lane::Admin, &command, "").await?;
        let texts =
            Vec::<Option<String>>::read(value).and_then(|texts| <[_; N]>::try_from(texts).ok());
        Ok(texts
            .ok_or_else(reply::unexpected)?
            .map(|text| text.and_then(|it| it.parse().ok()).unwrap_or(0)))
    }

    pub(in crate::store) async fn run<S: Script>(
        &self,
        script: &S,
    ) -> Result<S::Reply, StoreError> {
        Ok(self.run_with(script, Features::NONE).await?.0)
    }

    /// Runs a script that may start to use some features. It also returns Redis's time during the call.
    pub(in crate::store) async fn run_with<S: Script>(
        &self,
        script: &S,
        starts: Features,
    ) -> Result<(S::Reply, Time), StoreError> {
        self.run_as(&S::INFO, script, starts).await
    }

    /// Like `run_with`, with other options than the script's usual ones.
    pub(in crate::store) async fn run_as<S: Script>(
        &self,
        info: &ScriptInfo,
        script: &S,
        starts: Features,
    ) -> Result<(S::Reply, Time), StoreError> {
        let (started, mut records) = (Instant::now(), Vec::new());
        self.learn(starts);
        loop {
            let command = self.command(info, script, starts, &records);
            let result = self.executor.run(info, self.keys.slot, &command).await?;
            if result.has_forgotten {
                self.executor.warn_of_forgetting(&self.id.queue);
            }
            let busy = match result.status {
                Status::Ok => {
                    let now = result.now;
                    return Ok((result.into_reply::<S>()?, now));
                }
                Status::Again => "the queue is taking back lapsed leases",
                Status::NeedsKeys => {
                    self.learn(Features(result.features.unwrap_or(0)));
                    "the queue uses features that this server does not know"
                }
                Status::NeedsRecords | Status::NeedsOtherRecords => {
                    if result.status == Status::NeedsOtherRecords {
                        records.clear();
                    }
                    packed_records::supply(&self.id, &result.wanted, &mut records);
                    "the queue is busy unpacking messages"
                }
                Status::Absent => return Err(StoreError::Absent),
                Status::Deleted => return Err(StoreError::Deleted),
                Status::Sealed => return Err(StoreError::Sealed),
                Status::Closed => {
                    return Err(Error::Unavailable(TransferPhase::Closed.refusal().into()).into());
                }
                Status::Late => return Err(Error::late_outbox_request().into()),
                // Setting the partition up also brings it from an older format to this one.
                Status::OtherFormat => {
                    let format = StoredFormat::parse(&result.format.unwrap_or_default());
                    format.refuse_if_newer(format_args!("queue {}", self.id.queue))?;
                    return Err(StoreError::Absent);
                }
            };
            if started.elapsed() >= REPEAT_TIMEOUT {
                return Err(Error::Unavailable(busy.into()).into());
            }
        }
    }

    fn learn(&self, features: Features) {
        if features != Features::NONE {
            self.features.fetch_or(features.0 & Features::ALL.0, Relaxed);
        }
    }

    fn command<S: Script>(
        &self,
        info: &ScriptInfo,
        script: &S,
        starts: Features,
        records: &[u8],
    ) -> Cmd {
        let Executor { redis, clock_offset, server_id, .. } = &*self.executor;
        let features = match S::INFO.runner {
            Runner::Setup | Runner::Inspection => Features::ALL,
            _ => Features(self.features.load(Relaxed)),
        };
        let actor = features.contains(Features::HISTORY).then(current_actor).flatten();
        let conditions = redis.conditions(self.keys.slot, info.lane);
        let outbox =
            self.outbox.as_ref().filter(|it| it.scripts.iter().any(|one| one.file == info.file));
        let header = CallHeader {
            generation: self.generation,
            clock_offset: clock_offset.get(),
            server_id: *server_id,
            confirm: conditions.will_wait_for_replicas,
            replicas_are_slow: conditions.replicas_are_slow,
            is_near_cap: conditions.is_near_cap,
            is_direct: self.executor.is_direct,
            partitions: self.routing.partitions as u16,
            index: self.id.index as u16,
            replication_id: redis.own.as_ref().and_then(|own| own.replication_id).unwrap_or(0),
            keys: features.0,
            starts: starts.0,
            actor: actor.map(|name| Bytes::copy_from_slice(name.as_bytes())).unwrap_or_default(),
            channel: self.channel.clone(),
            partition: self.id_text.clone(),
            outbox: outbox.map(|it| it.bytes.clone()).unwrap_or_default(),
            records: Bytes::copy_from_slice(records),
        };
        let mut encoded = Vec::with_capacity(256 + records.len());
        CallHeader::put(&header, &mut encoded);
        bundle::command(info, script, &self.keys, features.keys(), &encoded)
    }
}
