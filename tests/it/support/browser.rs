//! Headless Chromium, driven over WebDriver.

use std::process::Command;

use serde_json::{Value, json};

use super::{
    http::{Reply, curl},
    process::{Process, free_port},
    wait::until,
};

pub struct Browser {
    session: String,
    _driver: Process,
    _home: tempfile::TempDir,
}

fn value_of(reply: Reply) -> Value {
    serde_json::from_str::<Value>(reply.text.split_once("\r\n\r\n").unwrap().1).unwrap()["value"]
        .take()
}

impl Browser {
    /// Its time zone is Tokyo's.
    pub async fn start() -> Self {
        let (port, home) = (free_port(), tempfile::TempDir::new().unwrap());
        let mut command = Command::new("chromedriver");
        let driver = Process::spawn(
            command
                .arg(format!("--port={port}"))
                .env("TMPDIR", home.path())
                .env("TZ", "Asia/Tokyo"),
        );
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
        let wanted = json!({ "goog:chromeOptions": { "args": args }, "unhandledPromptBehavior": "ignore", "timeouts": { "implicit": 30_000 } });
        let mut browser = Self { session: format!("{root}/session"), _driver: driver, _home: home };
        let created = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } })).await;
        browser.session +=
            &format!("/{}", created["sessionId"].as_str().unwrap_or_else(|| panic!("{created}")));
        browser
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        value_of(curl(&format!("{}{path}", self.session), &["--data-raw", &body.to_string()]).await)
    }

    pub async fn open(&self, site: &str, path: &str) {
        self.post("/url", json!({ "url": format!("{site}{path}") })).await;
        until("the page has taken the browser's zone", async || {
            self.text("#zone").await == "Asia/Tokyo"
        })
        .await;
    }

    /// Returns the text of all that match, joined by `|`.
    pub async fn text(&self, selector: &str) -> String {
        let all = format!(
            "[...document.querySelectorAll({selector:?})].map(it => it.innerText).join('|')"
        );
        self.evaluate(&all).await.as_str().unwrap_or_default().into()
    }

    pub async fn press(&self, keys: &str) {
        let strokes: Vec<_> = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })))
            .collect();
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": strokes }] }),
        )
        .await;
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let params =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.post(
            "/goog/cdp/execute",
            json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": params }),
        )
        .await;
    }

    pub async fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
            .await
    }

    pub async fn shows(&self, text: &str) {
        let shown = async || {
            self.evaluate("document.body.innerText")
                .await
                .as_str()
                .is_some_and(|all| all.contains(text))
        };
        until(&format!("the page shows {text:?}"), shown).await;
    }

    /// Finds the element anew if a live update has replaced it meanwhile.
    pub async fn act(&self, selector: &str, action: &str, body: Value) {
        until(&format!("{selector} takes a {action}"), async || {
            let found =
                self.post("/element", json!({ "using": "css selector", "value": selector })).await;
            let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            self.post(&format!("/element/{id}/{action}"), body.clone()).await.is_null()
        })
        .await;
    }

    pub async fn click(&self, selector: &str) {
        self.act(selector, "click", json!({})).await;
    }

    pub async fn submit(&self, selector: &str, text: &str) {
        self.replace(selector, &format!("{text}\u{e007}")).await;
    }

    /// Presses a button, agrees to its question, and returns that.
    pub async fn confirm(&self, selector: &str) -> String {
        self.click(selector).await;
        self.answer("accept").await
    }

    /// Returns the question that is open, and answers it with `accept` or `dismiss`.
    pub async fn answer(&self, answer: &str) -> String {
        let question = value_of(curl(&format!("{}/alert/text", self.session), &[]).await);
        assert_eq!(self.post(&format!("/alert/{answer}"), json!({})).await, Value::Null);
        question.as_str().unwrap().into()
    }

    /// Moves the mouse to the middle of an element.
    pub async fn point_at(&self, selector: &str) {
        let middle = format!(
            "(it => [it.x + it.width / 2, it.y + it.height / 2].map(Math.round))(document.querySelector({selector:?}).getBoundingClientRect())"
        );
        let at = self.evaluate(&middle).await;
        self.mouse(json!([{ "type": "pointerMove", "x": at[0], "y": at[1] }])).await;
    }

    /// Clicks wherever the mouse is.
    pub async fn click_in_place(&self) {
        self.mouse(
            json!([{ "type": "pointerDown", "button": 0 }, { "type": "pointerUp", "button": 0 }]),
        )
        .await;
    }

    async fn mouse(&self, actions: Value) {
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }),
        )
        .await;
    }

    /// Presses Tab until the focus is on an element that matches.
    pub async fn tab_to(&self, selector: &str) {
        until(&format!("Tab reaches {selector}"), async || {
            self.press("\u{e004}").await;
            self.evaluate(&format!("document.activeElement.matches({selector:?})")).await == true
        })
        .await;
    }

    pub async fn value(&self, selector: &str) -> String {
        let value = self.evaluate(&format!("document.querySelector({selector:?})?.value")).await;
        value.as_str().unwrap_or_default().into()
    }

    /// Types in place of what a field has.
    pub async fn replace(&self, selector: &str, text: &str) {
        self.act(selector, "clear", json!({})).await;
        self.act(selector, "value", json!({ "text": text })).await;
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
