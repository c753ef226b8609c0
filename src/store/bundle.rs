//! Joins Lua scripts and their modules into one script for Redis, which has no `require`.
//!
//! If each script had its own copy of the modules, Lua's heap would be several times larger. Its garbage
//! collector goes through all of that again and again, which slows every script down.

/// A name and its Lua source.
type File = (&'static str, &'static str);

/// One script as Redis sees it. A call's first argument names the file to run, and is taken off `ARGV`.
pub struct Bundle {
    pub source: String,
    pub hash: String,
}

impl Bundle {
    /// Includes those of `modules` that `scripts` require. A module runs when it is first required, so a
    /// call pays only for the features that it uses.
    pub fn link(first_line: &str, scripts: &[File], modules: &[File]) -> Self {
        let mut required = Vec::new();
        for (_, script) in scripts {
            add_requirements(script, modules, &mut required);
        }
        let source = format!(
            "{first_line}\n{}function run_module(name)\n{}end\nlocal name = table.remove(ARGV, 1)\n{}",
            include_str!("lua/require.lua"),
            branches(&required),
            branches(scripts),
        );
        Self { hash: redis::Script::new(&source).get_hash().into(), source }
    }
}

/// Returns Lua that runs the one of `files` which the variable `name` names.
fn branches(files: &[File]) -> String {
    let branch = |(name, code): &File| {
        format!("if name == '{name}' then return (function()\n{code}end)() end\n")
    };
    files.iter().map(branch).collect()
}

fn add_requirements(user: &str, modules: &[File], required: &mut Vec<File>) {
    for module @ (name, code) in modules {
        if !required.contains(module) && user.contains(&format!("require('{name}')")) {
            required.push(*module);
            add_requirements(code, modules, required);
        }
    }
}
