//! With copy_dead_to, each death makes a message in another queue.

use crate::support::*;

async fn kill_next(api: &Api) -> Message {
    let delivery = api.take(HOUR).await;
    assert_eq!(api.nack(std::slice::from_ref(&delivery), NackAction::Dead, None).await, NONE);
    delivery.message.unwrap()
}

async fn until_failing(api: &Api, why: &str) {
    until(&format!("the copies fail with {why:?}"), async || {
        api.queue().await.dead_copy_error.contains(why)
    })
    .await;
    assert!(api.queue().await.delay_causes().any(|it| it == DelayCause::DeadCopiesFailing));
}

#[tokio::test]
async fn each_death_makes_one_copy_and_the_dead_letter_stays() {
    let w = World::start().await;
    let told = w.on("told");
    told.create(by_group(4, QueueSettings::default())).await;
    w.create(copying_dead_to("told")).await;
    let headers = (0..64).map(|number| (number.to_string(), String::new())).collect();
    let request = w.request("a", NOW).with_group("g").with_tag("t").with_text("x".repeat(2_000));
    let retry = Some(RetryPolicy { max_attempts: 1, ..Default::default() });
    w.send(ScheduleRequest { headers, retry, ..request }).await;

    let dead = kill_next(&w).await;
    let copy = told.take(HOUR).await.message.unwrap();
    assert_eq!(copy.id, format!("g/{}-1", dead.uid));
    assert_eq!(
        (&copy.body, &copy.group, &copy.tags, copy.headers.len()),
        (&dead.body, &dead.group, &dead.tags, 68)
    );
    let said = ["queue", "id", "attempts", "error"]
        .map(|name| &*copy.headers[&format!("delayq-dead-{name}")]);
    assert_eq!(said, ["q", "a", "1", "it failed"]);
    assert_eq!((w.state("a").await, copy.retry), (Some(State::Dead), None));
    told.on("again")
        .send(ScheduleRequest { headers: copy.headers, ..told.on("again").request("", NOW) })
        .await;

    // The second death comes from a lease that runs out.
    w.redrive_all().await;
    w.take(ms(100)).await;
    let second = told.take(HOUR).await.message.unwrap();
    assert_eq!(
        (second.id, &*second.headers["delayq-dead-error"]),
        (format!("g/{}-2", dead.uid), "the lease ran out")
    );

    let exported = w.server.cli(&["export", "q"]).await.ok();
    w.cancel("a").await;
    Process::with_input(&mut w.server.command(&["import", "file", "-"]), exported.as_bytes())
        .finish()
        .await
        .ok();
    w.redrive_all().await;
    kill_next(&w).await;
    assert_eq!(
        message(&told.take(HOUR).await).id,
        format!("g/{}-3", dead.uid),
        "an import is no death"
    );
}

#[tokio::test]
async fn copies_wait_for_a_full_target_whatever_becomes_of_their_dead_letters() {
    let w = World::start().await;
    let told = w.on("told");
    told.create(QueueSettings { capacity: Some(1), ..Default::default() }).await;
    told.schedule("filler", HOUR).await;
    w.create(QueueSettings { capacity: Some(7), ..copying_dead_to("told") }).await;
    for id in ["purged", "edited", "redriven"] {
        w.send(w.request(id, NOW).with_text(id.repeat(500))).await;
    }
    w.send(w.item("k", "item", NOW, 0)).await;
    let mut dead = Vec::new();
    for _ in 0..4 {
        dead.push(kill_next(&w).await);
    }
    until_failing(&w, "capacity").await;
    w.edit("edited", "new").await.unwrap();
    w.cancel("purged").await;
    assert_eq!(
        w.try_once(w.request("refused", NOW)).await.unwrap_err().code(),
        Code::ResourceExhausted
    );
    assert_eq!(w.redrive_all().await, 3);
    w.drain(3).await;
    assert_eq!((w.stats().await.waiting_dead_copies, w.problems().await), (4, vec![]));
    assert_eq!(w.delete(false).await.unwrap_err().code(), Code::FailedPrecondition);

    told.update(QueueSettings { capacity: Some(0), ..Default::default() }).await;
    for (copy, dead) in told.drain(4).await.iter().map(message).zip(dead) {
        assert_eq!(
            (&copy.body, &copy.items, &copy.headers["delayq-dead-id"]),
            (&dead.body, &dead.items, &dead.id)
        );
    }
    until("nothing waits", async || w.stats().await.waiting_dead_copies == 0).await;
    assert_eq!(w.queue().await.dead_copy_error, "");
}

