//! Joins Lua files and generated definitions into one script, since Redis has no `require`.
//!
//! Redis keeps no Lua state between calls, so each call runs the modules that it needs again. That is a
//! large part of what a small call costs. So the linker replaces each use of a required module or a
//! generated function with a look-up that loads it on first use, and each constant with its value.

use std::collections::{BTreeSet, HashMap};

use super::definition::{Definition, Value};

/// Each function of these that is used gets a local variable, which saves a look-up at every call.
const LIBRARIES: [&str; 4] = ["math", "redis", "string", "struct"];

const PRELUDE: &str = "\
local ipairs, pairs, pcall, tonumber, unpack, format = ipairs, pairs, pcall, tonumber, unpack, string.format
local modules
local function int(number) return format('%d', number) end
";

const LOADER: &str = "\
setmetatable(modules, { __index = function(loaded, number)
  local module = load_module(number)
  loaded[number] = module
  return module
end })
";

struct Linker<'a> {
    files: &'a [(&'a str, &'a str)],
    definitions: HashMap<&'a str, &'a Definition>,
    /// The name and the code of everything that is loaded on first use. They are numbered from 1.
    modules: Vec<(String, String)>,
    library_functions: BTreeSet<String>,
}

/// Returns a script that runs `entries` one after another, with all that they use.
///
/// # Panics
/// If the code requires a file that does not exist, or uses a name that the schema does not declare.
pub fn link(
    entries: impl Iterator<Item = String>,
    files: &[(&str, &str)],
    definitions: &[Definition],
) -> String {
    let definitions = definitions.iter().map(|it| (it.name.as_str(), it)).collect();
    let mut linker =
        Linker { files, definitions, modules: Vec::new(), library_functions: BTreeSet::new() };
    let main: String = entries.map(|entry| linker.resolve(&entry)).collect();
    let local = |name: &String| format!("local {} = {name}\n", name.replace('.', "_"));
    let locals: String = linker.library_functions.iter().map(local).collect();
    // A list that has its full length from the start is indexed directly, without hashing.
    let (modules, empty) = (branches(1, &linker.modules), "nil,".repeat(linker.modules.len()));
    format!(
        "{PRELUDE}{locals}local function load_module(number)\n{modules}end\n\
         modules = {{{empty}}}\n{LOADER}{main}"
    )
}

/// Returns Lua that finds a module by a binary search on its number, and runs it.
fn branches(first: usize, modules: &[(String, String)]) -> String {
    if let [(name, code)] = modules {
        return format!("-- {name}\n{code}");
    }
    let (low, high) = modules.split_at(modules.len() / 2);
    let middle = first + low.len();
    format!(
        "if number < {middle} then\n{}else\n{}end\n",
        branches(first, low),
        branches(middle, high)
    )
}

fn import(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("local ")?.strip_suffix("')")?.split_once(" = require('")
}

