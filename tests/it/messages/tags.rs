//! Messages are found and cancelled by tag, and found by group.

use crate::support::*;

fn tagged(tag: &str) -> MessageFilter {
    MessageFilter { tag: tag.into(), ..Default::default() }
}

#[tokio::test]
async fn cancel_by_tag_removes_every_state_in_every_matching_queue_and_tells_the_truth() {
    let w = World::start().await;
    let (mail, other) = (w.on("mail.eu"), w.on("other"));
    w.create(QueueSettings { partitions: 3, keep_done: span(HOUR), ..Default::default() }).await;
    for id in ["dead", "leased"] {
        w.send(w.request(id, NOW).with_tag("user-1")).await;
        let held = w.pull(1).await;
        if id == "dead" {
            w.nack(&held, NackAction::Dead, None).await;
        }
    }
    w.send_all((0..700).map(|n| w.request(&n.to_string(), HOUR).with_tag("x").with_tag("user-1")))
        .await;
    w.client.reschedule("q", "5", 2 * HOUR).await.unwrap();
    w.send(w.request("6", HOUR).with_tag("user-10").with_conflict(OnConflict::Replace)).await;
    for queue in [&mail, &other] {
        queue.send(queue.grouped("a/0", HOUR).with_tag("user-1")).await;
    }
    w.on("mail.plain").schedule("m", HOUR).await;

    let mut done = w.client.cancel_by_tag(["q", "mail.*", "unused*"], "user-1").await.unwrap();
    done.interrupted_messages.sort_by(|a, b| a.id.cmp(&b.id));
    let interrupted = ["dead", "leased"].map(|id| MessageRef { queue: "q".into(), id: id.into() });
    assert_eq!(
        (done.cancelled, done.interrupted, done.interrupted_messages),
        (700, 2, interrupted.into())
    );
    assert_eq!(w.list(Default::default(), 10).await, ["6"]);
    assert_eq!(w.state("5").await, Some(State::Cancelled));
    assert_eq!((mail.state("a/0").await, other.state("a/0").await), (None, Some(State::Scheduled)));
}

#[tokio::test]
async fn a_resumed_call_leaves_later_messages_and_finds_rescheduled_ones() {
    let redis = Redis::start(&[]).await;
    let proxy = Proxy::to(Target::Unix(redis.socket())).await;
    let server = Server::on(&proxy.url(), &[]).await;
    let w = server.api();
    w.send_all((0..3_000).map(|n| w.request(&n.to_string(), HOUR).with_tag("t"))).await;
    proxy.delay(ms(75));
    let mut request =
        CancelByTagRequest { tag: "t".into(), queues: vec!["*".into()], ..Default::default() };
    let first = w.rpc().cancel_by_tag(request.clone()).await.unwrap().into_inner();
    proxy.delay(NOW);
    w.send(w.request("later", HOUR).with_tag("t")).await;
    w.client.reschedule("q", "2999", HOUR).await.unwrap();

    request.resume_token = first.resume_token;
    let foreign = CancelByTagRequest { tag: "u".into(), ..request.clone() };
    assert_eq!(w.rpc().cancel_by_tag(foreign).await.unwrap_err().code(), Code::InvalidArgument);
    while !request.resume_token.is_empty() {
        request.resume_token =
            w.rpc().cancel_by_tag(request.clone()).await.unwrap().into_inner().resume_token;
    }
    assert_eq!(w.list(Default::default(), 10).await, ["later"]);
}

#[tokio::test]
async fn cancel_by_tag_needs_a_tag_and_queues() {
    let w = World::start().await;
    for (queues, tag, cause) in
        [(&[][..], "t", "queues:"), (&["a b"], "t", "queues[0]:"), (&["q"], "", "tag:")]
    {
        assert_contains(
            w.client.cancel_by_tag(queues.to_vec(), tag).await.unwrap_err().message(),
            cause,
        );
    }
}

#[tokio::test]
async fn filters_by_tag_and_group_read_the_index_and_combine_with_the_other_fields() {
    let w = World::start().await;
    w.fill(3_000, HOUR).await;
    let request = |n: usize| {
        w.grouped(&format!("{}/{n}", ["a", "ab"][n % 2]), NOW).with_tag(["t", "tt", "é\0"][n % 3])
    };
    w.send_all((0..900).map(request)).await;
    let held = w.pull(2).await;
    w.nack(&held[..1], NackAction::Dead, None).await;

    let before = w.redis.calls("evalsha");
    let expected: Vec<_> = (0..900).step_by(3).map(|n| request(n).id).collect();
    assert_eq!(w.list(tagged("t"), 1_000).await, expected);
    assert!(w.redis.calls("evalsha") - before < 12);
    let in_a = MessageFilter { group: "a".into(), ..Default::default() };
    assert_eq!(w.list(in_a.clone(), 7).await.len(), 450);
    assert_eq!(w.list(MessageFilter { tag: "é\0".into(), ..in_a.clone() }, 100).await.len(), 150);
    assert_eq!(
        w.list(MessageFilter { state: State::Dead.into(), ..in_a.clone() }, 100).await,
        ["a/0"]
    );
    let ended = MessageFilter { state: State::Done.into(), ..in_a.clone() };
    assert_eq!(w.client.purge("q", ended).await.unwrap_err().code(), Code::FailedPrecondition);

    let redrive =
        RedriveRequest { queue: "q".into(), filter: Some(tagged("t")), ..Default::default() };
    assert_eq!(w.admin().redrive(redrive).await.unwrap().get_ref().count, 1);
    assert_eq!(w.client.purge("q", in_a).await.unwrap(), 450);
    assert_eq!(w.client.purge("q", tagged("tt")).await.unwrap(), 150);
    assert_eq!(w.stats().await.scheduled, 3_300);
}

#[tokio::test]
async fn a_misspelt_queue_is_an_error_once_the_others_are_done() {
    let w = World::start().await;
    w.send(w.request("a", HOUR).with_tag("t")).await;
    let status = w.client.cancel_by_tag(["misspelt", "q", "none.*"], "t").await.unwrap_err();
    assert_eq!((status.code(), w.get("a").await), (Code::NotFound, None));
    assert_contains(status.message(), "no queue misspelt; in any others, 1 messages");
    assert_contains(&w.server.cli(&["cancel", "qq", "--tag", "t"]).await.error(), "no queue qq");
}
