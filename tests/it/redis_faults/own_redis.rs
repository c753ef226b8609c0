//! The Redis that `serve` runs when no store is named.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::support::*;

fn redis_id(folder: &Path) -> u32 {
    fs::read_to_string(folder.join("redis.pid")).unwrap().trim().parse().unwrap()
}

fn is_free(folder: &Path) -> bool {
    fs::File::open(folder.join("redis.lock")).unwrap().try_lock().is_ok()
}

fn setting(folder: &Path, name: &str) -> String {
    let mut redis =
        redis::Client::open(format!("redis+unix://{}/redis.sock", folder.display())).unwrap();
    redis::cmd("CONFIG").arg("GET").arg(name).query::<Vec<String>>(&mut redis).unwrap().remove(1)
}

async fn start(folder: &Path, flags: &[&str]) -> Server {
    Server::start(serve(flags).arg("--data-dir").arg(folder)).await
}

#[tokio::test]
async fn by_default_it_is_private_durable_and_stops_with_the_server() {
    let home = TempDir::new().unwrap();
    let mut server = Server::start(serve(&[]).env("XDG_DATA_HOME", home.path())).await;
    let folder: PathBuf = home.path().canonicalize().unwrap().join("delayq");
    assert_contains(&server.process.stdout(), folder.to_str().unwrap());
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let settings = ["port", "appendonly", "appendfsync", "maxmemory-policy"]
        .map(|name| setting(&folder, name));
    assert_eq!(settings, ["0", "yes", "always", "noeviction"]);
    assert_contains(
        &run(serve(&["--data-dir"]).arg(&folder)).await.error(),
        "another delayq is using it",
    );
    server.stop().await;
    assert!(is_free(&folder));

    let mut server = start(&folder, &["--fsync", "everysec"]).await;
    assert_eq!(setting(&folder, "appendfsync"), "everysec");
    server.stop().await;
}

#[tokio::test]
async fn sigkill_of_either_process_or_both_loses_nothing() {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("a folder whose path is too long for a socket ".repeat(3));
    let mut server = start(&folder, &[]).await;
    for (round, (kill_redis, kill_server)) in
        [(true, false), (false, true), (true, true)].into_iter().enumerate()
    {
        server.api().on(&round.to_string()).fill(100, NOW).await;
        let id = redis_id(&folder);
        if kill_server {
            server.process.signal(Signal::STOP);
        }
        if kill_redis {
            send(id, Signal::KILL);
        }
        if kill_server {
            server.process.kill();
            server = start(&folder, &[]).await;
        }
        let api = server.api();
        until("Redis is back", async || api.client.get("0", "0").await.is_ok()).await;
        assert_ne!(redis_id(&folder), id);
    }
    for round in ["0", "1", "2"] {
        server.api().on(round).drain(100).await;
    }
    server.stop().await;
    assert!(is_free(&folder));
}

#[tokio::test]
async fn what_stands_in_the_way_is_named() {
    let folder = TempDir::new().unwrap();
    let attempt = || {
        let mut command = serve(&["--data-dir"]);
        command.arg(folder.path());
        command
    };
    assert_contains(
        &run(attempt().env("PATH", folder.path())).await.error(),
        "apt-get install redis-server",
    );

    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700)).unwrap();
    fs::create_dir(folder.path().join("appendonlydir")).unwrap();
    fs::write(folder.path().join("appendonlydir/appendonly.aof.manifest"), "nonsense\n").unwrap();
    assert_contains(&run(&mut attempt()).await.error(), "the manifest is damaged");

    fs::remove_file(folder.path().join("delayq.lock")).unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    assert_contains(&run(&mut attempt()).await.error(), "other users can read it");
}

#[tokio::test]
async fn at_its_memory_cap_it_refuses_new_messages_and_still_opens_and_drains() {
    let folder = TempDir::new().unwrap();
    let mut server = start(folder.path(), &["--fsync", "no"]).await;
    assert!(!cfg!(target_os = "linux") || setting(folder.path(), "maxmemory") != "0");
    let large = |api: &Api| api.request("", NOW).with_data(vec![1; 1_000_000]);
    for _ in 0..20 {
        server.api().send(large(&server.api())).await;
    }
    server.stop().await;

    let mut server = start(folder.path(), &["--max-memory", "10MB"]).await;
    let api = server.api();
    assert_eq!(api.client.schedule(large(&api)).await.unwrap_err().code(), Code::ResourceExhausted);
    api.drain(20).await;
    api.send(large(&api)).await;
    server.stop().await;
}

