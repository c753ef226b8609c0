//! With keep_done_bodies, an acknowledged message stays whole and can be sent again.

use crate::support::*;

fn of_group(group: &str) -> MessageFilter {
    MessageFilter { group: group.into(), ..in_state(State::Done) }
}

#[tokio::test]
async fn a_done_message_stays_whole_and_comes_back_as_it_was() {
    let (_server, q) = sandbox().await;
    q.create(keeping_bodies()).await;
    let full = q
        .within("g/large", NOW, "00:00-24:00")
        .with_text("x".repeat(5_000))
        .with_tag("t")
        .with_priority(2);
    q.send(ScheduleRequest { retry: ladder(&[NOW]), expire_after: span(HOUR), ..full }).await;
    q.nack(&[q.take(HOUR).await], NackAction::Retry, None).await;
    q.send(q.request("plain", NOW).with_text("small")).await;
    q.send(q.item("k", "a", NOW, 0)).await;
    let first = q.pull(3).await;
    q.ack(&first).await;

    for delivered in first.iter().map(message) {
        let kept = q.get(&delivered.id).await.unwrap();
        assert_eq!(
            (kept.state(), kept.body_kept, kept.attempt),
            (State::Done, true, delivered.attempt)
        );
        assert_eq!(
            (&kept.body, &kept.items, &kept.tags),
            (&delivered.body, &delivered.items, &delivered.tags)
        );
        assert_eq!(q.cancel(&delivered.id).await, CancelOutcome::AlreadyDone);
    }
    assert_eq!(q.problems().await, NONE);

    q.advance(2 * HOUR).await;
    assert_eq!(q.replay(&[], MessageFilter::default()).await.unwrap(), 3);
    assert!(q.get("g/large").await.unwrap().window.is_some());
    assert_eq!(q.ack(&first).await.len(), 3, "the old receipts are stale");
    let again = q.pull(3).await;
    for (before, after) in first.iter().map(message).zip(again.iter().map(message)) {
        assert_eq!(
            (&after.uid, &after.body, &after.items, after.attempt),
            (&before.uid, &before.body, &before.items, 1)
        );
    }
    assert_eq!(q.cancel("plain").await, CancelOutcome::Interrupted);
    assert_eq!(q.ack(&again).await.len(), 1);
    q.advance(25 * HOUR).await;
    assert_eq!((q.get("g/large").await, q.stats().await.totals.unwrap().redriven), (None, 3));
}

#[tokio::test]
async fn done_messages_are_found_and_purged_by_group_tag_and_due_time() {
    let (_server, q) = sandbox().await;
    q.create(by_group(3, keeping_bodies())).await;
    let mut times = Vec::new();
    for (id, tag) in [("a/1", "t"), ("b/1", "t"), ("a/2", "u"), ("a/3", "t")] {
        times.push(q.send(q.grouped(id, NOW).with_tag(tag)).await.due_time);
        q.drain(1).await;
        q.advance(HOUR).await;
    }
    q.send(q.grouped("a/pending", HOUR).with_tag("t")).await;

    assert_eq!(q.list(of_group("a"), 2).await, ["a/1", "a/2", "a/3"]);
    let period =
        MessageFilter { due_after: times[1], due_before: times[3], ..in_state(State::Done) };
    assert_eq!(q.list(period.clone(), 9).await, ["b/1", "a/2"]);
    assert_eq!(q.list(MessageFilter { group: "a".into(), ..period }, 9).await, ["a/2"]);
    let found = q
        .admin()
        .find_messages(FindMessagesRequest { tag: "t".into(), ..Default::default() })
        .await;
    let found = Vec::from_iter(found.unwrap().into_inner().messages.into_iter().map(|it| it.id));
    assert_eq!(found, ["a/pending", "a/1", "b/1", "a/3"]);

    assert_eq!(
        q.client.purge("q", MessageFilter { tag: "t".into(), ..of_group("a") }).await.unwrap(),
        2
    );
    assert_eq!(q.list(in_state(State::Done), 9).await, ["b/1", "a/2"]);
    assert_eq!(q.state("a/pending").await, Some(State::Scheduled));
}

#[tokio::test]
async fn an_ordered_group_is_replayed_in_its_original_order_with_the_same_webhook_ids() {
    let (w, mut endpoint) = push_world().await;
    w.create(QueueSettings {
        push: Some(endpoint.push()),
        groups: ordered().groups,
        paused: Some(true),
        ..keeping_bodies()
    })
    .await;
    // They fall due in another order than they were accepted in.
    let ids: Vec<_> = (0..300).map(|number| format!("g/{number}")).collect();
    w.send_all(ids.iter().map(|id| w.grouped(id, HOUR))).await;
    for id in ids.iter().rev() {
        w.client.reschedule("q", id, NOW).await.unwrap();
    }
    w.update(QueueSettings { paused: Some(false), ..Default::default() }).await;
    let mut receive = async |count| {
        let mut seen = Vec::new();
        while seen.len() < count {
            let posted = endpoint.next().await;
            seen.push((posted.id(), posted.header("webhook-id").to_owned()));
            posted.reply(200);
        }
        w.until_state(&seen[count - 1].0, Some(State::Done)).await;
        seen
    };
    let original = receive(300).await;
    let replay = [
        "replay", "q", "--group", "g", "--from", "1h ago", "--to", "now", "--spread", "100ms",
        "--yes",
    ];
    assert_eq!(w.server.cli(&replay).await.ok(), "300 done messages replayed\n");
    assert_eq!(receive(300).await, original);
    w.server.cli(&["replay", "q", "g/0", "g/1", "g/2", "--yes"]).await.ok();
    assert_eq!(receive(3).await, original[297..]);
}

