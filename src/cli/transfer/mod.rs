//! `backup`, `restore` and `move`, which work on Redis itself, since the API never shows secrets.

mod backup;
mod partitions;
mod relocate;
mod report;
mod restore;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::output::Output;

/// How many lists of entries may wait between the side that reads and the side that writes.
const BACKLOG: usize = 4;

#[derive(Subcommand)]
pub enum Command {
    /// Write all that a store has to a file, while its servers go on serving
    Backup(backup::Backup),
    /// Fill an empty store from a backup
    Restore(restore::Restore),
    /// Move a store to another Redis, and close the old one
    Move(relocate::Move),
}

impl Command {
    pub async fn run(self, out: Output) -> Result<()> {
        match self {
            Self::Backup(command) => command.run(out).await,
            Self::Restore(command) => command.run(out).await,
            Self::Move(command) => command.run(out).await,
        }
    }
}
