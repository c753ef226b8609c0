//! The pages say nothing that is false.

use super::dead_letters;
use crate::support::*;

#[tokio::test]
async fn a_merchant_with_a_bad_certificate_is_listed_first_with_its_error() {
    let ((w, mut good), browser) = (push_world().await, Browser::start().await);
    let bad = Endpoint::with_tls(&Certificates::self_signed(false)).await;
    w.create(QueueSettings {
        retry: ladder(&[HOUR]),
        groups: ordered().groups,
        ..pushing(good.push())
    })
    .await;
    w.try_group_push("zeta", bad.push()).await.unwrap();
    w.send_grouped(&["acme/1", "acme/2"]).await;
    good.answer(2, 200).await;
    w.send(w.grouped("acme/3", HOUR)).await;
    w.send_grouped(&["zeta/1", "zeta/2"]).await;
    browser.open(&w.server.site, "/").await;
    browser.shows("groups failing").await;
    browser.shows("certificate").await;
    w.pause_group("zeta", true).await;
    browser.open(&w.server.site, "/groups?queue=q").await;
    let row = browser.text("tbody tr:first-child").await;
    for part in [
        "zeta",
        "failing",
        "paused",
        "certificate",
        "The rest wait for zeta/1, whose next try is due in",
    ] {
        assert_contains(&row, part);
    }
}

#[tokio::test]
async fn a_page_is_plainly_stale_once_its_token_or_its_queue_has_gone() {
    let ((w, file), browser) = (world_with_tokens().await, Browser::start().await);
    let root = with_token(&w.server, "root");
    root.send_all(["q", "q2"].map(|queue| root.on(queue).request("a", HOUR))).await;
    let site = |name| w.server.site.replace("//", &format!("//me:{}@", secret(name)));
    let is_plainly_stale = async |cause| {
        browser.shows("This page is out of date").await;
        assert_contains(&browser.text("#stale").await, cause);
        assert!(!browser.text("body").await.contains("on time"));
    };
    browser.open(&site("read"), "/messages?queue=q2").await;
    root.on("q2").delete(true).await.unwrap();
    is_plainly_stale("there is no queue q2").await;
    browser.open(&site("read"), "/queue?queue=q").await;
    std::fs::write(&file, format!("consume {} consume=q*\n", secret("consume"))).unwrap();
    is_plainly_stale("token").await;
    let page = w.server.fetch("/", &["--user", &format!("me:{}", secret("consume"))]).await;
    assert_contains(&page.text, "No queue that you may read");
}

#[tokio::test]
async fn a_shard_that_is_down_leaves_its_queues_unreachable_and_the_others_usable() {
    let (cluster, browser) = (Cluster::start(false).await, Browser::start().await);
    let server = Server::on(&cluster.url(), &[]).await;
    let shard_of = |queue: &str| cluster.locate(&format!("{queue}/0")).1;
    let registry = cluster.locate("registry").1;
    let names = Vec::from_iter((0..20).map(|number| format!("q{number}")));
    let [well, lost] = [true, false]
        .map(|same| names.iter().find(|it| (shard_of(it) == registry) == same).unwrap());
    for queue in [well, lost] {
        server.api().on(queue).schedule("order-42", HOUR).await;
    }
    browser.open(&server.site, &format!("/messages?queue={lost}")).await;
    cluster.shards[shard_of(lost)].0[0].process.signal(Signal::KILL);
    until("the status changes", async || browser.text("#status").await == "unreachable").await;
    browser.confirm("[value=cancel]").await;
    browser.shows("The outcome is unknown for “order-42”").await;

    browser.open(&server.site, "/").await;
    assert_eq!(browser.text("td a, td .badge").await, format!("{lost}|unreachable|{well}|on time"));
    browser.submit("#search", "order-42").await;
    browser.shows(&format!("These queues could not be searched: {lost}.")).await;
    browser.click("td a").await;
    browser.confirm("[value=cancel]").await;
    browser.shows("Cancelled “order-42”").await;
}

