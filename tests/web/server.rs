//! A running `shepherd ui`, and a client that behaves as its page does.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};

use gitfixture::{Fixture, Variant};
use http::{Method, Request, Response};
use rustix::process::Signal;

use crate::support::processes::{send, wait_until};
use crate::support::{SHEPHERD, run, with_shepherd_on_path};

pub struct Ui {
    process: Child,
    /// The first line of its output.
    pub url: String,
    pub origin: String,
    pub cookie: String,
}

/// The repository of `shop.sh`, entered.
pub fn shop() -> Fixture {
    let mut fixture = Fixture::new(Variant::default());
    let mut script = with_shepherd_on_path(fixture.enter("{repos}").command("sh"));
    // The page shows how long ago each lane was touched.
    script
        .env_remove("GIT_AUTHOR_DATE")
        .env_remove("GIT_COMMITTER_DATE");
    let ran = run(script.args(["-c", include_str!("shop.sh")]));
    assert_eq!(ran.code, 0, "{ran:?}");
    fixture.enter("{repos}/shop");
    fixture
}

/// Sends exactly this request, and follows no redirect.
pub fn http(request: Request<String>) -> Result<Response<String>, ureq::Error> {
    let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
    let agent = config.http_status_as_error(false).build().new_agent();
    let (head, mut body) = agent.run(request)?.into_parts();
    Ok(Response::from_parts(head, body.read_to_string()?))
}

impl Ui {
    pub fn start(fixture: &Fixture) -> Self {
        Self::start_with(fixture.command(SHEPHERD).args(["ui", "--no-open"]))
    }

    pub fn start_with(command: &mut Command) -> Self {
        let command = command.stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next();
        let url = line.expect("a URL").unwrap();
        let (origin, query) = url.split_once("/?").unwrap();
        let mut ui = Self {
            process,
            origin: origin.into(),
            url: url.clone(),
            cookie: String::new(),
        };
        let welcome = ui.send(Method::GET, &format!("/?{query}"), &[], "");
        let cookie = welcome.headers()["set-cookie"].to_str().unwrap();
        ui.cookie = cookie.split(';').next().unwrap().into();
        ui
    }

    pub fn port(&self) -> &str {
        self.origin.rsplit(':').next().unwrap()
    }

    /// Whatever the headers say, the request goes to this server.
    pub fn send(
        &self,
        method: Method,
        path: &str,
        headers: &[(&str, &str)],
        form: &str,
    ) -> Response<String> {
        let mut request = Request::builder().method(method);
        request = request.uri(format!("{}{path}", self.origin));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        http(request.body(form.to_owned()).unwrap()).unwrap()
    }

    pub fn get(&self, path: &str) -> Response<String> {
        self.send(Method::GET, path, &[("cookie", &self.cookie)], "")
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response<String> {
        let mut form = form_urlencoded::Serializer::new(String::new());
        let headers = [("cookie", &*self.cookie), ("origin", &self.origin)];
        self.send(
            Method::POST,
            path,
            &headers,
            &form.extend_pairs(fields).finish(),
        )
    }

    /// The page, once it has `text`.
    pub fn page_with(&self, path: &str, text: &str) -> String {
        let mut page = String::new();
        wait_until(&format!("{text:?} at {path}"), || {
            let answer = self.get(path);
            assert!(!answer.status().is_server_error(), "{answer:?}");
            page = answer.into_body();
            std::thread::sleep(std::time::Duration::from_millis(40));
            page.contains(text)
        });
        page
    }

    /// Sends a form that starts a job, and gives the job's page once the job has ended.
    pub fn job(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let answer = self.post(path, fields);
        let page = answer.headers()["location"].to_str().unwrap();
        self.page_with(page.trim_end_matches("#job"), "data-ended")
    }

    pub fn signal(&self, signal: Signal) {
        send(self.process.id(), signal);
    }

    pub fn interrupt(&mut self) -> ExitStatus {
        self.signal(Signal::INT);
        wait_until("the server to end", || {
            self.process.try_wait().unwrap().is_some()
        });
        self.process.wait().unwrap()
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        if self.process.try_wait().is_ok_and(|it| it.is_none()) {
            self.signal(Signal::TERM);
            self.signal(Signal::CONT);
            let _ = self.process.wait();
        }
    }
}
