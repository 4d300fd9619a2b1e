//! Chromium, driven through ChromeDriver. It can reach nothing but 127.0.0.1.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Request;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::server::{Ui, http};

const FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
];
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
pub const ENTER: &str = "\u{e007}";
pub const WIDE: u32 = 1360;
const NARROW: u32 = 400;

pub struct Browser {
    driver: Child,
    /// Every command's URL starts with this.
    session: String,
    origin: String,
    _home: TempDir,
}

impl Browser {
    /// Opens the URL that `ui` printed.
    pub fn on(ui: &Ui) -> Self {
        let home = tempfile::tempdir().unwrap();
        #[expect(clippy::disallowed_methods, reason = "the test ends the group itself")]
        let mut driver = Command::new("chromedriver");
        let driver = driver.arg("--port=0").process_group(0);
        let driver = driver.envs(["HOME", "TMPDIR"].map(|it| (it, home.path())));
        let mut driver = (driver.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()).unwrap();
        let port = BufReader::new(driver.stdout.as_mut().unwrap())
            .lines()
            .find_map(|line| {
                let line = line.unwrap();
                Some(line.split_once("successfully on port ")?.1.replace('.', ""))
            });
        let mut browser = Self {
            driver,
            session: format!("http://127.0.0.1:{}/session", port.expect("a port")),
            origin: ui.origin.clone(),
            _home: home,
        };
        // Chromium's sandbox refuses to start as root.
        let as_root = rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox");
        let options = json!({
            "binary": which::which("chromium").unwrap(),
            "args": Vec::from_iter(FLAGS.into_iter().chain(as_root)),
        });
        let wanted =
            json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let session = browser.call("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(WIDE, 900);
        browser.call("/url", json!({ "url": ui.url }));
        let clipboard = json!({ "descriptor": { "name": "clipboard-read" }, "state": "granted" });
        browser.call("/permissions", clipboard);
        browser
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let request = Request::post(format!("{}{path}", self.session));
        let answer = http(request.body(body.to_string()).unwrap()).unwrap();
        let value = serde_json::from_str::<Value>(answer.body()).unwrap()["value"].take();
        match answer.status().is_success() {
            true => Ok(value),
            false => Err(value["message"].clone()),
        }
    }

    fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).unwrap()
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.call(
            "/goog/cdp/execute",
            json!({ "cmd": command, "params": params }),
        )
    }

    /// A page changes by itself, so a step is tried until it works.
    #[track_caller]
    fn persist<T>(&self, step: impl Fn() -> Result<T, Value>) -> T {
        let start = Instant::now();
        loop {
            match step() {
                Ok(done) => return done,
                Err(why) if start.elapsed() > Duration::from_secs(90) => {
                    panic!("{why}\n{}", self.eval("location + document.body.innerText"))
                }
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    }

    /// `target` is a CSS selector, or else the words on a button, link or label after a `=`.
    #[track_caller]
    fn act(&self, target: &str, action: &str, body: Value) {
        let query = match target.strip_prefix('=') {
            Some(words) => {
                let path = format!(
                    "(//main|//nav)//*[self::button or self::a or self::label][normalize-space(text()[last()])=\"{words}\"]"
                );
                json!({ "using": "xpath", "value": path })
            }
            None => json!({ "using": "css selector", "value": target }),
        };
        self.persist(|| {
            let found = self.try_call("/element", query.clone())?;
            let id = found[ELEMENT].as_str().unwrap();
            self.try_call(&format!("/element/{id}/{action}"), body.clone())
        });
    }

    pub fn open(&self, path: &str) {
        self.call("/url", json!({ "url": format!("{}{path}", self.origin) }));
    }

    pub fn reload(&self) {
        self.call("/refresh", json!({}));
    }

    #[track_caller]
    pub fn click(&self, target: &str) {
        self.act(target, "click", json!({}));
    }

    #[track_caller]
    pub fn fill(&self, target: &str, text: &str) {
        self.act(target, "clear", json!({}));
        self.act(target, "value", json!({ "text": text }));
    }

    /// Types wherever the focus is.
    pub fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|it| json!({ "type": it, "value": key }));
        let actions = Vec::from_iter(keys.chars().flat_map(stroke));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": actions });
        self.call("/actions", json!({ "actions": [keyboard] }));
    }

    fn try_eval(&self, expression: &str) -> Result<Value, Value> {
        let script =
            format!("const all = (it) => [...document.querySelectorAll(it)]; return {expression}");
        self.try_call("/execute/sync", json!({ "script": script, "args": [] }))
    }

    /// `all(SELECTOR)` is at hand.
    pub fn eval(&self, expression: &str) -> Value {
        self.try_eval(expression).unwrap()
    }

    #[track_caller]
    pub fn expect(&self, expression: &str, expected: Value) {
        self.persist(|| match self.try_eval(expression)? {
            found if found == expected => Ok(()),
            found => Err(format!("{expression} is {found}, and not {expected}").into()),
        });
    }

    /// Waits until a visible element that fits `selector` has `text`.
    #[track_caller]
    pub fn see(&self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        let has =
            format!("it.checkVisibility() && (it.innerText ?? it.textContent).includes({text})");
        self.expect(&format!("all({selector}).some((it) => {has})"), true.into());
    }

    pub fn resize(&self, width: u32, height: u32) {
        let screen =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn save_screenshot(&self, file: &Path, theme: &str) {
        let features = json!([{ "name": "prefers-color-scheme", "value": theme }]);
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": features }),
        );
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        let png = BASE64_STANDARD.decode(picture["data"].as_str().unwrap());
        std::fs::write(file, png.unwrap()).unwrap();
    }

    /// The page must fit a phone, and name its controls. `SCREENSHOTS` names a folder for pictures.
    #[track_caller]
    pub fn review(&self, name: &str) {
        for (width, height) in [(NARROW, 1300), (WIDE, 900)] {
            self.resize(width, height);
            self.expect("document.documentElement.scrollWidth", width.into());
            if let Some(folder) = std::env::var_os("SCREENSHOTS") {
                for theme in ["dark", "light"] {
                    let file = Path::new(&folder).join(format!("{name}-{width}-{theme}.png"));
                    self.save_screenshot(&file, theme);
                }
            }
        }
        let nameless = "all('input:not([type=hidden]), select, textarea, button')
            .filter((it) => !(it.labels.length || it.ariaLabel || it.matches('button:not(.copy)')))";
        self.expect(&format!("{nameless}.map((it) => it.outerHTML)"), json!([]));
    }

    /// A script's errors and the content security policy's refusals show here.
    #[track_caller]
    pub fn assert_quiet_console(&self) {
        let log = self.call("/se/log", json!({ "type": "browser" }));
        let mut entries = log.as_array().unwrap().iter();
        assert!(entries.all(|it| it["source"] == "network"), "{log:#}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = http(Request::delete(&self.session).body(String::new()).unwrap());
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}