#[tokio::test]
async fn replaying_one_group_reads_nothing_of_the_others() {
    let w = World::start().await;
    w.create(keeping_bodies()).await;
    w.send_all((0..3_000).map(|number| w.grouped(&format!("{}/{number}", number % 300), NOW)))
        .await;
    w.drain(3_000).await;
    let reads = || ["hget", "hmget"].map(|command| w.redis.calls(command)).iter().sum::<u64>();
    let before = reads();
    assert_eq!(w.replay(&[], of_group("7")).await.unwrap(), 10);
    assert!(reads() - before < 200, "{}", reads() - before);
}

#[tokio::test]
async fn a_new_message_under_a_done_id_leaves_nothing_of_the_old_one() {
    let (_server, q) = sandbox().await;
    q.create(keeping_bodies()).await;
    let large = |text: &str| q.grouped("g/a", NOW).with_text(text.repeat(2_000)).with_tag(text);
    q.send(large("x")).await;
    q.drain(1).await;
    assert_eq!(q.send(large("y")).await.outcome(), ScheduleOutcome::Kept);
    q.send(large("y").with_conflict(OnConflict::Replace)).await;
    q.advance(25 * HOUR).await;
    assert_eq!(message(&q.drain(1).await[0]).bytes(), "y".repeat(2_000).as_bytes());
    assert_eq!(q.list(of_group("g"), 9).await, ["g/a"]);
}

#[tokio::test]
async fn it_needs_its_settings_and_stops_at_the_capacity() {
    let w = World::start().await;
    w.create(QueueSettings { keep_done: span(HOUR), capacity: Some(2), ..Default::default() })
        .await;
    let without_time = QueueSettings { keep_done: span(NOW), ..keeping_bodies() };
    assert_invalid(
        w.try_update(without_time).await,
        "settings.keep_done_bodies",
        "needs keep_done",
    );
    w.schedule("before", NOW).await;
    w.drain(1).await;
    assert_contains(
        w.replay(&[], MessageFilter::default()).await.unwrap_err().message(),
        "keep_done_bodies",
    );
    assert_contains(
        &w.server.cli(&["list", "q", "--state", "done", "--group", "g"]).await.error(),
        "keep_done_bodies",
    );

    w.update(keeping_bodies()).await;
    for id in ["a", "b", "c"] {
        w.schedule(id, NOW).await;
        w.drain(1).await;
    }
    assert_eq!(
        w.replay(&[], MessageFilter::default()).await.unwrap_err().code(),
        Code::ResourceExhausted
    );
    assert_eq!(w.list(MessageFilter::default(), 9).await, ["a", "b"]);
    w.cancel("a").await;
    assert_eq!(w.replay(&["a", "before", "c"], MessageFilter::default()).await.unwrap(), 1);
}

#[tokio::test]
async fn done_messages_are_exported_and_imported_in_their_order() {
    let (w, other) = (World::start().await, World::start().await);
    w.create(QueueSettings { groups: ordered().groups, ..keeping_bodies() }).await;
    w.send_all(["g/c", "g/a", "g/b"].map(|id| w.grouped(id, NOW).with_text(id))).await;
    w.drain(3).await;
    let exported = w.server.cli(&["export", "q", "--state", "done"]).await.ok();
    let import = async || {
        Process::with_input(
            &mut other.server.command(&["import", "file", "-"]),
            exported.as_bytes(),
        )
        .finish()
        .await
    };
    assert_contains(&import().await.error(), "keep_done_bodies");
    other.update(keeping_bodies()).await;
    import().await.ok();
    assert_eq!(other.server.cli(&["export", "q", "--state", "done"]).await.ok(), exported);
    assert_eq!(other.pull(1).await, []);
}

#[tokio::test]
async fn trying_one_message_first_does_not_change_the_order_of_its_group() {
    let w = World::start().await;
    w.create(QueueSettings { groups: ordered().groups, ..keeping_bodies() }).await;
    let all = ["g/1", "g/2", "g/3"];
    w.send_all(all.map(|id| w.grouped(id, NOW))).await;
    w.drain(3).await;
    assert_eq!(w.replay(&all[..1], MessageFilter::default()).await.unwrap(), 1);
    w.drain(1).await;
    assert_eq!(w.replay(&[], of_group("g")).await.unwrap(), 3);
    assert_eq!(ids(&w.drain(3).await), all);
}
