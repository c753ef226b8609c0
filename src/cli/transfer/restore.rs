//! `restore`: fills an empty store from a backup.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Seek},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio::{sync::mpsc, task::spawn_blocking};

use super::{
    BACKLOG,
    partitions::PartitionArgs,
    report::{self, Progress},
};
use crate::{
    cli::output::{self, Output, counted},
    server::{Risks, StoreArgs},
    store::{
        PartitionCheck, Registry, Repartitioning,
        backup::{
            entries::{Counts, Kind},
            file::{ReadError, Reader},
        },
    },
};

#[derive(Args)]
pub struct Restore {
    /// The backup; - is standard input
    file: PathBuf,

    #[command(flatten)]
    partitions: PartitionArgs,

    #[command(flatten)]
    store: StoreArgs,

    #[command(flatten)]
    risks: Risks,
}

type Input = Reader<Box<dyn Read + Send>>;

impl Restore {
    pub async fn run(self, out: Output) -> Result<()> {
        let changes = self.partitions.changes()?;
        let (input, total) = self.open(&changes).with_context(|| self.unreadable())?;
        let target = self.store.open_target(&self.risks).await?;
        let filled = self.fill(&target.store.registry, input, total, &changes).await;
        target.close().await;
        let counts = filled?;
        if counts.damaged_pages > 0 {
            output::note(&format!(
                "the backup lacks the messages of {}",
                counted(counts.damaged_pages, "damaged page")
            ));
        }
        out.print(&report::to_json(counts), || format!("restored {}", report::describe(counts)))
    }

    fn unreadable(&self) -> String {
        match self.file == Path::new("-") {
            true => "cannot restore from standard input".into(),
            false => format!("cannot restore from {}", self.file.display()),
        }
    }

    /// A file is checked first, and its counts are returned. A pipe can be checked only as it is read.
    fn open(&self, changes: &Repartitioning) -> Result<(Input, Option<Counts>)> {
        if self.file == Path::new("-") {
            ensure!(!io::stdin().is_terminal(), "it is a terminal");
            return Ok((Reader::new(Box::new(io::stdin()) as _)?, None));
        }
        let (mut file, mut total) = (File::open(&self.file)?, None);
        if file.metadata()?.is_file() {
            total = Some(check(Reader::new(&file)?, changes)?);
            file.rewind()?;
        }
        Ok((Reader::new(Box::new(file) as _)?, total))
    }

    async fn fill(
        &self,
        target: &Registry,
        input: Input,
        total: Option<Counts>,
        changes: &Repartitioning,
    ) -> Result<Counts> {
        let (ticket, progress) = (target.begin_filling().await?, Progress::new("Restoring", total));
        let (sender, entries) = mpsc::channel(BACKLOG);
        // This keeps the channel open, so that a failure to read is reported as itself.
        let _sender = sender.clone();
        let reading = spawn_blocking(move || send_blocks(input, &sender));
        let reading = async { reading.await?.with_context(|| self.unreadable()) };
        let filling = async {
            Ok(target.fill(entries, changes, true, |counts| progress.show(counts)).await?)
        };
        match tokio::try_join!(reading, filling) {
            Ok(((), counts)) => Ok(target.open_filled(ticket).await.map(|()| counts)?),
            Err(error) => {
                // The next try removes whatever this cannot.
                let _ = target.give_up_filling(ticket).await;
                Err(error.context(
                    "nothing is restored, and the store stays closed until a restore has finished",
                ))
            }
        }
    }
}

fn check(mut input: Reader<&File>, changes: &Repartitioning) -> Result<Counts> {
    let mut partitions = PartitionCheck::new(changes);
    loop {
        for entry in input.next_block()? {
            partitions.add(&entry)?;
            if let Kind::End(counts) = entry {
                return Ok(counts);
            }
        }
    }
}

/// It stops without an error if the receiver has gone.
fn send_blocks(mut input: Input, sender: &mpsc::Sender<Vec<Kind>>) -> Result<(), ReadError> {
    loop {
        let block = input.next_block()?;
        let is_last = matches!(block.last(), Some(Kind::End(_)));
        if sender.blocking_send(block).is_err() || is_last {
            return Ok(());
        }
    }
}
