//! Runs a Redis for one test, and sends it commands.

use std::{
    collections::BTreeMap,
    env,
    io::Write,
    path::PathBuf,
    process::Command,
    time::{Instant, UNIX_EPOCH},
};

use redis::{FromRedisValue, RedisResult};
use tempfile::TempDir;

use super::{
    clock::{follow_clock_offset, set_clock_offset},
    links::{Links, Network},
    process::{Process, free_port, in_shell},
    wait::{TEST_TIMEOUT, until},
};

pub struct Redis {
    pub process: Process,
    pub dir: TempDir,
    /// Zero if it has only its Unix socket.
    pub port: u16,
    pub(super) links: Option<Links>,
    options: Vec<String>,
}

pub fn redis_program() -> &'static str {
    let has =
        |name| env::split_paths(&env::var_os("PATH").unwrap()).any(|dir| dir.join(name).is_file());
    if !has("redis-server") && has("valkey-server") { "valkey-server" } else { "redis-server" }
}

fn spawn(dir: &TempDir, options: &[String]) -> Process {
    // It ignores SIGXFSZ, so that `limit_file_size` makes its writes fail instead of killing it.
    let mut command = in_shell("trap '' XFSZ", &Command::new(redis_program()));
    follow_clock_offset(&mut command, dir.path());
    Process::spawn(
        command
            .current_dir(dir)
            .args(["--port", "0", "--unixsocket", "redis.sock", "--save", ""])
            .args(["--appendonly", "yes", "--appendfsync", "no"])
            .args(options),
    )
}

pub fn words(command: &str) -> redis::Cmd {
    redis::Cmd::new().arg(command.split(' ').collect::<Vec<_>>()).to_owned()
}

impl Redis {
    pub async fn start(options: &[&str]) -> Self {
        let (dir, options) =
            (TempDir::new().unwrap(), options.iter().map(|&it| it.into()).collect::<Vec<_>>());
        let redis = Self { process: spawn(&dir, &options), dir, port: 0, links: None, options };
        redis.ready().await;
        redis
    }

    /// Starts a Redis that also listens on loopback, and that begins replication without delay.
    pub async fn with_port(options: &[&str]) -> Self {
        let port = free_port();
        let number = port.to_string();
        let own = ["--port", &number, "--bind", "127.0.0.1", "--repl-diskless-sync-delay", "0"];
        let mut redis = Self::start(&[&own, options].concat()).await;
        redis.port = port;
        redis
    }

    /// Starts a node of a topology. `bus` is its port for the other nodes, if it is part of a cluster.
    pub async fn node(network: Network, bus: Option<u16>, options: &[&str]) -> Self {
        let mut redis = Self::with_port(options).await;
        if network == Network::Direct {
            return redis;
        }
        let mut links = Links::new();
        redis.port = links.proxy(redis.port).await;
        let mut more = format!("--bind-source-addr {}", links.source());
        let kind = if bus.is_some() { "cluster" } else { "replica" };
        more += &format!(" --{kind}-announce-ip 127.0.0.1 --{kind}-announce-port {}", redis.port);
        if let Some(bus) = bus {
            more += &format!(" --cluster-announce-bus-port {}", links.proxy(bus).await);
        }
        redis.options.extend(more.split(' ').map(String::from));
        redis.links = Some(links);
        redis.restart().await;
        redis
    }

    /// Starts a Redis whose clock `set_clock` can step.
    /// Starts one whose clock is this many seconds into the year 2100, which is when fixtures are written and opened.
    pub async fn in_2100(seconds: i64) -> Self {
        let redis = Self::with_fake_clock().await;
        redis.move_into_2100(seconds);
        redis
    }

    pub fn move_into_2100(&self, seconds: i64) {
        self.set_clock(
            4_102_444_800 + seconds - std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64,
        );
    }

    pub async fn with_fake_clock() -> Self {
        let mut redis = Self::start(&[]).await;
        redis.set_clock(0);
        redis.restart().await;
        redis
    }

