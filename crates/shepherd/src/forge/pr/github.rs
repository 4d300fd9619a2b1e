//! The user's own `gh`, which knows their login and their hosts.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Repo;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::process::{Captured, Input, Launch, Tool};
use crate::base::text::{ShellCommand, start_of};

const CALL_LIMIT: Duration = Duration::from_secs(120);
/// The pause that GitHub's manual asks for when a throttled answer names none.
const DEFAULT_PAUSE: u64 = 60;
/// These would put colour or a log into the answer.
const DECORATING: [&str; 4] = ["CLICOLOR_FORCE", "DEBUG", "GH_DEBUG", "GH_FORCE_TTY"];

pub(crate) struct GitHub {
    gh: Tool,
    /// Until when GitHub has asked to be left alone.
    quiet_until: Cell<Option<Instant>>,
}

pub(super) struct Answer {
    pub data: Value,
    /// Why checks are null in `data`.
    pub denied: Option<Error>,
}

/// What `gh api --include` prints.
struct Response<'a> {
    status: u16,
    headers: &'a str,
    body: Value,
}

impl GitHub {
    pub fn locate(context: &Context) -> Result<Self> {
        let gh = Tool::locate(context, "gh", "reach GitHub, then run `gh auth login`")?;
        Ok(Self {
            gh,
            quiet_until: Cell::new(None),
        })
    }

    pub(super) fn context(&self) -> &Context {
        self.gh.context()
    }

    pub(super) fn pause_asked_for(&self) -> Duration {
        self.quiet_until.get().map_or(Duration::ZERO, |it| {
            it.saturating_duration_since(Instant::now())
        })
    }

    /// Runs a gh command that prints JSON. Only gh's log shows how long GitHub has asked it to wait.
    pub(super) fn command<T: DeserializeOwned>(&self, args: &[String], here: &Path) -> Result<T> {
        let mut launch = self.launch(args, here);
        launch.env.push(("GH_DEBUG".into(), "api".into()));
        let mut ran = self.gh.capture(launch, CALL_LIMIT)?;
        if ran.status.success() {
            return serde_json::from_str(&ran.stdout).map_err(|error| partial(&error.to_string()));
        }
        let (headers, complaint) = split_log(&ran.stderr);
        let pause = self.heed(&Response {
            status: status_in(&headers).unwrap_or_default(),
            headers: &headers,
            body: json!({ "message": complaint }),
        });
        ran.stderr = complaint;
        Err(pause.map_or_else(|| failure(&ran), throttled))
    }

    /// Any error is the whole call's, even beside data. Text travels only in `variables`.
    pub(super) fn graphql<T: DeserializeOwned>(
        &self,
        repo: &Repo,
        operation: &'static str,
        variables: &Value,
    ) -> Result<T> {
        let Answer { data, denied } = self.graphql_without_checks(repo, operation, variables)?;
        denied.map_or_else(|| parse(data), Err)
    }

    /// The same, except that the token may be denied the checks.
    pub(super) fn graphql_without_checks(
        &self,
        repo: &Repo,
        operation: &str,
        variables: &Value,
    ) -> Result<Answer> {
        let mut args =
            Vec::from(["api", "graphql", "--include", "--input", "-"].map(str::to_owned));
        args.extend(repo.host.iter().map(|host| format!("--hostname={host}")));
        let request = json!({ "query": operation, "variables": variables }).to_string();
        let mut launch = self.launch(&args, Path::new("/"));
        launch.input = Input::Bytes(request.into());
        let ran = self.gh.capture(launch, CALL_LIMIT)?;
        let mut response = Response::parse(&ran.stdout).ok_or_else(|| failure(&ran))?;

        let pause = self.heed(&response);
        let errors = response.body["errors"].as_array().map_or(&[][..], |it| it);
        let denied = checks_denied(errors);
        if response.status == 200
            && (denied.is_some() || (errors.is_empty() && ran.status.success()))
        {
            let data = response.body.get_mut("data").map(Value::take);
            let data = data.unwrap_or_default();
            return Ok(Answer { data, denied });
        }
        Err(pause.map_or_else(|| failure(&ran), throttled))
    }

    /// Notes how long GitHub wants no further request.
    fn heed(&self, response: &Response<'_>) -> Option<Duration> {
        let pause = response.pause(self.context().now());
        self.quiet_until
            .set(pause.and_then(|it| Instant::now().checked_add(it)));
        pause
    }

    fn launch(&self, args: &[String], folder: &Path) -> Launch {
        let mut launch = self.gh.launch(args, folder);
        launch
            .env
            .retain(|(name, _)| !DECORATING.iter().any(|it| name == it));
        let quiet = [
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("GIT_OPTIONAL_LOCKS", "0"),
        ];
        launch
            .env
            .extend(quiet.map(|(name, value)| (name.into(), value.into())));
        launch
    }
}

