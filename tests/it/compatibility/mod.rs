//! Data that one release stored must be readable, in full, by every later release.
//!
//! A fixture is never rewritten. For a new format, add another, on Redis 7.0: `WRITE_FIXTURE=PATH` makes
//! the test of the newest format save what it stored.

mod fixture;
mod format_1;

#[tokio::test]
async fn the_released_fixture_of_format_1_opens() {
    fixture::open(include_str!("../../fixtures/format-1.json"), format_1::check).await;
}

#[tokio::test]
async fn what_is_stored_today_in_format_1_opens_in_another_redis() {
    let stored = fixture::record(format_1::store).await;
    fixture::open(&stored, format_1::check).await;
    if let Some(path) = std::env::var_os("WRITE_FIXTURE") {
        std::fs::write(path, stored).unwrap();
    }
}
