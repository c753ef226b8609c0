//! A Redis that crashes in the middle of a script's writes. The server's own Redis is in `own_redis.rs`.

use crate::support::*;

const WARNING: &str = "run BGREWRITEAOF";

#[tokio::test]
async fn a_torn_write_is_not_applied_at_a_later_restart() {
    for has_server_survived in [true, false] {
        let mut redis = Redis::start(&["--appendfsync", "always"]).await;
        let mut server = Server::on(&redis.url(), &[]).await;
        server.api().fill(5, HOUR).await;
        redis.until_rewritten().await;
        if !has_server_survived {
            server.process.kill();
        }
        redis.process.kill();
        append_torn_write(redis.dir.path());
        redis.restart().await;
        if !has_server_survived {
            server = Server::on(&redis.url(), &[]).await;
        }
        let api = server.api();
        api.until_accepted("later").await;
        redis.until_rewritten().await;

        redis.restart().await;
        until("Redis is back", async || api.client.get("q", "later").await.is_ok()).await;
        assert_eq!(api.stats().await.scheduled, 6);
    }
}

#[tokio::test]
async fn a_refused_rewrite_is_logged_once_and_tried_again() {
    let redis = Redis::start(&[]).await;
    redis.ask::<()>("ACL SETUSER default -bgrewriteaof");
    let mut server = Server::on(&redis.url(), &[]).await;
    server.api().fill(3, NOW).await;
    server.api().drain(3).await;
    until("it has been refused twice", async || {
        redis.says("INFO errorstats", "errorstat_NOPERM:count=2")
    })
    .await;
    redis.ask::<()>("ACL SETUSER default +bgrewriteaof");
    redis.until_rewritten().await;
    assert_eq!(server.stop().await.matches(WARNING).count(), 1);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_failed_rewrite_is_tried_again() {
    let redis = Redis::start(&["--rdbcompression", "no"]).await;
    redis.ask::<()>("SETRANGE large 2000000 x");
    limit_file_size(redis.process.id(), Some(1_000_000));
    let server = Server::on(&redis.url(), &[]).await;
    until("the failure is logged", async || server.process.stderr().contains(WARNING)).await;
    limit_file_size(redis.process.id(), None);
    redis.until_rewritten().await;
}
