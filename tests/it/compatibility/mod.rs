//! Data that one release stored must be readable, in full, by every later release.
//!
//! A fixture is never rewritten. For a new release, add another as `format_3` does. Write it on
//! Redis 7.0, whose dumps every later server reads.

mod fixture;
mod format_1;
mod format_2;
mod format_3;
mod key_names;
mod migration;
mod release_0_2_0;
mod upgrade;

const FORMAT_1: &str = include_str!("../../fixtures/format-1.json");
const FORMAT_2: &str = include_str!("../../fixtures/format-2.json");
const FORMAT_3: &str = include_str!("../../fixtures/format-3.json");
const RELEASE_0_2_0: &str = include_str!("../../fixtures/release-0.2.0.json");

#[tokio::test]
async fn the_released_fixture_of_format_1_opens() {
    let opened = fixture::open(FORMAT_1).await;
    format_1::check(&opened.api, &opened.receipts).await;
}

#[tokio::test]
async fn the_released_fixture_of_format_2_opens() {
    format_2::check(&mut fixture::open(FORMAT_2).await).await;
}

#[tokio::test]
async fn the_fixture_of_release_0_2_0_opens() {
    release_0_2_0::check(&mut fixture::open(RELEASE_0_2_0).await).await;
}

#[tokio::test]
async fn the_fixture_of_format_3_opens() {
    format_3::check(FORMAT_3).await;
}

#[tokio::test]
async fn an_erasure_clears_what_0_2_0_left_in_pages_and_says_until_when_its_histories_stay() {
    use crate::support::*;

    let redis = Redis::start(&[]).await;
    fixture::restore(&mut redis.connect(), RELEASE_0_2_0);
    let server = Server::on(&redis.url(), &[]).await;
    let has_the_cancelled_body = || {
        let values: Vec<Vec<u8>> = redis.ask("HVALS delayq:{packed/0}:pages");
        let pages = values.iter().flat_map(|value| zstd::decode_all(&value[..]));
        pages.into_iter().any(|page| String::from_utf8_lossy(&page).contains("body 0 "))
    };
    assert!(has_the_cancelled_body());
    let erased = server.cli(&["erase", "--tag", "nobody", "--yes"]).await;
    assert_contains(&erased.stderr, "under release 0.2.0 left no tags");
    assert!(!has_the_cancelled_body());
    assert_eq!(server.api().on("packed").get("4").await.unwrap().bytes(), b"body 4 ");
}

#[tokio::test]
#[ignore = "writes a fixture to the path in WRITE_FIXTURE, with the binary of 0.2.0 in RELEASED_DELAYQ"]
async fn write_the_fixture_of_release_0_2_0() {
    let path = std::env::var_os("WRITE_FIXTURE").expect("WRITE_FIXTURE names the file to write");
    std::fs::write(path, release_0_2_0::store().await).unwrap();
}

#[tokio::test]
#[ignore = "writes a fixture to the path in WRITE_FIXTURE"]
async fn write_the_fixture_of_format_3() {
    let path = std::env::var_os("WRITE_FIXTURE").expect("WRITE_FIXTURE names the file to write");
    std::fs::write(path, format_3::store().await).unwrap();
}
