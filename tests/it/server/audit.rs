//! The audit log says who has changed what.

use crate::support::*;

async fn events(api: &Api, queue: &str) -> Vec<String> {
    let (mut request, mut all) = (
        ListAuditEventsRequest { queue: queue.into(), page_size: 3, ..Default::default() },
        Vec::new(),
    );
    loop {
        let page = api.admin().list_audit_events(request.clone()).await.unwrap().into_inner();
        all.extend(
            page.events
                .into_iter()
                .map(|it| format!("{} {} {}: {}", it.actor, it.method, it.queue, it.summary)),
        );
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            all.reverse();
            return all;
        }
    }
}

#[tokio::test]
async fn each_change_is_recorded_once_and_outlives_its_queue() {
    let (mut w, _file) = world_with_tokens().await;
    let (q, root) = (with_token(&w.server, "admin"), with_token(&w.server, "root"));
    q.create(QueueSettings { capacity: Some(9), ..Default::default() }).await;
    q.send_all(["private-1", "private-2", "private-3"].map(|id| q.request(id, HOUR).with_tag(id)))
        .await;
    let uid = q.get("private-3").await.unwrap().uid;
    for _ in 0..2 {
        q.update(QueueSettings { paused: Some(true), ..Default::default() }).await;
        q.pause_group("g", true).await;
        q.put(q.every("daily", 24 * HOUR)).await;
        q.client
            .purge("q", MessageFilter { tag: "private-1".into(), ..Default::default() })
            .await
            .unwrap();
        q.admin()
            .erase(EraseRequest {
                tag: "private-2".into(),
                queues: vec!["q".into()],
                ..Default::default()
            })
            .await
            .unwrap();
        let (user, origin) = (format!(":{}", secret("root")), format!("Origin: {}", w.server.site));
        let press = ["--user", &user, "--header", &origin, "--data", "action=cancel"];
        w.server.fetch(&format!("/act?queue=q&id=private-3&uid={uid}"), &press).await;
    }
    assert!(q.try_update(QueueSettings { partitions: 2, ..Default::default() }).await.is_err());
    q.put(Recurring { tags: vec!["private".into()], ..q.every("private", HOUR) }).await;
    q.schedule("last", HOUR).await;
    q.delete(true).await.unwrap();
    root.on("other").create(QueueSettings::default()).await;

    let expected = [
        "admin CreateQueue q: created; capacity 9",
        "admin UpdateQueue q: paused from false to true",
        "admin PutGroup q: group g: paused",
        "admin PutRecurring q: schedule daily: Every day",
        "admin Purge q: 1 purged, selected by a tag",
        "admin Erase q: erased messages: 1, histories: 0, schedules: 0",
        &format!("root Cancel q: the message with uid {uid}, on the dashboard"),
        "admin PutRecurring q: a schedule with tags: Every hour",
        "admin DeleteQueue q: deleted, with 1 stored",
    ];
    assert_eq!(events(&root, "q").await, expected);
    assert_eq!(events(&q, "").await, expected);
    assert_eq!(events(&with_token(&w.server, "read"), "").await, NONE);
    let table = run(w.server.command(&["audit"]).env("DELAYQ_TOKEN", secret("root"))).await.ok();
    assert!(table.contains("root   127.0.0.1  CreateQueue   other  created"), "{table}");
    let log = w.server.stop().await;
    assert!(log.matches(" audit ").count() == 10 && !log.contains("private"), "{log}");
}

#[tokio::test]
async fn it_has_no_secret_and_records_a_call_that_stops_part_of_the_way() {
    let (w, endpoint) = push_world().await;
    let push = signed(
        Push { url: format!("{}/hidden", endpoint.url), ..endpoint.push() },
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
    );
    w.on("hooks").create(pushing(push)).await;
    let created = events(&w, "hooks").await.concat();
    assert!(
        created.contains("push.url") && !created.contains("/hidden") && !created.contains("MfKQ"),
        "{created}"
    );

    w.create(keeping_bodies()).await;
    w.fill(5, NOW).await;
    w.drain(5).await;
    w.update(QueueSettings { capacity: Some(2), ..Default::default() }).await;
    w.replay(&[], MessageFilter::default()).await.unwrap_err();
    let is_recorded = async || {
        events(&w, "q")
            .await
            .concat()
            .ends_with("Redrive q: it did not finish, and had changed at least 2")
    };
    until("the replay is recorded", is_recorded).await;
}

#[tokio::test]
async fn the_store_keeps_the_latest_ten_thousand() {
    let w = World::start().await;
    let mut fill = redis::cmd("ZADD").arg("delayq:{registry}:audit").to_owned();
    for time in 1..=10_000_u64 {
        fill.arg(time).arg(&time.to_be_bytes()[1..]);
    }
    w.redis.query::<()>(fill).unwrap();
    w.create(QueueSettings::default()).await;
    let count = |range| w.redis.ask::<u64>(&format!("ZCOUNT delayq:{{registry}}:audit {range}"));
    assert_eq!((count("0 1"), count("2 +inf")), (0, 10_000));
    assert_eq!(events(&w, "q").await, [" CreateQueue q: created"]);
}
