//! `import zset`: imports a sorted set whose scores are due times. The Redisson import shares its
//! two passes.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use jiff::{Timestamp, tz::TimeZone};

use super::{
    ids,
    importer::{Importer, MatchOn, Validator},
    options::FromRedis,
    report::Report,
    source::{Cursor, ScoredMember, Source},
    units::Unit,
};
use crate::{
    Client,
    cli::args::due::wire_time,
    domain::error::Quoted,
    domain::local_time,
    proto::{Origin, ScheduleRequest, schedule_request::Due},
};

#[derive(Args)]
pub struct Zset {
    #[command(flatten)]
    from: FromRedis,

    /// The sorted set
    #[arg(long)]
    key: String,

    /// What the scores count [default: detected from their size]
    #[arg(long)]
    unit: Option<Unit>,

    /// The time zone that .NET ticks were taken in, such as Asia/Shanghai or UTC
    #[arg(long, value_parser = local_time::zone, allow_hyphen_values = true)]
    zone: Option<TimeZone>,

    /// Take the id from this field of a JSON member, such as order.id
    #[arg(long, value_name = "FIELD")]
    id_field: Option<String>,
}

impl Zset {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let source = self.from.connect().await?;
        let exists = key_exists(&source, &self.key, "zset").await?;
        ensure!(
            exists,
            "there is no key {}; check the name and the database number",
            Quoted(&self.key)
        );
        let lowest =
            source.next_scored(&self.key, &mut Cursor::default()).await?.into_iter().next();
        let unit = match (self.unit, lowest) {
            (None, Some(lowest)) => {
                Unit::detect(lowest.score).with_context(|| rejection_context(&lowest.member))?
            }
            (given, _) => given.unwrap_or(Unit::Seconds),
        };
        ensure!(
            self.zone.is_none() || unit == Unit::Ticks,
            "the scores are {} since 1970, which --zone does not apply to",
            unit.name()
        );
        let convert = |entry: &ScoredMember| {
            let id = ids::from_value(&entry.member, self.id_field.as_deref())?;
            let request = imported_request(
                &self.from.queue,
                id,
                unit.instant(entry.score, self.zone.as_ref())?,
            );
            Ok(match ids::as_text(&entry.member) {
                Some(text) => request.with_text(text),
                None => request.with_data(entry.member.clone()),
            })
        };
        let mut validator = Validator::default();
        check(&source, &self.key, &convert, &mut validator).await?;
        let mut importer = validator.into_importer(client, self.from.options);
        importer.report.read_as = unit.name().into();
        if !self.from.options.dry_run {
            copy(&source, &self.key, &convert, &mut importer, self.from.remove).await?;
        }
        Ok(importer.report)
    }
}

/// Builds a request with an origin, which makes the server keep its due time even if that has
/// passed.
pub fn imported_request(queue: &str, id: String, due: Timestamp) -> ScheduleRequest {
    let (due, origin) = (Some(Due::DueTime(wire_time(due))), Some(Origin::default()));
    ScheduleRequest { queue: queue.into(), id, due, origin, ..ScheduleRequest::default() }
}

pub fn rejection_context(member: &[u8]) -> String {
    format!("nothing is imported, because of {}", Quoted(&String::from_utf8_lossy(member)))
}

/// Whether `key` exists. It fails if the key has a type other than `kind`.
pub async fn key_exists(source: &Source, key: &str, kind: &str) -> Result<bool> {
    match source.kind(key).await?.as_str() {
        "none" => Ok(false),
        found if found == kind => Ok(true),
        found => bail!("key {} is a {found}, not a {kind}", Quoted(key)),
    }
}

type Convert<'a> = &'a dyn Fn(&ScoredMember) -> Result<ScheduleRequest>;

/// The first pass: validates every member.
pub async fn check(
    source: &Source,
    key: &str,
    convert: Convert<'_>,
    validator: &mut Validator,
) -> Result<()> {
    let mut cursor = Cursor::default();
    while let page @ [_, ..] = source.next_scored(key, &mut cursor).await?.as_slice() {
        for entry in page {
            convert(entry)
                .and_then(|request| validator.check(request))
                .with_context(|| rejection_context(&entry.member))?;
        }
    }
    Ok(())
}

/// The second pass: schedules the members page by page. With `remove`, it removes each page from
/// the source once the server has accepted it.
pub async fn copy(
    source: &Source,
    key: &str,
    convert: Convert<'_>,
    importer: &mut Importer,
    remove: bool,
) -> Result<()> {
    importer.match_on = remove.then_some(MatchOn::BodyAndDueTime);
    let mut cursor = Cursor::default();
    loop {
        let page = source
            .next_scored(key, &mut cursor)
            .await
            .with_context(|| importer.progress_context())?;
        if page.is_empty() {
            return Ok(());
        }
        let mut sent = Vec::new();
        for entry in page {
            let request =
                convert(&entry).context("an entry that came during the import is not valid")?;
            sent.push((request.id.clone(), entry));
            importer.add(request).await?;
        }
        importer.flush().await?;
        if remove {
            let copied =
                sent.iter().filter(|(id, _)| importer.has_copy_of(id)).map(|(_, entry)| entry);
            let removed = source
                .remove_scored(key, copied)
                .await
                .with_context(|| importer.progress_context())?;
            *importer.report.removed.get_or_insert(0) += removed;
        }
    }
}
