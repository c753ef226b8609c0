//! `subscribe --exec`: runs a shell command for one message.

use std::{
    collections::BTreeMap,
    fs, io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, ChildStdin, Command},
    time::{sleep, timeout},
};

use crate::{
    Context, Failure,
    cli::output::{self, plain, show},
    proto::Message,
};

/// How long a command has between SIGTERM and SIGKILL.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// A shell that kills a command's process groups if the worker dies, even by SIGKILL. It reads the group's id from
/// a pipe, and then waits for a second line. If the pipe closes instead, the worker is gone.
struct Watchdog(ChildStdin);

impl Watchdog {
    fn start() -> io::Result<Self> {
        let script = r#"
            trap '' HUP INT TERM
            groups() { echo "-$1"; for child in $(cat /proc/"$1"/task/*/children); do groups "$child"; done; }
            read -r shell && ! read -r _ && for group in $(groups "$shell"); do kill -s KILL -- "$group"; done"#;
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", script])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Ok(Self(shell.process_group(0).spawn()?.stdin.ok_or(io::ErrorKind::BrokenPipe)?))
    }

    async fn watch(&mut self, group: Pid) {
        let _ = self.0.write_all(format!("{}\n", group.as_raw_nonzero()).as_bytes()).await;
    }

    async fn dismiss(mut self) {
        let _ = self.0.write_all(b"\n").await;
    }
}

pub struct Exec {
    pub command: String,
    pub give_up_code: Option<u8>,
}

impl Exec {
    pub async fn handle(&self, message: &Message, context: &Context) -> Result<(), Failure> {
        let (cause, gives_up) = match self.run(message, context).await {
            Ok(Some(status)) if status.success() => return Ok(()),
            Ok(Some(status)) => (
                format!("the command failed with {status}"),
                self.give_up_code.is_some_and(|code| status.code() == Some(code.into())),
            ),
            Ok(None) => ("the command was stopped, because its delivery has ended".into(), false),
            Err(error) => (format!("cannot run the command: {error}"), false),
        };
        output::note(&format!("{}: {cause}", plain(&message.id)));
        Err(if gives_up { Failure::dead(cause) } else { Failure::retry(cause) })
    }

    /// Returns how the command ended, or `None` if it had to be stopped.
    async fn run(&self, message: &Message, context: &Context) -> io::Result<Option<ExitStatus>> {
        let mut watchdog = Watchdog::start()?;
        let mut child = Command::new("/bin/sh")
            // The command starts at the first line of input, which is sent once the watchdog knows of it.
            .args(["-c", r#"read -r _ && exec /bin/sh -c "$0""#, &self.command])
            .envs(environment(message))
            .stdin(Stdio::piped())
            // Ctrl-C goes to the terminal's whole process group. A group of its own lets a running
            // command finish.
            .process_group(0)
            .spawn()?;
        let group =
            child.id().and_then(|id| Pid::from_raw(id as i32)).ok_or(io::ErrorKind::NotFound)?;
        watchdog.watch(group).await;
        let input = child.stdin.take();
        // Ignore write errors, because a command need not read its input.
        let feeding = async {
            if let Some(mut input) = input {
                let _ = input.write_all(b"\n").await;
                let _ = input.write_all(&standard_input(message)).await;
            }
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = child.wait() => ended.map(Some),
            never = feeding => never,
            () = context.cancelled() => {
                stop(&mut child, group).await;
                Ok(None)
            }
        };
        watchdog.dismiss().await;
        ended
    }
}

/// Returns the body, or for a digest its key and items as JSON.
fn standard_input(message: &Message) -> Vec<u8> {
    if message.items.is_empty() {
        return message.bytes().into();
    }
    serde_json::json!({ "key": message.digest_key, "items": show::items_json(message) })
        .to_string()
        .into()
}

/// Returns the process groups that `process` and its descendants lead. A program such as `timeout` makes one of its
/// own. Only Linux lists the descendants.
fn groups_under(process: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", process.as_raw_nonzero()))
        .into_iter()
        .flatten()
        .flatten();
    let children: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    let below = children
        .split_whitespace()
        .filter_map(|id| Pid::from_raw(id.parse().ok()?))
        .flat_map(groups_under);
    test_kill_process_group(process).map(|()| process).into_iter().chain(below).collect()
}

/// Asks every process of the command to end, and kills those that are left after `STOP_TIMEOUT`.
async fn stop(shell: &mut Child, group: Pid) {
    let groups = groups_under(group);
    let send = |signal| {
        for &group in &groups {
            let _ = kill_process_group(group, signal);
        }
    };
    send(Signal::TERM);
    let all_ended = async {
        let _ = shell.wait().await;
        while groups.iter().any(|&group| test_kill_process_group(group).is_ok()) {
            sleep(Duration::from_millis(20)).await;
        }
    };
    if timeout(STOP_TIMEOUT, all_ended).await.is_err() {
        send(Signal::KILL);
    }
}

/// Every name has a fixed prefix, so that a header cannot set a variable such as PATH.
fn environment(message: &Message) -> impl Iterator<Item = (String, String)> {
    let headers: BTreeMap<_, _> = message.headers.iter().collect();
    let fields = [
        ("QUEUE", message.queue.clone()),
        ("ID", message.id.clone()),
        ("GROUP", message.group.clone()),
        ("PRIORITY", message.priority.to_string()),
        ("TAGS", serde_json::json!(message.tags).to_string()),
        ("ATTEMPT", message.attempt.to_string()),
        ("DUE_TIME", show::rfc3339(message.due_time).unwrap_or_default()),
        ("HEADERS", serde_json::json!(headers).to_string()),
    ];
    let in_name = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
    let header = move |(name, value): (&String, &String)| {
        (format!("DELAYQ_HEADER_{}", name.chars().map(in_name).collect::<String>()), value.clone())
    };
    let fields = fields.into_iter().map(|(name, value)| (format!("DELAYQ_MESSAGE_{name}"), value));
    fields
        .chain(headers.into_iter().map(header))
        .map(|(name, value)| (name, value.replace('\0', "\u{fffd}")))
}
