//! The two passes of an import: [`Validator`] checks messages as the server will, and [`Importer`]
//! sends them.

use std::{collections::HashSet, time::SystemTime};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use indicatif::ProgressBar;
use tonic::Code;

use super::{ids::digest, options::ImportOptions, report::Report};
use crate::{
    Client,
    cli::output::{self, count},
    domain::{
        error::Quoted,
        limits::{self, MIB},
        message::NewMessage,
        names::QueueName,
        time::{Due, Time},
    },
    proto::{
        OnConflict, ScheduleBatchRequest, ScheduleRequest, State, schedule_request, schedule_result,
    },
};

/// The first pass, which validates every message and gathers the totals for the report.
pub struct Validator {
    total: u64,
    overdue: u64,
    span: Option<(Time, Time)>,
    /// Some message has been delivered, and keeps the rest of its ordered group waiting.
    pub has_first_in_group: bool,
    /// The ids seen so far. They are kept as digests, so that ten million fit in memory.
    ids: HashSet<[u8; 16]>,
    /// The first id that looks like a whole number written with a fraction.
    fractional_id: Option<String>,
    now: Time,
    bar: ProgressBar,
}

impl Default for Validator {
    fn default() -> Self {
        let now = Time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64);
        Self {
            total: 0,
            overdue: 0,
            span: None,
            has_first_in_group: false,
            fractional_id: None,
            ids: HashSet::new(),
            now,
            bar: output::progress("Checking", None),
        }
    }
}

pub fn is_first_in_group(request: &ScheduleRequest) -> bool {
    request.origin.as_ref().is_some_and(|origin| origin.first_in_group)
}

/// Whether `id` is like `1041.0`.
fn is_whole_with_fraction(id: &str) -> bool {
    id.split_once(['.', ',']).is_some_and(|(whole, fraction)| {
        whole.parse::<i128>().is_ok() && ["0", "00"].contains(&fraction)
    })
}

impl Validator {
    pub fn check(&mut self, request: ScheduleRequest) -> Result<()> {
        let queue = QueueName::new(&request.queue)?;
        self.has_first_in_group |= is_first_in_group(&request);
        let message = NewMessage::try_from(request)?;
        let due = match message.due {
            Due::After(delay) => self.now + delay,
            Due::At(time) | Due::Since(time) => time,
        };
        ensure!(due <= self.now + limits::HORIZON, "{due} is more than 100 years ahead");
        let is_new = self.ids.insert(digest(format!("{queue}/{}", message.id.as_str()).as_bytes()));
        ensure!(is_new, "the id {} comes twice, and one of the two would be lost", message.id);
        if self.fractional_id.is_none() && is_whole_with_fraction(message.id.as_str()) {
            self.fractional_id = Some(message.id.as_str().into());
        }
        self.total += 1;
        self.overdue += u64::from(
            due <= self.now
                && !message
                    .origin
                    .is_some_and(|origin| origin.dead || origin.done || origin.remaining.is_some()),
        );
        self.span =
            Some(self.span.map_or((due, due), |(first, last)| (first.min(due), last.max(due))));
        self.bar.inc(1);
        Ok(())
    }

    /// Ends the first pass and starts the second.
    pub fn into_importer(self, client: &Client, options: ImportOptions) -> Importer {
        self.bar.finish_and_clear();
        if let Some(id) = &self.fractional_id {
            output::note(&format!(
                "warning: ids such as {id} are kept as they are, so Cancel must give the fraction too; if a spreadsheet or script added it, export them as text"
            ));
        }
        let Self { total, overdue, span, .. } = self;
        Importer {
            client: client.clone(),
            options,
            pending: Vec::new(),
            bytes: 0,
            match_on: None,
            differing: HashSet::new(),
            bar: output::progress("Importing", Some(total)),
            report: Report { total, overdue, span, dry_run: options.dry_run, ..Report::default() },
        }
    }
}

