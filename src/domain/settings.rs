//! What an operator can set on a queue.

use super::{
    error::{Error, Result},
    limits,
    names::QueueName,
    packing::MIN_PACK_AFTER,
    push::{
        settings::{DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, Push, PushUpdate},
        url::PushUrl,
    },
    rate_limit::RateLimit,
    retry::RetryPolicy,
    routing::{PartitionBy, Routing},
    setting::{Setting, Unset, Value, kind},
    settings_table::settings_table,
    subscriber::SubscriberKind,
    window::Window,
};

/// The limits that apply to each group of a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GroupSettings {
    /// The most deliveries that run at once. Zero is no limit.
    pub concurrency: u32,
    pub rate_limit: Option<RateLimit>,
    /// One delivery at a time, and a delivered message stays first until it ends.
    pub ordered: bool,
}

macro_rules! declare_structs {
    (
        ordinary { $($name:ident: $kind:ident { $($row:tt)* })* }
        whole { $($(#[$whole_doc:meta])* $whole:ident: $whole_type:ty,)* }
        in_parts { $($(#[$parts_doc:meta])* $parts:ident: $parts_type:ty => $parts_update:ty,)* }
    ) => {
        pub const ORDINARY: &[Setting] =
            &[$(Setting { name: stringify!($name), $($row)* ..Setting::DEFAULT }),*];

        /// The fields are described in `settings_table.rs`.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $(pub $name: kind::$kind,)*
            $($(#[$whole_doc])* pub $whole: $whole_type,)*
            $($(#[$parts_doc])* pub $parts: $parts_type,)*
        }

        /// New values for some settings.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Update {
            $(pub $name: Option<kind::$kind>,)*
            $(pub $whole: Option<$whole_type>,)*
            $(pub $parts: Option<$parts_update>,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                let empty = Self {
                    $($name: Default::default(),)*
                    $($whole: Default::default(),)*
                    $($parts: Default::default(),)*
                };
                Self { partitions: 1, ..empty }
            }
        }

        impl Settings {
            pub fn ordinary(&self) -> impl Iterator<Item = (&'static Setting, Value)> + use<> {
                ORDINARY.iter().zip([$(Value::$kind(self.$name.clone())),*])
            }
        }

        impl Update {
            pub fn set(&mut self, setting: &Setting, value: Value) {
                match (setting.name, value) {
                    $((stringify!($name), Value::$kind(value)) => self.$name = Some(value),)*
                    (name, _) => unreachable!("{name} is of another kind"),
                }
            }

            /// Takes the setting `name` from `source`. Returns false if there is no such setting, or
            /// if it is changed in parts.
            pub fn copy(&mut self, name: &str, source: &Settings) -> bool {
                match name {
                    $(stringify!($name) => self.$name = Some(source.$name.clone()),)*
                    $(stringify!($whole) => self.$whole = Some(source.$whole.clone()),)*
                    _ => return false,
                }
                true
            }

            pub fn applied_to(self, old: Settings) -> Result<Settings> {
                Ok(Settings {
                    $($name: self.$name.unwrap_or(old.$name),)*
                    $($whole: self.$whole.unwrap_or(old.$whole),)*
                    groups: self.groups.unwrap_or_default().applied_to(old.groups),
                    push: match self.push {
                        Some(update) => update.map(|it| it.applied_to(old.push)).transpose()?,
                        None => old.push,
                    },
                })
            }
        }
    };
}
settings_table!(declare_structs);

impl Settings {
    pub fn routing(&self) -> Routing {
        Routing { partitions: self.partitions, by: self.partition_by }
    }

    pub fn serves(&self) -> SubscriberKind {
        SubscriberKind::served(&self.copy_to, self.push.is_some())
    }

    pub fn pushes_only_to_groups(&self) -> bool {
        self.push.as_ref().is_some_and(|push| push.endpoint.is_none())
    }

    /// Fails if the settings contradict each other.
    pub fn check(&self, queue: &QueueName) -> Result<()> {
        if self.groups.ordered && self.groups.concurrency > 1 {
            let reason =
                "must be at most 1 with ordered, which runs one delivery of a group at a time";
            return Err(Error::invalid("settings.groups.concurrency", reason));
        } else if self.copy_dead_to.as_ref() == Some(queue) {
            return Err(Error::invalid("settings.copy_dead_to", "must not name the queue itself"));
        } else if self.keep_done_bodies && self.keep_done.is_zero() {
            let reason = "needs keep_done above zero, which says for how long they are kept";
            return Err(Error::invalid("settings.keep_done_bodies", reason));
        } else if self.push.is_some() && !self.copy_to.is_empty() {
            return Err(Error::FailedPrecondition(format!(
                "queue {queue} cannot have both push and copy_to; set push on a target instead"
            )));
        } else if self.groups == GroupSettings::default() && !self.pushes_only_to_groups() {
            return Ok(());
        }
        self.routing().check_takes_groups(queue)
    }
}

impl Update {
    /// Returns the queues that it names as the targets of copies.
    pub fn targets(&self) -> impl Iterator<Item = &QueueName> {
        self.copy_to.iter().flatten().chain(self.copy_dead_to.iter().flatten())
    }

    /// Returns the URL that it sets, which the server's allow list must permit.
    pub fn push_url(&self) -> Option<&PushUrl> {
        self.push.as_ref()?.as_ref()?.endpoint.url.as_ref()
    }

    /// Like `applied_to`, but what is not set takes its default. Only the pause and the write-only values
    /// of push carry over.
    pub fn in_place_of(self, old: &Settings) -> Result<Settings> {
        let kept = old.push.clone().filter(|_| self.push_url().is_some());
        let push = kept.map(|push| Push {
            timeout: DEFAULT_TIMEOUT,
            concurrency: DEFAULT_CONCURRENCY,
            ..push
        });
        self.applied_to(Settings { paused: old.paused, push, ..Settings::default() })
    }
}

/// New values for some of the settings of groups.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GroupUpdate {
    pub concurrency: Option<u32>,
    pub rate_limit: Option<Option<RateLimit>>,
    pub ordered: Option<bool>,
}

impl GroupUpdate {
    fn applied_to(self, old: GroupSettings) -> GroupSettings {
        GroupSettings {
            concurrency: self.concurrency.unwrap_or(old.concurrency),
            rate_limit: self.rate_limit.unwrap_or(old.rate_limit),
            ordered: self.ordered.unwrap_or(old.ordered),
        }
    }
}

impl From<GroupSettings> for GroupUpdate {
    fn from(GroupSettings { concurrency, rate_limit, ordered }: GroupSettings) -> Self {
        Self {
            concurrency: Some(concurrency),
            rate_limit: Some(rate_limit),
            ordered: Some(ordered),
        }
    }
}