    /// Sets how many seconds its clock is ahead of the real one.
    pub fn set_clock(&self, offset: i64) {
        set_clock_offset(self.dir.path(), offset);
        // Valkey can show the earlier time for a moment longer.
        let started = Instant::now();
        while let Ok((seconds, micros)) = self.query::<(i64, f64)>(redis::cmd("TIME")) {
            let ours = UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
            if ((seconds - offset) as f64 + micros / 1e6 - ours).abs() < 0.5 {
                return;
            }
            assert!(started.elapsed() < TEST_TIMEOUT, "Redis's clock has not stepped");
        }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn says(&self, command: &str, part: &str) -> bool {
        self.query::<String>(words(command)).is_ok_and(|reply| reply.contains(part))
    }

    pub fn is_primary(&self) -> bool {
        self.says("INFO replication", "role:master")
    }

    pub async fn restart(&mut self) {
        self.process.kill();
        self.process = spawn(&self.dir, &self.options);
        self.ready().await;
    }

    /// Restarts it as a power cut would, with only the first `length` bytes of its append-only file.
    pub async fn restart_from(&mut self, length: u64) {
        self.process.kill();
        let file = std::fs::File::options().write(true).open(append_only_file(self.dir.path()));
        file.unwrap().set_len(length).unwrap();
        self.restart().await;
    }

    /// Waits until it has rewritten its append-only file since it started.
    pub async fn until_rewritten(&self) {
        until("Redis has rewritten its file", async || {
            self.info("aof_rewrites") > 0
                && self.info("aof_rewrite_in_progress") == 0
                && self.says("INFO persistence", "aof_last_bgrewrite_status:ok")
        })
        .await;
    }

    /// Returns the length of the file that it appends to, once the rewrite that a server asks for has ended.
    pub async fn file_length(&self) -> u64 {
        self.until_rewritten().await;
        append_only_file(self.dir.path()).metadata().unwrap().len()
    }

    async fn ready(&self) {
        until("Redis answers", async || match self.query::<()>(redis::cmd("PING")) {
            Ok(()) => true,
            Err(error) => error.code() == Some("NOAUTH"),
        })
        .await;
    }

    pub fn socket(&self) -> PathBuf {
        self.dir.path().join("redis.sock")
    }

    pub fn url(&self) -> String {
        format!("redis+unix://{}", self.socket().display())
    }

    pub fn connect(&self) -> redis::Connection {
        redis::Client::open(self.url()).unwrap().get_connection().unwrap()
    }

    /// Returns a dump of each key.
    pub fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        let keys: Vec<String> = self.ask("KEYS *");
        let dump = |key| self.query(redis::cmd("DUMP").arg(key)).unwrap();
        keys.iter().map(|key| (key.clone(), dump(key))).collect()
    }

    pub fn query<T: FromRedisValue>(
        &self,
        command: impl std::borrow::Borrow<redis::Cmd>,
    ) -> RedisResult<T> {
        let mut connection =
            redis::Client::open(self.url())?.get_connection_with_timeout(TEST_TIMEOUT)?;
        connection.set_read_timeout(Some(TEST_TIMEOUT))?;
        command.borrow().query(&mut connection)
    }

    /// Runs a command whose words have no spaces in them.
    pub fn ask<T: FromRedisValue>(&self, command: &str) -> T {
        self.query(words(command)).unwrap()
    }

    /// Replaces a field of a hash with what `change` makes of it.
    pub fn edit(&self, key: &str, field: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut value: Vec<u8> = self.ask(&format!("HGET {key} {field}"));
        change(&mut value);
        self.query::<()>(redis::cmd("HSET").arg(key).arg(field).arg(value)).unwrap();
    }

    pub fn info(&self, field: &str) -> u64 {
        self.ask::<redis::InfoDict>("INFO").get(field).unwrap()
    }

    pub fn calls(&self, command: &str) -> u64 {
        let stats: String = self
            .ask::<redis::InfoDict>("INFO commandstats")
            .get(&format!("cmdstat_{command}"))
            .unwrap();
        stats.split(['=', ',']).nth(1).unwrap().parse().unwrap()
    }

    /// Returns each command that runs during `work`, also those of scripts, as `MONITOR` prints it.
    pub async fn commands_during(&self, work: impl Future<Output = ()>) -> Vec<String> {
        let mut monitor = self.connect();
        words("MONITOR").exec(&mut monitor).unwrap();
        work.await;
        self.ask::<()>("ECHO end-of-work");
        let next = || String::from_redis_value(monitor.recv_response().unwrap()).unwrap();
        std::iter::repeat_with(next).take_while(|line| !line.contains("end-of-work")).collect()
    }

    /// The keys of the queue `q` besides its meta hash.
    pub fn data_keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = self.ask("KEYS delayq:{q/*");
        keys.retain(|key| !key.ends_with(":meta"));
        keys
    }
}

/// Ends the file of a stopped Redis in the middle of a script's writes, the first of which deletes everything.
pub fn append_torn_write(folder: &std::path::Path) {
    let mut file = std::fs::File::options().append(true).open(append_only_file(folder)).unwrap();
    file.write_all(b"*1\r\n$5\r\nMULTI\r\n*1\r\n$8\r\nFLUSHALL\r\n*3\r\n$4\r\nHSET\r\n$9").unwrap();
}

/// The file that the Redis in `folder` is appending its writes to.
pub fn append_only_file(folder: &std::path::Path) -> PathBuf {
    let folder = folder.join("appendonlydir");
    let manifest = std::fs::read_to_string(folder.join("appendonly.aof.manifest")).unwrap();
    folder.join(manifest.lines().last().unwrap().split(' ').nth(1).unwrap())
}
