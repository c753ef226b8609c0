//! After Erase, Redis has nothing of the messages with a tag. Everything about them has the word `victim` in it.

use std::collections::BTreeSet;

use crate::support::*;

const TAG: &str = "victim-tag";

fn remembering() -> QueueSettings {
    QueueSettings { keep_history: span(HOUR), ..keeping_bodies() }
}

fn of_victim(request: ScheduleRequest) -> ScheduleRequest {
    let headers = [("to".into(), "victim@example.com".into())].into();
    ScheduleRequest {
        headers,
        ..request.with_text("victim's body").with_tag(TAG).with_tag("victim-other")
    }
}

fn has(bytes: &[u8], word: &str) -> bool {
    let plain = zstd::decode_all(bytes).unwrap_or(bytes.into());
    plain.windows(word.len()).any(|window| window == word.as_bytes())
}

/// Returns the names of the keys that have `word` in a field, a value or a member.
fn keys_with(redis: &Redis, word: &str) -> BTreeSet<String> {
    let contents =
        |key: &String| match &*redis.query::<String>(redis::cmd("TYPE").arg(key)).unwrap() {
            "hash" => redis.query::<Vec<Vec<u8>>>(redis::cmd("HGETALL").arg(key)).unwrap(),
            _ => redis.query(redis::cmd("ZRANGE").arg(key).arg(0).arg(-1)).unwrap(),
        };
    let keys = redis
        .ask::<Vec<String>>("KEYS *")
        .into_iter()
        .filter(|key| contents(key).iter().any(|it| has(it, word)));
    keys.map(|key| key.rsplit(':').next().unwrap().into()).collect()
}

async fn fail(q: &Api, delivery: Delivery, action: NackAction) {
    let (queue, receipts, error) =
        (q.queue.clone(), vec![delivery.receipt], "no mailbox for victim".into());
    q.rpc()
        .nack(NackRequest { queue, receipts, action: action.into(), delay: None, error })
        .await
        .unwrap();
}

async fn in_every_state(q: &Api) {
    q.create(by_group(2, QueueSettings { retry: ladder(&[HOUR]), ..remembering() })).await;
    for (id, action) in [("victim-retried", NackAction::Retry), ("victim-dead", NackAction::Dead)] {
        q.send(of_victim(q.request(id, NOW))).await;
        fail(q, q.take(HOUR).await, action).await;
    }
    q.send(of_victim(q.request("victim-kept", NOW)).with_text("victim".repeat(500))).await;
    q.send(of_victim(q.item("victim-sent", "victim-item", NOW, 0))).await;
    q.drain(2).await;
    let waiting = ["victim-held", "victim-cancelled", "victim-replaced", "g/victim-grouped"];
    q.send_all(waiting.map(|id| of_victim(q.grouped(id, HOUR)))).await;
    q.send(ScheduleRequest {
        expire_after: span(HOUR),
        ..of_victim(q.request("victim-expiring", HOUR))
    })
    .await;
    q.send(of_victim(q.request("victim-windowed", HOUR).with_window(hours("09:00-17:00")))).await;
    q.send(of_victim(q.item("victim-open", "victim-item", HOUR, 0))).await;
    q.send(of_victim(q.request("victim-replaced", HOUR).with_conflict(OnConflict::Replace))).await;
    q.send(q.request("bystander", HOUR).with_tag("other")).await;
    q.hold("victim-held").await.unwrap();
    q.cancel("victim-cancelled").await;
    let schedule = q.every("victim-reminder", HOUR);
    q.put(Recurring {
        tags: vec![TAG.into()],
        body: Some(recurring::Body::Text("victim".into())),
        ..schedule
    })
    .await;
    q.put(q.every("bystander", HOUR)).await;
}

#[tokio::test]
async fn nothing_is_left_in_any_key_and_the_others_are_untouched() {
    let (mut w, mut endpoint) = push_world().await;
    in_every_state(&w).await;

    let leased = w.on("leased");
    leased.send(leased.grouped("g/bystander", NOW)).await;
    leased
        .send_all(
            ["victim-acked", "victim-extended", "g/victim-running"]
                .map(|id| of_victim(leased.grouped(id, NOW))),
        )
        .await;
    let mut running = leased.pull(4).await;
    running.sort_by_key(|it| message(it).id.clone());
    leased.ack(&running[2..3]).await;
    leased.extend(&running[3..], 2 * HOUR).await;

    let packed = w.on("packed");
    packed.create(packing(HOUR)).await;
    let request = |number: usize| match number % 100 {
        50 => of_victim(packed.request(&format!("victim-{number}"), 2 * HOUR)),
        _ => packed.request(&number.to_string(), 2 * HOUR),
    };
    packed.send_all((0..400).map(request)).await;
    packed.until_packed(400).await;
    packed.cancel("victim-50").await;
    packed.edit("victim-350", "changed").await.unwrap();

    let (full, dying, hooks) = (w.on("full"), w.on("dying"), w.on("hooks"));
    full.create(QueueSettings { capacity: Some(1), ..Default::default() }).await;
    full.schedule("bystander", HOUR).await;
    dying.create(copying_dead_to("full")).await;
    dying.send(of_victim(dying.request("victim-copied", NOW))).await;
    fail(&dying, dying.take(HOUR).await, NackAction::Dead).await;
    dying.cancel("victim-copied").await;
    hooks.create(QueueSettings { retry: ladder(&[HOUR]), ..pushing(endpoint.push()) }).await;
    hooks.send(of_victim(hooks.request("victim-pushed", NOW).with_group("shop"))).await;
    endpoint.next().await.reply_with(500, &[], "no such user as victim");
    hooks.failed("victim-pushed").await;

    let everywhere = "bodies dead dead-copies dead-copy-bodies done done-times due ended-index ended-tags ended-times \
        endpoints expiry group-failures group-order grouped-due groups held history history-times index item-ids items \
        lease-ends leases meta open-digests pages progress records recurring recurring-bodies recurring-names stale-pages ticks window-order";
    assert_eq!(
        Vec::from_iter(keys_with(&w.redis, "victim")),
        Vec::from_iter(everywhere.split_whitespace())
    );
    let erased = w.server.cli(&["erase", "--tag", TAG, "--yes"]).await.ok();
    assert_eq!(erased, "erased 17 messages, 1 schedule and what was remembered of 11 ids\n");
    assert_eq!(keys_with(&w.redis, "victim"), BTreeSet::new());
    assert_eq!(w.problems().await, NONE);

    assert_eq!(
        (w.list(MessageFilter::default(), 9).await, w.history("bystander").await.len()),
        (vec!["bystander".into()], 1)
    );
    assert_eq!(packed.list(MessageFilter::default(), 1_000).await.len(), 396);
    assert_eq!(leased.ack(&running).await.len(), 3);
    assert_eq!(leased.stats().await.leased, 0);
    assert_eq!(w.problems().await, NONE);
    assert!(!w.server.stop().await.contains("victim"));
}

