//! Code written against the Rust API of each release, which every later version must compile.
//!
//! These files are never edited to make a change compile. If one stops compiling, the change would
//! break users' programs too, so fix the change. Each release adds a file for what it has added.

mod v0_1;
mod v0_2;