#[tokio::test]
async fn zeros_at_the_end_of_its_file_are_repaired_with_one_command() {
    let folder = TempDir::new().unwrap();
    let repair = async || run(delayq().args(["repair", "--data-dir"]).arg(folder.path())).await;
    let mut server = start(folder.path(), &[]).await;
    server.api().fill(3, NOW).await;
    assert_contains(&repair().await.error(), "another delayq is using it");
    server.stop().await;
    assert_contains(&repair().await.ok(), "not damaged");

    let file = append_only_file(folder.path());
    let damaged = [fs::read(&file).unwrap(), vec![0; 4_096]].concat();
    fs::write(&file, &damaged).unwrap();
    assert_contains(&run(serve(&["--data-dir"]).arg(folder.path())).await.error(), "delayq repair");
    let report = repair().await.ok();
    assert_contains(&report, "removed 4,096 bytes");
    let copy = Path::new(report.trim().rsplit(" are in ").next().unwrap());
    assert_eq!(fs::read(copy.join(file.file_name().unwrap())).unwrap(), damaged);

    let mut server = start(folder.path(), &[]).await;
    assert_eq!(server.api().cancel("0").await, CancelOutcome::Interrupted);
    server.api().drain(2).await;
    server.stop().await;

    fs::write(file.with_file_name("appendonly.aof.1.base.rdb"), [0; 100]).unwrap();
    assert_contains(&repair().await.error(), "base.rdb is damaged");
}

#[tokio::test]
async fn it_never_starts_with_less_than_it_had_until_the_loss_is_accepted() {
    fn manifest(file: &Path) -> PathBuf {
        file.with_file_name("appendonly.aof.manifest")
    }
    fn cut(file: &Path, keep: fn(u64) -> u64) {
        let file = fs::File::options().write(true).open(file).unwrap();
        file.set_len(keep(file.metadata().unwrap().len())).unwrap();
    }
    type Damage = fn(&Path);
    let cases: [(Damage, &str, _); 7] = [
        (|file| fs::remove_dir_all(file.parent().unwrap()).unwrap(), "are missing", 0..=0),
        (|file| fs::remove_file(manifest(file)).unwrap(), "manifest is missing", 20..=20),
        (|file| cut(&manifest(file), |bytes| bytes - 12), "manifest is damaged", 20..=20),
        (|file| fs::remove_file(file).unwrap(), "incr.aof is missing", 0..=0),
        (
            |file| fs::remove_file(file.with_file_name("appendonly.aof.1.base.rdb")).unwrap(),
            "base.rdb is missing",
            0..=0,
        ),
        (|file| cut(file, |bytes| bytes / 2), "bytes that it had", 1..=19),
        (|file| cut(file, |_| 0), "has 0 of the", 0..=0),
    ];
    for (damage, named, left) in cases {
        let folder = TempDir::new().unwrap();
        let mut server = start(folder.path(), &[]).await;
        for id in 0..20 {
            server.api().schedule(&id.to_string(), HOUR).await;
        }
        server.stop().await;
        damage(&append_only_file(folder.path()));
        for _ in 0..2 {
            let error = run(serve(&["--data-dir"]).arg(folder.path())).await.error();
            assert_contains(&error, named);
            assert_contains(&error, "delayq repair");
        }
        let report = run(delayq().args(["repair", "--data-dir"]).arg(folder.path())).await.ok();
        assert_contains(&report, named);
        // The second start shows that nothing old is mixed in with what is written after the repair.
        let mut server = start(folder.path(), &[]).await;
        server.api().schedule("new", HOUR).await;
        let count = server.api().stats().await.scheduled;
        assert!(left.contains(&(count - 1)), "{named}: {count}");
        server.stop().await;
        let mut server = start(folder.path(), &[]).await;
        assert_eq!(server.api().stats().await.scheduled, count);
        assert_eq!(server.api().problems().await, NONE);
        server.stop().await;
    }
}

#[tokio::test]
async fn a_torn_last_write_and_a_rewrite_need_no_help() {
    let folder = TempDir::new().unwrap();
    let mut server = start(folder.path(), &[]).await;
    server.api().fill(5, HOUR).await;
    let mut redis =
        redis::Client::open(format!("redis+unix://{}/redis.sock", folder.path().display()))
            .unwrap();
    words("BGREWRITEAOF").exec(&mut redis).unwrap();
    let old_base = folder.path().join("appendonlydir/appendonly.aof.1.base.rdb");
    until("the rewrite has ended", async || !old_base.exists()).await;
    server.process.kill();
    until("Redis has stopped", async || is_free(folder.path())).await;
    append_torn_write(folder.path());

    for count in [5, 6] {
        let mut server = start(folder.path(), &[]).await;
        assert_eq!(server.api().stats().await.scheduled, count);
        server.api().schedule("later", HOUR).await;
        server.stop().await;
    }
}

