//! The fields of `QueueSettings` that hold the ordinary settings.

use super::values::{optional_duration, rate_limit};
use crate::{
    domain::{
        error::{Error, Result},
        limits,
        names::QueueName,
        setting::{Setting, Value},
        settings::ORDINARY,
        settings_table::settings_table,
    },
    proto::{QueueSettings, RateLimit, wire_duration},
};

/// The type that the proto must give a setting of each kind.
pub enum Field<'a> {
    Switch(&'a mut Option<bool>),
    Count(&'a mut Option<u64>),
    Duration(&'a mut Option<prost_types::Duration>),
    Rate(&'a mut Option<RateLimit>),
    Queue(&'a mut String),
    Queues(&'a mut Vec<String>),
}

macro_rules! declare_fields {
    (ordinary { $($name:ident: $kind:ident $row:tt)* } $($others:tt)*) => {
        pub fn fields(wire: &mut QueueSettings) -> impl Iterator<Item = (&'static Setting, Field<'_>)> {
            ORDINARY.iter().zip([$(Field::$kind(&mut wire.$name)),*])
        }
    };
}
settings_table!(declare_fields);

impl Field<'_> {
    /// Checks the field, and returns its value if it is populated.
    pub fn read(self, setting: &Setting) -> Result<Option<Value>> {
        let path = &format!("settings.{}", setting.name);
        let (most, unit) = setting.at_most.unwrap_or((usize::MAX, ""));
        Ok(match self {
            Self::Switch(field) => field.map(Value::Switch),
            Self::Count(field) => {
                limits::at_most(path, field.unwrap_or(0) as usize, most, unit)?;
                field.map(Value::Count)
            }
            Self::Duration(field) => match (optional_duration(path, *field)?, setting.at_least) {
                (Some(given), Some((least, words))) if !given.is_zero() && given < least => {
                    return Err(Error::invalid(path, format!("must be at least {words}")));
                }
                (given, _) => given.map(Value::Duration),
            },
            Self::Rate(field) => rate_limit(path, *field)?.map(Value::Rate),
            Self::Queue(field) if field.is_empty() => None,
            Self::Queue(field) => {
                Some(Value::Queue(queues(path, std::slice::from_ref(field))?.pop()))
            }
            Self::Queues(field) => {
                limits::at_most(path, field.len(), most, unit)?;
                Some(Value::Queues(queues(path, field)?)).filter(Value::is_set)
            }
        })
    }

    pub fn write(self, value: Value) {
        match (self, value) {
            (Self::Switch(field), Value::Switch(is_on)) => *field = Some(is_on),
            (Self::Count(field), Value::Count(count)) => *field = Some(count),
            (Self::Duration(field), Value::Duration(span)) => *field = Some(wire_duration(span)),
            (Self::Rate(field), Value::Rate(limit)) => *field = limit.map(Into::into),
            (Self::Queue(field), Value::Queue(name)) => {
                *field = name.map(|it| it.to_string()).unwrap_or_default()
            }
            (Self::Queues(field), Value::Queues(names)) => {
                *field = names.iter().map(QueueName::to_string).collect()
            }
            _ => unreachable!("a field and its value take their kind from the same row"),
        }
    }
}

fn queues(path: &str, names: &[String]) -> Result<Vec<QueueName>> {
    let mut queues = Vec::new();
    for name in names {
        let queue = QueueName::new(name).map_err(|error| error.at(path))?;
        if queues.contains(&queue) {
            return Err(Error::invalid(path, format!("names {queue} twice")));
        }
        queues.push(queue);
    }
    Ok(queues)
}
