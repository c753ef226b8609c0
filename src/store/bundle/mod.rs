//! Turns the schema and the files in `lua/` into the scripts that Redis loads.
//!
//! Redis sees only two, one that may run when it is full and one that may not. If each script had its own
//! copy of the modules, Lua's heap would be several times larger. Its garbage collector goes through all of
//! that again and again, which slows every script down.

#[cfg(test)]
mod annotations;
mod definition;
mod generate;
mod layouts;
mod link;

use std::sync::LazyLock;

use redis::Cmd;

use super::schema::{
    self,
    declare::{Script, ScriptInfo, Shape, WhenFull},
    keys::KeyGroup,
};

/// The name and the source of each file in `lua/`, which `build.rs` lists.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/lua_files.rs"));

/// One script as Redis sees it.
pub struct Bundle {
    pub source: String,
    hash: String,
}

impl Bundle {
    pub fn new(source: String) -> Self {
        Self { hash: redis::Script::new(&source).get_hash().into(), source }
    }

    pub fn of(info: &ScriptInfo) -> &'static Self {
        static REFUSED: LazyLock<Bundle> = LazyLock::new(|| build(WhenFull::Refuse, "#!lua"));
        static RUN: LazyLock<Bundle> =
            LazyLock::new(|| build(WhenFull::Run, "#!lua flags=allow-oom"));
        match info.when_full {
            WhenFull::Refuse | WhenFull::RefuseUnlessAsked => &REFUSED,
            WhenFull::Run => &RUN,
        }
    }

    /// Starts a call, with the keys of `group` that have these names.
    pub fn call<'a>(&self, group: &KeyGroup, names: impl Iterator<Item = &'a str> + Clone) -> Cmd {
        let (count, mut key) =
            (names.clone().count(), String::with_capacity(group.start.len() + 24));
        let mut command = Cmd::with_capacity(count + 16, 1_024);
        command.arg("EVALSHA").arg(&self.hash).arg(count);
        key.push_str(&group.start);
        for name in names {
            key.replace_range(group.start.len().., name);
            command.arg(&key);
        }
        command
    }
}

/// Returns a call of a script. `entry` is the Lua that takes these arguments apart again.
pub fn command<'a, S: Script>(
    info: &ScriptInfo,
    script: &S,
    group: &KeyGroup,
    keys: impl Iterator<Item = &'a str> + Clone,
    header: &[u8],
) -> Cmd {
    let mut command = Bundle::of(info).call(group, keys);
    command.arg(info.file).arg(header).arg(script.to_message_pack());
    script.spread(&mut command);
    command
}

/// Returns the Lua that runs one script, if the call is for that.
fn entry(info: &ScriptInfo, spread: &[&str], encoded_reply: &str) -> String {
    let (file, runner) = (info.file, format!("{:?}", info.runner).to_lowercase());
    let take = |name: &&str| {
        format!(
            "  args.{name}, at = {{ unpack(ARGV, at, at + args.{name} - 1) }}, at + args.{name}\n"
        )
    };
    format!(
        "local runner = require('runner')\n\
         local script = require('scripts.{module}')\n\
         if ARGV[1] == '{file}' then\n  \
           local args, at = cmsgpack.unpack(ARGV[3]), 4\n\
           {taken}  \
           local function encode(reply) return {encoded_reply} end\n  \
           local call = {{ script = script, args = args, encode = encode, header = ARGV[2] }}\n  \
           return CallResult.to_reply(runner.{runner}(call))\n\
         end\n",
        module = file.replace('/', "."),
        taken = spread.iter().map(take).collect::<String>(),
    )
}

pub fn scripts() -> impl Iterator<Item = ScriptInfo> {
    schema::declarations().into_iter().filter_map(|declaration| match declaration.shape {
        Shape::Script { info, .. } => Some(info),
        _ => None,
    })
}

fn build(when_full: WhenFull, first_line: &str) -> Bundle {
    let declarations = schema::declarations();
    let entries = declarations.iter().filter_map(|declaration| match &declaration.shape {
        Shape::Script { info, arguments, reply }
            if [when_full, WhenFull::RefuseUnlessAsked].contains(&info.when_full) =>
        {
            Some(entry(
                info,
                &generate::spread_fields(arguments),
                &generate::to_reply("reply", reply),
            ))
        }
        _ => None,
    });
    let linked = link::link(entries, FILES, &generate::definitions(&declarations));
    Bundle::new(format!("{first_line}\n{linked}"))
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    use super::*;

    #[test]
    fn every_file_is_linked_and_every_name_in_it_is_declared() {
        let linked = [WhenFull::Refuse, WhenFull::Run].map(|it| build(it, "#!lua").source);
        for (name, _) in FILES {
            assert!(
                linked.iter().any(|it| it.contains(&format!("-- {name}\n"))),
                "{name} is unused"
            );
        }
        // `scripts/check-lua` asks for these. The bundles show what a line number in an error of Redis means.
        if let Some(folder) = env::var_os("WRITE_LUA_TO") {
            let write = |name, text: &str| fs::write(Path::new(&folder).join(name), text).unwrap();
            write("schema.lua", &annotations::of(&schema::declarations()));
            write("refused-when-full.bundle", &linked[0]);
            write("run-when-full.bundle", &linked[1]);
        }
    }

    #[test]
    fn imports_run_one_way() {
        let layers = ["core", "features", "operations", "check", "runner", "scripts"];
        let layer = |name: &str| layers.iter().position(|it| name.starts_with(it)).unwrap();
        let mut left: Vec<_> =
            FILES.iter().map(|(name, code)| (*name, link::imports(code))).collect();
        for (name, imports) in &left {
            for (_, imported) in imports {
                assert!(layer(imported) <= layer(name), "{name} requires {imported}");
            }
        }
        while !left.is_empty() {
            let names: Vec<_> = left.iter().map(|(name, _)| *name).collect();
            left.retain(|(_, imports)| imports.iter().any(|(_, it)| names.contains(it)));
            assert!(left.len() < names.len(), "there is a cycle among {names:?}");
        }
    }
}
