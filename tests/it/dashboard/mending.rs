//! Editing, retrying, replaying, auditing and erasing from the dashboard.

use crate::support::*;

#[tokio::test]
async fn a_body_is_edited_and_a_refused_draft_is_kept() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.send(w.request("a", HOUR).with_data("\n{\"to\": \"ann\"}\n").with_tag("t")).await;
    let before = w.get("a").await.unwrap();
    browser.open(&w.server.site, "/message?queue=q&id=a").await;
    browser.click("#edit").await;
    until("the editor is open", async || {
        browser.value("textarea").await == "\n{\"to\": \"ann\"}\n"
    })
    .await;
    browser.replace("textarea", "{\"to\":\n\"bob\"").await;
    browser.click(".editor button").await;
    browser.shows("the body was JSON, and now is not").await;
    assert_eq!(browser.value("textarea").await, "{\"to\":\n\"bob\"");

    w.rpc().update(UpdateRequest::new("q", "a").with_data("{}")).await.unwrap();
    browser.replace("textarea", "{\"to\":\n\"bob\"}").await;
    browser.click(".editor button").await;
    browser.shows("its body has changed since you began").await;
    browser.click(".editor button").await;
    browser.shows("Changed the body of “a”").await;
    let body = Some(message::Body::Data("{\"to\":\n\"bob\"}".into()));
    assert_eq!(w.get("a").await.unwrap(), Message { body, ..before });
}

#[tokio::test]
async fn the_largest_body_can_be_saved() {
    let w = World::start().await;
    w.send(w.request("a", HOUR).with_text("")).await;
    let form = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&form, format!("began_with=0&body={}", "%0D%0A".repeat(1 << 20))).unwrap();
    let (data, origin) =
        (format!("@{}", form.path().display()), format!("Origin: {}", w.server.site));
    let options = ["--header", &origin, "--header", "Expect:", "--data-binary", &data];
    assert_eq!(w.server.fetch("/edit?queue=q&id=a", &options).await.status, 303);
    assert_eq!(w.get("a").await.unwrap().body, Some(message::Body::Text("\n".repeat(1 << 20))));
}

#[tokio::test]
async fn the_first_message_of_an_ordered_group_is_retried_now_and_stays_first() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.create(ordered()).await;
    w.send_grouped(&["acme/1", "acme/2"]).await;
    w.nack(&w.pull(1).await, NackAction::Retry, Some(HOUR)).await;
    browser.open(&w.server.site, "/groups?queue=q").await;
    let question = "Retry “acme/1” now? It stays first in the group “acme”.";
    assert_eq!(browser.confirm("[value=retry-first]").await, question);
    assert_eq!(w.take(HOUR).await.message.unwrap().id, "acme/1");
}

#[tokio::test]
async fn one_groups_messages_of_a_range_are_replayed() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    api.advance_to(day(1, "00:00")).await;
    api.create(QueueSettings { keep_done: span(100 * HOUR), ..keeping_bodies() }).await;
    for ids in [["acme/1", "other/1"], ["acme/2", "other/2"]] {
        api.send_grouped(&ids).await;
        api.ack(&api.pull(2).await).await;
        api.advance(24 * HOUR).await;
    }
    browser.open(&server.site, "/queue?queue=q").await;
    browser.click(".tabs a[href$=done]").await;
    browser.replace("[name=from]", "yesterday").await;
    browser.submit("[name=group]", "acme").await;
    browser.shows("1 matching").await;
    let what = "1 done message of the queue q in the group “acme”, due from 2085-01-02 00:00:00";
    assert_eq!(browser.confirm("[value=redrive-all]").await, format!("Deliver {what} again, now?"));
    browser.shows(&format!("Replayed {what}.")).await;
    assert_eq!(api.list(in_state(State::Scheduled), 10).await, ["acme/2"]);
    browser.click(".tabs a[href$=done]").await;
    browser.confirm("[value=replay]").await;
    browser.shows("Replayed “acme/1”").await;
}

#[tokio::test]
async fn a_digest_shows_each_item_whole() {
    let (w, browser) = (World::start().await, Browser::start().await);
    let long = "word ".repeat(50) + "the end";
    for (id, body) in [("first", "hello"), ("second", &long)] {
        let digest = Some(Digest { key: "ann".into(), max_items: 0 });
        w.send(ScheduleRequest { digest, ..w.request(id, HOUR).with_text(body) }).await;
    }
    browser.open(&w.server.site, "/messages?queue=q").await;
    browser.shows("a digest of 2 items").await;
    browser.click(".id a").await;
    browser.click("#items tr:last-child summary").await;
    browser.shows("the end").await;
    assert_eq!(browser.text("#items .id, #edit").await, "first|second");
}

#[tokio::test]
async fn a_tag_is_erased_after_a_preview_and_the_audit_log_has_it() {
    let ((w, _file), browser) = (world_with_tokens().await, Browser::start().await);
    let root = with_token(&w.server, "root");
    root.send_all(
        ["q", "q2", "payroll"].map(|queue| root.on(queue).request("m", HOUR).with_tag("user-7")),
    )
    .await;
    root.on("payroll").update(QueueSettings { paused: Some(true), ..Default::default() }).await;
    browser
        .open(&w.server.site.replace("//", &format!("//me:{}@", secret("admin"))), "/find?q=user-7")
        .await;
    browser.click("main a[href^=erase]").await;
    browser.shows("lacks the grant admin=*").await;
    browser.submit("[name=queues]", "q3").await;
    browser.shows("there is no queue q3").await;
    browser.submit("[name=queues]", "q*").await;
    browser.shows("2 ids").await;
    assert_contains(&browser.confirm("#erase").await, "the tag “user-7” in q*?");
    browser.shows("Erased the tag “user-7” in q*: 2 messages").await;
    assert_eq!(
        (root.state("m").await, root.on("payroll").state("m").await),
        (None, Some(State::Scheduled))
    );

    browser.click(".bar a[href=audit]").await;
    browser.shows("erased messages: 1").await;
    assert_eq!(
        browser.text("td:nth-child(2) bdi, td a, td strong").await,
        "admin|q2|Erase|admin|q|Erase"
    );
}
