//! `subscribe`: prints each message, or runs a command on it.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use clap::Args;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::exec::Exec;
use crate::{
    Client, Context, Failure,
    cli::{
        output::{Output, plain, show},
        signals::shutdown_on_signal,
    },
    domain::when,
    proto::{GetRequest, Message},
};

#[derive(Args)]
pub struct Subscribe {
    /// The queue
    queue: String,

    /// Stop after this many deliveries
    #[arg(long, value_name = "N")]
    count: Option<usize>,

    /// Run this shell command for each message. Exit 0 acknowledges it; anything else retries
    ///
    /// The body is the command's standard input, and a digest comes as JSON with its key and items.
    /// The command's environment has DELAYQ_MESSAGE_QUEUE, _ID,
    /// _ATTEMPT, _DUE_TIME and _HEADERS, and a DELAYQ_HEADER_NAME for each header. The lease is extended
    /// while it runs. It is stopped if the message is cancelled or the lease is lost.
    #[arg(long, value_name = "CMD")]
    exec: Option<String>,

    /// Make the message a dead letter at once if the command exits with this status
    #[arg(long, value_name = "N", requires = "exec", value_parser = clap::value_parser!(u8).range(1..))]
    give_up_code: Option<u8>,

    /// How many messages to handle at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    concurrency: u16,

    /// How soon a message goes to another subscriber if this one dies
    #[arg(long, value_name = "DELAY", default_value = "60s", value_parser = when::delay)]
    lease: Duration,

    /// A name for operators
    #[arg(long, value_name = "NAME", default_value = "delayq subscribe")]
    consumer: String,
}

struct Handler {
    exec: Option<Exec>,
    out: Output,
    stop: CancellationToken,
    /// Why printing stopped, if it did.
    error: Mutex<Option<anyhow::Error>>,
}

impl Subscribe {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        // Check the address first, because the worker would retry a mistyped one for ever. Any
        // reply, even an error, shows that a server is there.
        if let Err(status) = client.delay_queue().get(GetRequest::default()).await
            && std::error::Error::source(&status).is_some()
        {
            return Err(status.into());
        }
        let mut worker = client.worker(&self.queue).concurrency(self.concurrency.into());
        if let Some(count) = self.count {
            worker = worker.limit(count);
        }
        let handler = Arc::new(Handler {
            exec: self.exec.map(|command| Exec { command, give_up_code: self.give_up_code }),
            out,
            stop: shutdown_on_signal()?,
            error: Mutex::new(None),
        });
        let worker = worker.lease(self.lease).consumer(self.consumer);
        let handle = |message, context| handler.clone().handle(message, context);
        worker.run_with_context(handle, handler.stop.cancelled()).await?;
        handler.error.lock().take().map_or(Ok(()), Err)
    }
}

impl Handler {
    async fn handle(self: Arc<Self>, message: Message, context: Context) -> Result<(), Failure> {
        if let Some(exec) = &self.exec {
            return exec.handle(&message, &context).await;
        }
        // Print on another thread, so that a reader that pauses, such as a pager, does not stop
        // leases from being extended.
        let out = self.out;
        let print = move || out.print(&show::message_json(&message), || summary(&message));
        tokio::task::spawn_blocking(print).await?.map_err(|error| {
            *self.error.lock() = Some(error);
            self.stop.cancel();
            Failure::postpone(Duration::ZERO)
        })
    }
}

fn summary(message: &Message) -> String {
    let attempt = match message.attempt {
        1 => String::new(),
        attempt => format!(" (attempt {attempt})"),
    };
    let zone = crate::domain::time_zone::of_this_machine().unwrap_or(jiff::tz::TimeZone::UTC);
    let now = zone.to_datetime(jiff::Timestamp::now()).strftime("%T%.3f");
    format!("{now}  {}{attempt}  {}", plain(&message.id), plain(&show::body(message)))
}