#[tokio::test]
async fn the_servers_own_redis_rewrites_its_files() {
    let folder = tempfile::TempDir::new().unwrap();
    let server = Server::start(serve(&["--data-dir"]).arg(folder.path().join("data"))).await;
    let q = server.api();
    q.send(of_victim(q.request("victim", NOW))).await;
    q.drain(1).await;
    let is_in_a_file = || {
        let files = folder.path().join("data/appendonlydir").read_dir().unwrap();
        files
            .flat_map(|file| std::fs::read(file.unwrap().path()))
            .any(|bytes| has(&bytes, "victim"))
    };
    assert!(is_in_a_file());
    server.cli(&["erase", "--tag", TAG, "--yes"]).await.ok();
    until("the old files have been deleted", async || !is_in_a_file()).await;
}

#[tokio::test]
async fn a_tag_finds_ended_messages_for_as_long_as_their_history_is_kept() {
    let (server, q) = sandbox().await;
    q.create(QueueSettings { keep_history: span(HOUR), ..Default::default() }).await;
    q.send(q.request("done", NOW).with_tag("t")).await;
    q.drain(1).await;
    q.send_all(["cancelled", "reused", "waiting"].map(|id| q.request(id, 9 * HOUR).with_tag("t")))
        .await;
    q.send(ScheduleRequest {
        expire_after: span(SECOND),
        ..q.request("expired", NOW).with_tag("t")
    })
    .await;
    q.cancel("cancelled").await;
    q.send(q.request("reused", 9 * HOUR).with_conflict(OnConflict::Replace)).await;
    q.advance(MINUTE).await;
    let find = async || {
        let found = q
            .admin()
            .find_messages(FindMessagesRequest { tag: "t".into(), ..Default::default() })
            .await;
        let line =
            |it: Message| format!("{} {:?} {}", it.id, it.state(), it.last_error).trim().to_owned();
        Vec::from_iter(found.unwrap().into_inner().messages.into_iter().map(line))
    };
    assert_eq!(
        find().await,
        [
            "waiting Scheduled",
            "cancelled Cancelled",
            "done Done",
            "expired Cancelled it has expired",
            "reused Cancelled it was replaced"
        ]
    );
    q.advance(2 * HOUR).await;
    assert_eq!(find().await, ["waiting Scheduled"]);
    let mut redis =
        redis::Client::open(format!("redis+unix://{}", server.own_socket().display())).unwrap();
    until("the tags are forgotten", async || {
        words("KEYS *ended*").query::<Vec<String>>(&mut redis).unwrap().is_empty()
    })
    .await;
}

#[tokio::test]
async fn it_keeps_to_its_queues_and_leaves_a_later_message_with_the_same_id() {
    let w = World::start().await;
    w.create(remembering()).await;
    for q in [&w.api, &w.on("other")] {
        q.send_all((0..200).map(|number| q.request(&number.to_string(), HOUR).with_tag("t"))).await;
    }
    w.send(w.request("7", HOUR).with_conflict(OnConflict::Replace)).await;
    let erase = async |tag: &str, queue: &str, resume_token: &str| {
        w.admin()
            .erase(EraseRequest {
                tag: tag.into(),
                queues: vec![queue.into()],
                resume_token: resume_token.into(),
            })
            .await
    };
    assert_invalid(erase("", "q", "").await, "tag", "");
    assert_invalid(erase("t", "q", "CAE").await, "resume_token", "this erasure");
    assert_eq!(erase("t", "typo", "").await.unwrap_err().code(), Code::NotFound);
    assert_eq!(erase("t", "typo*", "").await.unwrap_err().code(), Code::NotFound);
    assert_eq!(erase("t", "q*", "").await.unwrap().into_inner().messages, 199);
    assert_eq!(
        (w.state("7").await, w.on("other").stats().await.scheduled),
        (Some(State::Scheduled), 200)
    );
}

#[tokio::test]
async fn erasing_ten_messages_reads_nothing_of_the_others() {
    let w = World::start().await;
    w.create(QueueSettings { keep_history: span(HOUR), ..Default::default() }).await;
    w.send_all((0..3_000).map(|number| w.request("", HOUR).with_tag((number % 300).to_string())))
        .await;
    let before = w.redis.info("total_commands_processed");
    w.server.cli(&["erase", "--tag", "7", "--yes"]).await.ok();
    assert!(w.redis.info("total_commands_processed") - before < 1_000);
}
