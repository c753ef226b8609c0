//! Backup, restore and move.

mod answers;
mod backup;
pub mod everything;
mod kills;
mod moving;

use crate::support::*;

/// Runs a command that needs no server.
async fn direct(arguments: &[&str]) -> Finished {
    run(delayq().args(arguments)).await
}

/// Returns the error of a command that has also said how far it got.
#[track_caller]
fn failure(finished: Finished) -> String {
    assert_eq!(finished.code, Some(1), "{}", finished.stderr);
    finished.stderr.lines().last().unwrap().into()
}

/// A folder, and the path of a backup in it.
fn backup_path() -> (tempfile::TempDir, String) {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("store.backup").to_str().unwrap().into();
    (folder, path)
}
