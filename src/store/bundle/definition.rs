//! What the generated Lua is made of.

use crate::store::schema::declare::Encoding;

/// Something that Lua code can use as `Name.member`.
pub struct Definition {
    pub name: String,
    pub value: Value,
}

pub enum Value {
    Constant(String),
    /// Each parameter has its type. Only the annotations use the types.
    Function {
        parameters: Vec<(&'static str, String)>,
        #[cfg_attr(not(test), expect(dead_code))]
        results: Vec<String>,
        body: String,
    },
    Accessor(Accessor),
    Encoder(Encoder),
}

impl Definition {
    pub fn constant(owner: &str, name: &str, value: impl ToString) -> Self {
        Self {
            name: format!("{owner}.{}", upper_case(name)),
            value: Value::Constant(value.to_string()),
        }
    }

    pub fn function(
        name: String,
        parameters: &[(&'static str, &str)],
        results: &[&str],
        body: String,
    ) -> Self {
        let parameters = parameters.iter().map(|&(name, kind)| (name, kind.into())).collect();
        let results = results.iter().map(|&kind| kind.into()).collect();
        Self { name, value: Value::Function { parameters, results, body } }
    }
}

/// A field that is always at the same offset. The linker writes its expression in place of each call.
pub struct Accessor {
    pub offset: usize,
    pub encoding: Encoding,
}

/// A layout's `encode`. The linker writes its expression in place of each call, so the table that names the
/// values is never made.
pub struct Encoder(pub Vec<(&'static str, Encoding)>);

/// Turns `FanOut` and `fan_out` into `FAN_OUT`.
fn upper_case(name: &str) -> String {
    let mut out = String::new();
    for (at, character) in name.char_indices() {
        if at > 0 && character.is_uppercase() && name.contains(char::is_lowercase) {
            out.push('_');
        }
        out.push(character.to_ascii_uppercase());
    }
    out
}
