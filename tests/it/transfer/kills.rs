//! Each command is killed before each of its calls that changes something, and is then run again.

use std::collections::BTreeMap;

use super::{backup_path, direct};
use crate::support::*;

const WRITES: [&str; 8] = [
    "transfer/change_transfer",
    "transfer/close_partition",
    "transfer/pause_packing",
    "registry/create_queue",
    "queues/configure",
    "transfer/restore_messages",
    "transfer/restore_partition",
    "registry/add_audit_events",
];
const COUNTS: &str = "1 queue, 20 messages";

/// A Redis with a small store, and no server.
async fn source() -> Redis {
    let redis = Redis::start(&[]).await;
    let mut server = Server::on(&redis.url(), &[]).await;
    server.api().create(QueueSettings { partitions: 2, ..Default::default() }).await;
    server.api().fill(20, HOUR).await;
    server.stop().await;
    redis
}

fn reset(redis: &Redis, contents: &BTreeMap<String, Vec<u8>>) {
    redis.ask::<()>("FLUSHALL");
    for (key, dump) in contents {
        redis.query::<()>(redis::cmd("RESTORE").arg(key).arg(0).arg(dump)).unwrap();
    }
}

/// Runs a command, and kills it at its `count`th call of `script` on `redis`. Returns false if it makes fewer.
async fn kill_at(redis: &Redis, script: &str, count: usize, arguments: &[&str]) -> bool {
    let (proxy, url) = (Proxy::to(Target::Unix(redis.socket())).await, redis.url());
    // The length before it tells a call from the source of the scripts.
    proxy.stop_at(format!("${}\r\n{script}\r\n", script.len()).as_bytes(), count);
    let arguments =
        arguments.iter().map(|it| if **it == url { proxy.url() } else { it.to_string() });
    let mut process = Process::spawn(delayq().args(arguments));
    until("it has got there", async || proxy.has_stopped() || process.exited().is_some()).await;
    process.kill();
    proxy.has_stopped()
}

/// Returns whether a server could claim from the store.
fn is_open(redis: &Redis) -> bool {
    let phase: Option<Vec<u8>> = redis.ask("HGET delayq:{registry}:meta transfer");
    redis.ask::<bool>("EXISTS delayq:{registry}:queues")
        && phase.is_none_or(|state| b"das".contains(&state[0]))
}

fn is_closed_everywhere(redis: &Redis) -> bool {
    let closure =
        |index| redis.ask::<Option<String>>(&format!("HGET delayq:{{q/{index}}}:meta closed"));
    !is_open(redis) && [closure(0), closure(1)] == [Some("s".into()), Some("s".into())]
}

#[tokio::test]
async fn a_move_can_be_repeated_or_aborted() {
    let (source, target) = (source().await, Redis::start(&[]).await);
    let (contents, from, to) = (source.contents(), source.url(), target.url());
    let (moving, mut kills) = (["move", "--redis", &from, "--to", &to], 0);
    let on_source = WRITES[..3].iter().map(|script| (&source, *script));
    for (redis, script) in
        on_source.chain(WRITES[..1].iter().chain(&WRITES[3..]).map(|script| (&target, *script)))
    {
        for count in 1.. {
            reset(&source, &contents);
            target.ask::<()>("FLUSHALL");
            if !kill_at(redis, script, count, &moving).await {
                break;
            }
            kills += 1;
            assert!(!is_open(&target), "{script} {count}");
            if kills % 2 == 0 {
                direct(&[&moving[..], &["--abort"]].concat()).await.ok();
                assert!(is_open(&source) && !is_open(&target), "{script} {count}");
                assert!(!source.ask::<bool>("HEXISTS delayq:{q/1}:meta closed"));
            }
            assert_contains(&direct(&moving).await.ok(), COUNTS);
            assert!(is_closed_everywhere(&source) && is_open(&target), "{script} {count}");
        }
    }
    assert!(kills >= 20, "{kills}");

    let aborting = [&moving[..], &["--abort"]].concat();
    let (moved, arrived) = (source.contents(), target.contents());
    for (redis, script, count) in
        [(&target, 0, 1), (&source, 0, 1), (&source, 1, 2), (&source, 0, 2)]
    {
        reset(&source, &moved);
        reset(&target, &arrived);
        assert!(kill_at(redis, WRITES[script], count, &aborting).await);
        assert!(is_closed_everywhere(&source) || !is_open(&target));
        direct(&aborting).await.ok();
        assert!(is_open(&source) && !is_open(&target));
    }
    let server = Server::on(&from, &[]).await;
    assert_eq!((server.api().stats().await.scheduled, server.api().problems().await), (20, vec![]));
}

#[tokio::test]
async fn a_backup_and_a_restore_can_be_repeated() {
    let (source, target, (folder, file)) = (source().await, Redis::start(&[]).await, backup_path());
    let (from, to) = (source.url(), target.url());
    let backing_up = ["backup", &file, "--redis", &from];
    for count in 1..=4 {
        assert!(kill_at(&source, "transfer/pause_packing", count, &backing_up).await);
        assert!(!std::path::Path::new(&file).exists());
    }
    assert_contains(&direct(&backing_up).await.ok(), COUNTS);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);

    let restoring = ["restore", &file, "--redis", &to];
    for script in WRITES[..1].iter().chain(&WRITES[3..]) {
        for count in 1.. {
            target.ask::<()>("FLUSHALL");
            if !kill_at(&target, script, count, &restoring).await {
                assert!(count > 1, "{script}");
                break;
            }
            assert!(!is_open(&target), "{script} {count}");
            assert_contains(&direct(&restoring).await.ok(), COUNTS);
        }
    }
    let server = Server::on(&to, &[]).await;
    assert_eq!((server.api().stats().await.scheduled, server.api().problems().await), (20, vec![]));
}
