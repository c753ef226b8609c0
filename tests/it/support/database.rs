//! Starts PostgreSQL, PgBouncer and MariaDB. With `MYSQLD` set to its program, MySQL takes MariaDB's place.

use std::{
    env, fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::Command,
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, MySqlConnection, PgConnection, Row, mysql::MySqlConnectOptions,
    postgres::PgConnectOptions, raw_sql,
};
use tempfile::TempDir;

use super::{
    certificates::Certificates,
    process::{Finished, Process, Signal, free_port, run},
    server::delayq,
    wait::{ms, soon, until_some},
};

pub const DATABASE_PASSWORD: &str = "pa55w0rd";
/// PostgreSQL and PgBouncer refuse to run as root.
const NOBODY: u32 = 65_534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DatabaseKind {
    Postgres,
    PgBouncer,
    MariaDb,
}

/// It has the database `shop`, in which the user `app` may do anything, and `guest` may only connect.
pub struct Database {
    pub kind: DatabaseKind,
    /// The port of PgBouncer, if there is one.
    pub port: u16,
    pub certificates: Certificates,
    server_port: u16,
    server: Process,
    _pooler: Option<Process>,
    folder: TempDir,
}

pub enum Sql {
    Postgres(PgConnection),
    MySql(MySqlConnection),
}

impl Sql {
    pub async fn connect(url: &str) -> sqlx::Result<Self> {
        Ok(match url.starts_with("postgres") {
            true => Self::Postgres(
                url.parse::<PgConnectOptions>()?.extra_float_digits(None).connect().await?,
            ),
            false => Self::MySql(url.parse::<MySqlConnectOptions>()?.connect().await?),
        })
    }

    /// Returns the first column.
    pub async fn try_run(&mut self, sql: &str) -> sqlx::Result<Vec<String>> {
        let sql = raw_sql(AssertSqlSafe(sql.to_owned()));
        Ok(match self {
            Self::Postgres(it) => {
                sql.fetch_all(it).await?.iter().map(|row| row.get_unchecked(0)).collect()
            }
            Self::MySql(it) => {
                sql.fetch_all(it).await?.iter().map(|row| row.get_unchecked(0)).collect()
            }
        })
    }

    pub async fn run(&mut self, sql: &str) -> Vec<String> {
        soon(self.try_run(sql)).await.unwrap()
    }

    /// Inserts rows into the outbox. Each is a method, a space and its request.
    pub async fn insert<S: AsRef<str>>(&mut self, rows: impl IntoIterator<Item = S>) {
        self.run(&insert_statement(rows)).await;
    }
}

pub fn insert_statement<S: AsRef<str>>(rows: impl IntoIterator<Item = S>) -> String {
    let values: Vec<_> = rows
        .into_iter()
        .map(|row| format!("('{}')", row.as_ref().replacen(' ', "', '", 1)))
        .collect();
    format!("INSERT INTO delayq_outbox (method, request) VALUES {}", values.join(","))
}

fn program(name: &str, folder: &TempDir) -> Command {
    let mut command = Command::new(name);
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(folder);
    command
}

/// At its start, a server deletes every temporary table in `TMPDIR`, so no two may share that.
fn mysql_program(name: &str, folder: &TempDir) -> Command {
    let mut command = Command::new(name);
    command.env("TMPDIR", folder.path());
    command
}

fn mysqld(folder: &TempDir) -> Command {
    let mut command = mysql_program(&env::var("MYSQLD").unwrap_or("mariadbd".into()), folder);
    command.args([
        "--no-defaults",
        "--user=root",
        &format!("--datadir={}/data", folder.path().display()),
    ]);
    command
}

async fn initialize(kind: DatabaseKind, folder: &TempDir) {
    let mut command = match kind {
        DatabaseKind::MariaDb if env::var("MYSQLD").is_ok() => mysqld(folder),
        DatabaseKind::MariaDb => mysql_program("mariadb-install-db", folder),
        _ => program("initdb", folder),
    };
    let data = format!("--datadir={}/data", folder.path().display());
    match kind {
        DatabaseKind::MariaDb if env::var("MYSQLD").is_ok() => command.arg("--initialize-insecure"),
        DatabaseKind::MariaDb => command
            .args(["--no-defaults", &data, "--skip-test-db", "--innodb-log-file-size=8M"])
            .arg("--auth-root-authentication-method=normal"),
        _ => command
            .args([
                "data",
                "--no-sync",
                "--encoding=UTF8",
                "--no-locale",
                "--auth-host=scram-sha-256",
            ])
            .args(["--username=app", "--pwfile=password"]),
    };
    run(&mut command).await.ok();
}

