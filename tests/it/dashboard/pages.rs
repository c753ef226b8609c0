//! The dashboard's pages, in headless Chromium.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn an_operator_finds_a_message_and_mends_things() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    browser.open(&server.site, "/").await;
    browser.shows("No queues yet").await;
    let hostile = "\"'><img src=x onerror=document.title='owned'>&id=#\n";
    let headers = [(hostile.into(), hostile.into())].into();
    api.send(ScheduleRequest { headers, ..api.request(hostile, NOW).with_text(hostile) }).await;
    let nack = NackRequest {
        queue: "q".into(),
        receipts: receipts(&api.pull(1).await),
        action: NackAction::Dead.into(),
        error: hostile.into(),
        delay: None,
    };
    api.rpc().nack(nack).await.unwrap();
    api.send(api.request("order-42", HOUR / 2).with_text(r#"{"total":[1]}"#)).await;
    api.put(api.every(hostile, 48 * HOUR)).await;

    // The list fills in with no reload.
    browser.click("a.name").await;
    browser.shows("1 in the next hour").await;
    browser.click("button[value=pause]").await;
    browser.shows("The queue q is paused.").await;
    assert!(api.queue().await.settings.unwrap().paused());

    browser.submit("#search", "order-42").await;
    browser.shows("\"total\": [\n    1").await;
    browser.click("a[href$=hex]").await;
    browser.shows("7b 22 74").await;
    browser.submit("input[name=when]", "3h 30m 30s").await;
    browser.shows("in 3h 30m").await;
    browser.confirm("button[value=run-now]").await;
    until("it is due", async || api.stats().await.overdue == 1).await;
    browser.shows("It waits until the queue is resumed.").await;
    browser.confirm("button[value=cancel]").await;
    browser.shows("No subscriber has seen it").await;

    browser.click("nav a[href$=dead]").await;
    browser.shows("<img src=x").await;
    browser.click("td a").await;
    browser.shows("Last error").await;
    assert_eq!(browser.evaluate("document.getElementById('body').textContent").await, hostile);
    assert_eq!(browser.evaluate("document.querySelectorAll('main img').length").await, 0);
    browser.click("button[value=redrive]").await;
    browser.shows("Redrove").await;
    assert_eq!(api.state(hostile).await, Some(State::Scheduled));

    browser.click("nav a[href^=recurring]").await;
    browser.confirm("button[value=delete-schedule]").await;
    browser.shows("No recurring schedules").await;
    browser.click("a.brand").await;
    browser.submit("input[name=by]", "15d").await;
    browser.shows("15d ahead").await;
}

#[tokio::test]
async fn changes_from_other_origins_and_foreign_hosts_are_refused() {
    let w = World::with(&["--http-hosts", "queue.example"]).await;
    w.schedule("a", HOUR).await;
    let (own, path) = (format!("Origin: {}", w.server.site), "/act?queue=q&id=a");
    let post = async |headers: &[&str]| {
        let options: Vec<_> = headers.iter().flat_map(|header| ["--header", header]).collect();
        w.server.fetch(path, &[&options[..], &["--data", "action=cancel"]].concat()).await.status
    };
    for headers in [
        &[][..],
        &["Origin: http://evil.example"],
        &["Origin: null"],
        &[&own, "Sec-Fetch-Site: same-site"],
        &["Host: evil.example", "Origin: http://evil.example", "Sec-Fetch-Site: same-origin"],
    ] {
        assert_eq!(post(headers).await, 403, "{headers:?}");
    }
    assert_eq!(w.server.fetch("/", &["--header", "Host: evil.example"]).await.status, 403);
    assert_eq!(w.server.fetch(&format!("{path}&action=cancel"), &[]).await.status, 405);
    assert_contains(&w.server.fetch("/", &[]).await.text, "default-src 'none'");
    assert!(w.get("a").await.is_some());
    assert_eq!(post(&["Host: queue.example", "Origin: https://queue.example"]).await, 303);
    assert!(w.get("a").await.is_none());
}

#[tokio::test]
async fn the_search_finds_ids_and_tags_in_any_queue_and_shows_the_history() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.create(QueueSettings { keep_history: span(HOUR), ..Default::default() }).await;
    w.schedule("order-42", NOW).await;
    w.nack(&w.pull(1).await, NackAction::Retry, Some(NOW)).await;
    w.ack(&w.pull(1).await).await;
    for api in [w.on("mail"), w.on("sms")] {
        api.send(api.request("m", HOUR).with_tag("user-7")).await;
    }
    browser.open(&w.server.site, "/").await;
    browser.press("/ order-42 \u{e007}").await;
    browser.shows("order-42 has ended").await;
    assert_eq!(
        browser.text(".timeline strong").await,
        "Scheduled|Delivered|Retried|Delivered|Acknowledged"
    );
    browser.shows("it failed").await;
    browser.press("/user-7\u{e007}").await;
    browser.shows("Search").await;
    assert_eq!(browser.text("td a").await, "m|mail|m|sms");
    browser.press("/nothing\u{e007}").await;
    browser.shows("No message has this id or tag").await;
}

