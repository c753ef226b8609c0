//! Listings, Purge and Redrive on one partition.

use bytes::Bytes;

use crate::{
    domain::{
        attributes::{GroupName, Tag},
        error::{Error, Result},
        error_summary::ErrorCount,
        message::{Message, State},
        names::MessageId,
        selection::{BulkAction, BulkRequest, Filter, Position},
        time::Time,
    },
    store::{
        calls::partition::{Partition, StoreError},
        redis::reply,
        schema::{
            declare::{Binary, Script, ScriptInfo, WhenFull},
            keys::Features,
            scripts::{
                delivery::unlisted,
                queues::{
                    BulkBegin, BulkByFilter, BulkByIds, BulkOptions, CountErrors, ListMessages,
                    ListedMessage, PatternCount, ScanFilter, ScanIds, ScanPosition,
                },
            },
        },
    },
};

/// Which messages a scan reads next: those in `state` that match `filter`, after a position.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    /// `None` is any state, and needs a filter that is indexed, or `by_record`.
    pub state: Option<State>,
    pub filter: &'a Filter,
    pub after: &'a Position,
    /// It goes through the records in no order, instead of the sorted sets.
    pub by_record: bool,
}

/// A message in a listing.
pub struct Found {
    pub position: Position,
    pub message: Message,
    /// The payload was too large to include, and must be read separately.
    pub payload_omitted: bool,
}

pub struct Listed {
    pub found: Vec<Found>,
    /// The last position that was read, or `None` at the end.
    pub reached: Option<Position>,
}

/// The result of one script call of a Purge or Redrive by filter.
pub struct BulkStep {
    pub count: u64,
    /// It has stopped because the queue is at its capacity.
    pub is_full: bool,
    pub reached: Option<Position>,
}

impl Partition {
    /// Lists up to `limit` messages, and stops after the one that takes it past `max_bytes`. A payload
    /// that alone is larger than that is omitted.
    pub async fn list(
        &self,
        scan: Scan<'_>,
        limit: usize,
        max_bytes: usize,
    ) -> Result<Listed, StoreError> {
        let listing = self.run(&ListMessages { filter: scan.into(), limit, max_bytes }).await?;
        let found = |ListedMessage { position, view, is_payload_omitted }| {
            Ok(Found {
                position: read_position(position)?,
                message: view.into(),
                payload_omitted: is_payload_omitted,
            })
        };
        Ok(Listed {
            found: listing.found.into_iter().map(found).collect::<Result<_>>()?,
            reached: listing.reached.map(read_position).transpose()?,
        })
    }

    /// Also returns the last position that was read, or `None` at the end.
    pub async fn scan_ids(
        &self,
        scan: Scan<'_>,
    ) -> Result<(Vec<MessageId>, Option<Position>), StoreError> {
        let reply = self.run(&ScanIds { filter: scan.into() }).await?;
        Ok((reply.ids, reply.reached.map(read_position).transpose()?))
    }

    /// Counts the errors of the next messages. It also returns the last position that was read, or `None` at the end.
    pub async fn count_errors(
        &self,
        scan: Scan<'_>,
    ) -> Result<(Vec<ErrorCount>, Option<Position>), StoreError> {
        let reply = self.run(&CountErrors { filter: scan.into() }).await?;
        let count =
            |PatternCount { pattern, headline, count }| ErrorCount { pattern, headline, count };
        Ok((
            reply.counts.into_iter().map(count).collect(),
            reply.reached.map(read_position).transpose()?,
        ))
    }

    /// Returns a mark, of at least `minimum`, that tells the stored messages from later ones.
    pub async fn bulk_begin(&self, minimum: Time) -> Result<Time, StoreError> {
        self.run(&BulkBegin { minimum }).await
    }

    /// Purges or redrives the next matches among the messages from before the mark `began`.
    pub async fn bulk_by_filter(
        &self,
        scan: Scan<'_>,
        bulk: &BulkRequest,
        began: Time,
    ) -> Result<BulkStep, StoreError> {
        let script = BulkByFilter { filter: scan.into(), options: bulk.into(), began };
        let step = self.run_bulk(&script, bulk).await?;
        Ok(BulkStep {
            count: step.count,
            is_full: step.is_full,
            reached: step.reached.map(read_position).transpose()?,
        })
    }

    /// Purges or redrives messages by id, and returns for each whether it was affected.
    pub async fn bulk_by_ids(
        &self,
        ids: impl Iterator<Item = &MessageId>,
        bulk: &BulkRequest,
    ) -> Result<Vec<bool>, StoreError> {
        let ids = ids.map(MessageId::as_str).collect();
        let script = BulkByIds { options: bulk.into(), are_done: bulk.selection.is_of_done(), ids };
        let reply = self.run_bulk(&script, bulk).await?;
        if reply.is_full {
            return Err(Error::replay_at_capacity(&self.id.queue).into());
        }
        Ok(unlisted(&reply.skipped, script.ids.0.len()))
    }

    /// Only a replay adds messages, so the other actions run even when Redis is full.
    async fn run_bulk<S: Script>(
        &self,
        script: &S,
        bulk: &BulkRequest,
    ) -> Result<S::Reply, StoreError> {
        let adds = bulk.is_replay() && !bulk.dry_run;
        let when_full = if adds { WhenFull::Refuse } else { WhenFull::Run };
        Ok(self.run_as(&ScriptInfo { when_full, ..S::INFO }, script, Features::NONE).await?.0)
    }
}

impl<'a> From<Scan<'a>> for ScanFilter<'a> {
    fn from(Scan { state, filter, after, by_record }: Scan<'a>) -> Self {
        let after = ScanPosition {
            score: after.score,
            index: after.index,
            member: after.member.clone().into(),
        };
        Self {
            state,
            by_record,
            of_ended: filter.includes_ended && state == Some(State::Cancelled),
            id_prefix: &filter.id_prefix,
            due_after: filter.due_after.unwrap_or_default(),
            due_before: filter.due_before.unwrap_or(Time::LAST),
            group: filter.group.as_ref().map(GroupName::as_str),
            tag: filter.tag.as_ref().map(Tag::as_str),
            error_contains: &filter.error_contains,
            error_pattern: filter.error_pattern.as_deref(),
            after: ScanPosition::encode(&after).into(),
        }
    }
}

impl From<&BulkRequest> for BulkOptions {
    fn from(bulk: &BulkRequest) -> Self {
        let redrive_over = match bulk.action {
            BulkAction::Purge => None,
            BulkAction::Redrive { spread } => Some(spread),
        };
        Self { redrive_over, dry_run: bulk.dry_run }
    }
}

fn read_position(bytes: Bytes) -> Result<Position> {
    let ScanPosition { score, index, member } =
        ScanPosition::decode(bytes).ok_or_else(reply::unexpected)?;
    Ok(Position { score, index, member: member.into() })
}
