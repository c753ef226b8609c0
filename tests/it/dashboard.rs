//! The dashboard, in headless Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

struct Browser {
    session: String,
    _driver: Process,
    _home: tempfile::TempDir,
}

impl Browser {
    async fn start() -> Self {
        let (port, home) = (free_port(), tempfile::TempDir::new().unwrap());
        let mut command = Command::new("chromedriver");
        let driver =
            Process::spawn(command.arg(format!("--port={port}")).env("TMPDIR", home.path()));
        let root = format!("http://127.0.0.1:{port}");
        until("the driver is up", async || {
            curl(&format!("{root}/status"), &[]).await.status == 200
        })
        .await;
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--disable-sync",
        ];
        args.extend([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-quic",
        ]);
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted =
            json!({ "goog:chromeOptions": { "args": args }, "timeouts": { "implicit": 30_000 } });
        let mut browser = Self { session: format!("{root}/session"), _driver: driver, _home: home };
        let created = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } })).await;
        browser.session +=
            &format!("/{}", created["sessionId"].as_str().unwrap_or_else(|| panic!("{created}")));
        browser
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let reply =
            curl(&format!("{}{path}", self.session), &["--data-raw", &body.to_string()]).await;
        serde_json::from_str::<Value>(reply.text.split_once("\r\n\r\n").unwrap().1).unwrap()["value"].take()
    }

    async fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
            .await
    }

    async fn shows(&self, text: &str) {
        let shown = async || {
            self.evaluate("document.body.innerText")
                .await
                .as_str()
                .is_some_and(|all| all.contains(text))
        };
        until(&format!("the page shows {text:?}"), shown).await;
    }

    /// Finds the element anew if a live update has replaced it meanwhile.
    async fn act(&self, selector: &str, action: &str, body: Value) {
        until(&format!("{selector} takes a {action}"), async || {
            let found =
                self.post("/element", json!({ "using": "css selector", "value": selector })).await;
            let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            self.post(&format!("/element/{id}/{action}"), body.clone()).await.is_null()
        })
        .await;
    }

    async fn click(&self, selector: &str) {
        self.act(selector, "click", json!({})).await;
    }

    async fn submit(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({ "text": format!("{text}\u{e007}") })).await;
    }

    async fn confirm(&self, selector: &str) {
        self.click(selector).await;
        assert_eq!(self.post("/alert/accept", json!({})).await, Value::Null);
    }
}

/// Killing the driver alone would leave Chromium running.
impl Drop for Browser {
    fn drop(&mut self) {
        let _ = Command::new("curl")
            .args(["-q", "--noproxy", "*", "-m", "20", "-X", "DELETE", &self.session])
            .output();
    }
}

#[tokio::test]
async fn an_operator_finds_a_message_and_mends_things() {
    let ((server, api), browser) = (sandbox().await, Browser::start().await);
    browser.post("/url", json!({ "url": server.site })).await;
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
    browser.shows("Paused.").await;
    assert!(api.queue().await.settings.unwrap().paused());

    browser.submit("input[name=id]", "order-42").await;
    browser.shows("\"total\": [\n    1").await;
    browser.click("a[href$=hex]").await;
    browser.shows("7b 22 74").await;
    browser.submit("input[name=when]", "3h 30m 30s").await;
    browser.shows("in 3h 30m").await;
    browser.confirm("button[value=run-now]").await;
    until("it is due", async || api.stats().await.overdue == 1).await;
    browser.click("td a").await;
    browser.confirm("button[value=cancel]").await;
    browser.shows("No subscriber has seen the message").await;

    browser.click("nav a[href$=dead]").await;
    browser.shows("<img src=x").await;
    browser.click("td a").await;
    browser.shows("Last error").await;
    assert_eq!(browser.evaluate("document.getElementById('body').textContent").await, hostile);
    assert_eq!(browser.evaluate("document.querySelectorAll('main img').length").await, 0);
    browser.click("button[value=redrive]").await;
    browser.shows("No dead letters").await;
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