#[tokio::test]
async fn times_are_read_and_typed_in_the_viewers_zone() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    api.advance_to(day(5, "03:00")).await;
    for (id, delay) in [("afternoon", HOUR), ("evening", 8 * HOUR), ("tomorrow", 20 * HOUR)] {
        api.schedule(id, delay).await;
    }
    api.put(api.every("hourly", HOUR)).await;
    browser.open(&server.site, "/messages?queue=q").await;
    browser.shows("2085-01-05 20:00").await;
    browser.click("main .actions a:nth-of-type(3)").await;
    browser.shows("1 matching").await;
    browser.shows("will add 12 more").await;
    browser.click("td a").await;
    for (typed, said) in [
        ("Tomorrow at 9:30", "due at 2085-01-06 09:30:00"),
        ("09:00", "2085-01-05 09:00:00 has passed; type a later time such as tomorrow 09:00"),
        ("2084-01-06 09:30", "2084-01-06 09:30:00 has passed"),
        ("soonish", "Nothing was changed for “evening”: the new time"),
    ] {
        browser.submit("input[name=when]", typed).await;
        browser.shows(said).await;
        assert_eq!(time(api.get("evening").await.unwrap().due_time), day(6, "00:30"));
    }
    assert_eq!(browser.value("input[name=when]").await, "soonish");
    browser.click("#zone").await;
    until("times are in UTC", async || {
        browser.text("main time").await.starts_with("2085-01-06 00:30")
    })
    .await;
}

#[tokio::test]
async fn queues_in_trouble_come_first_on_any_server_and_updates_disturb_nothing() {
    let (w, browser) = (World::start().await, Browser::start().await);
    let other = Server::on(&w.redis.url(), &[]).await;
    w.send_all((0..60).map(|n| w.on(&format!("a{n:02}")).request("m", HOUR))).await;
    w.fill(2, NOW).await;
    let mut stream = w.subscribe(1, HOUR).await;
    stream.some().await;
    browser.open(&other.site, "/").await;
    until("q is first", async || {
        browser.text("tbody tr:first-child").await.contains("subscribers full")
    })
    .await;

    let disturb = "(a => (a.focus(), getSelection().selectAllChildren(a), scrollTo(0, 300)))(document.querySelector('#queue-a09 a'))";
    browser.evaluate(disturb).await;
    w.on("a08").schedule("now", NOW).await;
    browser.shows("no subscriber").await;
    let kept = browser
        .evaluate("[document.activeElement.innerText, getSelection().toString(), scrollY]")
        .await;
    assert_eq!(kept, json!(["a09", "a09", 300]));

    browser.submit("input[name=name]", "A5 ").await;
    until("the list is filtered", async || browser.text("a.name").await.split('|').count() == 10)
        .await;
    drop(other);
    browser.shows("This page is out of date").await;
}

#[tokio::test]
async fn every_page_fits_a_narrow_window_and_its_buttons_work_by_keyboard() {
    let (w, browser, id) = (World::start().await, Browser::start().await, "x".repeat(200));
    w.create(QueueSettings { keep_history: span(HOUR), ..ordered() }).await;
    w.send(w.grouped(&format!("acme/{id}"), HOUR).with_text("y".repeat(500))).await;
    w.schedule("dead", NOW).await;
    w.nack(&w.pull(1).await, NackAction::Dead, None).await;
    w.put(w.every(&id, HOUR)).await;
    let message = format!("/message?queue=q&id=acme/{id}");
    let lists = [
        "/messages?queue=q",
        "/messages?queue=q&state=dead",
        "/groups?queue=q",
        "/recurring?queue=q",
    ];
    for width in [1_000, 750, 390] {
        browser.resize(width, 700).await;
        let off_screen = format!(
            "[document.documentElement, ...document.querySelectorAll('.card')].filter(it => it.scrollWidth > it.clientWidth).length \
             + [...document.querySelectorAll('a, button, input, td')].filter(it => it.getBoundingClientRect().right > {width}).length"
        );
        for path in
            lists.into_iter().chain(["/", "/audit", "/erase?tag=t", &message, "/queue?queue=q"])
        {
            browser.open(&w.server.site, path).await;
            assert_eq!(browser.evaluate(&off_screen).await, 0, "{path} at {width}");
        }
    }
    // Tab reaches the link that skips the top bar, and the first control after it pauses the queue.
    browser.press("\u{e004}\u{e007}\u{e004}\u{e007}").await;
    browser.shows("The queue q is paused.").await;
    assert_eq!(
        browser
            .evaluate(
                "document.querySelector('[value=resume]').getBoundingClientRect().bottom < 700"
            )
            .await,
        true
    );
}

#[tokio::test]
async fn a_restricted_token_sees_only_its_own_queues_and_buttons() {
    let ((w, _file), browser) = (world_with_tokens().await, Browser::start().await);
    let root = with_token(&w.server, "root");
    root.create(QueueSettings {
        copy_to: vec!["q2".into(), "payroll".into()],
        ..Default::default()
    })
    .await;
    root.send_all(["q", "payroll"].map(|queue| root.on(queue).request("a", HOUR))).await;
    root.put(root.every("daily", 24 * HOUR)).await;
    let site = w.server.site.replace("//", &format!("//me:{}@", secret("read")));
    for path in ["/", "/find?q=a", "/messages?queue=q", "/recurring?queue=q", "/queue?queue=q"] {
        browser.open(&site, path).await;
        assert_eq!(browser.text("form[method=post] button").await, "", "{path}");
        assert!(!browser.text("body").await.contains("payroll"), "{path}");
    }
    browser.shows("q2, and 1 that you may not read").await;
    root.update(QueueSettings { paused: Some(true), ..Default::default() }).await;
    browser.shows("paused").await;
}
