//! Describes the unary calls as an OpenAPI 3.1 document, from the proto and its comments.

use prost_reflect::{FieldDescriptor, FileDescriptor, Kind, MessageDescriptor, MethodDescriptor};
use serde_json::{Map, Value, json};

const INTRODUCTION: &str = "Each call is a POST of one JSON object. A request may spell its fields \
    as here or as in the proto, such as due_time. A response leaves out fields that are empty or zero.";

/// `methods` has each method with its path.
pub fn document(methods: &[(String, MethodDescriptor)]) -> Value {
    let (mut paths, mut tags, mut schemas) = (Map::new(), Vec::new(), Schemas::default());
    for (path, method) in methods.iter().filter(|(_, method)| !method.is_server_streaming()) {
        paths.insert(path.clone(), json!({ "post": operation(method, &mut schemas) }));
        let service = method.parent_service();
        let description = comment(&service.parent_file(), service.path());
        tags.push(json!({ "name": service.name(), "description": description }));
    }
    tags.dedup();
    schemas.0.insert("ConnectError".into(), error_schema());
    json!({
        "openapi": "3.1.0",
        "info": { "title": "delayq", "version": env!("CARGO_PKG_VERSION"), "description": INTRODUCTION },
        "servers": [{ "url": "/" }],
        "security": [{}, { "token": [] }],
        "tags": tags,
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": schemas.0,
        },
    })
}

fn operation(method: &MethodDescriptor, schemas: &mut Schemas) -> Value {
    let content = |schema: Value| json!({ "application/json": { "schema": schema } });
    let (input, output) = (Kind::Message(method.input()), Kind::Message(method.output()));
    json!({
        "operationId": method.name(),
        "tags": [method.parent_service().name()],
        "description": comment(&method.parent_file(), method.path()),
        "requestBody": { "required": true, "content": content(schemas.of_kind(&input)) },
        "responses": {
            "200": { "description": "The call succeeded.", "content": content(schemas.of_kind(&output)) },
            "default": { "description": "The call failed.", "content": content(reference("ConnectError")) },
        },
    })
}

/// The named schemas that the calls have referred to so far.
#[derive(Default)]
struct Schemas(Map<String, Value>);

impl Schemas {
    fn of_kind(&mut self, kind: &Kind) -> Value {
        match kind {
            Kind::Message(message) => self.of_message(message),
            Kind::Enum(choices) => {
                let mut description = comment(&choices.parent_file(), choices.path());
                for value in choices.values() {
                    let meaning = comment(&choices.parent_file(), value.path());
                    description += &format!("\n- `{}`: {meaning}", value.name());
                }
                let names: Vec<_> = choices.values().map(|value| value.name().to_owned()).collect();
                let schema = json!({ "type": "string", "enum": names, "description": description });
                self.0.insert(choices.name().into(), schema);
                reference(choices.name())
            }
            Kind::String => json!({ "type": "string" }),
            Kind::Bytes => json!({ "type": "string", "contentEncoding": "base64" }),
            Kind::Bool => json!({ "type": "boolean" }),
            Kind::Double | Kind::Float => json!({ "type": "number" }),
            // Responses have these as strings, since a JSON number may lose digits.
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint64 | Kind::Fixed64 => {
                json!({ "type": ["string", "integer"], "format": "int64" })
            }
            Kind::Uint32 | Kind::Fixed32 => json!({ "type": "integer", "minimum": 0 }),
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => json!({ "type": "integer" }),
        }
    }

    fn of_message(&mut self, message: &MessageDescriptor) -> Value {
        match message.full_name() {
            "google.protobuf.Duration" => {
                return json!({ "type": "string", "pattern": r"^[0-9]+(\.[0-9]{1,9})?s$", "examples": ["900s"] });
            }
            "google.protobuf.Timestamp" => {
                return json!({ "type": "string", "format": "date-time" });
            }
            "google.protobuf.FieldMask" => {
                return json!({ "type": "string", "examples": ["paused,keepDone"] });
            }
            _ => {}
        }
        if !self.0.contains_key(message.name()) {
            // The name is taken first, in case the message contains itself.
            self.0.insert(message.name().into(), Value::Null);
            let property =
                |field: FieldDescriptor| (field.json_name().into(), self.of_field(&field));
            let properties: Map<_, _> = message.fields().map(property).collect();
            let description = comment(&message.parent_file(), message.path());
            self.0[message.name()] =
                json!({ "type": "object", "description": description, "properties": properties });
        }
        reference(message.name())
    }

    fn of_field(&mut self, field: &FieldDescriptor) -> Value {
        let mut schema = match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                let values = self.of_kind(&entry.map_entry_value_field().kind());
                json!({ "type": "object", "additionalProperties": values })
            }
            kind if field.is_list() => json!({ "type": "array", "items": self.of_kind(&kind) }),
            kind => self.of_kind(&kind),
        };
        let mut description = comment(&field.parent_file(), field.path());
        if let Some(oneof) = field.containing_oneof().filter(|it| it.fields().len() > 1) {
            let names: Vec<_> = oneof.fields().map(|it| it.json_name().to_owned()).collect();
            let shared = comment(&field.parent_file(), oneof.path());
            description += &format!(" Only one of {} can be set. {shared}", names.join(", "));
        }
        schema["description"] = description.trim().into();
        schema
    }
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

fn error_schema() -> Value {
    let text = |description| json!({ "type": "string", "description": description });
    let detail = json!({
        "type": "object",
        "properties": { "type": text("The name of a protobuf message."), "value": text("That message, in base64.") },
    });
    json!({
        "type": "object",
        "required": ["code"],
        "properties": {
            "code": text("The gRPC status in lower case, such as invalid_argument."),
            "message": text("The cause."),
            "details": { "type": "array", "items": detail },
        },
    })
}

/// Returns the comment above an element of the proto, with each paragraph on one line.
fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let mut locations =
        file.file_descriptor_proto().source_code_info.iter().flat_map(|info| &info.location);
    let text = locations.find(|it| it.path == path).map_or("", |it| it.leading_comments());
    let paragraph = |lines: &str| lines.split_whitespace().collect::<Vec<_>>().join(" ");
    text.split("\n\n").map(paragraph).collect::<Vec<_>>().join("\n\n")
}
