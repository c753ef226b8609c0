//! Reads one partition as the entries of a backup, while servers go on changing it.
//!
//! HSCAN returns every field that is there throughout, and a message keeps its record through any change of state.
//! Only packing moves it elsewhere, so that is paused, and the pages are read before the records. Whatever makes
//! messages, such as a schedule or an outbox, is read before them, and whatever they leave behind is read after.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::{OptionFuture, join};
use redis::Cmd;
use tokio::sync::mpsc;

use super::{messages, others, partition_state};
use crate::{
    domain::{error::Error, time::Time},
    store::{
        backup::entries::{self, Counts, Health, Kind},
        calls::partition::{Partition, StoreError},
        redis::{Lane, reply},
        schema::{
            declare::{Reply, Spread},
            keys::{Features, META},
            scripts::transfer::{
                CountStored, MessageDetails, MessagesRead, PausePacking, QueuedRead, ReadMessages,
                ReadPackedBody, ReadPages, ReadQueued, ReadSchedules,
            },
            stored::{page::PageEntry, push::EndpointPart},
        },
    },
};

type Result<T = ()> = std::result::Result<T, StoreError>;

const SCAN_COUNT: usize = 256;
const PAUSE_RENEWAL: Duration = Duration::from_secs(5);
/// How often the messages are read, if a page is made meanwhile in spite of the pause.
const MAX_TRIES: usize = 3;

/// Counts the entries, and passes them on.
pub struct Output {
    pub sender: mpsc::Sender<Vec<Kind>>,
    pub counts: Counts,
}

impl Output {
    pub async fn send(
        &mut self,
        entries: impl IntoIterator<Item = Kind>,
    ) -> std::result::Result<(), Error> {
        let entries: Vec<_> = entries.into_iter().inspect(|it| self.counts.add_entry(it)).collect();
        let is_taken = entries.is_empty() || self.sender.send(entries).await.is_ok();
        is_taken
            .then_some(())
            .ok_or_else(|| Error::Internal("nothing takes the entries any more".into()))
    }
}

pub async fn read_partition(partition: &Partition, out: &mut Output) -> Result {
    let (stored, now) = partition.run_with(&CountStored {}, Features::NONE).await?;
    let mut reader = Reader { partition, out, now, paused_at: None };
    let uses = |feature| Features(stored.features).contains(feature);
    reader.state(stored.claims_lost_until, uses(Features::PUSH)).await?;
    if stored.schedules > 0 {
        reader.schedules().await?;
    }
    if uses(Features::GROUPS) {
        reader.groups().await?;
    }
    if stored.ended > 0 {
        reader.records(true).await?;
    }
    reader.pending_messages().await?;
    // The partition may have begun to use a feature meanwhile.
    let stored = partition.run(&CountStored {}).await?;
    let uses = |feature| Features(stored.features).contains(feature);
    reader.out.counts.damaged_pages += stored.damaged_pages;
    if uses(Features::DEAD_COPIES) {
        reader.queued(false, others::read_dead_copy).await?;
    }
    if uses(Features::DIGESTS) {
        reader.queued(true, others::read_ended_digest).await?;
    }
    if stored.histories > 0 {
        reader.hash("history", others::read_history).await?;
    }
    if uses(Features::INDEX) {
        reader.hash("ended-tags", others::read_ended_tags).await?;
    }
    Ok(())
}

struct Reader<'a> {
    partition: &'a Partition,
    out: &'a mut Output,
    now: Time,
    /// When the pause of packing was last renewed.
    paused_at: Option<Instant>,
}

fn pairs(rows: Vec<Bytes>) -> impl Iterator<Item = (Bytes, Bytes)> {
    let mut rows = rows.into_iter();
    std::iter::from_fn(move || rows.next().zip(rows.next()))
}

