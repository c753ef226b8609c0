//! What matters most comes first, and can be found.

use super::dead_letters;
use crate::support::*;

#[tokio::test]
async fn each_error_has_one_row_with_its_true_count() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.create(QueueSettings { partitions: 3, ..Default::default() }).await;
    let kinds = [
        ("could not charge order #: timeout", "could not charge order *: timeout"),
        ("could not charge order #: card declined", "could not charge order *: card declined"),
        ("550 5.1.1 user#@example.com is unknown", "550 *.*.* * is unknown"),
        ("smtp: 421 for mail #", "smtp: 421 for mail *"),
        ("smtp: 550 for mail #", "smtp: 550 for mail *"),
        (r#"{"order":#,"status":503}"#, r#"{"order":*,"status":503}"#),
        ("订单#支付失败", "订单*支付失败"),
        ("Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'u-#'", "KeyError: '*'"),
        ("HTTP 502: request 7f3a# failed\n  at main", "HTTP 502: request * failed"),
        ("HTTP 504", "HTTP 504"),
    ];
    let (mut errors, mut rows) = (vec!["rare".into(), "rarer".into()], Vec::new());
    for (index, (error, row)) in kinds.into_iter().enumerate() {
        errors
            .extend((0..12 - index).map(|number| error.replace('#', &(495 + number).to_string())));
        rows.push(format!("{}|{row}", 12 - index));
    }
    dead_letters(&w, &errors).await;
    browser.open(&w.server.site, "/messages?queue=q&state=dead").await;
    assert_eq!(browser.text("#errors > *").await, rows.join("|"));
    browser.shows("2 more errors in 2 dead letters").await;
    browser.click("#errors dd:nth-of-type(7) a").await;
    browser.shows("6 matching").await;
}

#[tokio::test]
async fn errors_are_told_apart_by_their_codes_and_causes_but_not_by_ids() {
    let w = World::start().await;
    let java =
        format!("ChargeException: {}\n\tat a.B(B.java:1)\nCaused by: #", "wrapped ".repeat(30));
    let different = [
        ("could not charge\n\nCaused by:\n  #", "timeout", "declined"),
        ("HTTP/1.1 #", "502", "401"),
        ("{\n  \"error\": \"#\"\n}", "busy", "denied"),
        ("<!DOCTYPE html>\n<html><title>#</title>", "Bad Gateway", "Forbidden"),
        ("{\"errcode\":#}", "40001", "45009"),
        ("SQLSTATE #", "23505", "40001"),
        ("状态码：#", "502", "401"),
        ("[#] upstream", "502", "401"),
        ("# upload failed", "S3", "EC2"),
        (
            "Traceback (most recent call last):\n  File \"a.py\"\nsqlalchemy.exc.#: no\n(Background on this error at: here)",
            "DataError",
            "TimeoutError",
        ),
        (&java, "timeout", "declined"),
    ];
    let same = [
        ("no such customer #", "cus_NffrFeUfNVxHib", "cus_QwErTyUiOpAsDf"),
        ("batch ended with # rows", "12", "13"),
        ("unknown user: #", "404", "512"),
        ("boom\n    at # (a.js:1:2)", "first", "second"),
    ];
    for (index, (error, first, second)) in different.iter().chain(&same).enumerate() {
        let queue = format!("q{index}");
        dead_letters(&w.on(&queue), &[first, second].map(|it| error.replace('#', it))).await;
        let page = w.server.fetch(&format!("/messages?queue={queue}&state=dead"), &[]).await;
        assert_eq!(
            page.text.matches("like=").count(),
            if index < different.len() { 2 } else { 1 },
            "{error}"
        );
    }
}

#[tokio::test]
async fn the_worst_queue_and_the_worst_group_come_first() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    let rate_limit = Some(RateLimit { count: 1, per: span(24 * HOUR) });
    api.create(for_groups(GroupSettings { rate_limit, concurrency: 1, ordered: false })).await;
    api.put_group(
        "zz",
        PutGroupRequest { rate_limit: Some(RateLimit::default()), ..Default::default() },
    )
    .await
    .unwrap();
    // There are more groups than one request reads.
    let names = (0..2_100).map(|number| format!("g{number}")).chain(["zy".into(), "zz".into()]);
    let due = |name: &str| if name.len() <= 3 { NOW } else { 24 * HOUR };
    api.send_all(
        names.flat_map(|name| [1, 2].map(|n| api.grouped(&format!("{name}/{n}"), due(&name)))),
    )
    .await;
    let (slow, quick): (Vec<_>, Vec<_>) = api
        .pull(102)
        .await
        .into_iter()
        .partition(|it| it.message.as_ref().unwrap().group.starts_with('z'));
    api.ack(&quick).await;
    api.extend(&slow, 12 * HOUR).await;
    api.on("zzz").schedule("old", NOW).await;
    api.advance(HOUR).await;
    api.nack(&slow[..1], NackAction::Retry, Some(HOUR)).await;
    api.send_all((0..55).map(|number| api.on(&format!("a{number}")).request("m", NOW))).await;
    api.advance(3 * SECOND).await;

    browser.open(&server.site, "/").await;
    assert!(browser.text("a.name").await.starts_with("zzz|q|a"));
    browser.open(&server.site, "/?page=70000").await;
    assert_eq!(browser.text("[rel]").await.trim_matches('|'), "Previous");
    browser.open(&server.site, "/groups?queue=q").await;
    let names = browser.text("td.id a").await;
    assert!(names.starts_with("zy|zz|g0|") || names.starts_with("zz|zy|g0|"), "{names}");
    browser.click("#causes a[href*=concurrency]").await;
    until("it is filtered", async || browser.text("td.id a").await == "zz").await;
    for typed in ["g12/1", " g12/ "] {
        browser.open(&server.site, "/groups?queue=q").await;
        browser.submit("[name=prefix]", typed).await;
        until("it is found", async || browser.text("td.id a").await == "g12").await;
    }
}

#[tokio::test]
async fn previous_goes_back_one_page_however_far_the_list_has_gone() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.send_all(
        (0..700)
            .map(|number| w.request(&format!("m{number}"), HOUR + SECOND * number).with_tag("t")),
    )
    .await;
    browser.open(&w.server.site, "/messages?queue=q").await;
    let steps = (1..=13).map(|page| ("next", page)).chain((0..13).rev().map(|page| ("prev", page)));
    for (direction, page) in steps {
        browser.click(&format!("a[rel={direction}]")).await;
        let first = format!("m{}", page * 50);
        until(&first, async || browser.text("tr:first-child .id a").await == first).await;
    }
    browser.submit("[name=tag]", " t ").await;
    browser.shows("in order of acceptance").await;
    browser.submit("[name=group]", "m12/1").await;
    browser.shows("must not contain /").await;
}

#[tokio::test]
async fn an_id_of_spaces_has_a_link_and_no_id_is_shown_reversed() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.send_all(["  ", "a\u{202e}txt.exe"].map(|id| w.request(id, HOUR))).await;
    browser.open(&w.server.site, "/messages?queue=q").await;
    assert_eq!(browser.text(".id a").await, r#""  "|"a\u{202e}txt.exe""#);
    browser.click(".id a").await;
    assert_eq!(browser.confirm("main:has(#body) [value=cancel]").await, r#"Cancel "  " for good?"#);
    browser.shows("Cancelled").await;
    assert_eq!(w.state("  ").await, None);
}