#[tokio::test]
async fn damage_that_looks_like_a_torn_write_is_not_cut_off_with_the_writes_after_it() {
    let folder = TempDir::new().unwrap();
    let mut server = start(folder.path(), &[]).await;
    server.api().fill(5, HOUR).await;
    server.stop().await;
    let file = append_only_file(folder.path());
    let damaged = [b"*1\r\n$9000000\r\n", &fs::read(&file).unwrap()[..]].concat();
    fs::write(&file, &damaged).unwrap();

    let refused = run(serve(&["--data-dir"]).arg(folder.path())).await;
    assert_contains(&refused.error(), "delayq repair");
    assert!(fs::read(&file).unwrap() == damaged);
}

#[tokio::test]
async fn a_snapshot_in_an_empty_folder_is_opened() {
    let (w, folder) = (World::start().await, TempDir::new().unwrap());
    w.fill(20, NOW).await;
    w.redis.ask::<()>("SAVE");
    let snapshot = fs::read(w.redis.dir.path().join("dump.rdb")).unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(folder.path().join("dump.rdb"), &snapshot[..snapshot.len() / 2]).unwrap();
    let refused = run(serve(&["--data-dir"]).arg(folder.path())).await;
    assert_contains(&refused.error(), "dump.rdb is damaged");

    fs::write(folder.path().join("dump.rdb"), snapshot).unwrap();
    let mut server = start(folder.path(), &[]).await;
    assert_eq!(server.api().cancel("0").await, CancelOutcome::Interrupted);
    server.stop().await;
    let mut server = start(folder.path(), &[]).await;
    server.api().drain(19).await;
    assert_eq!(server.api().stats().await.scheduled, 0);
    server.stop().await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_disk_that_takes_no_more_is_named() {
    let folder = TempDir::new().unwrap();
    let mut command = serve(&["--data-dir"]);
    let mut server = Server::start(&mut in_shell("trap '' XFSZ", command.arg(folder.path()))).await;
    let api = server.api();
    api.send(api.request("kept", NOW).with_data(vec![1; 100_000])).await;
    limit_file_size(
        redis_id(folder.path()),
        Some(fs::metadata(append_only_file(folder.path())).unwrap().len()),
    );
    // The Redis that takes its place inherits this limit from the server.
    limit_file_size(server.process.id(), Some(100_000));

    until("the error names the disk", async || {
        api.client
            .schedule(api.request("", NOW))
            .await
            .unwrap_err()
            .message()
            .contains("the disk that holds")
    })
    .await;
    assert_contains(&server.process.stderr(), "the disk that holds");
    assert_contains(&server.cli(&["doctor"]).await.stdout, "cannot write to the disk");

    limit_file_size(server.process.id(), None);
    until("it works again", async || api.client.schedule(api.request("later", HOUR)).await.is_ok())
        .await;
    assert_eq!(ids(&api.drain(1).await), ["kept"]);
    server.stop().await;
}

#[tokio::test]
async fn files_that_are_replaced_while_it_runs_are_written_again() {
    let folder = TempDir::new().unwrap();
    let mut server = start(folder.path(), &[]).await;
    let (file, copy) = (append_only_file(folder.path()), folder.path().join("copy"));
    fs::copy(&file, &copy).unwrap();
    fs::rename(&copy, &file).unwrap();
    server.api().fill(15, HOUR).await;
    until("they have been written again", async || !file.exists()).await;
    server.stop().await;
    server = start(folder.path(), &[]).await;
    assert_eq!(server.api().stats().await.scheduled, 15);
    server.stop().await;
}

#[tokio::test]
async fn nothing_is_accepted_once_its_folder_is_gone_but_the_messages_can_be_saved() {
    let folder = TempDir::new().unwrap();
    let mut server = start(folder.path(), &[]).await;
    let api = server.api();
    api.schedule("before", HOUR).await;
    server.cli(&["export", "q"]).await.ok();
    folder.close().unwrap();
    until("it has noticed", async || server.process.stderr().contains("deleted or moved")).await;
    let refused = api.client.schedule(api.request("after", HOUR)).await.unwrap_err();
    assert_contains(refused.message(), "deleted or moved");
    assert_contains(&server.cli(&["export", "q"]).await.ok(), "before");
    server.stop().await;
}