impl Reader<'_> {
    async fn ask<R: Reply>(
        &self,
        name: &str,
        key: &str,
        arguments: impl redis::ToRedisArgs,
    ) -> Result<R> {
        let Partition { executor, keys, .. } = self.partition;
        let mut command = Cmd::new();
        command.arg(name).arg(keys.key(key)).arg(arguments);
        let value = executor.redis.send(keys.slot, Lane::Admin, &command, "").await?;
        Ok(R::read(value).ok_or_else(reply::unexpected)?)
    }

    /// Returns the next fields and values of a hash, or `None` at the end. The cursor starts as `Some("0")`.
    async fn scan(&self, key: &str, cursor: &mut Option<String>) -> Result<Option<Vec<Bytes>>> {
        let Some(from) = cursor.take() else { return Ok(None) };
        let mut parts: Vec<redis::Value> =
            self.ask("HSCAN", key, (from, "COUNT", SCAN_COUNT)).await?;
        let (rows, next) = (parts.pop().and_then(Vec::read), parts.pop().and_then(String::read));
        *cursor = Some(next.ok_or_else(reply::unexpected)?).filter(|next| next != "0");
        Ok(Some(rows.ok_or_else(reply::unexpected)?))
    }

    async fn hash(&mut self, key: &str, read: impl Fn(Bytes, Bytes) -> Option<Kind>) -> Result {
        let mut cursor = Some("0".into());
        while let Some(rows) = self.scan(key, &mut cursor).await? {
            self.out.send(pairs(rows).filter_map(|(id, value)| read(id, value))).await?;
        }
        Ok(())
    }

    async fn state(&mut self, claims_lost_until: Time, has_push: bool) -> Result {
        let (index, claims_lost_until) = (self.partition.id.index as u32, claims_lost_until.0);
        let mut state = entries::Partition { index, claims_lost_until, ..Default::default() };
        let mut cursor = Some("0".into());
        while let Some(rows) = self.scan(META, &mut cursor).await? {
            pairs(rows)
                .for_each(|(field, value)| partition_state::read_field(&mut state, field, value));
        }
        if has_push {
            let stored: Option<Bytes> = self.ask("HGET", "endpoints", EndpointPart::HEALTH).await?;
            state.endpoint_health = stored.and_then(others::read_health);
            self.add_failure("", &mut state.endpoint_health).await?;
        }
        Ok(self.out.send([Kind::Partition(state.into())]).await?)
    }

    async fn add_failure(&self, endpoint: &str, health: &mut Option<Health>) -> Result {
        if let Some(health) = health.as_mut().filter(|it| it.failures > 0 || it.pause > 0) {
            health.error =
                self.ask("HGET", "endpoints", [endpoint, EndpointPart::ERROR].concat()).await?;
            let since: Option<String> = self.ask("ZSCORE", "failing-endpoints", endpoint).await?;
            health.failing_since =
                since.and_then(|score| score.parse::<f64>().ok()).map(|time| time as u64);
        }
        Ok(())
    }

    async fn schedules(&mut self) -> Result {
        let mut after = Bytes::new();
        loop {
            let found = self.partition.run(&ReadSchedules { after: &after }).await?;
            let Some(last) = found.last() else { return Ok(()) };
            after = last.name.clone();
            self.out.send(found.into_iter().map(others::read_schedule)).await?;
        }
    }

    async fn groups(&mut self) -> Result {
        let (mut cursor, now) = (Some("0".into()), self.now);
        while let Some(rows) = self.scan("groups", &mut cursor).await? {
            let mut groups: Vec<_> =
                pairs(rows).filter_map(|it| others::read_group(&it.0, it.1, now)).collect();
            let mut pushing: Vec<_> =
                groups.iter_mut().filter(|it| it.endpoint_health.is_some()).collect();
            let names: Vec<_> = pushing.iter().map(|group| group.name.as_str()).collect();
            if !names.is_empty() {
                let endpoints: Vec<Option<Bytes>> = self.ask("HMGET", "endpoints", names).await?;
                for (group, endpoint) in pushing.iter_mut().zip(endpoints) {
                    group.endpoint = endpoint;
                    self.add_failure(&group.name, &mut group.endpoint_health).await?;
                }
            }
            self.out.send(groups.into_iter().map(|group| Kind::Group(group.into()))).await?;
        }
        Ok(())
    }

    async fn queued(
        &mut self,
        of_digests: bool,
        read: impl Fn(QueuedRead) -> Option<Kind>,
    ) -> Result {
        let (mut after_score, mut member) = (Time(0), Bytes::new());
        loop {
            let found = self
                .partition
                .run(&ReadQueued { of_digests, after_score, after_member: &member })
                .await?;
            let Some(last) = found.last() else { return Ok(()) };
            (after_score, member) = (last.score, last.member.clone());
            self.out.send(found.into_iter().filter_map(&read)).await?;
        }
    }

    /// Packing can be turned on at any time, so it is paused on every partition.
    async fn pending_messages(&mut self) -> Result {
        for _ in 0..MAX_TRIES {
            let last_page = self.partition.run(&PausePacking { is_paused: true }).await?;
            self.paused_at = Some(Instant::now());
            self.pages().await?;
            self.records(false).await?;
            self.paused_at = None;
            if self.partition.run(&PausePacking { is_paused: false }).await? == last_page {
                return Ok(());
            }
        }
        Err(Error::Unavailable(format!(
            "queue {} kept packing messages while they were read; another backup may be running, or the output stalls for over a minute",
            self.partition.id.queue
        ))
        .into())
    }

    async fn renew_pause(&mut self) -> Result {
        if self.paused_at.is_some_and(|at| at.elapsed() > PAUSE_RENEWAL) {
            self.partition.run(&PausePacking { is_paused: true }).await?;
            self.paused_at = Some(Instant::now());
        }
        Ok(())
    }

    async fn pages(&mut self) -> Result {
        let mut cursor = Some(Bytes::new());
        while let Some(after) = cursor {
            let read = self.partition.run(&ReadPages { after: &after }).await?;
            for page in &read.pages {
                match page.decode() {
                    Some(entries) => self.page(entries).await?,
                    None => self.out.counts.damaged_pages += 1,
                }
            }
            self.renew_pause().await?;
            cursor = read.after;
        }
        Ok(())
    }

    async fn page(&mut self, entries: Vec<PageEntry>) -> Result {
        let mut small = Vec::with_capacity(entries.len());
        for PageEntry { id, record } in entries {
            let Some(sequence) = messages::external_sequence(&record) else {
                small.push(Kind::Message(messages::read(id, record, None, self.now)));
                continue;
            };
            // If it has been unpacked meanwhile, it is read with the records.
            if let payload @ Some(_) =
                self.partition.run(&ReadPackedBody { id: &id, sequence }).await?
            {
                let more = MessageDetails { payload, ..MessageDetails::default() };
                self.out
                    .send([Kind::Message(messages::read(id, record, Some(more), self.now))])
                    .await?;
            }
        }
        Ok(self.out.send(small).await?)
    }

    /// Redis reads the next records while these are converted.
    async fn records(&mut self, of_done: bool) -> Result {
        let partition = self.partition;
        let scan = async |cursor: String| {
            partition
                .run(&ReadMessages { of_done, cursor: Some(&cursor), ids: Spread(Vec::new()) })
                .await
        };
        let mut next = Some(scan("0".into()).await?);
        while let Some(mut read) = next {
            let ahead = OptionFuture::from(read.cursor.take().map(scan));
            let (ahead, sent) = join(ahead, self.send_records(read, of_done)).await;
            next = sent.and(ahead.transpose())?;
            self.renew_pause().await?;
        }
        Ok(())
    }

    async fn send_records(&mut self, mut read: MessagesRead, of_done: bool) -> Result {
        loop {
            let (mut details, mut entries, mut left) =
                (read.details.into_iter().peekable(), Vec::new(), Vec::new());
            for (position, (id, value)) in pairs(read.rows).enumerate() {
                match details.next_if(|more| more.position == position) {
                    Some(MessageDetails { state: None, .. }) => left.push(id),
                    None if of_done => entries.extend(others::read_ended(id, &value)),
                    more => entries.push(Kind::Message(messages::read(id, value, more, self.now))),
                }
            }
            self.out.send(entries).await?;
            if left.is_empty() {
                return Ok(());
            }
            read = self
                .partition
                .run(&ReadMessages { of_done, cursor: None, ids: left.iter().collect() })
                .await?;
        }
    }
}
