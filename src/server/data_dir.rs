//! The data folder of the Redis that the server runs itself. Only its owner can read it, and only
//! one server can use it at a time.

use std::{
    env,
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    os::{
        fd::AsRawFd,
        unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

pub const SOCKET: &str = "redis.sock";
pub const LOG: &str = "redis.log";
pub const SNAPSHOT: &str = "dump.rdb";
const SERVER_LOCK: &str = "delayq.lock";
const REDIS_LOCK: &str = "redis.lock";
const REPLICATION_ID: &str = "history";

/// The longest path that fits in a Unix socket address on every system.
const MAX_SOCKET_PATH_BYTES: usize = 103;

/// An open data folder, which is locked against other servers until it is dropped.
pub struct DataDir {
    pub path: PathBuf,
    handle: File,
    lock: File,
}

impl DataDir {
    pub fn default_path() -> Result<PathBuf> {
        let base =
            env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let inside_home =
            if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
        let base = base.or_else(|| env::home_dir().map(|home| home.join(inside_home)));
        Ok(base.context("there is no home folder; give --data-dir or --redis")?.join("delayq"))
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::try_open(path)
            .with_context(|| format!("cannot use the data folder {}", path.display()))
    }

    /// Returns a handle that holds no lock if a server is using the folder, and otherwise `None`.
    pub fn if_in_use(path: &Path) -> Result<Option<Self>> {
        let lock = path.join(SERVER_LOCK);
        let opening = || {
            if !lock.try_exists()? || try_lock(&lock)?.is_some() {
                return anyhow::Ok(None);
            }
            Ok(Some(Self {
                path: path.canonicalize()?,
                handle: File::open(path)?,
                lock: File::open(&lock)?,
            }))
        };
        opening().with_context(|| format!("cannot use the data folder {}", path.display()))
    }

    pub fn has_been_used(path: &Path) -> bool {
        [SERVER_LOCK, SNAPSHOT, super::aof::FOLDER].iter().any(|name| path.join(name).exists())
    }

    fn try_open(path: &Path) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let path = path.canonicalize()?;
        if path.metadata()?.permissions().mode() & 0o077 != 0 {
            ensure!(
                path.join(SERVER_LOCK).exists()
                    || path.read_dir()?.flatten().all(|file| file.file_name() == SNAPSHOT),
                "other users can read it, and it holds other files; name a new or empty folder"
            );
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
        }
        let Some(lock) = try_lock(&path.join(SERVER_LOCK))? else {
            bail!("another delayq is using it; stop that one, or give another --data-dir");
        };
        Ok(Self { handle: File::open(&path)?, path, lock })
    }

    /// Whether the folder that was opened is still at its path, and has not been emptied.
    pub fn is_in_place(&self) -> bool {
        let inodes = [self.lock.metadata(), self.path.join(SERVER_LOCK).metadata()];
        matches!(inodes.map(|file| file.map(|it| it.ino())), [Ok(held), Ok(found)] if held == found)
    }

    /// Takes the lock that Redis holds while it runs. Returns `None` if an earlier Redis still
    /// holds it.
    pub fn lock_for_redis(&self) -> Result<Option<File>> {
        try_lock(&self.path.join(REDIS_LOCK))
    }

    /// Returns a number that stands in for Redis's replication id. It stays the same until its file is
    /// emptied or copied, either of which says that the data may have lost its latest writes.
    pub fn replication_id(&self) -> Result<u32> {
        let path = self.path.join(REPLICATION_ID);
        if fs::read(&path).unwrap_or_default().is_empty() {
            fs::write(&path, fastrand::u32(..).to_string())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        // No copy can keep the time of a file's last change, so a restored backup gets another number.
        let changed = path.metadata().map(|file| (file.ctime(), file.ctime_nsec()))?;
        Ok(crc32fast::hash(format!("{changed:?}").as_bytes()).max(1))
    }

    pub fn forget_replication_id(&self) -> Result<()> {
        Ok(fs::write(self.path.join(REPLICATION_ID), "")?)
    }

    /// The path of Redis's socket. On Linux, a path that is too long is shortened by going through
    /// the folder's file descriptor.
    pub fn socket(&self) -> Result<PathBuf> {
        let socket = self.path.join(SOCKET);
        if socket.as_os_str().len() <= MAX_SOCKET_PATH_BYTES {
            return Ok(socket);
        }
        ensure!(
            cfg!(target_os = "linux"),
            "the path {} is too long for a socket; give a shorter --data-dir",
            self.path.display()
        );
        Ok(format!("/proc/self/fd/{}/{SOCKET}", self.handle.as_raw_fd()).into())
    }
}

fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = File::options().create(true).read(true).append(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
