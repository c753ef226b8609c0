//! Data that one release stored must be readable, in full, by every later release.
//!
//! A fixture is never rewritten. For a new format, add another, on Redis 7.0: `WRITE_FIXTURE=PATH` makes
//! the test of the newest format save what it stored.

mod fixture;
mod format_1;
mod format_2;

#[tokio::test]
async fn the_released_fixture_of_format_1_opens() {
    let opened = fixture::open(include_str!("../../fixtures/format-1.json")).await;
    format_1::check(&opened.api, &opened.receipts).await;
}

#[tokio::test]
async fn the_released_fixture_of_format_2_opens() {
    format_2::check(&mut fixture::open(include_str!("../../fixtures/format-2.json")).await).await;
}

#[tokio::test]
async fn what_is_stored_today_in_format_1_opens_in_another_redis() {
    let opened = fixture::open(&fixture::record(format_1::store).await).await;
    format_1::check(&opened.api, &opened.receipts).await;
}

#[tokio::test]
async fn what_is_stored_today_in_format_2_opens_in_another_redis() {
    let stored = fixture::record(format_2::store).await;
    format_2::check(&mut fixture::open(&stored).await).await;
    if let Some(path) = std::env::var_os("WRITE_FIXTURE") {
        std::fs::write(path, stored).unwrap();
    }
}
