//! A flag for each ordinary setting in the table of settings.

use std::sync::LazyLock;

use clap::{
    Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches, builder::BoolishValueParser,
    value_parser,
};

use super::limits::{GroupArgs, rate_limit};
use crate::{
    api::convert::setting_fields::{Field, fields},
    domain::{settings::ORDINARY, when},
    proto::{QueueSettings, wire_duration},
};

#[derive(Default)]
pub struct OrdinaryArgs {
    pub settings: Box<QueueSettings>,
    /// The settings whose flags were given.
    pub given: Vec<&'static str>,
    /// These are here because the help lists them before `--copy-to`.
    pub groups: GroupArgs,
}

/// Clap keeps a flag's name for as long as the program runs.
static FLAG_NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| ORDINARY.iter().map(|setting| setting.name.replace('_', "-")).collect());

impl Args for OrdinaryArgs {
    fn augment_args(mut command: Command) -> Command {
        for ((setting, field), long) in fields(&mut QueueSettings::default()).zip(&*FLAG_NAMES) {
            if setting.name == "copy_to" {
                command = GroupArgs::augment_args(command);
            }
            let flag = Arg::new(setting.name).long(long.as_str()).help(setting.help);
            command = command.arg(match field {
                Field::Switch(_) => flag
                    .value_name("BOOL")
                    .num_args(0..=1)
                    .require_equals(true)
                    .default_missing_value("true")
                    .value_parser(BoolishValueParser::new()),
                Field::Count(_) => flag.value_name("N").value_parser(value_parser!(u64)),
                Field::Duration(_) => flag.value_name("DELAY").value_parser(when::delay),
                Field::Rate(_) => flag.value_name("N/DELAY").value_parser(rate_limit),
                Field::Queue(_) => flag.value_name("QUEUE"),
                Field::Queues(_) => {
                    flag.value_name("QUEUES").value_delimiter(',').action(ArgAction::Append)
                }
            });
        }
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for OrdinaryArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut args = Self::default();
        args.update_from_arg_matches(matches).map(|()| args)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        let all = fields(&mut self.settings).map(|(setting, field)| (setting.name, field));
        for (name, field) in all.filter(|(name, _)| matches.contains_id(name)) {
            self.given.push(name);
            match field {
                Field::Switch(field) => *field = matches.get_one(name).copied(),
                Field::Count(field) => *field = matches.get_one(name).copied(),
                Field::Duration(field) => {
                    *field = matches.get_one(name).copied().map(wire_duration)
                }
                Field::Rate(field) => *field = matches.get_one(name).copied(),
                Field::Queue(field) => {
                    *field = matches.get_one::<String>(name).map_or("", |it| it.trim()).into()
                }
                Field::Queues(field) => {
                    let names = matches.get_many::<String>(name).into_iter().flatten();
                    *field =
                        names.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect();
                }
            }
        }
        self.groups.update_from_arg_matches(matches)
    }
}
