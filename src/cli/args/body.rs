//! A message's body and headers, from the command line, a file or standard input.

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    io::{IsTerminal, Read},
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::{
    cli::output,
    domain::{limits, message::Body},
};

#[derive(Args)]
pub struct BodyArgs {
    /// The body. Without it or --file, standard input is the body unless it is a terminal
    text: Option<String>,

    /// Take the body from this file, byte for byte; - is standard input
    #[arg(long, value_name = "PATH", conflicts_with = "text")]
    file: Option<PathBuf>,

    /// Add a header; may be repeated
    #[arg(long = "header", value_name = "NAME=VALUE", value_parser = header)]
    headers: Vec<(String, String)>,
}

impl BodyArgs {
    pub fn body(&self) -> Result<Option<Body>> {
        match (&self.text, &self.file) {
            (Some(text), _) if text != "-" => Ok(Some(Body::Text(text.clone()))),
            (_, Some(path)) if path.as_os_str() != "-" => File::open(path)
                .map_err(Into::into)
                .and_then(read)
                .with_context(|| format!("cannot read {}", path.display())),
            (None, None) if io::stdin().is_terminal() => Ok(None),
            (None, None) => read_unasked(),
            _ => read(io::stdin()).context("cannot read standard input"),
        }
    }

    /// Whether the arguments name a body, as opposed to leaving it to standard input.
    pub fn has_body(&self) -> bool {
        self.text.is_some() || self.file.is_some()
    }

    pub fn headers(&self) -> BTreeMap<String, String> {
        self.headers.iter().cloned().collect()
    }
}

/// Reads standard input when no body was given, and says so. In a shell loop, that input is often
/// meant for the loop.
fn read_unasked() -> Result<Option<Body>> {
    const ADVICE: &str =
        r#"give the body as an argument ("" for none), or --file - to read it silently"#;
    let (_reading, finished) = mpsc::channel::<()>();
    thread::spawn(move || {
        if finished.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
            output::note(&format!("note: waiting for the body on standard input; {ADVICE}"));
        }
    });
    let body = read(io::stdin()).context("cannot read standard input")?;
    if let Some(body) = &body {
        let size = output::counted(body.as_bytes().len() as u64, "byte");
        output::note(&format!("note: took {size} from standard input as the body; {ADVICE}"));
    }
    Ok(body)
}

/// Reads a body. Valid UTF-8 is sent as text, so that tools such as grpcurl show it readably.
fn read(source: impl Read) -> Result<Option<Body>> {
    let mut bytes = Vec::new();
    source.take(limits::BODY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limits::BODY_BYTES, "a body must be at most 1 MiB");
    Ok(match String::from_utf8(bytes) {
        Ok(text) if text.is_empty() => None,
        Ok(text) => Some(Body::Text(text)),
        Err(error) => Some(Body::Data(error.into_bytes().into())),
    })
}

fn header(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
