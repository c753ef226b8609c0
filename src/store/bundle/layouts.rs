//! Generates the Lua that reads and writes binary layouts, as straight-line calls of Redis's `struct` library.

use super::definition::{Accessor, Definition, Encoder, Value};
use crate::store::schema::declare::{Binary, Encoding, Field, Tag, TaggedValue};

impl Accessor {
    /// `start` is where in `bytes` the layout starts, unless that is at the first byte.
    pub fn expression(&self, bytes: &str, start: Option<&str>) -> String {
        let at = format!("({}) + {}", start.unwrap_or("1"), self.offset);
        match self.encoding {
            Encoding::Rest => format!("string.sub({bytes}, {at})"),
            Encoding::Unsigned(1) => format!("(string.byte({bytes}, {at}))"),
            encoding => {
                let raw = format!("(struct.unpack('>{}', {bytes}, {at}))", format(encoding));
                decoded(encoding, &raw)
            }
        }
    }
}

impl Encoder {
    /// `value_of` gives the Lua expression for a field.
    pub fn expression(&self, value_of: impl Fn(&str) -> String) -> String {
        let values: Vec<_> = self.0.iter().map(|&(name, kind)| (value_of(name), kind)).collect();
        format!("({})", pack(&values))
    }
}

pub fn has_bit(number: &str, bit: u16) -> String {
    format!("{number} % {} >= {bit}", 2 * bit)
}

/// Returns `None` if the size depends on the value.
fn size(encoding: Encoding) -> Option<usize> {
    match encoding {
        Encoding::Unsigned(size) | Encoding::Signed(size) | Encoding::Fixed(size) => Some(size),
        Encoding::Float => Some(8),
        Encoding::Boolean | Encoding::Code { .. } => Some(1),
        Encoding::Counted(_) | Encoding::Rest | Encoding::Layout(_) => None,
    }
}

/// Returns the notation of the `struct` library. `Rest` has none.
fn format(encoding: Encoding) -> String {
    match encoding {
        Encoding::Unsigned(1) | Encoding::Boolean | Encoding::Code { is_text: false, .. } => {
            "B".into()
        }
        Encoding::Unsigned(size) => format!("I{size}"),
        Encoding::Signed(size) => format!("i{size}"),
        Encoding::Float => "d".into(),
        Encoding::Code { is_text: true, .. } => "c1".into(),
        Encoding::Fixed(size) => format!("c{size}"),
        Encoding::Counted(size) => format!("I{size}c0"),
        Encoding::Rest | Encoding::Layout(_) => String::new(),
    }
}

fn decoded(encoding: Encoding, raw: &str) -> String {
    if encoding == Encoding::Boolean { format!("({raw} == 1)") } else { raw.into() }
}

/// Returns an expression that encodes some values, each of which is a Lua expression.
fn pack(values: &[(String, Encoding)]) -> String {
    let (mut notation, mut arguments, mut rest) = (String::new(), String::new(), String::new());
    for (value, encoding) in values {
        notation += &format(*encoding);
        match encoding {
            Encoding::Rest => rest = format!(" .. {value}"),
            Encoding::Counted(_) => arguments += &format!(", #{value}, {value}"),
            Encoding::Boolean => arguments += &format!(", {value} and 1 or 0"),
            _ => arguments += &format!(", {value}"),
        }
    }
    format!("struct.pack('>{notation}'{arguments}){rest}")
}

/// Returns statements that put each field in a local variable with an underscore before its name, and move
/// `at` past them.
fn unpack(fields: &[Field<Encoding>]) -> String {
    let packed = || fields.iter().filter(|field| field.kind != Encoding::Rest);
    let names: String = packed().map(|field| format!("_{}, ", field.name)).collect();
    let notation: String = packed().map(|field| format(field.kind)).collect();
    let mut out = format!("local {names}at = struct.unpack('>{notation}', bytes, at or 1)\n");
    if let Some(rest) = fields.iter().find(|field| field.kind == Encoding::Rest) {
        out += &format!("local _{}, at = string.sub(bytes, at), #bytes + 1\n", rest.name);
    }
    out
}

