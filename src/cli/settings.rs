//! A queue's settings, as flags, text and JSON.

use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use super::{output::count, retry::RetryArgs, show};
use crate::{
    domain::when,
    proto::{QueueSettings, values::wire_duration},
};

#[derive(Args)]
pub struct SettingsArgs {
    /// The most messages held, dead letters included; 0 is no limit
    #[arg(long, value_name = "N")]
    capacity: Option<u64>,

    /// How long an acknowledged or cancelled id is remembered
    #[arg(long, value_name = "DELAY", value_parser = when::delay)]
    keep_done: Option<Duration>,

    /// How long a dead letter is kept; 0s is until it is purged
    #[arg(long, value_name = "DELAY", value_parser = when::delay)]
    keep_dead: Option<Duration>,

    /// Go back to the default retry policy
    #[arg(long, conflicts_with = "RetryArgs")]
    default_retry: bool,

    #[command(flatten)]
    retry: RetryArgs,
}

impl SettingsArgs {
    /// The settings, and the names of those that a flag was given for.
    pub fn given(self) -> (QueueSettings, Vec<String>) {
        let settings = QueueSettings {
            retry: self.retry.policy(),
            capacity: self.capacity,
            keep_done: self.keep_done.map(wire_duration),
            keep_dead: self.keep_dead.map(wire_duration),
            ..QueueSettings::default()
        };
        let named = [
            ("retry", settings.retry.is_some() || self.default_retry),
            ("capacity", self.capacity.is_some()),
            ("keep_done", self.keep_done.is_some()),
            ("keep_dead", self.keep_dead.is_some()),
        ];
        (
            settings,
            named.into_iter().filter(|(_, given)| *given).map(|(name, _)| name.into()).collect(),
        )
    }
}

pub fn json(settings: &QueueSettings) -> Value {
    json!({
        "paused": settings.paused(),
        "retry": settings.retry.as_ref().map(show::policy_json),
        "capacity": settings.capacity(),
        "keep_done": settings.keep_done.unwrap_or_default().to_string(),
        "keep_dead": settings.keep_dead.unwrap_or_default().to_string(),
        "partitions": settings.partitions,
    })
}

pub fn rows(settings: &QueueSettings) -> Vec<(&'static str, String)> {
    let keep_dead = Some(show::duration(settings.keep_dead)).filter(|keep| !keep.is_zero());
    vec![
        ("paused", if settings.paused() { "yes" } else { "no" }.into()),
        ("retries", settings.retry.as_ref().map(show::policy_text).unwrap_or_default()),
        ("capacity", settings.capacity.filter(|most| *most > 0).map_or("no limit".into(), count)),
        ("keep done", when::brief(show::duration(settings.keep_done))),
        ("keep dead", keep_dead.map_or("until purged".into(), when::brief)),
        ("partitions", settings.partitions.to_string()),
    ]
}
