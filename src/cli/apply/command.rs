//! `apply`: checks the whole settings file, shows the difference, and then makes the changes.

use std::{fs, io, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use super::{
    file,
    plan::{Call, Step, plan},
    requests,
};
use crate::{
    Client,
    cli::{
        output,
        output::{Output, counted, plain},
    },
    proto::PutRecurringRequest,
};

/// A value is cut to this many characters in the text form of the difference.
const MAX_SHOWN: usize = 300;

#[derive(Args)]
pub struct Apply {
    /// The TOML file, as `dump` writes it; - is standard input
    path: PathBuf,
    /// Show the difference, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also delete the schedules, group overrides and empty queues that the file does not have
    #[arg(long)]
    prune: bool,
    /// Do not ask before deleting
    #[arg(long, short)]
    yes: bool,
}

impl Apply {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let steps = self
            .check(client)
            .await
            .with_context(|| format!("nothing is applied from {}", self.path.display()))?;
        steps.iter().try_for_each(|step| print(out, step))?;
        let (total, deletions) = (
            counted(steps.len() as u64, "change"),
            steps.iter().filter(|it| it.verb == "delete").count(),
        );
        if steps.is_empty() || self.dry_run {
            output::note(&if steps.is_empty() {
                "nothing to change".into()
            } else {
                format!("{total} would be made")
            });
            return Ok(());
        } else if deletions > 0 && !self.yes {
            output::confirm(&format!(
                "Make {total}, with {}",
                counted(deletions as u64, "deletion")
            ))?;
        }
        for (made, Step { call, verb, subject, .. }) in steps.into_iter().enumerate() {
            send(client, call).await.with_context(|| format!("stopped after {made} of {total}, and it is safe to run again; cannot {verb} {subject}"))?;
        }
        output::note(&format!("{total} made"));
        Ok(())
    }

    async fn check(&self, client: &Client) -> Result<Vec<Step>> {
        let text = match self.path.to_str() {
            Some("-") => file::read_text(io::stdin())?,
            _ => file::read_text(fs::File::open(&self.path)?)?,
        };
        let wanted = requests::from_file(file::parse(&text)?, &text)?;
        ensure!(
            !self.prune || !wanted.is_empty(),
            "it has no queues, so --prune would delete everything"
        );
        plan(client, wanted, self.prune).await
    }
}

fn print(out: Output, Step { verb, subject, changes, .. }: &Step) -> Result<()> {
    let listed = changes.iter().map(
        |it| json!({ "setting": it.setting, "old_value": it.old_value, "new_value": it.new_value }),
    );
    out.print(
        &json!({ "action": verb, "subject": subject, "changes": listed.collect::<Vec<_>>() }),
        || {
            let cut = |value: &str| {
                plain(
                    &value
                        .char_indices()
                        .nth(MAX_SHOWN)
                        .map_or_else(|| value.into(), |(end, _)| format!("{}...", &value[..end])),
                )
            };
            let lines = changes.iter().map(|it| match *verb {
                "create" => format!("\n  {}: {}", it.setting, cut(&it.new_value)),
                _ => {
                    format!("\n  {}: {} -> {}", it.setting, cut(&it.old_value), cut(&it.new_value))
                }
            });
            format!("{verb} {}{}", plain(subject), lines.collect::<String>())
        },
    )
}

async fn send(client: &Client, call: Call) -> Result<()> {
    let mut admin = client.admin();
    match call {
        Call::PutQueue(request) => drop(admin.put_queue(*request).await?),
        Call::PutOverride(request) | Call::DeleteOverride(request) => {
            drop(admin.put_group(request).await?)
        }
        Call::DeleteSchedule(request) => drop(admin.delete_recurring(request).await?),
        Call::DeleteQueue(request) => drop(admin.delete_queue(request).await?),
        Call::PutSchedule(recurring) => {
            let name = plain(&recurring.name);
            for warning in admin
                .put_recurring(PutRecurringRequest { recurring: Some(recurring) })
                .await?
                .into_inner()
                .warnings
            {
                output::note(&format!("warning: schedule {name}: {}", plain(&warning)));
            }
        }
    }
    Ok(())
}
