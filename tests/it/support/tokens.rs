//! A server that needs tokens.

use std::fs;

use delayq::{Client, Credentials};
use tempfile::NamedTempFile;

use super::{api::Api, server::Server, world::World};

pub const RIGHTS: [&str; 4] = ["produce", "consume", "read", "admin"];

pub fn secret(name: &str) -> String {
    format!("{name}-0123456789abcdef")
}

pub fn with_token(server: &Server, name: &str) -> Api {
    let credentials = Credentials::default().token(secret(name));
    Api {
        client: Client::with_credentials(&server.address, credentials).unwrap(),
        queue: "q".into(),
    }
}

/// One token for each right on `q*`, `root` for everything, and `other` for another queue.
pub async fn world_with_tokens() -> (World, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    let mut lines = RIGHTS.map(|right| format!("{right} {} {right}=q*\n", secret(right))).concat();
    lines += &format!("root {} admin=*\nother {} admin=other\n", secret("root"), secret("other"));
    fs::write(&file, lines).unwrap();
    (World::with(&["--tokens", file.path().to_str().unwrap()]).await, file)
}