impl<'a> Response<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (headers, body) = text.split_once("\r\n\r\n")?;
        Some(Self {
            status: status_in(headers)?,
            headers,
            body: serde_json::from_str(body).unwrap_or_default(),
        })
    }

    fn number(&self, header: &str) -> Option<u64> {
        let mut all = self.headers.lines().filter_map(|line| line.split_once(':'));
        all.find(|(name, _)| name.eq_ignore_ascii_case(header))?
            .1
            .trim()
            .parse()
            .ok()
    }

    /// How long GitHub wants no further request.
    fn pause(&self, now: Timestamp) -> Option<Duration> {
        let now = now.as_second().unsigned_abs();
        let until_reset = (self.number("x-ratelimit-reset"))
            .filter(|_| self.number("x-ratelimit-remaining") == Some(0))
            .map(|reset| reset.saturating_sub(now).saturating_add(1));
        let complaints = [&self.body["message"], &self.body["errors"]]
            .map(Value::to_string)
            .concat()
            .to_lowercase();
        let is_throttled = self.status == 429
            || complaints.contains("rate limit")
            || complaints.contains("rate_limit");
        let seconds = self
            .number("retry-after")
            .or(until_reset)
            .or(is_throttled.then_some(DEFAULT_PAUSE));
        seconds.map(Duration::from_secs)
    }
}

fn status_in(headers: &str) -> Option<u16> {
    headers.split(' ').nth(1)?.parse().ok()
}

/// Takes apart what gh prints under `GH_DEBUG=api`: the last answer's headers, and gh's own words.
fn split_log(stderr: &str) -> (String, String) {
    let lines = Vec::from_iter(stderr.lines());
    let after_last =
        |start| (lines.iter().rposition(|it| it.starts_with(start))).map_or(0, |it| it + 1);
    let exchange = lines.iter().skip(after_last("* Request to "));
    let headers = exchange.filter_map(|it| it.strip_prefix("< "));
    let words = lines.iter().copied().skip(after_last("* Request took "));
    let is_child = |line: &&str| line.starts_with('[') && line.ends_with(']');
    (
        Vec::from_iter(headers).join("\n"),
        Vec::from_iter(words.filter(|it| !is_child(it))).join("\n"),
    )
}

/// The cause and the cure, if every error says that the token may not read a check.
fn checks_denied(errors: &[Value]) -> Option<Error> {
    let says = |error: &Value, text| {
        error["message"]
            .as_str()
            .is_some_and(|it| it.contains(text))
    };
    let is_about_checks = |error: &Value| {
        let mut path = error["path"].as_array().into_iter().flatten();
        (error["type"] == "FORBIDDEN" || says(error, "Resource not accessible"))
            && path.any(|it| it == "statusCheckRollup" || it == "checkSuites")
    };
    let first = errors
        .first()
        .filter(|_| errors.iter().all(is_about_checks))?;
    Some(match says(first, "by integration") {
        true => Error::new(
            Code::NotPermitted,
            "the app's or workflow's token may not read checks; give it read access to checks, \
             statuses and actions",
        ),
        false => Error::new(
            Code::NotPermitted,
            "a fine-grained token cannot read check runs; use a classic token with the repo scope, \
             or unset GH_TOKEN and GITHUB_TOKEN and log in through the browser",
        )
        .try_running(ShellCommand::new("gh").args(["auth", "login", "--web"])),
    })
}

fn throttled(pause: Duration) -> Error {
    let seconds = pause.as_secs();
    let message = format!("GitHub's rate limit is reached; try again in {seconds} s");
    Error::new(Code::Throttled, message)
}

pub(super) fn parse<T: DeserializeOwned>(data: Value) -> Result<T> {
    serde_json::from_value(data).map_err(|error| partial(&error.to_string()))
}

fn failure(ran: &Captured) -> Error {
    const NEEDS_LOGIN: i32 = 4;
    if ran.status.code() == Some(NEEDS_LOGIN) || ran.stderr.contains("HTTP 401") {
        let login = ShellCommand::new("gh").args(["auth", "login"]);
        return Error::new(
            Code::NotLoggedIn,
            "gh is not logged in, or GitHub refuses its token",
        )
        .try_running(login);
    }
    let cause = Vec::from_iter(ran.stderr.trim_start_matches("gh: ").lines()).join("; ");
    match cause.is_empty() {
        true => partial("gh gave no answer that can be read"),
        false => Error::new(
            Code::GitHubFailed,
            format!("gh failed: {}", start_of(&cause, 1000)),
        ),
    }
}

pub(super) fn partial(cause: &str) -> Error {
    Error::new(
        Code::GitHubFailed,
        format!("GitHub's answer is incomplete: {}", start_of(cause, 300)),
    )
}
