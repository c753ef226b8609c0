//! Runs the shell snippets of the docs, so that they stay true.
//!
//! Each page's snippets run in order, in one shell with `set -e`, against a server of their own. The
//! test changes only addresses and waiting times, and stops the commands that would run for ever.

use std::{fs, path::Path, process::Command};

use crate::support::*;

/// These snippets are not run here: they build the project, or run a benchmark or another test.
const NOT_RUN: [&str; 3] = ["scripts/run ", "scripts/chaos", "delayq bench"];

/// These commands run until they are stopped, or until they get a message that never comes.
const ENDLESS: [&str; 5] = [
    "delayq outbox run",
    "call Subscribe",
    "delayq subscribe hooks --concurrency",
    "delayq serve --tls",
    "delayq serve --redis",
];

/// Stops a command after a while, and fails if it ended by itself before that.
const PRELUDE: &str = r#"
curl() { command curl --fail-with-body "$@"; }
endless() { set -m; "$@" & pid=$!; set +m; sleep 2; kill -0 "$pid"; started+=("$pid"); }
started=()
trap 'for pid in "${started[@]}"; do kill -- "-$pid"; done; wait' EXIT
"#;

fn script(page: &str) -> String {
    let text = fs::read_to_string(page).unwrap();
    let snippets = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines = snippets
        .filter(|snippet| !NOT_RUN.iter().any(|it| snippet.contains(it)))
        .flat_map(str::lines);
    let line = |line: &str| match ENDLESS.iter().any(|start| line.starts_with(start)) {
        true => format!("endless {line}\n"),
        false => format!("{line}\n"),
    };
    lines.map(line).collect()
}

