//! `backup`: writes a store to a file or a pipe.

use std::{
    fs::{self, File, Permissions},
    io::{self, IsTerminal, Read, Seek, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio::{sync::mpsc, task::spawn_blocking};

use super::{
    BACKLOG,
    report::{self, Progress},
};
use crate::{
    cli::output::{self, Output, counted},
    server::StoreArgs,
    store::{
        Registry,
        backup::{
            entries::{Counts, Kind},
            file::{MAGIC, Reader, Writer},
        },
    },
};

#[derive(Args)]
pub struct Backup {
    /// The file, which replaces an earlier backup only once it is whole; - is standard output
    file: PathBuf,

    #[command(flatten)]
    store: StoreArgs,
}

impl Backup {
    pub async fn run(self, out: Output) -> Result<()> {
        let source = self.store.open_existing().await?;
        let registry = &source.store.registry;
        let written = async {
            let is_moved = check(registry).await?;
            anyhow::Ok((self.write(registry).await?, is_moved))
        }
        .await;
        source.close().await;
        let ((counts, bytes), is_moved) = written?;
        let mut object = report::to_json(counts);
        object["bytes"] = bytes.into();
        let text =
            || format!("backed up {}, in {}", report::describe(counts), counted(bytes, "byte"));
        match self.file == Path::new("-") {
            true => output::note(&if out.json { output::json_line(&object) } else { text() }),
            false => out.print(&object, text)?,
        }
        ensure!(
            counts.damaged_pages == 0,
            "the backup lacks the messages of {}; `delayq doctor` names the queue",
            counted(counts.damaged_pages, "damaged page")
        );
        ensure!(
            !is_moved,
            "the file is written, but this store has been moved, so it lacks all that has happened since"
        );
        Ok(())
    }

    /// Returns the counts and the size.
    async fn write(&self, registry: &Registry) -> Result<(Counts, u64)> {
        let path = &self.file;
        let cannot_write = || format!("cannot write {}", path.display());
        if path == Path::new("-") {
            ensure!(
                !io::stdout().is_terminal(),
                "a backup is not text, so name a file or redirect standard output"
            );
            return stream(registry, io::stdout(), "cannot write to standard output".into()).await;
        } else if path.metadata().is_ok_and(|found| !found.is_file()) {
            let device = File::options().write(true).open(path).with_context(cannot_write)?;
            return stream(registry, device, cannot_write()).await;
        }
        let mut partial = PartialFile::create(path).with_context(cannot_write)?;
        let (counts, bytes) = stream(registry, partial.file.try_clone()?, cannot_write()).await?;
        partial.keep(counts).with_context(cannot_write)?;
        Ok((counts, bytes))
    }
}

/// Returns whether this is the old copy of a moved store, which a nightly job may still name.
async fn check(registry: &Registry) -> Result<bool> {
    registry.check_is_whole().await?;
    let is_moved = registry.is_moved().await?;
    ensure!(
        !is_moved || registry.inventory().await?.counts.queues > 0,
        "this store has been moved and then deleted; back up the new one"
    );
    Ok(is_moved)
}

async fn stream(
    registry: &Registry,
    to: impl Write + Send + 'static,
    failure: String,
) -> Result<(Counts, u64)> {
    let progress = Progress::new("Backing up", Some(registry.inventory().await?.counts));
    let (sender, mut read) = mpsc::channel::<Vec<Kind>>(BACKLOG);
    let (to_writer, mut to_write) = mpsc::channel::<Vec<Kind>>(BACKLOG);
    let writing = spawn_blocking(move || {
        let mut writer = Writer::new(to)?;
        while let Some(entries) = to_write.blocking_recv() {
            entries.into_iter().try_for_each(|entry| writer.add(entry))?;
        }
        writer.finish()
    });
    let counting = async move {
        let mut counts = Counts::default();
        while let Some(entries) = read.recv().await {
            entries.iter().for_each(|entry| counts.add_entry(entry));
            progress.show(counts);
            if to_writer.send(entries).await.is_err() {
                break;
            }
        }
    };
    let (counts, ()) = tokio::join!(registry.read_all(sender), counting);
    // If the writer has failed, the reader fails because of that.
    let bytes = writing.await?.context(failure)?;
    Ok((counts?, bytes))
}

/// A backup that is being written beside its path. It is removed unless it is kept, and the next backup overwrites
/// one that a kill has left.
struct PartialFile {
    file: File,
    path: PathBuf,
    final_path: PathBuf,
    is_kept: bool,
}

impl PartialFile {
    fn create(final_path: &Path) -> Result<Self> {
        let final_path = final_path.canonicalize().unwrap_or_else(|_| final_path.into());
        if let Ok(old) = File::open(&final_path) {
            let mut start = Vec::new();
            old.take(MAGIC.len() as u64).read_to_end(&mut start)?;
            ensure!(MAGIC.starts_with(&start), "it exists, and is not a backup");
        }
        let path = final_path.with_added_extension("partial");
        let no_links = rustix::fs::OFlags::NOFOLLOW.bits() as i32;
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .custom_flags(no_links)
            .open(&path)?;
        ensure!(file.try_lock().is_ok(), "another backup is writing it");
        file.set_permissions(Permissions::from_mode(0o600))?;
        file.set_len(0)?;
        Ok(Self { file, path, final_path, is_kept: false })
    }

    /// Reads the file back, and puts it in its place.
    fn keep(&mut self, counts: Counts) -> Result<()> {
        self.file.sync_all()?;
        self.file.rewind()?;
        let read_back =
            Reader::new(&self.file).and_then(Reader::verify).context("it does not read back")?;
        ensure!(read_back == counts, "it reads back with other counts");
        fs::rename(&self.path, &self.final_path)?;
        self.is_kept = true;
        let folder = std::path::absolute(&self.final_path)?.with_file_name("");
        Ok(File::open(folder)?.sync_all()?)
    }
}

impl Drop for PartialFile {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = fs::remove_file(&self.path);
        }
    }
}
