//! What a declaration says about itself, so that Lua can be generated from it.

use crate::store::redis::Lane;

pub trait Declared {
    fn shape() -> Shape;
}

pub struct Declaration {
    pub name: &'static str,
    pub shape: Shape,
}

pub enum Shape {
    /// Each name with its value in Lua.
    Constants(Vec<(&'static str, String)>),
    Codes(Vec<(&'static str, String)>),
    Layout(Vec<Field<Encoding>>),
    /// Each field has the flag that announces it.
    Flagged(Vec<Field<(u8, Encoding)>>),
    Tagged(Vec<Field<Tag>>),
    Map(Vec<Field<LuaType>>),
    Reply(Vec<Field<LuaType>>),
    Script {
        info: ScriptInfo,
        arguments: Vec<Field<LuaType>>,
        reply: LuaType,
    },
}

pub struct Field<Kind> {
    pub name: &'static str,
    pub doc: &'static str,
    pub kind: Kind,
}

pub struct Tag {
    pub number: u8,
    pub is_repeated: bool,
    pub encoding: Encoding,
}

/// How a binary field is written. Numbers are big-endian, and sizes are in bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Unsigned(usize),
    Signed(usize),
    Float,
    Boolean,
    Code {
        name: &'static str,
        is_text: bool,
    },
    Fixed(usize),
    /// A length of this size, and then that many bytes.
    Counted(usize),
    /// All the bytes that are left.
    Rest,
    /// Another layout, which only a tagged field can hold.
    Layout(&'static str),
}

pub enum LuaType {
    Nil,
    /// A type that Lua has, or the name of some `codes` or of a `map`.
    Named(&'static str),
    Boolean,
    Reply(&'static str),
    Optional(Box<LuaType>),
    List(Box<LuaType>),
    Spread,
}

#[derive(Clone, Copy)]
pub struct ScriptInfo {
    /// Its path in `lua/scripts`, without the ending.
    pub file: &'static str,
    pub runner: Runner,
    pub lane: Lane,
    pub when_full: WhenFull,
}

impl ScriptInfo {
    /// The value of the `script` label in metrics.
    pub fn label(&self) -> &'static str {
        self.file.rsplit_once('/').map_or(self.file, |(_, name)| name)
    }
}

/// The function of `lua/runner.lua` that runs a script.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runner {
    /// In a transaction on one partition.
    Transaction,
    /// The same, but a sealed partition refuses it.
    Adding,
    /// With all of a partition's keys, whether or not the partition is set up.
    Setup,
    /// With all of a partition's keys, and without changing anything.
    Inspection,
    Registry,
    /// With one key, which only picks the node.
    Node,
}

/// What a script does when Redis has reached `maxmemory`.
#[derive(Clone, Copy, PartialEq)]
pub enum WhenFull {
    /// Redis refuses it before it starts. This is for scripts that add data.
    Refuse,
    /// The same, unless the caller asks for `Run`. The script must then bound what it adds.
    RefuseUnlessAsked,
    /// It runs anyway. Most scripts must, since they are what frees memory.
    Run,
}

/// A value that a constant or a code can have.
pub trait Literal {
    const IS_TEXT: bool = false;

    fn to_lua(&self) -> String;
}

macro_rules! literals {
    (numbers: $($number:ty),*; texts: $($text:ty),*) => {
        $(impl Literal for $number {
            fn to_lua(&self) -> String {
                self.to_string()
            }
        })*
        $(impl Literal for $text {
            const IS_TEXT: bool = true;

            fn to_lua(&self) -> String {
                format!("'{self}'")
            }
        })*
    };
}

literals!(numbers: u8, u16, i32, u64, usize; texts: char, &str);

/// An enum whose values take one byte. Lua sees them as numbers, or as strings of one character.
pub trait Code: Copy {
    const NAME: &'static str;
    const IS_TEXT: bool;

    fn to_byte(self) -> u8;
    fn from_byte(byte: u8) -> Option<Self>;
}