pub fn of_layout(name: &str, fields: &[Field<Encoding>]) -> Vec<Definition> {
    let assignments = |prefix: &str| -> Vec<_> {
        let value = |field: &Field<Encoding>| decoded(field.kind, &format!("_{}", field.name));
        fields.iter().map(|field| format!("{prefix}{} = {}", field.name, value(field))).collect()
    };
    let (bytes, at, optional) = (("bytes", "string"), ("at?", "number"), format!("{name}?"));
    let member = |member| format!("{name}.{member}");
    let decode = format!("{}return {{ {} }}, at", unpack(fields), assignments("").join(", "));
    let read = format!("{}{}\nreturn at", unpack(fields), assignments("target.").join(" "));
    let try_decode = format!(
        "if not bytes then return nil end\n\
         local ok, value, after = pcall({name}.decode, bytes, at)\n\
         if ok then return value, after end"
    );
    let mut all = vec![
        Definition::function(member("decode"), &[bytes, at], &[name, "number"], decode),
        Definition::function(
            member("try_decode"),
            &[("bytes", "string|false|nil"), at],
            &[&optional, "number?"],
            try_decode,
        ),
        Definition::function(member("read"), &[("target", "table"), bytes, at], &["number"], read),
        Definition {
            name: member("encode"),
            value: Value::Encoder(Encoder(fields.iter().map(|it| (it.name, it.kind)).collect())),
        },
    ];
    let mut offset = 0;
    for &Field { name: field, kind: encoding, .. } in fields {
        all.push(Definition::constant(name, &format!("{field}_at"), offset + 1));
        all.push(Definition {
            name: member(field),
            value: Value::Accessor(Accessor { offset, encoding }),
        });
        let Some(size) = size(encoding) else { break };
        offset += size;
    }
    // This counts the bytes before the first field whose size varies.
    all.push(Definition::constant(name, "bytes", offset));
    all
}

pub fn of_flagged(name: &str, fields: &[Field<(u8, Encoding)>]) -> Vec<Definition> {
    let (mut read, mut encode) = (String::new(), String::from("local bytes, flags = '', 0\n"));
    for together in fields.chunk_by(|a, b| a.kind.0 == b.kind.0) {
        let (flag, first) = (together[0].kind.0, together[0].name);
        let targets: String = together.iter().map(|it| format!("target.{}, ", it.name)).collect();
        let notation: String = together.iter().map(|it| format(it.kind.1)).collect();
        let values: Vec<_> =
            together.iter().map(|it| (format!("value.{}", it.name), it.kind.1)).collect();
        let is_set = has_bit("flags", flag.into());
        read += &format!(
            "if {is_set} then {targets}at = struct.unpack('>{notation}', bytes, at) end\n"
        );
        encode += &format!(
            "if value.{first} then bytes, flags = bytes .. {}, flags + {flag} end\n",
            pack(&values)
        );
    }
    let parameters = [("target", name), ("bytes", "string"), ("at", "number"), ("flags", "number")];
    vec![
        Definition::function(format!("{name}.read"), &parameters, &["number"], read + "return at"),
        Definition::function(
            format!("{name}.encode"),
            &[("value", name)],
            &["string", "number"],
            encode + "return bytes, flags",
        ),
    ]
}

pub fn of_tagged(name: &str, fields: &[Field<Tag>]) -> Vec<Definition> {
    let (mut branches, mut encode) = (Vec::new(), String::from("local bytes = ''\n"));
    for &Field { name: field, kind: Tag { number, is_repeated, encoding }, .. } in fields {
        let (read, written) = match encoding {
            Encoding::Rest => ("value".into(), "one".into()),
            Encoding::Layout(layout) => {
                (format!("{layout}.decode(value)"), format!("{layout}.encode(one)"))
            }
            _ => (
                Accessor { offset: 0, encoding }.expression("value", None),
                pack(&[("one".into(), encoding)]),
            ),
        };
        let tagged = [(number.to_string(), u8::ENCODING), ("one".into(), TaggedValue::ENCODING)];
        let append = format!("one = {written} bytes = bytes .. {}", pack(&tagged));
        if is_repeated {
            branches.push(format!("tag == {number} then target.{field} = target.{field} or {{}} target.{field}[#target.{field} + 1] = {read}\n"));
            encode += &format!("for _, one in ipairs(value.{field} or {{}}) do {append} end\n");
        } else {
            branches.push(format!("tag == {number} then target.{field} = {read}\n"));
            encode += &format!("if value.{field} then local one = value.{field} {append} end\n");
        }
    }
    let read = format!(
        "local at = 1\nwhile at <= #bytes do\nlocal tag, value\n\
         tag, value, at = struct.unpack('>B{}', bytes, at)\nif {}end\nend",
        format(TaggedValue::ENCODING),
        branches.join("elseif ")
    );
    vec![
        Definition::function(
            format!("{name}.read"),
            &[("target", name), ("bytes", "string")],
            &[],
            read,
        ),
        Definition::function(
            format!("{name}.encode"),
            &[("value", name)],
            &["string"],
            encode + "return bytes",
        ),
    ]
}
