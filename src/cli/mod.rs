//! Parses the `delayq` command line and runs the chosen command.

mod apply;
pub mod args;
mod bench;
pub mod commands;
mod import;
mod output;
mod signals;
mod transfer;

use std::{io, io::Write, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind};
use tokio::runtime;

use self::{
    args::remote::Remote,
    commands::{
        advance, audit, bulk, doctor, edit, erase, export, groups, history, listing, messages,
        outbox, queues, recurring, single, subscribe,
    },
    output::ClosedPipe,
    signals::shutdown_on_signal,
};
use crate::{server, server::LogFormat};

/// A delay queue as a gRPC service, on Redis sorted sets.
#[derive(Parser)]
#[command(name = "delayq", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    remote: Remote,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Box<server::Config>),
    #[command(flatten)]
    Call(Box<Call>),
    /// Carry out the calls that an application has written to a table in its own transactions
    #[command(subcommand)]
    Outbox(outbox::Command),
    #[command(flatten)]
    Transfer(Box<transfer::Command>),
    /// Repair the data of the server's own Redis after a power cut, and keep a copy
    Repair(commands::repair::Repair),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

// The commands that call a server.
#[derive(Subcommand)]
enum Call {
    /// Store a message until it is due
    Schedule(messages::Schedule),
    /// Remove messages, and say whether a subscriber may have seen them
    Cancel(messages::Cancel),
    /// Move a scheduled message to another time
    Reschedule(single::Reschedule),
    /// Change the body or the headers of a message that is scheduled, held or dead
    Edit(edit::Edit),
    /// Stop a message's countdown
    Hold(single::Target),
    /// Restart a held message's countdown; `queue resume` is for a paused queue
    Resume(single::Target),
    /// Show a message without consuming it
    Get(single::Target),
    /// Show what has happened under an id, as a timeline
    History(history::History),
    /// Look for an id or a tag in every queue
    Find(history::Find),
    /// Receive messages as they fall due, and print them or run a command on each
    Subscribe(subscribe::Subscribe),
    /// List messages without consuming them
    List(listing::List),
    /// Show how many messages fall due when
    Forecast(listing::Forecast),
    /// Remove messages in bulk
    Purge(bulk::Purge),
    /// Remove all that is stored about the messages with a tag, their histories included
    Erase(erase::Erase),
    /// Schedule dead letters again
    Redrive(bulk::Redrive),
    /// Send done messages again, on a queue that has --keep-done-bodies
    Replay(bulk::Replay),
    /// List, show, create, change, pause and delete queues
    #[command(subcommand, alias = "queues")]
    Queue(queues::Command),
    /// List a queue's groups, and pause or limit one
    #[command(subcommand, alias = "groups")]
    Group(groups::Command),
    /// Put, list and delete recurring schedules
    #[command(subcommand)]
    Recurring(recurring::Command),
    /// Bring queues, group overrides and recurring schedules in line with a TOML file
    Apply(apply::Apply),
    /// Write that file for what the server has now, to standard output
    Dump,
    /// List who has changed what, newest first
    Audit(audit::Audit),
    /// Move a sandbox's clock forward
    Advance(advance::Advance),
    /// Bring messages over from a sorted set, Redisson or a file
    #[command(subcommand)]
    Import(import::Command),
    /// Write a queue's messages to standard output, as JSON Lines
    Export(export::Export),
    /// Check whether Redis is set up to keep messages: the server's, or the one that --redis names
    Doctor(doctor::Doctor),
    /// Measure a server, on a queue of the benchmark's own
    Bench(bench::Bench),
}

impl Call {
    async fn run(self, remote: &Remote) -> Result<()> {
        let (client, out) = (&remote.client()?, remote.output());
        match self {
            Self::Schedule(command) => command.run(client, out).await,
            Self::Cancel(command) => command.run(client, out).await,
            Self::Reschedule(command) => command.run(client, out).await,
            Self::Edit(command) => command.run(client, out).await,
            Self::Hold(target) => target.hold(client, out).await,
            Self::Resume(target) => target.resume(client, out).await,
            Self::Get(target) => target.get(client, out).await,
            Self::History(command) => command.run(client, out).await,
            Self::Find(command) => command.run(client, out).await,
            Self::Subscribe(command) => command.run(client, out).await,
            Self::List(command) => command.run(client, out).await,
            Self::Forecast(command) => command.run(client, out).await,
            Self::Purge(command) => command.run(client, out).await,
            Self::Erase(command) => command.run(client, out).await,
            Self::Redrive(command) => command.run(client, out).await,
            Self::Replay(command) => command.run(client, out).await,
            Self::Queue(command) => command.run(client, out).await,
            Self::Group(command) => command.run(client, out).await,
            Self::Recurring(command) => command.run(client, out).await,
            Self::Apply(command) => command.run(client, out).await,
            Self::Dump => apply::dump(client).await,
            Self::Audit(command) => command.run(client, out).await,
            Self::Advance(command) => command.run(client, out).await,
            Self::Import(command) => command.run(client, out).await,
            Self::Export(command) => command.run(client).await,
            Self::Doctor(command) => command.run(client, out).await,
            Self::Bench(command) => command.run(client, out).await,
        }
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let Cli { remote, command } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let (Command::Serve(_), Some(flag)) = (&command, Remote::explicit_flag(&matches)) {
        let why = format!(
            "--{flag} is for the commands that call a server; serve has --listen, --tokens, \
             --tls-cert, --tls-client-ca and --log-format"
        );
        Cli::command().error(ErrorKind::ArgumentConflict, why).exit();
    }
    let result = match command {
        Command::Serve(config) => {
            server::logging::init(config.log_format);
            block_on(config.threads(), async { server::run(*config, shutdown_on_signal()?).await })
        }
        Command::Call(call) => {
            server::logging::init(LogFormat::Text);
            block_on(1, call.run(&remote))
        }
        Command::Outbox(command) => {
            server::logging::init(command.log_format());
            block_on(1, command.run(&remote))
        }
        Command::Transfer(command) => {
            server::logging::init(LogFormat::Text);
            block_on(2, command.run(remote.output()))
        }
        Command::Repair(command) => command.run(remote.output()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "delayq", &mut script);
            output::line(String::from_utf8_lossy(&script).trim_end())
        }
    };
    match result {
        Err(error) if !error.is::<ClosedPipe>() => {
            let _ = writeln!(io::stderr(), "error: {}", output::plain(&remote.explain(&error)));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn block_on(threads: usize, work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = match threads {
        1 => runtime::Builder::new_current_thread().enable_all().build()?,
        _ => runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?,
    };
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
