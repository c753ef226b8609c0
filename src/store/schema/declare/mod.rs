//! The macros in which the schema is written, and the encodings that they build on.
//!
//! `schema!` takes a list of declarations. Each becomes a Rust type, and a `Declaration` from which
//! `store/bundle` generates Lua under the same name.
//!
//! | kind | what it declares | in Lua |
//! |---|---|---|
//! | `constants` | named numbers and strings | `Name.CONSTANT` |
//! | `constants_of` | a constant for each name in a list of the domain | `Name.CONSTANT` |
//! | `codes` | an enum whose values take one byte | `Name.VARIANT` |
//! | `codes_of` | the same, for an enum of the domain | `Name.VARIANT` |
//! | `layout` | binary fields in a fixed order | `decode`, `try_decode`, `read`, `encode`, and a function for each field at a fixed offset |
//! | `flagged` | binary fields that are present if their flag is set | `read`, `encode` |
//! | `tagged` | binary fields that each start with a tag and a length | `read`, `encode` |
//! | `map` | a MessagePack map, which leaves out what is `None` or false | a table |
//! | `reply` | a table that a script returns | a table |
//! | `script` | a script's file, its arguments as a `map`, and the type of its reply | a table |

mod argument;
mod binary;
mod call;
mod description;
mod macros;
mod replies;

pub(super) use self::macros::{
    codes, codes_of, constants, constants_of, flagged, layout, map, reply, schema, script, tagged,
};
pub use self::{argument::*, binary::*, call::*, description::*, replies::*};
