//! Generates the Lua for each declaration of the schema.

use super::{definition::Definition, layouts};
use crate::store::schema::{
    declare::{Declaration, Field, LuaType, Shape},
    keys::{CORE_KEYS, FEATURES, REGISTRY_KEYS},
};

pub fn definitions(declarations: &[Declaration]) -> Vec<Definition> {
    declarations.iter().flat_map(of_declaration).chain(of_keys()).collect()
}

fn of_declaration(Declaration { name, shape }: &Declaration) -> Vec<Definition> {
    match shape {
        Shape::Constants(values) | Shape::Codes(values) => {
            values.iter().map(|(member, value)| Definition::constant(name, member, value)).collect()
        }
        Shape::Layout(fields) => layouts::of_layout(name, fields),
        Shape::Flagged(fields) => layouts::of_flagged(name, fields),
        Shape::Tagged(fields) => layouts::of_tagged(name, fields),
        Shape::Reply(fields) => {
            let item =
                |field: &Field<LuaType>| to_reply(&format!("reply.{}", field.name), &field.kind);
            let items: Vec<_> = fields.iter().map(item).collect();
            let body = format!("return {{ {} }}", items.join(", "));
            vec![Definition::function(
                format!("{name}.to_reply"),
                &[("reply", name)],
                &["table"],
                body,
            )]
        }
        Shape::Map(_) | Shape::Script { .. } => Vec::new(),
    }
}

/// Returns an expression that turns `value` into what Redis can send. It is never nil, which would end a list.
pub fn to_reply(value: &str, kind: &LuaType) -> String {
    match kind {
        LuaType::Nil => "false".into(),
        LuaType::Boolean => format!("{value} and 1 or 0"),
        LuaType::Reply(name) => format!("{value} and {name}.to_reply({value}) or false"),
        LuaType::Optional(inner) => to_reply(value, inner),
        LuaType::List(item) if matches!(**item, LuaType::Reply(_)) => {
            let each = to_reply("item", item);
            format!(
                "{value} and {value}[1] and (function() local list = {{}} \
                 for i, item in ipairs({value}) do list[i] = {each} end return list end)() or false"
            )
        }
        LuaType::Named(_) | LuaType::List(_) | LuaType::Spread => format!("{value} or false"),
    }
}

pub fn spread_fields(arguments: &[Field<LuaType>]) -> Vec<&'static str> {
    let spread = arguments.iter().filter(|field| matches!(field.kind, LuaType::Spread));
    spread.map(|field| field.name).collect()
}

/// Returns the Lua name of each of some keys, with the positions among them of the keys that it stands for.
pub fn key_names(keys: &[&str]) -> Vec<(String, Vec<usize>)> {
    let mut names = Vec::<(String, Vec<usize>)>::new();
    for (position, key) in (1..).zip(keys) {
        let name = key.trim_end_matches(char::is_numeric).trim_end_matches('-').replace('-', "_");
        match names.last_mut().filter(|last| last.0 == name) {
            Some((_, positions)) => positions.push(position),
            None => names.push((name, vec![position])),
        }
    }
    names
}

/// Returns `name = KEYS[…]` for each of some keys. `offset` is Lua for how many keys come before them.
fn key_assignments(keys: &[&str], offset: &str) -> Vec<String> {
    let assignment = |(name, positions): (String, Vec<usize>)| {
        let values: Vec<_> = positions.iter().map(|it| format!("KEYS[{offset}{it}]")).collect();
        match &values[..] {
            [only] => format!("{name} = {only}"),
            list => format!("{name} = {{ {} }}", list.join(", ")),
        }
    };
    key_names(keys).into_iter().map(assignment).collect()
}

fn of_keys() -> Vec<Definition> {
    let table = |keys| format!("{{ {} }}", key_assignments(keys, "").join(", "));
    let (mut keys, mut uses, mut all) = (String::new(), Vec::new(), Vec::new());
    for feature in FEATURES {
        let is_set = layouts::has_bit("features", feature.bit);
        if !feature.keys.is_empty() {
            let assignments = key_assignments(feature.keys, "at + ").join(" keys.");
            keys += &format!(
                "if {is_set} then keys.{assignments} at = at + {} end\n",
                feature.keys.len()
            );
        }
        uses.push(format!("{} = {is_set}", feature.name.to_lowercase()));
        all.push(Definition::constant("Features", feature.name, feature.bit));
    }
    let of_partition = format!(
        "local keys, at = {}, {}\nif features == 0 then return keys end\n{keys}return keys",
        table(CORE_KEYS),
        CORE_KEYS.len()
    );
    let (bits, of_registry) =
        ([("features", "number")], format!("return {}", table(REGISTRY_KEYS)));
    all.extend([
        Definition::function("Keys.of_partition".into(), &bits, &["PartitionKeys"], of_partition),
        Definition::function("Keys.of_registry".into(), &[], &["RegistryKeys"], of_registry),
        Definition::function(
            "Features.decode".into(),
            &bits,
            &["Features"],
            format!("return {{ {} }}", uses.join(", ")),
        ),
    ]);
    all
}
