//! Update changes a body or headers, and nothing else.

use std::collections::BTreeMap;

use prost_types::FieldMask;

use crate::support::*;

fn headers(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

#[tokio::test]
async fn everything_but_the_body_stays_in_each_state() {
    let w = World::start().await;
    w.create(QueueSettings { keep_history: span(HOUR), ..ordered() }).await;
    for id in ["g/retried", "h/dead", "g/second"] {
        let request = w.grouped(id, NOW).with_text("old").with_tag("t").with_priority(1);
        w.send(ScheduleRequest {
            headers: headers(&[("a", "1")]),
            expire_after: span(2 * HOUR),
            ..request
        })
        .await;
    }
    w.send(w.within("window", HOUR, "09:00-10:00").with_text("x".repeat(5_000))).await;
    w.schedule("held", HOUR).await;
    w.hold("held").await.unwrap();
    for delivery in w.pull(2).await {
        let action =
            if message(&delivery).group == "g" { NackAction::Retry } else { NackAction::Dead };
        w.nack(&[delivery], action, Some(HOUR)).await;
    }

    for id in ["g/retried", "g/second", "h/dead", "window", "held"] {
        for text in ["y".repeat(3_000), "new".into()] {
            let before = w.get(id).await.unwrap();
            w.edit(id, &text).await.unwrap();
            assert_eq!(
                w.get(id).await.unwrap(),
                Message { body: Some(message::Body::Text(text)), ..before }
            );
        }
        assert_eq!(w.history(id).await.pop().unwrap().kind(), EventKind::Updated);
    }
    assert_eq!(w.pull(9).await, [], "the retry still holds its group up");
    assert_eq!(w.cancel("g/second").await, CancelOutcome::Cancelled);
    assert_eq!(w.stats().await.totals.unwrap().updated, 10);
}

#[tokio::test]
async fn the_mask_says_what_changes() {
    let w = World::start().await;
    w.send(ScheduleRequest {
        headers: headers(&[("a", "1"), ("b", "2")]),
        ..w.request("m", HOUR).with_text("old")
    })
    .await;
    let update = async |given: &[(&str, &str)], paths: &[&str]| {
        let update_mask =
            Some(FieldMask { paths: paths.iter().map(|it| it.to_string()).collect() });
        w.client
            .update(UpdateRequest {
                headers: headers(given),
                update_mask,
                ..UpdateRequest::new("q", "m")
            })
            .await?;
        let message = w.get("m").await.unwrap();
        Ok((message.bytes().to_vec(), message.headers))
    };
    let single = |name: &str, value: &str| UpdateRequest {
        set_headers: headers(&[(name, value)]),
        remove_headers: vec!["a".into()],
        ..UpdateRequest::new("q", "m")
    };
    w.client.update(single("myHeader", "3")).await.unwrap();
    assert_eq!(w.get("m").await.unwrap().headers, headers(&[("b", "2"), ("myHeader", "3")]));
    assert_invalid(w.client.update(single("a", "")).await, "remove_headers", "set_headers");
    let both = UpdateRequest { headers: headers(&[("d", "4")]), ..single("c", "3") };
    assert_invalid(w.client.update(both).await, "headers", "set_headers");
    assert_eq!(update(&[("e", "5")], &[]).await.unwrap(), ("old".into(), headers(&[("e", "5")])));
    assert_eq!(update(&[], &["body"]).await.unwrap(), ("".into(), headers(&[("e", "5")])));

    assert_invalid(update(&[], &[]).await, "update_mask", "neither a body nor a header");
    assert_invalid(update(&[], &["headers.a"]).await, "update_mask", "set_headers");
    let large = "x".repeat(16 * 1024 - 1);
    assert_invalid(w.client.update(single("f", &large)).await, "headers", "16384");
    assert_invalid(w.edit("m", &"x".repeat((1 << 20) + 1)).await, "text", "1048576");
    assert_eq!(update(&[], &["headers"]).await.unwrap(), Default::default());
}

#[tokio::test]
async fn concurrent_updates_of_different_parts_all_take_effect() {
    let w = World::start().await;
    w.schedule("m", HOUR).await;
    let set = |number: u32| {
        let set_headers = headers(&[(&number.to_string(), "")]);
        w.client.update(UpdateRequest { set_headers, ..UpdateRequest::new("q", "m") })
    };
    futures_util::future::try_join_all((0..10).map(set)).await.unwrap();
    assert_eq!(w.get("m").await.unwrap().headers.len(), 10);
}

#[tokio::test]
async fn it_never_brings_a_message_back_or_changes_a_running_one() {
    let w = World::start().await;
    let old = w.schedule("a", HOUR).await.uid;
    w.cancel("a").await;
    assert_eq!(w.edit("a", "x").await.unwrap_err().code(), Code::NotFound);
    assert_eq!(w.get("a").await, None);

    w.schedule("a", NOW).await;
    let stale = UpdateRequest { if_uid: old, ..UpdateRequest::new("q", "a").with_text("x") };
    assert_eq!(w.client.update(stale).await.unwrap_err().code(), Code::NotFound);
    w.take(HOUR).await;
    let digest = w.send(w.item("k", "i", HOUR, 0)).await.id;
    for (id, why) in [("a", "is leased"), (&digest, "is a digest")] {
        let refused = w.edit(id, "x").await.unwrap_err();
        assert_eq!(refused.code(), Code::FailedPrecondition);
        assert_contains(refused.message(), why);
    }
}

#[tokio::test]
async fn an_update_that_races_with_packing_is_never_undone() {
    let w = World::start().await;
    w.create(packing(MINUTE)).await;
    w.fill(3_000, HOUR).await;
    let edited: Vec<_> = (0..3_000).step_by(10).map(|number| number.to_string()).collect();
    for id in &edited {
        w.edit(id, id).await.unwrap();
    }
    w.until_packed(2_700).await;
    for id in &edited {
        assert_eq!(w.get(id).await.unwrap().bytes(), id.as_bytes());
    }
    let in_order: Vec<_> = (0..3_000).map(|number| number.to_string()).collect();
    assert_eq!(w.list(MessageFilter::default(), 1_000).await, in_order);
}

#[tokio::test]
async fn the_command_changes_only_what_it_is_given() {
    let w = World::start().await;
    w.send(ScheduleRequest {
        headers: headers(&[("a", "1"), ("b", "2")]),
        ..w.request("m", HOUR).with_text("old")
    })
    .await;
    let edit =
        async |arguments: &[&str]| w.server.cli(&[&["edit", "q", "m"], arguments].concat()).await;
    edit(&["--header", "c=3", "--remove-header", "a"]).await.ok();
    assert_eq!(w.get("m").await.unwrap().bytes(), b"old");
    assert_eq!(edit(&["new"]).await.ok(), "updated m, which is still scheduled\n");
    let message = w.get("m").await.unwrap();
    assert_eq!(
        (message.bytes(), &message.headers),
        (&b"new"[..], &headers(&[("b", "2"), ("c", "3")]))
    );
    assert_contains(&edit(&[]).await.error(), "give a new body");
    assert_contains(&edit(&["x", "--if-uid", "other"]).await.error(), "no message");
}