#[tokio::test]
async fn a_banner_shows_while_redis_is_without_its_replica() {
    let (redis, browser) = (Sentinels::on(Network::Proxied).await, Browser::start().await);
    let server = Server::on(&redis.url(), &[]).await;
    server.until_replicas(1).await;
    browser.open(&server.site, "/").await;
    cut_between(&redis.shard.0[0], &redis.shard.0[1]);
    server.api().until_accepted("alone").await;
    browser.shows("Redis is running without its replica").await;
    restore_links(&redis.shard.nodes());
    until("the banner has gone", async || browser.text("#alone").await.is_empty()).await;
}

#[tokio::test]
async fn run_now_says_until_when_a_closed_window_keeps_the_message() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    api.advance_to(day(1, "22:00")).await;
    api.create(QueueSettings { window: Some(hours("08:00-21:00")), ..Default::default() }).await;
    api.schedule("a", 24 * HOUR).await;
    api.on("own")
        .send(ScheduleRequest {
            window: Some(hours("09:00-10:00")),
            ..api.on("own").request("a", 48 * HOUR)
        })
        .await;
    for (queue, said) in [
        ("q", "It waits until 2085-01-02 17:00:00, because the window is closed before that."),
        (
            "own",
            "It is due at 2085-01-02 18:00:00. It waits until then because its window is closed.",
        ),
    ] {
        browser.open(&server.site, &format!("/messages?queue={queue}")).await;
        browser.confirm("[value=run-now]").await;
        browser.shows(said).await;
    }
    browser.open(&server.site, "/queue?queue=q").await;
    browser.shows("closed until 2085-01-02 17:00:00").await;
}

#[tokio::test]
async fn a_message_shows_the_facts_of_its_state() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    api.advance_to(day(1, "00:00")).await;
    api.create(QueueSettings { keep_done: span(24 * HOUR), ..Default::default() }).await;
    dead_letters(&api, &["declined".into()]).await;
    api.schedule("cancelled", HOUR).await;
    api.cancel("cancelled").await;
    api.schedule("leased", NOW).await;
    let request = SubscribeRequest {
        consumer: "worker-7".into(),
        lease: span(2 * HOUR),
        ..Default::default()
    };
    let mut stream = api.open(request).await;
    stream.some().await;
    for (id, facts) in [
        ("0", &["Died\n2085-01-01 09:00"][..]),
        (
            "leased",
            &["Worker\nworker-7", "Claimed\n2085-01-01 09:00", "Lease ends\n2085-01-01 11:00"],
        ),
        ("cancelled", &["Cancelled\n2085-01-01 09:00", "The body is no longer kept."]),
    ] {
        browser.open(&server.site, &format!("/message?queue=q&id={id}")).await;
        for fact in facts {
            assert_contains(&browser.text("main").await, fact);
        }
    }
    assert!(!browser.text("dl").await.contains(" in "), "a cancelled message does not count down");
}

#[tokio::test]
async fn a_schedule_that_has_ended_is_not_said_to_be_resumed() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    api.advance_to(day(1, "00:00")).await;
    let (end_time, rule) =
        (Some(day(2, "00:00").into()), Some(recurring::Rule::Cron("0 9 * * MON-FRI".into())));
    let overlap = Overlap::Skip.into();
    api.put(Recurring {
        paused: Some(true),
        end_time,
        rule,
        overlap,
        group: "acme".into(),
        ..api.every("report", HOUR)
    })
    .await;
    browser.open(&server.site, "/recurring?queue=q").await;
    for fact in
        ["Friday", "Its end is 2085-01-02 09:00:00", "A run is skipped", "in the group acme"]
    {
        assert_contains(&browser.text("tbody").await, fact);
    }
    browser.point_at("[value=resume-schedule]").await;
    api.advance(48 * HOUR).await;
    browser.confirm("[value=resume-schedule]").await;
    browser.shows("has reached its end, so it will not run again").await;
    assert_eq!(browser.text("td .badge, td button").await, "ended|Delete");
}

#[tokio::test]
async fn a_messages_page_says_when_the_message_has_changed() {
    let (w, browser) = (World::start().await, Browser::start().await);
    w.schedule("a", NOW).await;
    browser.open(&w.server.site, "/message?queue=q&id=a").await;
    let delivery = w.take(HOUR).await;
    browser.shows("the message has changed, and is now leased").await;
    w.ack(&[delivery]).await;
    browser.shows("the message has ended").await;
}
