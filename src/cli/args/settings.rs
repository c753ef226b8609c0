//! A queue's settings, as flags, text and JSON.

use clap::Args;
use serde_json::Value;

use super::{
    limits::GroupArgs, ordinary_settings::OrdinaryArgs, push::PushArgs, retry::RetryArgs,
    window::WindowArgs,
};
use crate::{
    api::convert::setting_fields::fields,
    cli::output::{json, push, show},
    domain::{local_time, when},
    proto::{GroupSettings, PartitionBy, QueueSettings, RateLimit},
};

#[derive(Args)]
pub struct SettingsArgs {
    #[command(flatten)]
    ordinary: OrdinaryArgs,

    #[command(flatten)]
    window: WindowArgs,
    /// The time zone of --window, such as Europe/Berlin
    #[arg(long, value_parser = local_time::zone, allow_hyphen_values = true, requires = "window")]
    zone: Option<jiff::tz::TimeZone>,
    /// Deliver at all hours again
    #[arg(long, conflicts_with = "window")]
    no_window: bool,
    /// Go back to the default retry policy
    #[arg(long, conflicts_with = "RetryArgs")]
    default_retry: bool,

    #[command(flatten)]
    retry: RetryArgs,

    #[command(flatten)]
    push: PushArgs,
}

impl SettingsArgs {
    /// Returns the settings, and the names of those that a flag set, for use as an update mask.
    pub fn given(self) -> anyhow::Result<(QueueSettings, Vec<String>)> {
        let (push, push_paths) = self.push.given()?;
        let GroupArgs { ordered, group_concurrency, group_rate_limit } = self.ordinary.groups;
        let groups = GroupSettings {
            concurrency: group_concurrency.unwrap_or(0),
            rate_limit: group_rate_limit,
            ordered: ordered.unwrap_or(false),
        };
        let settings = QueueSettings {
            groups: Some(groups).filter(|groups| *groups != GroupSettings::default()),
            push,
            retry: self.retry.policy(),
            window: self.window.window(self.zone.as_ref())?,
            ..*self.ordinary.settings
        };
        let named = [
            ("retry", settings.retry.is_some() || self.default_retry),
            ("window", settings.window.is_some() || self.no_window),
            ("groups.ordered", ordered.is_some()),
            ("groups.concurrency", group_concurrency.is_some()),
            ("groups.rate_limit", group_rate_limit.is_some()),
        ];
        let paths = named.into_iter().filter_map(|(name, given)| given.then_some(name));
        Ok((
            settings,
            paths.chain(self.ordinary.given).chain(push_paths).map(String::from).collect(),
        ))
    }
}

pub fn rate_limit_text(limit: RateLimit) -> String {
    format!("{} every {}", limit.count, when::brief(show::duration(limit.per)))
}

pub fn json(settings: &QueueSettings) -> Value {
    let mut object = json::of(settings);
    object["groups"] =
        json::in_order(json::of(&settings.groups.unwrap_or_default()), &["ordered", "*"]);
    object["push"] = settings.push.as_ref().map(push::settings_json).into();
    let order =
        ["*", "partitions", "partition_by", "rate_limit", "groups", "copy_to", "window", "push"];
    json::in_order(object, &order)
}

pub fn rows(settings: &QueueSettings) -> Vec<(&'static str, String)> {
    let groups = settings.groups.unwrap_or_default();
    let each_group = [
        groups.ordered.then(|| "in order".into()),
        (groups.concurrency > 0).then(|| format!("{} at once", groups.concurrency)),
        groups.rate_limit.map(rate_limit_text),
    ];
    let by_group = if settings.partition_by() == PartitionBy::Group { ", by group" } else { "" };
    let mut rows = vec![
        ("paused", if settings.paused() { "yes" } else { "no" }.into()),
        ("retries", settings.retry.as_ref().map(show::policy_text).unwrap_or_default()),
        ("partitions", format!("{}{by_group}", settings.partitions)),
        ("each group", each_group.into_iter().flatten().collect::<Vec<_>>().join(", ")),
        ("window", settings.window.as_ref().map(show::window_text).unwrap_or_default()),
    ];
    for (setting, field) in fields(&mut settings.clone()) {
        let (value, unset) = (field.read(setting).ok().flatten(), setting.unset.cli);
        rows.push((setting.label, value.map_or(unset.into(), |it| it.text(unset, when::brief))));
    }
    let last =
        ["partitions", "rate limit", "each group", "window", "copies to", "copies dead letters to"];
    rows.sort_by_key(|(label, _)| last.iter().position(|it| it == label));
    rows.extend(settings.push.iter().flat_map(push::settings_rows));
    rows
}
