//! Runs and supervises the server's own Redis.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
    process::{Child, Command},
    task::{JoinHandle, spawn_blocking},
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    aof::{self, AofFolder},
    config::Fsync,
    data_dir::{DataDir, LOG, SNAPSHOT, SOCKET},
    inventory::Inventory,
};
use crate::store::{OwnRedis, RedisUrl};

const INVENTORY_INTERVAL: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const RESTART_DELAY: Duration = Duration::from_secs(1);

// What Redis logs, before the file's name, when it cannot load an append-only file.
const BAD_FORMAT: &str = "Bad file format reading the append only file";
const ENDS_EARLY: &str = "Unexpected end of file reading the append only file";

/// A Redis child process, which is restarted whenever it exits until `stop` is called.
pub struct LocalRedis {
    pub url: RedisUrl,
    pub state: Arc<OwnRedis>,
    stop: CancellationToken,
    supervisor: JoinHandle<()>,
}

impl LocalRedis {
    /// Returns once Redis has loaded its data.
    pub async fn start(folder: &Path, fsync: Fsync, max_memory: u64) -> Result<Self> {
        let (program, dir) = (find_program()?, DataDir::open(folder)?);
        if dir.path.join(SNAPSHOT).exists() {
            open_snapshot(&program, &dir)?;
        }
        let replication_id =
            matches!(fsync, Fsync::Always).then(|| dir.replication_id()).transpose()?;
        let (url, state) = (
            RedisUrl::unix(dir.socket()?),
            Arc::new(OwnRedis::new(dir.path.clone(), replication_id)),
        );
        let launcher = Launcher { program, dir, fsync, max_memory, state: state.clone() };
        let child = launcher.launch().await?;
        let stop = CancellationToken::new();
        let supervisor = tokio::spawn(launcher.supervise(child, stop.clone()));
        Ok(Self { url, state, stop, supervisor })
    }

    pub async fn stop(self) {
        self.stop.cancel();
        let _ = self.supervisor.await;
    }
}

struct Launcher {
    program: PathBuf,
    dir: DataDir,
    fsync: Fsync,
    max_memory: u64,
    state: Arc<OwnRedis>,
}