/// Returns each module that a file requires, after the local name that it gives it.
pub fn imports(code: &str) -> Vec<(&str, &str)> {
    code.lines().filter_map(import).collect()
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn word(text: &str) -> &str {
    &text[..text.find(|it| !is_word(it)).unwrap_or(text.len())]
}

/// Returns the word, string, comment or other character that `text` starts with.
fn token(text: &str) -> &str {
    let until = |end: &str, from: usize| {
        text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
    };
    let length = match text.as_bytes() {
        [b'-', b'-', b'[', b'[', ..] => until("]]", 4),
        [b'-', b'-', ..] => text.find('\n').unwrap_or(text.len()),
        [b'\'', ..] => until("'", 1),
        [b'"', ..] => until("\"", 1),
        [b'.', b'.', ..] => 2,
        // A field is one token with its dot, so that it is never taken for a module of the same name.
        [b'.', ..] => 1 + word(&text[1..]).len(),
        _ => word(text).len().max(text.ceil_char_boundary(1)),
    };
    &text[..length]
}

/// Splits `(a, b) rest` into the arguments and the rest.
fn arguments(call: &str) -> (Vec<&str>, &str) {
    let (mut found, mut depth, mut start, mut at) = (Vec::new(), 0, 1, 0);
    loop {
        let next = token(&call[at..]);
        depth +=
            i32::from(matches!(next, "(" | "{" | "[")) - i32::from(matches!(next, ")" | "}" | "]"));
        if depth == 0 || depth == 1 && next == "," {
            found.push(&call[start..at]);
            start = at + 1;
        }
        at += next.len();
        if depth == 0 {
            return (found, &call[at..]);
        }
    }
}

/// Returns the expression for one field of `table`, which is a variable or a table constructor.
fn field_of(table: &str, field: &str) -> String {
    if !table.starts_with('{') {
        return format!("({table}).{field}");
    }
    let mut items = arguments(table).0.into_iter();
    let value = items.find_map(|item| item.trim().strip_prefix(field)?.strip_prefix(" = "));
    format!("({})", value.unwrap_or_else(|| panic!("{table} lacks {field}")))
}

impl<'a> Linker<'a> {
    fn resolve(&mut self, code: &str) -> String {
        let body: Vec<_> = code.lines().filter(|line| import(line).is_none()).collect();
        let resolved = self.rewrite(&body.join("\n"), &imports(code));
        resolved
            .lines()
            .filter(|line| !line.trim().is_empty())
            .flat_map(|line| [line, "\n"])
            .collect()
    }

    fn rewrite(&mut self, mut code: &str, imports: &[(&str, &str)]) -> String {
        let mut out = String::new();
        while !code.is_empty() {
            let (next, start) = (token(code), code);
            code = &code[next.len()..];
            let imported = imports.iter().find(|(alias, _)| *alias == next);
            let is_declared_name =
                next.starts_with(char::is_uppercase) && next.contains(char::is_lowercase);
            if let Some((_, name)) = imported.filter(|_| !code.starts_with(" = ")) {
                out += &self.file(name);
            } else if LIBRARIES.contains(&next) && code.starts_with('.') {
                code = &code[token(code).len()..];
                let name = &start[..start.len() - code.len()];
                out += &name.replace('.', "_");
                self.library_functions.insert(name.into());
            } else if is_declared_name {
                code = &code[token(code).len()..];
                let name = &start[..start.len() - code.len()];
                out += &self.definition(name, &mut code, imports);
            } else if !next.starts_with("--") {
                out += next;
            }
        }
        out
    }

    fn file(&mut self, name: &str) -> String {
        let found = self.files.iter().find(|file| file.0 == name);
        self.module(name, found.unwrap_or_else(|| panic!("there is no Lua file {name}")).1)
    }

    /// `rest` is the code after the name. The call of an accessor or an encoder is taken from it.
    fn definition(&mut self, name: &str, rest: &mut &str, imports: &[(&str, &str)]) -> String {
        let found = self.definitions.get(name).copied();
        match &found.unwrap_or_else(|| panic!("the schema does not declare {name}")).value {
            Value::Constant(literal) => literal.clone(),
            Value::Function { parameters, body, .. } => {
                let names: Vec<_> =
                    parameters.iter().map(|(name, _)| name.trim_end_matches('?')).collect();
                self.module(name, &format!("return function({})\n{body}\nend", names.join(", ")))
            }
            Value::Accessor(accessor) => {
                let given;
                (given, *rest) = arguments(rest);
                self.rewrite(&accessor.expression(given[0], given.get(1).copied()), imports)
            }
            Value::Encoder(encoder) => {
                let given;
                (given, *rest) = arguments(rest);
                self.rewrite(&encoder.expression(|field| field_of(given[0].trim(), field)), imports)
            }
        }
    }

    /// Adds a module unless it is there, and returns the expression that loads it.
    fn module(&mut self, name: &str, code: &str) -> String {
        let number = self.modules.iter().position(|module| module.0 == name).unwrap_or_else(|| {
            let number = self.modules.len();
            self.modules.push((name.into(), String::new()));
            self.modules[number].1 = self.resolve(code);
            number
        });
        format!("modules[{}]", number + 1)
    }
}