/// Runs a page after `setup`, and returns what it printed.
async fn run_page(page: &str, setup: &str, replacements: &[(&str, &str)]) -> String {
    let ((server, _), folder) =
        (sandbox_with(&ALLOW_LOOPBACK).await, tempfile::TempDir::new().unwrap());
    let mut script = script(page);
    for (from, to) in replacements {
        assert_contains(&script, from);
        script = script.replace(from, to);
    }
    let script = script.replace("http://127.0.0.1:50051", &format!("http://{}", server.address));
    let binaries = Path::new(env!("CARGO_BIN_EXE_delayq")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell
        .args(["-euxo", "pipefail", "-c", &format!("{PRELUDE}{setup}\n{script}")])
        .current_dir(&folder)
        .env_clear()
        .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
        .envs([("HOME", folder.path()), ("TMPDIR", folder.path())])
        .envs([
            ("TZ", "UTC"),
            ("DELAYQ_SERVER", &server.address),
            ("DELAYQ_LISTEN", "127.0.0.1:0"),
            ("DELAYQ_HTTP_LISTEN", "127.0.0.1:0"),
        ]);
    run(&mut shell).await.ok()
}

#[tokio::test]
async fn the_readme_and_the_tutorial_print_what_they_say() {
    let printed = run_page("README.md", "", &[(r#""5s""#, r#""2s""#)]).await;
    assert_contains(printed.split("deliveries").nth(1).unwrap(), "order-43");
    let printed = run_page("docs/tutorial.md", "", &[("--in 20s", "--in 4s")]).await;
    for promised in include_str!("../../docs/tutorial.md").split("```text\n").skip(1) {
        assert_contains(&printed, promised.split("```").next().unwrap());
    }
}

#[tokio::test]
async fn the_reference_pages_work() {
    run_page("docs/api.md", "", &[]).await;
    // No message is scheduled for the shell worker, so it calls nothing.
    run_page("docs/workers.md", "", &[("localhost:8080", "127.0.0.1:0")]).await;
}

#[tokio::test]
async fn the_guide_to_queues_prints_what_it_says() {
    let printed =
        run_page("docs/queues.md", "", &[("https://shop.example", "http://127.0.0.1:1")]).await;
    for promised in
        ["handled acme/1\nhandled bolt/1\n", "acme/2, which is tried again", "cancelled 2 messages"]
    {
        assert_contains(&printed, promised);
    }
}

#[tokio::test]
async fn the_scheduling_recipes_print_what_they_say() {
    let printed = run_page("docs/scheduling.md", "", &[]).await;
    for promised in [
        "basket-7, due 2085-01-05 08:00:00",
        "your basket is waiting\n",
        "ticket-42, due 2085-01-08 12:00",
        "is scheduled, due 2085-01-11 10:00",
        "escalate\n",
        "3 items: comment at 11:00 | comment at 11:15 | comment at 11:30\n",
        "now due 2085-01-11 13:00",
        "changes until 12:45\n",
    ] {
        assert_contains(&printed, promised);
    }
}

#[tokio::test]
async fn the_recipes_for_editing_dead_letters_and_replay_work() {
    let printed = run_page("docs/mending.md", "", &[]).await;
    for promised in [
        " Welcome\n",
        "tell acme: paid-42 failed\n",
        "1 done message replayed\n",
        "paid-43  {\"order\":43}\n",
    ] {
        assert_contains(&printed, promised);
    }
}

#[tokio::test]
async fn the_push_guide_gets_signed_requests() {
    let mut endpoint = Endpoint::start().await;
    let url = endpoint.url.clone();
    let wait = "until delayq queue show hooks | grep '1 acknowledged in'; do sleep 0.1; done";
    let replacements = [
        ("https://shop.example", &*url),
        ("https://acme.example", &url),
        ("delayq queue show hooks", wait),
    ];
    let answering = async {
        for _ in 0..2 {
            let posted = endpoint.next().await;
            assert_contains(posted.header("webhook-signature"), "v1,");
            posted.reply(200);
        }
    };
    tokio::join!(run_page("docs/push.md", "", &replacements), answering);
}

#[tokio::test]
async fn the_operations_guide_works_and_leaves_the_queue_running() {
    let setup = r#"
        for id in order-42 test-1; do delayq schedule orders "" --id $id --in 1h --tag user-7; done
        delayq queue create hooks
        delayq schedule orders "" --id order-42 --in 1h --on-conflict replace
        delayq serve --data-dir data > started & pid=$!
        until grep -q Schedule started; do kill -0 $pid; sleep 0.1; done
        delayq schedule orders "" --in 1h --server "$(awk '/gRPC/ { print $2 }' started)"
        kill $pid; wait $pid"#;
    let (managed, cluster) = (Redis::with_port(&[]).await, Cluster::start(false).await);
    let replacements = [
        ("managed.example:6379", &*managed.address()),
        ("redis+cluster://cluster.example:6379", &cluster.url()),
        (
            "delayq queue resume orders",
            "delayq queue resume orders; delayq queue show orders --json",
        ),
    ];
    let printed = run_page("docs/operations.md", setup, &replacements).await;
    assert_eq!(printed.matches("1 queue, 1 message,").count(), 4, "{printed}");
    assert!(
        printed.contains("erased 1 message") && printed.contains(r#""paused":false"#),
        "{printed}"
    );
}

#[tokio::test]
async fn the_troubleshooting_guide_works() {
    let setup = r#"
        delayq queue create orders
        delayq serve > started & pid=$!
        until grep -q Schedule started; do kill -0 $pid; sleep 0.1; done
        kill $pid; wait $pid"#;
    assert_contains(&run_page("docs/troubleshooting.md", setup, &[]).await, "not damaged");
}

#[tokio::test]
async fn the_pages_that_need_other_servers_work() {
    let old = Redis::with_port(&[]).await;
    old.ask::<()>("ZADD delay:orders 1900000000 order-1");
    old.ask::<()>("RPUSH orders due-item");
    let setup = r#"delayq schedule orders "" --in 1h"#;
    run_page("docs/migrating.md", setup, &[("old-redis", &old.address())]).await;

    let cluster = Cluster::start(false).await;
    run_page(
        "docs/redis.md",
        "",
        &[("redis+cluster://10.0.0.1:6379,10.0.0.2:6379", &cluster.url())],
    )
    .await;

    let (ours, port) = (Certificates::new(), free_port());
    let setup = format!(
        "cp {} server.pem; cp {} server.key; cp {} ca.pem; export DELAYQ_LISTEN=127.0.0.1:{port}",
        ours.cert, ours.key, ours.ca
    );
    let when_ready = format!(
        "until command curl -so /dev/null --noproxy '*' --insecure --http2 https://127.0.0.1:{port}; do sleep 0.1; done\ndelayq queue list"
    );
    run_page(
        "docs/deployment.md",
        &setup,
        &[("50051", &port.to_string()), ("delayq queue list", &when_ready)],
    )
    .await;
}

#[tokio::test]
async fn the_outbox_page_works() {
    let database = Database::start(DatabaseKind::Postgres).await;
    let url = [("postgres://app@127.0.0.1/shop", &*database.url())];
    assert_contains(&run_page("docs/outbox.md", "", &url).await, "waiting  0");
}

#[test]
fn every_page_with_a_snippet_is_run() {
    for page in fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()) {
        let page = page.to_str().unwrap();
        if page.ends_with(".md") && !script(page).is_empty() {
            assert_contains(include_str!("doc_snippets.rs"), &format!("{page:?}"));
        }
    }
}
