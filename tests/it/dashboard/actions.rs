//! What the dashboard's buttons do and report, in headless Chromium.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_stale_page_does_not_touch_a_newer_message_or_repeat_an_old_report() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.schedule("a", HOUR).await;
    browser.open(&w.server.site, "/message?queue=q&id=a").await;
    w.cancel("a").await;
    w.schedule("a", HOUR).await;
    browser.confirm("button[value=cancel]").await;
    browser.shows("its id now belongs to a newer message").await;
    assert!(w.get("a").await.is_some());

    browser.click("button[value=pause]").await;
    browser.shows("The queue q is paused.").await;
    w.update(QueueSettings { paused: Some(false), ..Default::default() }).await;
    browser.post("/refresh", json!({})).await;
    assert_eq!(browser.text("#result, .heading h1 .badge").await, "on time");
}

#[tokio::test]
async fn discard_on_a_stale_page_leaves_a_message_that_has_been_redriven() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.fill(2, NOW).await;
    w.nack(&w.pull(2).await, NackAction::Dead, None).await;
    browser.open(&w.server.site, "/messages?queue=q&state=dead").await;
    w.server.cli(&["redrive", "q", "0", "--yes"]).await.ok();
    browser.confirm("[value=discard]").await;
    browser.shows("it is no longer a dead letter").await;
    browser.confirm("[value=discard]").await;
    browser.shows("Discarded the dead letter “1”.").await;
    assert_eq!((w.state("0").await, w.state("1").await), (Some(State::Scheduled), None));
}

#[tokio::test]
async fn a_lost_reply_is_reported_as_an_unknown_outcome() {
    let (redis, browser) = (Redis::start(&[]).await, Browser::start().await);
    let proxy = Proxy::to(Target::Unix(redis.socket())).await;
    let server = Server::on(&proxy.url(), &[]).await;
    server.api().schedule("order-42", HOUR).await;
    browser.open(&server.site, "/messages?queue=q").await;
    proxy.lose_reply_to(b"order-42");
    browser.confirm("button[value=cancel]").await;
    browser.shows("The outcome is unknown").await;
}

#[tokio::test]
async fn dead_letters_are_summed_up_and_bulk_actions_follow_the_filter() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.fill(130, NOW).await;
    for (n, receipt) in receipts(&w.pull(130).await).into_iter().enumerate() {
        let error = if n < 120 { format!("order {n} was not found") } else { "HTTP 503".into() };
        let nack = NackRequest {
            queue: "q".into(),
            receipts: vec![receipt],
            action: NackAction::Dead.into(),
            error,
            delay: None,
        };
        w.rpc().nack(nack).await.unwrap();
    }
    browser.open(&w.server.site, "/messages?queue=q&state=dead").await;
    assert_eq!(browser.text("#errors > *").await, "120|order * was not found|10|HTTP 503");
    browser.click("#errors a").await;
    browser.shows("120 matching").await;
    browser.click("a[rel=next]").await;
    browser.shows("order 50 was").await;
    let second_page = browser.evaluate("location.href").await;

    browser
        .evaluate("(it => (it.click(), it.click()))(document.querySelector('[value=redrive]'))")
        .await;
    browser.shows("Redrove “50”").await;
    assert_eq!(browser.evaluate("location.href").await, second_page);
    until("the row has the focus", async || {
        browser.evaluate("document.activeElement.textContent").await == "51"
    })
    .await;
    browser.click("a[rel=prev]").await;
    browser.shows("order 0 was").await;
    assert_eq!(browser.text("[value=purge-all]").await, "Discard 119");
    browser.confirm("[value=purge-all]").await;
    browser
        .shows("Discarded 119 dead letters of the queue q with the error “order * was not found”.")
        .await;
    assert_eq!((w.stats().await.dead, w.stats().await.scheduled), (10, 1));
}

#[tokio::test]
async fn a_schedule_shows_its_next_runs_and_can_be_paused() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    api.advance_to(day(5, "03:00")).await;
    let rule = Some(recurring::Rule::Cron("0 9 * * *".into()));
    api.put(Recurring { rule, ..api.every("report", HOUR) }).await;
    browser.open(&server.site, "/recurring?queue=q").await;
    let runs = "2085-01-05 18:00:00|2085-01-06 18:00:00|2085-01-07 18:00:00";
    assert_eq!(browser.text("td time").await, runs);
    browser.shows("09:00").await;
    browser.shows("Fri 2085-01-05").await;
    assert_eq!(browser.confirm("[value=pause-schedule]").await, "Pause the schedule “report”?");
    browser.shows("The schedule “report” is paused").await;
    api.advance(48 * HOUR).await;
    browser.confirm("[value=resume-schedule]").await;
    browser.shows("2085-01-09 18:00:00").await;
    assert_eq!(api.stats().await.scheduled, 0);
}