impl Launcher {
    async fn supervise(self, mut child: Child, stop: CancellationToken) {
        while let Some(status) = stop.run_until_cancelled(self.watch(&mut child)).await {
            let reason =
                status.map_or_else(|error| error.to_string(), |status| self.explain(status));
            tracing::error!(reason, "Redis stopped; starting it again");
            self.state.record_failure(format!("the server's own Redis stopped: {reason}"));
            child = loop {
                match stop.run_until_cancelled(self.launch()).await {
                    None => return,
                    Some(Ok(child)) => break child,
                    Some(Err(error)) => {
                        let reason = format!("{error:#}");
                        if self.state.recent_failure().as_ref() != Some(&reason) {
                            tracing::error!("{reason}");
                        }
                        self.state.record_failure(reason);
                    }
                }
                stop.run_until_cancelled(sleep(RESTART_DELAY)).await;
            };
        }
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(pid, Signal::TERM);
        }
        if timeout(STOP_TIMEOUT, child.wait()).await.is_err() {
            tracing::error!("Redis did not stop in {STOP_TIMEOUT:?}; killing it");
            let _ = child.kill().await;
        }
        self.update_inventory().await;
    }

    /// Keeps the inventory up to date until Redis exits.
    async fn watch(&self, child: &mut Child) -> io::Result<ExitStatus> {
        let inventory = Inventory::of(&self.dir.path);
        let (mut logged, mut open_file) = (None, inventory.open_file());
        loop {
            if let Ok(exited) = timeout(INVENTORY_INTERVAL, child.wait()).await {
                return exited;
            }
            let is_lost = !self.dir.is_in_place();
            if !self.state.is_folder_lost.swap(is_lost, Relaxed) && is_lost {
                tracing::error!("{}", self.state.lost_folder().unwrap_or_default());
            }
            // Redis goes on appending to a file that a copy has replaced, where nobody will find the writes.
            match (open_file.take(), inventory.open_file()) {
                (Some(before), Some(now)) if before.0 == now.0 && before.1 != now.1 => {
                    tracing::error!(file = now.0, "a file of Redis was replaced; writing it again");
                    self.ask("BGREWRITEAOF").await;
                    open_file = Some(before);
                }
                (before, now) => open_file = now.or(before),
            }
            // Redis still has everything in memory. A loss that is seen only once was the end of a rewrite.
            match (self.update_inventory().await, logged) {
                (Some(loss), Some(false)) => {
                    tracing::error!(loss, "Redis's files have lost data; writing them again");
                    self.ask("BGREWRITEAOF").await;
                    logged = Some(true);
                }
                (Some(_), before) => logged = before.or(Some(false)),
                (None, _) => logged = None,
            }
        }
    }

    /// If the files have lost data, it says what, and leaves the inventory as it is.
    async fn update_inventory(&self) -> Option<String> {
        let (inventory, flush) = (Inventory::of(&self.dir.path), !matches!(self.fsync, Fsync::No));
        let update = move || {
            let loss = inventory.loss();
            if loss.is_none()
                && let Err(error) = inventory.note(flush)
            {
                tracing::debug!(%error, "cannot note the lengths of Redis's files");
            }
            loss
        };
        spawn_blocking(update).await.ok()?
    }

    async fn launch(&self) -> Result<Child> {
        let lock = self.stop_orphaned_redis().await?;
        // Redis would start, and then stop again at its first write.
        if let Some(full) = self.state.full_disk() {
            bail!("the server's own Redis cannot run, because {full}");
        }
        let inventory = Inventory::of(&self.dir.path);
        if let Some(loss) = inventory.loss() {
            let folder = &self.dir.path;
            bail!(
                "the data in {} is not whole: {loss}; restore it, or accept the loss with `delayq repair --data-dir {folder:?}`",
                folder.display()
            );
        } else if AofFolder::inside(&self.dir.path).present().is_empty() {
            inventory.note(false)?;
        }
        let mut started = self.spawn(&lock).await?;
        if started.is_err()
            && let Some(file) = self.torn_file()?
            && let Some(bytes) = self.cut_torn_write(file).await?
        {
            tracing::warn!(bytes, "a write that a crash had interrupted was cut off Redis's file");
            started = self.spawn(&lock).await?;
        }
        let child =
            started.map_err(|status| anyhow!("Redis did not start: {}", self.explain(status)))?;
        let _ = inventory.note(false);
        Ok(child)
    }

    /// Returns once Redis has loaded its data, or has exited.
    async fn spawn(&self, lock: &File) -> Result<Result<Child, ExitStatus>> {
        let log = self.dir.path.join(LOG);
        let _ = fs::rename(&log, log.with_extension("log.1"));
        let spawned = self.command(lock.try_clone()?, File::create(&log)?)?.spawn();
        let mut child =
            spawned.with_context(|| format!("cannot run {}", self.program.display()))?;
        while self.ask("PING").await.as_deref() != Some("+PONG") {
            if let Some(status) = child.try_wait()? {
                return Ok(Err(status));
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(Ok(child))
    }

    /// Returns the last append-only file, if Redis has exited because that ends in the middle of a write.
    fn torn_file(&self) -> Result<Option<PathBuf>> {
        let (files, said) = (AofFolder::inside(&self.dir.path), self.end_of_log());
        let last = files.listed()?.and_then(|mut listed| listed.pop());
        let is_torn = |name: &String| said.contains(&format!("{ENDS_EARLY} {name}"));
        Ok(last.map(|file| file.name).filter(is_torn).map(|name| files.0.join(name)))
    }

    /// Left to itself, Redis would cut off only the unfinished command of a script's writes, and apply the ones
    /// before it at its next start.
    async fn cut_torn_write(&self, file: PathBuf) -> Result<Option<u64>> {
        let (program, inventory) = (self.program.clone(), Inventory::of(&self.dir.path));
        let cut = move || {
            let bytes = aof::cut_torn_write(&program, &file)
                .with_context(|| format!("cannot cut a torn write off {}", file.display()))?;
            inventory.note(true)?;
            Ok(bytes)
        };
        spawn_blocking(cut).await?
    }

    /// Returns the last two lines of Redis's log.
    fn end_of_log(&self) -> String {
        let text = fs::read_to_string(self.dir.path.join(LOG)).unwrap_or_default();
        let lines: Vec<_> = text
            .lines()
            .map(|line| line.split_once(" # ").map_or(line, |it| it.1).trim())
            .filter(|line| !line.is_empty())
            .collect();
        lines[lines.len().saturating_sub(2)..].join(" ")
    }

    /// Says why Redis has exited, in its own words where it left any.
    fn explain(&self, status: ExitStatus) -> String {
        let (folder, log) = (self.dir.path.display(), self.dir.path.join(LOG));
        let said = if status.code().is_some() { self.end_of_log() } else { String::new() };
        match self.state.full_disk() {
            Some(full) => full,
            None if said.contains("AOF write error") => {
                format!("it cannot write to the disk that holds {folder}: {said}")
            }
            None if said.contains(BAD_FORMAT) || said.contains(ENDS_EARLY) => {
                format!(
                    "its append-only file is damaged; `delayq repair --data-dir {:?}` cuts the damage off, and keeps a copy",
                    self.dir.path
                )
            }
            None => format!("{status}; {said} (see {})", log.display()),
        }
    }

    /// Stops a Redis that outlived its server, and returns the lock that it held. Two must never
    /// have the same files open.
    async fn stop_orphaned_redis(&self) -> Result<File> {
        let deadline = Instant::now() + STOP_TIMEOUT;
        loop {
            if let Some(lock) = self.dir.lock_for_redis()? {
                return Ok(lock);
            }
            if Instant::now() > deadline {
                bail!("an earlier Redis still has {} open; stop it first", self.dir.path.display());
            }
            self.ask("SHUTDOWN").await;
            sleep(POLL_INTERVAL).await;
        }
    }

    fn command(&self, lock: File, log: File) -> io::Result<Command> {
        let fsync = match self.fsync {
            Fsync::Always => "always",
            Fsync::Everysec => "everysec",
            Fsync::No => "no",
        };
        let mut command = Command::new(&self.program);
        command
            .current_dir(&self.dir.path)
            .args(["--port", "0", "--unixsocket", SOCKET, "--unixsocketperm", "600"])
            .args(["--appendonly", "yes", "--appendfsync", fsync, "--save", ""])
            .args(["--aof-load-truncated", "no"])
            .args(["--maxmemory", &self.max_memory.to_string(), "--maxmemory-policy", "noeviction"])
            .args(["--pidfile", "redis.pid", "--loglevel", "warning"])
            // Passing the lock as standard input makes Redis and its forks hold it. Redis never
            // reads its input.
            .stdin(lock)
            .stderr(Stdio::from(log.try_clone()?))
            .stdout(log)
            // A process group of its own keeps Ctrl-C from stopping Redis while the server still
            // has claims to release.
            .process_group(0)
            .kill_on_drop(true);
        end_with_parent(&mut command);
        Ok(command)
    }

    /// Sends an inline command, and returns the first five bytes of the reply.
    async fn ask(&self, command: &str) -> Option<String> {
        let asking = async {
            let mut socket = UnixStream::connect(self.dir.socket().ok()?).await.ok()?;
            socket.write_all(format!("{command}\r\n").as_bytes()).await.ok()?;
            let mut reply = [0; 5];
            socket.read_exact(&mut reply).await.ok()?;
            Some(String::from_utf8_lossy(&reply).into_owned())
        };
        timeout(Duration::from_secs(1), asking).await.ok()?
    }
}

/// Redis ignores a snapshot when it keeps append-only files, so this makes the snapshot their base.
fn open_snapshot(program: &Path, dir: &DataDir) -> Result<()> {
    let (snapshot, files) = (dir.path.join(SNAPSHOT), AofFolder::inside(&dir.path));
    if !files.present().is_empty() || Inventory::of(&dir.path).loss().is_some() {
        tracing::warn!(snapshot = %snapshot.display(), "a snapshot is opened only in an empty data folder");
        return Ok(());
    } else if let Err(said) = aof::check(program, &snapshot, &[])? {
        bail!("{} is damaged, or is from a newer Redis: {said}", snapshot.display());
    }
    dir.forget_replication_id()?;
    files.create_from(&snapshot).with_context(|| format!("cannot copy {}", snapshot.display()))?;
    Ok(fs::rename(&snapshot, snapshot.with_extension("rdb.opened"))?)
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn end_with_parent(command: &mut Command) {
    let ask = || Ok(rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?);
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(ask) };
}

#[cfg(not(target_os = "linux"))]
fn end_with_parent(_: &mut Command) {}

fn on_path(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    let found =
        env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    std::path::absolute(found?).ok()
}

pub fn find_program() -> Result<PathBuf> {
    const INSTALL: [(&str, &str); 4] = [
        ("apt-get", "sudo apt-get install redis-server"),
        ("dnf", "sudo dnf install valkey"),
        ("brew", "brew install redis"),
        ("conda", "conda install -c conda-forge redis-server"),
    ];
    on_path("redis-server").or_else(|| on_path("valkey-server")).with_context(|| {
        let here = INSTALL.iter().find(|(manager, _)| on_path(manager).is_some());
        let all = || INSTALL.map(|(_, command)| command).join("` or `");
        format!(
            "neither redis-server nor valkey-server is on PATH; install one with `{}`, or give --redis URL",
            here.map_or_else(all, |(_, command)| (*command).into())
        )
    })
}
