//! Carries out the rows of an outbox table at most once. `lua/features/outbox.lua` says how.

use std::collections::HashMap;

use crate::{
    domain::{
        outbox::{FencingToken, Instants, RowKey},
        time::Time,
    },
    store::{
        calls::partition::{OutboxHeader, Partition, StoreError},
        redis::reply,
        schema::{
            declare::{Binary, Joined, Script, ScriptInfo},
            keys::Features,
            scripts::{
                messages::{
                    Cancel, CancelByTag, CancelIfUid, Hold, Reschedule, Resume, Schedule, Update,
                },
                outbox::{BeginOutbox, LatestInsert, OutboxCall, RowReply},
            },
            stored::outbox::{OutboxKey, OutboxState},
        },
    },
};

/// What a partition knows about an outbox when a request begins.
pub struct Begun {
    /// The rows that it remembers, each with whether it was refused.
    pub rows: HashMap<RowKey, bool>,
    /// When the latest scheduled row was inserted.
    pub previous: Instants,
    pub now: Time,
}

/// Which call is to carry out some rows.
#[derive(Clone, Copy)]
pub enum RowScript<'a> {
    /// For each row, it has the latest insert among the rows up to that one.
    Schedule(&'a [Instants]),
    Cancel,
    CancelByTag,
    Reschedule,
    HoldOrResume,
    Update,
}

impl RowScript<'_> {
    fn parts(self) -> (RowReply, &'static [ScriptInfo]) {
        match self {
            Self::Schedule(_) => (RowReply::Schedule, &[Schedule::INFO]),
            Self::Cancel => (RowReply::Cancel, &[Cancel::INFO, CancelIfUid::INFO]),
            Self::CancelByTag => (RowReply::CancelByTag, &[CancelByTag::INFO]),
            Self::Reschedule => (RowReply::Reschedule, &[Reschedule::INFO]),
            Self::HoldOrResume => (RowReply::Change, &[Hold::INFO, Resume::INFO]),
            Self::Update => (RowReply::Change, &[Update::INFO]),
        }
    }
}

fn write_keys(keys: &[RowKey]) -> Joined<OutboxKey> {
    let number = |key: &RowKey| i128::from(key.seq) << 64 | i128::from(key.created.0);
    Joined::new(keys.iter().map(|key| OutboxKey { key: number(key).to_be_bytes() }))
}

fn read_key(OutboxKey { key }: OutboxKey) -> RowKey {
    let number = i128::from_be_bytes(key);
    RowKey { seq: (number >> 64) as i64, created: Time(number as u64) }
}

impl Partition {
    /// Returns `None` if the token is late.
    pub async fn begin_outbox(
        &self,
        token: &FencingToken,
        forget: &[RowKey],
    ) -> Result<Option<Begun>, StoreError> {
        let FencingToken { ref outbox_id, epoch, call_number } = *token;
        let script = BeginOutbox { outbox_id, epoch, call_number, forget: write_keys(forget) };
        let (Some(bytes), now) = self.run_with(&script, Features::NONE).await? else {
            return Ok(None);
        };
        let state = OutboxState::decode(bytes).ok_or_else(reply::unexpected)?;
        let rows = |keys, is_refused| {
            Joined::<OutboxKey>::from_bytes(keys).map(move |key| (read_key(key), is_refused))
        };
        Ok(Some(Begun {
            rows: rows(state.applied, false).chain(rows(state.refused, true)).collect(),
            previous: Instants { database: state.inserted, redis: state.inserted_here },
            now,
        }))
    }

    /// Returns a handle for one call that carries out these rows, which are in the order of its items. The
    /// request must have begun on this partition.
    pub fn for_rows(&self, token: &FencingToken, script: RowScript, keys: &[RowKey]) -> Self {
        let (reply, scripts) = script.parts();
        let latest = match script {
            RowScript::Schedule(latest) => latest,
            _ => &[],
        };
        let insert =
            |it: &Instants| LatestInsert { inserted: it.database, inserted_here: it.redis };
        let call = OutboxCall {
            epoch: token.epoch,
            call_number: token.call_number,
            reply,
            inserts: Joined::<LatestInsert>::new(latest.iter().map(insert)).into_bytes(),
            outbox_id: token.outbox_id.clone().into(),
            keys: write_keys(keys).into_bytes(),
        };
        self.with_outbox(OutboxHeader { scripts, bytes: OutboxCall::encode(&call).into() })
    }
}
