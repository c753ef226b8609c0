//! The values of the settings file that are more than plain TOML.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    cli::{args::limits::rate_limit, output::show},
    domain::when,
    proto::{RateLimit, wire_duration},
};

/// The type that the file has for each kind of ordinary setting.
pub mod kind {
    pub type Switch = bool;
    pub type Count = u64;
    pub type Duration = super::Delay;
    pub type Rate = super::Rate;
    pub type Queue = String;
    pub type Queues = Vec<String>;
}

/// Converts a key to and from the field that it stands for. A default is left out of the file.
pub trait Key<Field> {
    fn to_field(&self) -> Field;
    fn from_field(field: Field) -> Self;
}

impl<K: Copy + From<F> + Into<F>, F: Default + PartialEq> Key<Option<F>> for Option<K> {
    fn to_field(&self) -> Option<F> {
        self.map(K::into)
    }

    fn from_field(field: Option<F>) -> Self {
        field.and_then(unless_default).map(K::from)
    }
}

impl Key<String> for Option<String> {
    fn to_field(&self) -> String {
        self.clone().unwrap_or_default()
    }

    fn from_field(field: String) -> Self {
        unless_default(field)
    }
}

impl Key<Vec<String>> for Option<Vec<String>> {
    fn to_field(&self) -> Vec<String> {
        self.clone().unwrap_or_default()
    }

    fn from_field(field: Vec<String>) -> Self {
        unless_default(field)
    }
}

pub fn unless_default<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

/// A string, or a number or a date that was written without quotes.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "toml::Value")]
pub struct Text(pub String);

impl TryFrom<toml::Value> for Text {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Integer(number) => Ok(Self(number.to_string())),
            toml::Value::Datetime(time) => Ok(Self(time.to_string())),
            other => Err(format!(
                "expected text in quotes, and found a value of the type {}",
                other.type_str()
            )),
        }
    }
}

/// Declares a value that the file has as text, with the functions that read and write it.
macro_rules! written_as_text {
    ($name:ident($inner:ty), $read:expr, $write:expr) => {
        #[derive(Clone, Copy, Deserialize, Serialize)]
        #[serde(try_from = "Text", into = "String")]
        pub struct $name(pub $inner);

        impl TryFrom<Text> for $name {
            type Error = String;

            fn try_from(text: Text) -> Result<Self, String> {
                $read(text.0.trim()).map(Self)
            }
        }

        impl From<$inner> for $name {
            fn from(inner: $inner) -> Self {
                Self(inner)
            }
        }

        impl From<$name> for $inner {
            fn from(value: $name) -> Self {
                value.0
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                $write(value.0)
            }
        }
    };
}

written_as_text!(Delay(prost_types::Duration), read_delay, |delay| when::exact(show::duration(
    Some(delay)
)));
written_as_text!(Rate(RateLimit), rate_limit, write_rate);
written_as_text!(Instant(prost_types::Timestamp), read_instant, |time| show::rfc3339(Some(time))
    .unwrap_or_default());

fn read_delay(text: &str) -> Result<prost_types::Duration, String> {
    if text == "0" { Ok(Duration::ZERO) } else { when::delay(text) }.map(wire_duration)
}

fn write_rate(limit: RateLimit) -> String {
    if limit.count == 0 {
        "none".into()
    } else {
        format!("{}/{}", limit.count, when::exact(show::duration(limit.per)))
    }
}

fn read_instant(text: &str) -> Result<prost_types::Timestamp, String> {
    let time: Timestamp = text
        .parse()
        .map_err(|_| "expected a time with its offset, such as 2027-01-05T09:00:00+01:00")?;
    Ok(crate::cli::args::due::wire_time(time))
}
