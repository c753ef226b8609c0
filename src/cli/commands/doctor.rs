//! `doctor`: reports which Redis settings could lose messages, which queues are worth packing, and whether
//! the stored data is consistent.

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use crate::{
    Client,
    cli::{
        output,
        output::{Output, counted, plain, show},
    },
    proto::{DiagnoseRequest, Finding, Severity},
    server,
    server::RedisArgs,
    store::{Checker, Store},
};

#[derive(Args)]
pub struct Doctor {
    /// Also check the stored data of every queue, in short steps that change nothing
    #[arg(long)]
    deep: bool,

    #[command(flatten)]
    redis: RedisArgs,
}

impl Doctor {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let findings = match server::connect(&self.redis).await? {
            Some(store) => self.ask_redis(&store).await?,
            None => self.ask_server(client).await?,
        };
        for of_one_node in findings.chunk_by(|a, b| a.node == b.node) {
            if !out.json {
                output::line(&match of_one_node[0].node.as_str() {
                    "" => "Queues".into(),
                    node => format!("Redis at {}", plain(node)),
                })?;
            }
            for finding in of_one_node {
                let Finding { node, check, observed, advice, .. } = finding;
                let severity = show::word(finding.severity().as_str_name(), "SEVERITY_");
                let object = json!({ "node": node, "check": check, "severity": severity, "observed": observed, "advice": advice });
                out.print(&object, || {
                    let line = plain(&format!("  {severity:8} {check:12} {observed}"));
                    if advice.is_empty() {
                        line
                    } else {
                        format!("{line}\n{:24}{}", "", plain(advice))
                    }
                })?;
            }
        }
        let dangers =
            findings.iter().filter(|finding| finding.severity() == Severity::Danger).count();
        ensure!(dangers == 0, "found {}", counted(dangers as u64, "danger"));
        ensure!(
            !self.deep || findings.iter().any(|finding| finding.check == Checker::NAME),
            "the stored data was not checked; --deep needs a store that a server of this version has opened"
        );
        Ok(())
    }

    async fn ask_redis(&self, store: &Store) -> Result<Vec<Finding>> {
        let mut findings = store.diagnostics.diagnose().await;
        let (format, is_current) = store.migrator.describe().await;
        findings.push(format);
        if is_current {
            findings.extend(store.registry.describe_closure().await);
        }
        let mut token = (self.deep && is_current).then(String::new);
        while let Some(from) = token {
            let (more, next) = store.checker.check(&from).await?;
            findings.extend(more);
            token = Some(next).filter(|next| !next.is_empty());
        }
        Ok(findings.into_iter().map(Into::into).collect())
    }

    async fn ask_server(&self, client: &Client) -> Result<Vec<Finding>> {
        let (mut findings, mut request) =
            (Vec::new(), DiagnoseRequest { deep: self.deep, ..Default::default() });
        loop {
            let step = client.admin().diagnose(request.clone()).await?.into_inner();
            findings.extend(step.findings);
            request.resume_token = step.resume_token;
            if request.resume_token.is_empty() {
                return Ok(findings);
            }
        }
    }
}
