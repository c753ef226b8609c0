//! The dashboard's buttons. Each calls the handler of an RPC, which checks the caller's rights, and each reports
//! what really happened in a sentence that names its target.

mod bulk;
mod dispatch;
mod messages;
mod pauses;
mod target;

pub use self::{
    dispatch::{act, advance},
    target::Target,
};
