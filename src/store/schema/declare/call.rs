//! Joins a script's arguments to its reply.

use super::{argument::Argument, description::ScriptInfo, replies::Reply};

/// A call of a script. The value is its arguments.
pub trait Script: Argument {
    type Reply: Reply;
    const INFO: ScriptInfo;
}