/// What must be equal, besides the id, for a message in the queue to count as a copy of a source
/// entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MatchOn {
    Body,
    BodyAndDueTime,
}

/// The second pass, which schedules messages in batches and counts the outcomes.
pub struct Importer {
    client: Client,
    options: ImportOptions,
    pending: Vec<ScheduleRequest>,
    bytes: usize,
    /// Set if entries will be removed from their source. An equal id alone does not prove that an
    /// entry was copied, so the stored message is compared too.
    pub match_on: Option<MatchOn>,
    /// Digests of the ids that the queue already held with a different message.
    differing: HashSet<[u8; 16]>,
    bar: ProgressBar,
    pub report: Report,
}

impl Importer {
    /// Adds a message to the current batch. It is only certain to be stored after the next `flush`.
    pub async fn add(&mut self, request: ScheduleRequest) -> Result<()> {
        // Use FAIL, because KEEP would schedule a dead letter again on a second run.
        let on_conflict = if self.options.replace { OnConflict::Replace } else { OnConflict::Fail };
        self.bytes += prost::Message::encoded_len(&request);
        self.pending.push(request.with_conflict(on_conflict));
        if self.pending.len() == limits::BATCH || self.bytes > 4 * MIB {
            self.flush().await?;
        }
        Ok(())
    }

    pub async fn flush(&mut self) -> Result<()> {
        let sent = self.send().await;
        sent.with_context(|| self.progress_context())
    }

    pub fn progress_context(&self) -> String {
        format!("stopped with {} imported; it is safe to run again", count(self.report.imported))
    }

    /// Whether the queue holds the entry that was added under `id`, rather than a different message
    /// with that id.
    pub fn has_copy_of(&self, id: &str) -> bool {
        !self.differing.contains(&digest(id.as_bytes()))
    }

    async fn send(&mut self) -> Result<()> {
        let requests = std::mem::take(&mut self.pending);
        let batch = ScheduleBatchRequest { requests: requests.clone() };
        let response = self.client.delay_queue().schedule_batch(batch).await?;
        let (mut kept, mut first_error) = (Vec::new(), None);
        for (request, result) in requests.iter().zip(response.into_inner().results) {
            match result.result {
                Some(schedule_result::Result::Response(_)) => self.report.imported += 1,
                Some(schedule_result::Result::Error(error))
                    if error.code == Code::AlreadyExists as i32 =>
                {
                    kept.push(request);
                }
                Some(schedule_result::Result::Error(error)) => {
                    first_error = first_error.or(Some((&request.id, error.message)))
                }
                None => bail!("the server gave no result"),
            }
        }
        self.report.kept += kept.len() as u64;
        for some in kept.chunks(32).filter(|_| self.match_on.is_some()) {
            let answers = try_join_all(some.iter().map(|one| self.is_stored(one))).await?;
            let others = some.iter().zip(answers).filter(|(_, is_stored)| !is_stored);
            self.differing.extend(others.map(|(request, _)| digest(request.id.as_bytes())));
        }
        self.report.differing = self.differing.len() as u64;
        self.bytes = 0;
        self.bar.inc(requests.len() as u64);
        first_error.map_or(Ok(()), |(id, cause)| bail!("{}: {cause}", Quoted(id)))
    }

    async fn is_stored(&self, request: &ScheduleRequest) -> Result<bool> {
        let Some(stored) = self.client.get(&request.queue, &request.id).await? else {
            return Ok(false);
        };
        let body = match &request.body {
            Some(schedule_request::Body::Data(data)) => data,
            Some(schedule_request::Body::Text(text)) => text.as_bytes(),
            None => &[],
        };
        // A done or cancelled message keeps its due time, but not its body.
        let ended = matches!(stored.state(), State::Done | State::Cancelled);
        let on_time = request.due == stored.due_time.map(schedule_request::Due::DueTime);
        Ok(match self.match_on {
            Some(MatchOn::Body) => !ended && stored.bytes() == body,
            _ => on_time && (ended || stored.bytes() == body),
        })
    }
}
