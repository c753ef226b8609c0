//! `doctor`: reports which Redis settings could lose messages, and which queues are worth packing.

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
};

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    redis: RedisArgs,
}

impl Doctor {
    pub async fn run(self, client: &Client, out: Output) -> Result<()> {
        let findings: Vec<Finding> = match server::diagnose(&self.redis).await? {
            Some(findings) => findings.into_iter().map(Into::into).collect(),
            None => client.admin().diagnose(DiagnoseRequest {}).await?.into_inner().findings,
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
        Ok(())
    }
}
