//! Groups, priorities and tags on the command line and in the dashboard.

use crate::support::*;

async fn cli(w: &World, line: &str) -> String {
    w.server.cli(&line.split(' ').collect::<Vec<_>>()).await.ok()
}

#[tokio::test]
async fn an_operator_sets_limits_and_sees_who_is_blocked() {
    let w = World::start().await;
    cli(&w, "queue create q --partitions 2 --partition-by group --ordered").await;
    assert_contains(
        &cli(&w, "queue update q --group-rate-limit 100/s").await,
        "in order, 100 every 1s",
    );
    cli(&w, "schedule q hi --in 0s --id a/0 --group a --priority -1 --tag t --tag u").await;
    w.nack(&w.pull(1).await, NackAction::Retry, Some(HOUR)).await;
    assert_contains(&cli(&w, "group list q --blocked").await, "a/0, which is tried again in");
    assert_contains(&cli(&w, "list q --tag u").await, "a/0");

    cli(&w, "group set q b --rate-limit none").await;
    assert_contains(&cli(&w, "group pause q b").await, "paused, any rate");
    assert!(!cli(&w, "group resume q b").await.contains("paused"));
    cli(&w, "group reset q b").await;
    assert_eq!(cli(&w, "group list q --json").await.lines().count(), 1);
    assert_contains(
        &w.server.cli(&["group", "set", "q", "b", "--concurrency", "2"]).await.error(),
        "ordered",
    );
    assert!(!cli(&w, "queue update q --ordered=false").await.contains("in order"));
    assert_contains(&cli(&w, "cancel x*,q --tag t").await, "interrupted 1 message");
    assert_contains(&w.server.cli(&["cancel", "x*", "--tag", "t"]).await.stderr, "matches x*");
}

#[tokio::test]
async fn export_and_import_keep_attributes_and_first_place() {
    let w = World::start().await;
    w.create(ordered()).await;
    w.send_all([0, 1].map(|n| {
        w.grouped(&format!("a/{n}"), NOW).with_priority(-2).with_tag("x,y").with_tag("z")
    }))
    .await;
    w.nack(&w.pull(1).await, NackAction::Postpone, Some(HOUR)).await;
    w.send_grouped(&["b/0", "b/1"]).await;
    w.nack(&w.pull(1).await, NackAction::Retry, Some(HOUR)).await;
    cli(&w, "reschedule q b/0 --in 2h --give-up-place").await;
    let import = async |text: &str| {
        let mut command = w.server.command(&["import", "file", "-", "--queue", "copy"]);
        Process::with_input(&mut command, text.as_bytes()).finish().await
    };
    let copy = w.on("copy");
    copy.create(by_group(2, ordered())).await;
    import(&cli(&w, "export q").await).await.ok();
    let imported = copy.get("a/1").await.unwrap();
    let (queue, uid) = ("copy".into(), imported.uid.clone());
    assert_eq!(imported, Message { queue, uid, ..w.get("a/1").await.unwrap() });
    assert_eq!(copy.group("a").await.blocking_id, "a/0");
    assert_eq!(ids(&copy.drain(1).await), ["b/1"]);

    import("Delay;Group;Priority;Tags\r\n0s; 7 ;\u{2212}1,0;a, b\r\n").await.ok();
    let row = copy.take(HOUR).await.message.unwrap();
    assert_eq!((row.group.as_str(), row.priority, row.tags.join("+").as_str()), ("7", -1, "a+b"));
    assert_contains(&import("delay,priority\n0s,high\n").await.error(), "from -2 to 2");
    assert_contains(&import("delay,tags\n0s,1.23E+11\n").await.error(), "rounded the tag");
}

#[tokio::test]
async fn the_groups_page_shows_who_is_blocked_and_why_and_pauses_a_group() {
    let w = World::start().await;
    w.create(ordered()).await;
    w.send_grouped(&["<b>&/0", "<b>&/1"]).await;
    w.nack(&w.pull(1).await, NackAction::Retry, Some(HOUR)).await;
    w.send(w.grouped("calm/0", HOUR).with_tag("<i>")).await;
    let page = w.server.fetch("/groups?queue=q&cause=blocked", &[]).await.text;
    assert_contains(&page, "whose next try is due in");
    assert!(!page.contains("<b>") && !page.contains("calm"));
    assert_contains(&w.server.fetch("/queue?queue=q", &[]).await.text, "1 of 2 groups blocked");
    let first = w.server.fetch("/message?queue=q&id=%3Cb%3E%26%2F0", &[]).await.text;
    assert_contains(&first, "It stays first in its group.");
    let list = w.server.fetch("/messages?queue=q&tag=%3Ci%3E", &[]).await.text;
    assert!(list.contains("calm/0") && !list.contains("<i>") && !list.contains("/1<"));

    w.put_group("calm", PutGroupRequest { concurrency: Some(1), ..Default::default() })
        .await
        .unwrap();
    w.server
        .fetch(
            "/act?queue=q&id=calm",
            &["-H", &format!("Origin: {}", w.server.site), "-d", "action=pause-group"],
        )
        .await;
    let calm = w.group("calm").await;
    assert_eq!((calm.paused, calm.concurrency), (true, Some(1)));
}
