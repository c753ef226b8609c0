//! A Redis whose append-only file has some writes twice.

use crate::support::*;

/// Redis keeps the writes that the disk refuses. A rewrite that starts meanwhile has them in its base file too.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_claim_that_waits_for_the_disk_during_a_rewrite_counts_once() {
    let mut redis = Redis::start(&[]).await;
    let server = Server::on(&redis.url(), &[]).await;
    let api = server.api();
    api.fill(3, NOW).await;
    redis.until_rewritten().await;
    // This makes the present file longer than the next base file, which must fit within the same limit.
    redis.ask::<()>(&format!("SET padding {}", "x".repeat(100_000)));
    limit_file_size(redis.process.id(), Some(redis.file_length().await));
    let claimed = api.pull(1).await;
    assert!(redis.says("INFO persistence", "aof_last_write_status:err"));
    redis.ask::<()>("BGREWRITEAOF");
    redis.until_rewritten().await;
    until("it writes again", async || redis.says("INFO persistence", "aof_last_write_status:ok"))
        .await;

    redis.restart().await;
    api.until_accepted("later").await;
    let stats = api.stats().await;
    assert_eq!((stats.scheduled, stats.leased, stats.totals.unwrap().delivered), (3, 1, 1));
    assert_eq!(api.ack(&claimed).await, NONE);
    api.drain(3).await;
    assert_eq!(api.problems().await, NONE);
}
