//! A button changes exactly what the user was looking at.

use serde_json::json;

use super::dead_letters;
use crate::support::*;

#[tokio::test]
async fn a_double_click_that_spans_a_reload_is_one_action() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.fill(9, HOUR).await;
    // The page's clock stands still, so the second click is in time however slow this machine is.
    let source = "Date.now = () => 1; setTimeout = (real => (run, ms, ...rest) => ms === 1000 || real(run, ms, ...rest))(setTimeout);";
    let frozen =
        json!({ "cmd": "Page.addScriptToEvaluateOnNewDocument", "params": { "source": source } });
    browser.post("/goog/cdp/execute", frozen).await;
    browser.resize(1_200, 900).await;
    browser.open(&w.server.site, "/messages?queue=q").await;
    browser.point_at("[value=hold]").await;
    browser.click_in_place().await;
    browser.shows("Held “0”").await;
    browser.point_at("[value=hold]").await;
    browser.click_in_place().await;
    assert_eq!(browser.evaluate("isSending").await, false);
    assert_eq!(browser.text("#result").await, "Held “0”. Its countdown is stopped.");
    assert_eq!(w.stats().await.held, 1);
}

#[tokio::test]
async fn a_row_that_arrives_does_not_move_the_one_under_the_pointer() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.put(w.every("nightly", HOUR)).await;
    browser.open(&w.server.site, "/recurring?queue=q").await;
    browser.point_at("[value=delete-schedule]").await;
    w.put(w.every("a-new-one", HOUR)).await;
    w.update(QueueSettings { paused: Some(true), ..Default::default() }).await;
    until("the status is updated", async || browser.text("#status").await == "paused").await;
    browser.shows("The table stays still").await;
    browser.click_in_place().await;
    assert_eq!(browser.answer("accept").await, "Delete the schedule “nightly”?");
    browser.shows("The schedule “nightly” is deleted").await;
    browser.point_at("h1").await;
    w.put(w.every("another", HOUR)).await;
    until("both are listed", async || browser.text("td.id a").await == "a-new-one|another").await;
}

#[tokio::test]
async fn a_row_of_the_summary_selects_exactly_its_messages() {
    let (w, browser) = (World::start().await, Browser::start().await);
    let errors = [
        "exit status: 1",
        "exit status: 137",
        "exit status: 1",
        "",
        "exit status: 1",
        "exit status: 137",
    ];
    dead_letters(&w, &errors.map(String::from)).await;
    browser.open(&w.server.site, "/messages?queue=q&state=dead").await;
    assert_eq!(
        browser.text("#errors > *").await,
        "3|exit status: 1|2|exit status: 137|1|(no error was given)"
    );
    browser.click("#errors a").await;
    let question = browser.confirm("main:has(.notice) [value=redrive-all]").await;
    assert_eq!(
        question,
        "Deliver 3 dead letters of the queue q with the error “exit status: 1” again, now?"
    );
    browser.shows("Redrove 3 dead letters").await;
    browser.open(&w.server.site, "/messages?queue=q&state=dead").await;
    browser.click("#errors dd:last-child a").await;
    browser.confirm("main:has(.notice) [value=purge-all]").await;
    browser.shows("Discarded 1 dead letter of the queue q with no error.").await;
    assert_eq!(w.list(in_state(State::Dead), 10).await, ["1", "5"]);
}

#[tokio::test]
async fn a_filter_that_is_typed_and_not_applied_stops_a_bulk_action() {
    let (w, browser) = (World::start().await, Browser::start().await);
    dead_letters(&w, &["timeout", "declined"].map(String::from)).await;
    browser.open(&w.server.site, "/messages?queue=q&state=dead").await;
    browser.replace("[name=error]", "timeout").await;
    assert_contains(
        &browser.confirm("[value=purge-all]").await,
        "changed the filter without applying it",
    );
    browser.shows("1 matching").await;
    assert_eq!(w.stats().await.dead, 2);
}

#[tokio::test]
async fn a_range_of_time_is_the_one_that_is_shown() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    api.advance_to(day(5, "03:00")).await;
    api.schedule("evening", 8 * HOUR).await;
    browser.open(&server.site, "/messages?queue=q&from=18:00&to=tomorrow+06:00").await;
    assert_eq!(browser.value("[name=from]").await, "2085-01-05 18:00:00");
    browser.click("#zone").await;
    until("it is in UTC", async || browser.value("[name=from]").await == "2085-01-05 09:00:00")
        .await;
    browser.shows("1 matching").await;
    browser.submit("[name=from]", "2085-01-05 12:00:00").await;
    browser.shows("0 matching").await;
}

#[tokio::test]
async fn holding_a_message_of_an_ordered_group_asks_first_and_all_works_by_keyboard() {
    let (w, browser, enter) = (World::start().await, Browser::start().await, "\u{e007}");
    w.create(ordered()).await;
    w.send_grouped(&["acme/1", "acme/2"]).await;
    browser.open(&w.server.site, "/").await;
    for (control, then) in [("a.name", "Falling due"), (".tabs a[href$=scheduled]", "2 in all")] {
        browser.tab_to(control).await;
        browser.press(enter).await;
        browser.shows(then).await;
    }
    browser.tab_to("[value=hold]").await;
    browser.press(enter).await;
    let question = "Hold “acme/1”? Its group “acme” is ordered, and the later messages will be delivered without waiting for it.";
    assert_eq!(browser.answer("dismiss").await, question);
    assert_eq!(w.stats().await.held, 0);

    browser.tab_to(".tabs a[href^=groups]").await;
    browser.press(enter).await;
    browser.shows("Pause group").await;
    browser.tab_to("[value=pause-group]").await;
    w.send_grouped(&["aaa/1"]).await;
    browser.shows("The table stays still").await;
    browser.press(enter).await;
    assert_eq!(browser.answer("accept").await, "Pause the group “acme”?");
    browser.shows("The group “acme” is paused").await;
    browser.tab_to("#pause-by-name input").await;
    browser.press(&format!(" future {enter}")).await;
    browser.shows("The group “future” is paused. It has no waiting messages now.").await;
    assert!(w.group("future").await.paused && !w.group("aaa").await.paused);
}

#[tokio::test]
async fn resume_does_not_turn_into_pause_under_the_pointer() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.create(QueueSettings { paused: Some(true), ..Default::default() }).await;
    browser.open(&w.server.site, "/queue?queue=q").await;
    browser.point_at("[value=resume]").await;
    w.update(QueueSettings { paused: Some(false), ..Default::default() }).await;
    until("the status is updated", async || browser.text("#status").await == "on time").await;
    browser.click_in_place().await;
    browser.shows("The queue q is resumed.").await;
}

#[tokio::test]
async fn a_button_that_a_live_update_has_changed_comes_back_to_its_page() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.schedule("a", HOUR).await;
    browser.open(&w.server.site, "/messages?queue=q").await;
    w.update(QueueSettings { paused: Some(true), ..Default::default() }).await;
    browser.click("[value=resume]").await;
    browser.shows("The queue q is resumed.").await;
    assert_eq!(browser.text("#count").await, "1 in all");
}
