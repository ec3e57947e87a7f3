//! Headless Chromium, driven through its DevTools protocol on a pipe. It reaches only loopback.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Run, skip};

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
    "--hide-scrollbars",
    // Each test's server has a CA of its own.
    "--ignore-certificate-errors",
];

pub struct Browser {
    process: Child,
    commands: Option<ChildStdin>,
    messages: Receiver<Value>,
    /// The events that the page has sent without being asked.
    events: Vec<Value>,
    last_id: u64,
    tab: Option<String>,
    _profile: TempDir,
}

impl Browser {
    /// Returns `None` without Chromium. The test then counts as skipped, and fails in CI.
    #[must_use]
    pub fn start() -> Option<Self> {
        if Command::new("sh").args(["-c", "command -v chromium"]).run().code != 0 {
            skip("chromium");
            return None;
        }
        let profile = tempfile::tempdir().unwrap();
        let mut process = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"])
            .args(FLAGS)
            .args(cm_lab::is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, messages)) = (process.stdout.take().unwrap(), channel());
        std::thread::spawn(move || {
            let mut texts = BufReader::new(output).split(0).map_while(Result::ok);
            texts.try_for_each(|text| sender.send(serde_json::from_slice(&text).unwrap()))
        });
        let commands = process.stdin.take();
        let mut browser = Self {
            process,
            commands,
            messages,
            events: vec![],
            last_id: 0,
            tab: None,
            _profile: profile,
        };
        let mut target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        target["flatten"] = true.into();
        let attached = browser.call("Target.attachToTarget", target);
        browser.tab = attached["sessionId"].as_str().map(String::from);
        for domain in ["Page", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        Some(browser)
    }

    #[track_caller]
    pub fn open(&mut self, url: &str) -> &mut Self {
        self.navigating(|browser| {
            let result = browser.call("Page.navigate", json!({"url": url}));
            assert!(result["errorText"].is_null(), "{url}: {result}");
        })
    }

    /// Follows the first link or button that `selector` finds and whose text or label has `text`.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) -> &mut Self {
        let script = format!(
            "[...document.querySelectorAll({})].find(it => (it.innerText + it.ariaLabel).includes({})).click()",
            json!(selector),
            json!(text)
        );
        self.navigating(|browser| drop(browser.evaluate(&script)))
    }

    /// Types into the page's search box, and presses Enter.
    #[track_caller]
    pub fn search(&mut self, text: &str) -> &mut Self {
        self.evaluate(
            "{ const box = document.querySelector('[name=q]'); box.focus(); box.select() }",
        );
        self.call("Input.insertText", json!({"text": text}));
        let enter =
            json!({"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13});
        self.navigating(|browser| drop(browser.call("Input.dispatchKeyEvent", enter)))
    }

    /// What each element that `selector` finds says, with single spaces.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll({})].map(it => it.innerText)", json!(selector));
        let texts: Vec<String> = serde_json::from_value(self.evaluate(&script)).unwrap();
        texts.iter().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    #[track_caller]
    pub fn shows(&mut self, selector: &str, text: &str) -> &mut Self {
        let shown = self.texts(selector).join("\n");
        assert!(shown.contains(text), "no {text:?} in {selector} of {:?}", self.texts("body"));
        self
    }

    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        let result =
            self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(result["exceptionDetails"].is_null(), "{script}: {result}");
        result["result"]["value"].clone()
    }

    /// `scheme` is `light` or `dark`.
    pub fn look(&mut self, width: u32, scheme: &str) {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features);
    }

    pub fn screenshot(&mut self, file: &Path) {
        let mut clip = self.call("Page.getLayoutMetrics", json!({}))["cssContentSize"].take();
        clip["scale"] = 1.into();
        let shot = self
            .call("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": true}));
        let png = base64::prelude::BASE64_STANDARD.decode(shot["data"].as_str().unwrap());
        std::fs::write(file, png.unwrap()).unwrap();
    }

    /// The parameters of each event of that name so far.
    pub fn events(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.events
            .iter()
            .filter(move |event| event["method"] == name)
            .map(|event| &event["params"])
    }

    fn navigating(&mut self, act: impl FnOnce(&mut Self)) -> &mut Self {
        let loads = |browser: &Self| browser.events("Page.loadEventFired").count();
        let before = loads(self);
        act(self);
        while loads(self) == before {
            let message = self.next_message();
            self.events.push(message);
        }
        // If a page reloaded itself, that would be mistaken for the result of the next action.
        self.evaluate("stop()");
        self
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(tab) = &self.tab {
            command["sessionId"] = tab.as_str().into();
        }
        self.commands.as_ref().unwrap().write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.next_message();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{command}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn next_message(&self) -> Value {
        self.messages.recv_timeout(Duration::from_secs(300)).expect("Chromium has fallen silent")
    }
}

impl Drop for Browser {
    /// Chromium ends, with all its processes, when the pipe closes.
    fn drop(&mut self) {
        self.commands = None;
        while self.messages.recv_timeout(Duration::from_secs(30)).is_ok() {}
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
