//! Checks messages as the server will, and then sends them.

use std::{collections::HashSet, time::SystemTime};

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use serde_json::json;
use tonic::Code;

use super::{Manner, ids::digest};
use crate::{
    Client,
    cli::{
        output::{self, Output, count, counted},
        show,
    },
    domain::{
        error::Quoted,
        limits::{self, MIB},
        message::NewMessage,
        names::QueueName,
        time::{Due, Time},
    },
    proto::{OnConflict, ScheduleBatchRequest, ScheduleRequest, schedule_result},
};

/// What the first reading found.
pub struct Survey {
    total: u64,
    overdue: u64,
    span: Option<(Time, Time)>,
    /// Digests, so that ten million ids fit in memory.
    ids: HashSet<[u8; 16]>,
    now: Time,
    bar: ProgressBar,
}

impl Default for Survey {
    fn default() -> Self {
        let now = Time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64);
        Self {
            total: 0,
            overdue: 0,
            span: None,
            ids: HashSet::new(),
            now,
            bar: output::progress("Checking", None),
        }
    }
}

impl Survey {
    pub fn check(&mut self, request: ScheduleRequest) -> Result<()> {
        let queue = QueueName::new(&request.queue)?;
        let message = NewMessage::try_from(request)?;
        let due = match message.due {
            Due::After(delay) => self.now + delay,
            Due::At(time) | Due::Since(time) => time,
        };
        ensure!(due <= self.now + limits::HORIZON, "{due} is more than 100 years ahead");
        let is_new = self.ids.insert(digest(format!("{queue}/{}", message.id.as_str()).as_bytes()));
        ensure!(is_new, "the id {} comes twice, and one of the two would be lost", message.id);
        self.total += 1;
        self.overdue +=
            u64::from(due <= self.now && !message.origin.is_some_and(|origin| origin.dead));
        self.span =
            Some(self.span.map_or((due, due), |(first, last)| (first.min(due), last.max(due))));
        self.bar.inc(1);
        Ok(())
    }

    /// Ends the first reading.
    pub fn into_intake(self, client: &Client, manner: Manner) -> Intake {
        self.bar.finish_and_clear();
        let Self { total, overdue, span, .. } = self;
        Intake {
            client: client.clone(),
            manner,
            waiting: Vec::new(),
            bytes: 0,
            bar: output::progress("Importing", Some(total)),
            report: Report { total, overdue, span, dry_run: manner.dry_run, ..Report::default() },
        }
    }
}

pub struct Intake {
    client: Client,
    manner: Manner,
    waiting: Vec<ScheduleRequest>,
    bytes: usize,
    bar: ProgressBar,
    pub report: Report,
}

impl Intake {
    /// The message is certainly stored only after the next `flush`.
    pub async fn add(&mut self, request: ScheduleRequest) -> Result<()> {
        // FAIL, since KEEP would bring a dead letter back to life on a second run.
        let on_conflict = if self.manner.replace { OnConflict::Replace } else { OnConflict::Fail };
        self.bytes += prost::Message::encoded_len(&request);
        self.waiting.push(request.with_conflict(on_conflict));
        if self.waiting.len() == limits::BATCH || self.bytes > 4 * MIB {
            self.flush().await?;
        }
        Ok(())
    }

    pub async fn flush(&mut self) -> Result<()> {
        let sent = self.send().await;
        sent.with_context(|| {
            format!(
                "stopped with {} imported; it is safe to run again",
                count(self.report.imported)
            )
        })
    }

    async fn send(&mut self) -> Result<()> {
        let requests = std::mem::take(&mut self.waiting);
        let ids: Vec<_> = requests.iter().map(|request| request.id.clone()).collect();
        let response =
            self.client.delay_queue().schedule_batch(ScheduleBatchRequest { requests }).await?;
        let mut refusal = None;
        for (id, result) in ids.iter().zip(response.into_inner().results) {
            match result.result {
                Some(schedule_result::Result::Response(_)) => self.report.imported += 1,
                Some(schedule_result::Result::Error(error))
                    if error.code == Code::AlreadyExists as i32 =>
                {
                    self.report.kept += 1
                }
                Some(schedule_result::Result::Error(error)) => {
                    refusal = refusal.or(Some((id, error.message)))
                }
                None => bail!("the server gave no result"),
            }
        }
        self.bytes = 0;
        self.bar.inc(ids.len() as u64);
        refusal.map_or(Ok(()), |(id, cause)| bail!("{}: {cause}", Quoted(id)))
    }
}

#[derive(Default)]
pub struct Report {
    dry_run: bool,
    total: u64,
    overdue: u64,
    span: Option<(Time, Time)>,
    imported: u64,
    kept: u64,
    /// How the due times were read, if there was a choice.
    pub reading: String,
    /// `None` if the source is left alone.
    pub removed: Option<u64>,
}

impl Report {
    pub fn print(self, out: Output) -> Result<()> {
        let (first, last) = self.span.map(|(first, last)| (first.into(), last.into())).unzip();
        let object = json!({
            "dry_run": self.dry_run,
            "found": self.total,
            "overdue": self.overdue,
            "first_due_time": show::rfc3339(first),
            "last_due_time": show::rfc3339(last),
            "read_as": self.reading,
            "imported": self.imported,
            "kept": self.kept,
            "removed": self.removed,
        });
        let removed =
            self.removed.map(|removed| match (self.imported + self.kept).saturating_sub(removed) {
                0 => format!("{} from the source", count(removed)),
                rest => format!(
                    "{} from the source; {} changed or went there meanwhile",
                    count(removed),
                    count(rest)
                ),
            });
        let rows = [
            (
                "found",
                format!("{}, {} already due", counted(self.total, "message"), count(self.overdue)),
            ),
            ("read as", self.reading.clone()),
            ("first due", show::time(first)),
            ("last due", show::time(last)),
            (
                "imported",
                if self.dry_run {
                    "nothing: this is a dry run".into()
                } else {
                    count(self.imported)
                },
            ),
            (
                "kept",
                if self.kept > 0 {
                    format!("{} already in the queue", count(self.kept))
                } else {
                    String::new()
                },
            ),
            ("removed", removed.unwrap_or_default()),
        ];
        out.print(&object, || output::fields(&rows))
    }
}
