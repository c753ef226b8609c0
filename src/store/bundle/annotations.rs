//! Describes the schema to lua-language-server, which checks the Lua files against it.

use std::collections::BTreeSet;

use super::{
    definition::{Definition, Value},
    generate,
};
use crate::store::schema::{
    declare::{Declaration, Encoding, Field, LuaType, Shape},
    keys::{CORE_KEYS, FEATURES, REGISTRY_KEYS},
};

/// What Redis and the linker give every file.
const GLOBALS: &str = "\
---@meta
-- This file is generated from src/store/schema by scripts/check-lua.

---@type string[]
KEYS = {}
---@type string[]
ARGV = {}
---@type { call: (fun(command: string, ...: string): any), pcall: (fun(command: string, ...: string): any), sha1hex: (fun(text: string): string) }
redis = {}
---@type { unpack: fun(format: string, bytes: string, at?: number): ...: any }
struct = {}
---@type { pack: (fun(...: any): string), unpack: (fun(bytes: string): ...: any) }
cmsgpack = {}
---@type { bor: fun(a: number, b: number): number }
bit = {}

--- Formats a whole number for a Redis command. Lua's own conversion keeps only 14 digits.
---@param number number
---@return string
function int(number) end
";

fn of_encoding(encoding: Encoding) -> &'static str {
    match encoding {
        Encoding::Unsigned(_) | Encoding::Signed(_) | Encoding::Float => "number",
        Encoding::Boolean => "boolean",
        Encoding::Code { name, .. } | Encoding::Layout(name) => name,
        Encoding::Fixed(_) | Encoding::Counted(_) | Encoding::Rest => "string",
    }
}

fn of_type(kind: &LuaType) -> String {
    match kind {
        LuaType::Nil => "nil".into(),
        LuaType::Named(name) | LuaType::Reply(name) => (*name).into(),
        LuaType::Boolean => "boolean?".into(),
        LuaType::Optional(inner) => format!("{}?", of_type(inner).trim_end_matches('?')),
        LuaType::List(item) => format!("{}[]", of_type(item).trim_end_matches('?')),
        LuaType::Spread => "string[]".into(),
    }
}

fn class<Kind>(name: &str, fields: &[Field<Kind>], type_of: impl Fn(&Kind) -> String) -> String {
    let line = |Field { name, doc, kind }: &Field<Kind>| match type_of(kind).strip_suffix('?') {
        Some(kind) => format!("---@field {name}? {kind} #{doc}\n"),
        None => format!("---@field {name} {} #{doc}\n", type_of(kind)),
    };
    format!("\n---@class {name}\n{}", fields.iter().map(line).collect::<String>())
}

fn of_declaration(Declaration { name, shape }: &Declaration) -> String {
    match shape {
        Shape::Constants(_) => String::new(),
        Shape::Codes(values) => {
            let values: Vec<_> = values.iter().map(|(_, value)| value.as_str()).collect();
            format!("\n---@alias {name} {}\n", values.join("|"))
        }
        Shape::Layout(fields) => class(name, fields, |it| of_encoding(*it).into()),
        Shape::Flagged(fields) => class(name, fields, |it| format!("{}?", of_encoding(it.1))),
        Shape::Tagged(fields) => class(name, fields, |tag| {
            format!("{}{}?", of_encoding(tag.encoding), if tag.is_repeated { "[]" } else { "" })
        }),
        Shape::Map(fields) | Shape::Reply(fields) | Shape::Script { arguments: fields, .. } => {
            class(name, fields, of_type)
        }
    }
}

fn of_definition(Definition { name, value }: &Definition, codes: &[&str]) -> String {
    match value {
        Value::Constant(literal) => {
            let owner = name.split('.').next().filter(|owner| codes.contains(owner));
            let kind = owner.unwrap_or(if literal.starts_with('\'') { "string" } else { "number" });
            format!("---@type {kind}\n{name} = {literal}\n")
        }
        Value::Function { parameters, results, .. } => {
            let names: Vec<_> =
                parameters.iter().map(|(name, _)| name.trim_end_matches('?')).collect();
            let parameters =
                parameters.iter().map(|(name, kind)| format!("---@param {name} {kind}\n"));
            let results = results.iter().map(|kind| format!("---@return {kind}\n"));
            format!(
                "{}function {name}({}) end\n",
                String::from_iter(parameters.chain(results)),
                names.join(", ")
            )
        }
        Value::Encoder(_) => format!(
            "---@param value {}\n---@return string\nfunction {name}(value) end\n",
            name.trim_end_matches(".encode")
        ),
        Value::Accessor(accessor) => format!(
            "---@param bytes string\n---@param at? number\n---@return {}\nfunction {name}(bytes, at) end\n",
            of_encoding(accessor.encoding)
        ),
    }
}

fn keys_class(name: &str, keys: &[&str]) -> String {
    let line = |(key, positions): (String, Vec<usize>)| {
        format!("---@field {key} string{}\n", if positions.len() > 1 { "[]" } else { "" })
    };
    format!(
        "\n---@class {name}\n{}",
        generate::key_names(keys).into_iter().map(line).collect::<String>()
    )
}

pub fn of(declarations: &[Declaration]) -> String {
    let definitions = generate::definitions(declarations);
    let codes = declarations.iter().filter(|it| matches!(it.shape, Shape::Codes(_)));
    let codes: Vec<_> = codes.map(|it| it.name).collect();
    let owners = BTreeSet::from_iter(definitions.iter().filter_map(|it| it.name.split('.').next()));
    let all_keys =
        Vec::from_iter(CORE_KEYS.iter().chain(FEATURES.iter().flat_map(|it| it.keys)).copied());

    let mut out = GLOBALS.to_owned();
    out.extend(declarations.iter().map(of_declaration));
    out.extend([keys_class("PartitionKeys", &all_keys), keys_class("RegistryKeys", REGISTRY_KEYS)]);
    out += "\n---@class Features\n";
    out.extend(
        FEATURES.iter().map(|it| format!("---@field {}? boolean\n", it.name.to_lowercase())),
    );
    // A class of its own makes the checker refuse a member that is not declared.
    out.extend(owners.iter().map(|owner| format!("\n---@class schema.{owner}\n{owner} = {{}}\n")));
    out.extend(definitions.iter().map(|it| format!("\n{}", of_definition(it, &codes))));
    out
}