fn spawn_server(kind: DatabaseKind, folder: &TempDir, port: u16) -> Process {
    let path = |name| format!("{}/{name}", folder.path().display());
    Process::spawn(&mut match kind {
        DatabaseKind::MariaDb => {
            let mut command = mysqld(folder);
            command.args([
                "--bind-address=127.0.0.1",
                &format!("--port={port}"),
                &format!("--socket={}", path("socket")),
            ]);
            command.args([
                format!("--ssl-cert={}", path("cert")),
                format!("--ssl-key={}", path("key")),
            ]);
            command.args([
                "--loose-mysqlx=OFF",
                "--loose-innodb-log-file-size=8M",
                "--default-time-zone=+09:00",
            ]);
            command
        }
        _ => {
            let mut command = program("postgres", folder);
            command.args([
                "-D",
                "data",
                "-h",
                "127.0.0.1",
                "-p",
                &port.to_string(),
                "-k",
                "",
                "--timezone=Asia/Tokyo",
            ]);
            command.args([
                "--ssl=on",
                &format!("--ssl_cert_file={}", path("cert")),
                &format!("--ssl_key_file={}", path("key")),
            ]);
            command
        }
    })
}

fn spawn_pooler(folder: &TempDir, port: u16, server_port: u16) -> Process {
    let users = format!("\"app\" \"{DATABASE_PASSWORD}\"\n\"guest\" \"{DATABASE_PASSWORD}\"\n");
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={server_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
         unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n\
         server_round_robin = 1\nmin_pool_size = 3\nserver_login_retry = 1\n"
    );
    fs::write(folder.path().join("users"), users).unwrap();
    fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
    Process::spawn(program("pgbouncer", folder).arg("pgbouncer.ini"))
}

impl Database {
    pub async fn start(kind: DatabaseKind) -> Self {
        let (folder, certificates, server_port) =
            (TempDir::new().unwrap(), Certificates::new(), free_port());
        let key = folder.path().join("key");
        fs::write(folder.path().join("password"), DATABASE_PASSWORD).unwrap();
        fs::copy(&certificates.cert, folder.path().join("cert")).unwrap();
        fs::copy(&certificates.key, &key).unwrap();
        fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
        if rustix::process::geteuid().is_root() {
            for path in [folder.path(), &key] {
                std::os::unix::fs::chown(path, Some(NOBODY), None).unwrap();
            }
        }
        initialize(kind, &folder).await;
        let server = spawn_server(kind, &folder, server_port);
        let mut database = Self {
            kind,
            port: server_port,
            certificates,
            server_port,
            server,
            _pooler: None,
            folder,
        };
        database.create_users().await;
        if kind == DatabaseKind::PgBouncer {
            database.port = free_port();
            database._pooler = Some(spawn_pooler(&database.folder, database.port, server_port));
            database.connect().await;
        }
        database
    }

    async fn create_users(&self) {
        let (url, statements) = match self.kind {
            DatabaseKind::MariaDb => (
                format!("mysql://root@localhost?socket={}/socket", self.folder.path().display()),
                format!(
                    "CREATE DATABASE shop; CREATE USER app IDENTIFIED BY '{DATABASE_PASSWORD}'; GRANT ALL ON *.* TO app; \
                     CREATE USER guest IDENTIFIED BY '{DATABASE_PASSWORD}'; GRANT SELECT ON shop.* TO guest"
                ),
            ),
            _ => (
                self.url().replace("/shop", "/postgres"),
                format!("CREATE DATABASE shop; CREATE USER guest PASSWORD '{DATABASE_PASSWORD}'"),
            ),
        };
        let mut sql =
            until_some("the database is ready", async || Sql::connect(&url).await.ok()).await;
        for statement in statements.split(';') {
            sql.run(statement).await;
        }
    }

    pub fn url(&self) -> String {
        let scheme = if self.kind == DatabaseKind::MariaDb { "mysql" } else { "postgres" };
        format!("{scheme}://app:{DATABASE_PASSWORD}@127.0.0.1:{}/shop", self.port)
    }

    pub async fn connect(&self) -> Sql {
        until_some("the database is ready", async || Sql::connect(&self.url()).await.ok()).await
    }

    /// `delayq outbox` with these arguments.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = delayq();
        command.env("DELAYQ_DATABASE", self.url()).arg("outbox").args(arguments);
        command
    }

    pub async fn cli(&self, arguments: &[&str]) -> Finished {
        run(&mut self.command(arguments)).await
    }

    /// Ends the server at once, so that it has to recover at its next start.
    pub fn crash(&mut self) {
        if self.kind == DatabaseKind::MariaDb {
            self.server.kill();
        } else if self.server.exited().is_none() {
            // This signal also ends its other processes.
            self.server.signal(Signal::QUIT);
            while self.server.exited().is_none() {
                std::thread::sleep(ms(10));
            }
        }
    }

    pub async fn restart(&mut self) {
        self.crash();
        self.server = spawn_server(self.kind, &self.folder, self.server_port);
        self.connect().await;
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.crash();
    }
}