#[tokio::test]
async fn a_merchant_without_an_endpoint_holds_up_no_other_copy() {
    let (w, mut endpoint) = push_world().await;
    let told = w.on("told");
    told.create(pushing(Push { groups_only: true, ..Default::default() })).await;
    told.try_group_push("known", endpoint.push()).await.unwrap();
    w.create(copying_dead_to("told")).await;
    w.send_all((0..300).map(|number| w.grouped(&format!("new/{number}"), NOW))).await;
    w.nack(&w.pull(300).await, NackAction::Dead, None).await;
    until_failing(&w, "has none").await;

    w.send_grouped(&["known/1"]).await;
    let (receipts, error) = (receipts(&[w.take(HOUR).await]), "two\nlines".into());
    w.rpc()
        .nack(NackRequest {
            queue: "q".into(),
            receipts,
            action: NackAction::Dead.into(),
            delay: None,
            error,
        })
        .await
        .unwrap();
    let posted = endpoint.next().await;
    assert_eq!(
        (posted.header("delayq-dead-id"), posted.header("delayq-dead-error")),
        ("known/1", "two lines")
    );
    posted.reply(200);

    w.server.cli(&["queue", "update", "q", "--copy-dead-to", ""]).await.ok();
    until("the refused copies are dropped", async || w.stats().await.waiting_dead_copies == 0)
        .await;
}

#[tokio::test]
async fn another_server_makes_the_copies_that_a_killed_one_has_left() {
    let mut w = World::start().await;
    let told = w.on("told");
    told.create(QueueSettings { capacity: Some(1), ..Default::default() }).await;
    w.create(copying_dead_to("told")).await;
    w.fill(2, NOW).await;
    w.nack(&w.pull(2).await, NackAction::Dead, None).await;
    until_failing(&w, "capacity").await;
    w.server.process.kill();

    let other = Server::on(&w.redis.url(), &[]).await;
    let copies = other.api().on("told").drain(2).await;
    assert_eq!(
        Vec::from_iter(copies.iter().map(|it| &*message(it).headers["delayq-dead-id"])),
        ["0", "1"]
    );
}

#[tokio::test]
async fn cycles_and_hopeless_targets_are_refused() {
    let w = World::start().await;
    let refusal = async |queue: &str, settings| {
        let request =
            PutQueueRequest { queue: queue.into(), settings: Some(settings), dry_run: false };
        w.admin().put_queue(request).await.unwrap_err().message().to_owned()
    };
    w.on("a").create(copying_dead_to("b")).await;
    w.on("b")
        .create(QueueSettings { copy_to: vec!["c".into(), "d".into()], ..Default::default() })
        .await;
    assert_contains(&refusal("a", copying_dead_to("a")).await, "itself");
    assert_contains(&refusal("d", copying_dead_to("a")).await, "copy_dead_to and copy_to");
    w.on("a").delete(false).await.unwrap();
    w.on("d").create(copying_dead_to("a")).await;
    assert_contains(
        &refusal("a", QueueSettings { copy_to: vec!["d".into()], ..Default::default() }).await,
        "come back",
    );

    w.on("spread").create(QueueSettings { partitions: 2, ..Default::default() }).await;
    w.send_grouped(&["g/1"]).await;
    assert_contains(
        &refusal("q", copying_dead_to("spread")).await,
        "copy_dead_to cannot be queue spread, because its partitions",
    );

    // A group that comes later is left out, so that the death is still reported.
    let late = w.on("late");
    late.create(copying_dead_to("spread")).await;
    late.send_grouped(&["g/1"]).await;
    kill_next(&late).await;
    assert_eq!(message(&w.on("spread").take(HOUR).await).group, "");
}

#[tokio::test]
async fn apply_creates_targets_first_and_can_turn_a_pair_round() {
    let w = World::with(&["--no-auto-create"]).await;
    let apply = async |text: &str| {
        Process::with_input(&mut w.server.command(&["apply", "-"]), text.as_bytes()).finish().await
    };
    let file = "[queues.a]\nkeep_done = \"1h\"\nkeep_done_bodies = true\ncopy_dead_to = \"b\"\n\n[queues.b]\n";
    assert_contains(&apply(file).await.ok(), "copy_dead_to: b");
    assert_contains(&w.server.cli(&["dump"]).await.ok(), file.split("\n\n").next().unwrap());
    assert_contains(
        &apply("[queues.b]\ncopy_dead_to = \"a\"").await.error(),
        "line 1: the copies of queue b",
    );
    apply("[queues.b]\ncopy_dead_to = \"a\"\n[queues.a]").await.ok();
    assert_eq!(w.on("a").queue().await.settings.unwrap().copy_dead_to, "");
}
