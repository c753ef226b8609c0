//! Which server the commands talk to, and how its errors read.

use std::error::Error;

use anyhow::Result;
use clap::Args;
use tonic::Status;

use super::output::Output;
use crate::Client;

#[derive(Args)]
#[command(next_help_heading = "Client options")]
pub struct Remote {
    /// The server to talk to
    #[arg(
        long,
        global = true,
        env = "DELAYQ_SERVER",
        value_name = "ADDR",
        default_value = "127.0.0.1:50051"
    )]
    server: String,

    /// Print JSON, one object a line
    #[arg(long, global = true)]
    json: bool,
}

impl Remote {
    pub fn client(&self) -> Result<Client> {
        Ok(Client::new(&self.server)?)
    }

    pub fn output(&self) -> Output {
        Output { json: self.json }
    }

    /// One line, without tonic's debugging form of a status.
    pub fn explain(&self, error: &anyhow::Error) -> String {
        let mut parts = Vec::new();
        for cause in error.chain() {
            let Some(status) = cause.downcast_ref::<Status>() else {
                parts.push(cause.to_string());
                continue;
            };
            // Only a status made on this side, from a failed connection, has a source.
            parts.push(
                match std::iter::successors(status.source(), |cause| (*cause).source()).last() {
                    Some(root) => format!("cannot reach delayq at {}: {root}", self.server),
                    None if status.message().is_empty() => status.code().description().into(),
                    None => status.message().into(),
                },
            );
            break;
        }
        parts.join(": ")
    }
}
