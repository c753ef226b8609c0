//! Redis's append-only files: a base, which is a snapshot, and the increments written since. A manifest
//! lists them.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

/// One script writes far less than this.
const MAX_TORN_BYTES: u64 = 64 << 20;
const END_OF_TRANSACTION: &[u8] = b"*1\r\n$4\r\nEXEC\r\n";

pub const FOLDER: &str = "appendonlydir";
pub const MANIFEST: &str = "appendonly.aof.manifest";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct AofFile {
    pub is_increment: bool,
    /// Bases and increments are each counted from 1.
    pub number: u64,
    pub name: String,
}

impl AofFile {
    /// Reads a name such as `appendonly.aof.3.incr.aof`.
    pub fn named(name: &str) -> Option<Self> {
        let ["appendonly", "aof", number, kind @ ("base" | "incr"), "aof" | "rdb"] =
            name.split('.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self { is_increment: kind == "incr", number: number.parse().ok()?, name: name.into() })
    }
}

pub struct AofFolder(pub PathBuf);

impl AofFolder {
    pub fn inside(data_dir: &Path) -> Self {
        Self(data_dir.join(FOLDER))
    }

    /// Returns `None` if the file is missing.
    pub fn length(&self, name: &str) -> Option<u64> {
        fs::metadata(self.0.join(name)).ok().map(|file| file.len())
    }

    /// Returns the files that are there, oldest first.
    pub fn present(&self) -> Vec<AofFile> {
        let names = self.0.read_dir().into_iter().flatten().flatten().map(|file| file.file_name());
        let mut files: Vec<_> = names.filter_map(|name| AofFile::named(name.to_str()?)).collect();
        files.sort();
        files
    }

    /// Returns the files that Redis would load, oldest first, or `None` if there is no manifest.
    pub fn listed(&self) -> Result<Option<Vec<AofFile>>> {
        const DAMAGED: &str = "the manifest is damaged";
        let manifest = match fs::read_to_string(self.0.join(MANIFEST)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.context("the manifest cannot be read")?,
        };
        ensure!(manifest.ends_with('\n'), DAMAGED);
        let mut files = Vec::new();
        for line in manifest.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["file", name, "seq", _, "type", "b" | "i", ..] => {
                    files.push(AofFile::named(name).context(DAMAGED)?);
                }
                // A rewrite has replaced this file.
                ["file", _, "seq", _, "type", "h", ..] => {}
                _ => bail!(DAMAGED),
            }
        }
        Ok(Some(files))
    }

    pub fn write_manifest(&self, files: &[AofFile]) -> Result<()> {
        let line = |AofFile { is_increment, number, name }: &AofFile| {
            format!("file {name} seq {number} type {}\n", if *is_increment { 'i' } else { 'b' })
        };
        replace_file(&self.0.join(MANIFEST), &files.iter().map(line).collect::<String>())
    }

    /// Makes a folder that does not exist yet, with a copy of `snapshot` as its base.
    pub fn create_from(&self, snapshot: &Path) -> Result<()> {
        let (name, draft) = ("appendonly.aof.1.base.rdb", Self(self.0.with_extension("new")));
        fs::create_dir_all(&draft.0)?;
        copy_file(snapshot, &draft.0.join(name))?;
        draft.write_manifest(AofFile::named(name).as_slice())?;
        Ok(fs::rename(draft.0, &self.0)?)
    }
}

/// Returns the number of bytes, once they are on the disk.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<u64> {
    let bytes = fs::copy(from, to)?;
    File::open(to)?.sync_all()?;
    Ok(bytes)
}

/// After a crash, the file has either its old contents or all of the new.
pub fn replace_file(path: &Path, contents: &str) -> Result<()> {
    let draft = path.with_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(contents.as_bytes())?;
    file.sync_all()?;
    Ok(fs::rename(draft, path)?)
}

/// Cuts off all the writes of a script that a crash has interrupted, and returns their size. It returns `None`, and
/// changes nothing, if more than that follows the last whole write.
pub fn cut_torn_write(program: &Path, path: &Path) -> Result<Option<u64>> {
    let report = run_checker(program, path, &[])?.stdout;
    let whole = String::from_utf8_lossy(&report)
        .rsplit_once("ok_up_to=")
        .and_then(|(_, rest)| rest.split(',').next()?.parse().ok())
        .context("Redis's checker did not say how much of the file is whole")?;
    let (mut file, mut torn) = (File::options().read(true).write(true).open(path)?, Vec::new());
    if file.metadata()?.len() > whole + MAX_TORN_BYTES {
        return Ok(None);
    }
    file.seek(SeekFrom::Start(whole))?;
    file.read_to_end(&mut torn)?;
    if torn.windows(END_OF_TRANSACTION.len()).any(|bytes| bytes == END_OF_TRANSACTION) {
        return Ok(None);
    }
    file.set_len(whole)?;
    Ok(Some(torn.len() as u64))
}

/// Runs Redis's own checker. If it finds a fault, the inner result has its last line.
pub fn check(program: &Path, file: &Path, flags: &[&str]) -> Result<Result<(), String>> {
    let output = run_checker(program, file, flags)?;
    let said = String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or("").into();
    Ok(if output.status.success() { Ok(()) } else { Err(said) })
}

/// The checker is the server program under another name.
fn run_checker(program: &Path, file: &Path, flags: &[&str]) -> io::Result<Output> {
    let is_snapshot = file.extension().is_some_and(|ending| ending == "rdb");
    let mut checker = Command::new(program)
        .arg0(if is_snapshot { "redis-check-rdb" } else { "redis-check-aof" })
        .args(flags)
        .arg(file)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    if let Some(mut answers) = checker.stdin.take() {
        let _ = answers.write_all(b"y\n");
    }
    checker.wait_with_output()
}
