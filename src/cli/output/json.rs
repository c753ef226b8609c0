//! Makes the JSON of the API's messages from their descriptors, so that a new field needs no code.
//!
//! It differs from protobuf's own JSON: keys are in snake case, 64-bit integers are numbers, and an
//! enum is a word such as `scheduled`.

use prost::Name;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, ReflectMessage};
use serde_json::Value;

use super::values;
use crate::proto::reflection::dynamic;

/// Has every field in the proto's order, apart from the alternatives of a `oneof` that are not set.
pub fn of(message: &impl Name) -> Value {
    every_field(&dynamic(message))
}

/// Puts the keys in the order given. Those that are not named go where `*` is.
pub fn in_order(object: Value, order: &[&str]) -> Value {
    let Value::Object(entries) = object else { return object };
    let position = |key: &str| order.iter().position(|it| *it == key);
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_cached_key(|(key, _)| position(key).or_else(|| position("*")));
    entries.into_iter().collect()
}

fn every_field(message: &DynamicMessage) -> Value {
    let entry = |field: FieldDescriptor| {
        let is_alternative = field.containing_oneof().is_some_and(|oneof| !oneof.is_synthetic());
        let json = match &*message.get_field(&field) {
            set if message.has_field(&field) => value(set, &field.kind()),
            _ if is_alternative => return None,
            // A message that is not set is null, except that a duration is zero.
            prost_reflect::Value::Message(inner) if inner.descriptor().name() != "Duration" => {
                Value::Null
            }
            default => value(default, &field.kind()),
        };
        Some((field.name().to_owned(), json))
    };
    message.descriptor().fields().filter_map(entry).collect()
}

fn value(field: &prost_reflect::Value, kind: &Kind) -> Value {
    use prost_reflect::Value::*;
    match field {
        Bool(it) => (*it).into(),
        I32(it) => (*it).into(),
        I64(it) => (*it).into(),
        U32(it) => (*it).into(),
        U64(it) => (*it).into(),
        F32(it) => (*it).into(),
        F64(it) => (*it).into(),
        String(text) => text.as_str().into(),
        Bytes(bytes) => values::base64(bytes).into(),
        EnumNumber(number) => word(*number, kind).into(),
        List(items) => items.iter().map(|item| value(item, kind)).collect(),
        Map(entries) => {
            let entries =
                entries.iter().map(|(key, it)| (key.as_str().unwrap_or_default(), value(it, kind)));
            let mut object: Value = entries.collect();
            object.sort_all_objects();
            object
        }
        Message(inner) => match inner.descriptor().name() {
            "Timestamp" => values::rfc3339(inner.transcode_to().ok()).into(),
            "Duration" => {
                inner.transcode_to::<prost_types::Duration>().unwrap_or_default().to_string().into()
            }
            _ => every_field(inner),
        },
    }
}

/// A value from a newer server reads as `unspecified`.
fn word(number: i32, kind: &Kind) -> Option<String> {
    let unspecified = kind.as_enum()?.default_value();
    let known = kind.as_enum()?.get_value(number);
    let prefix = unspecified.name().trim_end_matches("UNSPECIFIED");
    Some(values::word(known.as_ref().unwrap_or(&unspecified).name(), prefix))
}
