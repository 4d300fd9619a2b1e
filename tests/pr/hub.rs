//! The real gh, talking to a stand-in for GitHub that has one pull request: acme/app#7.

use std::io::{BufRead, BufReader};
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use gitfixture::{Fixture, Variant};
use serde_json::{Value, json};

use crate::support::{Ran, SHEPHERD, peers, run};

/// It ends when this process does, which closes its stdin.
static SERVER: LazyLock<(PathBuf, Child)> = LazyLock::new(|| {
    let socket = tempfile::tempdir().unwrap().keep().join("github");
    let mut node = peers::script(
        Fixture::new(Variant::default()).command("env"),
        "github.cjs",
    );
    node.current_dir("/");
    let mut server = node
        .arg(&socket)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let greeting = BufReader::new(server.stdout.take().unwrap()).lines().next();
    assert_eq!(greeting.unwrap().unwrap(), "listening");
    (socket, server)
});

const STATE: &str = "{home}/github.json";

pub struct Hub(Fixture);

impl Hub {
    /// The pull request is the lane's branch, and is ready to merge.
    pub fn new() -> Self {
        let mut hub = Self(Fixture::new(Variant::default()));
        hub.git(["remote", "add", "origin", "git@github.com:acme/app.git"]);
        hub.write(
            "{home}/.config/gh/config.yml",
            &format!("version: 1\nhttp_unix_socket: {}\n", SERVER.0.display()),
        );
        let pull = json!({
            "id": "PR_7", "number": 7, "url": "https://github.com/acme/app/pull/7", "title": "A title", "state": "OPEN",
            "isDraft": false, "headRefName": "lane/demo.1", "headRefOid": hub.base(), "baseRefName": "main", "committedDate": minute(30),
            "mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN", "isMergeQueueEnabled": false, "isInMergeQueue": false,
            "isCrossRepository": false, "headRepositoryOwner": { "__typename": "User", "id": "U", "login": "acme" },
            "reviewThreads": [], "comments": [], "reviews": [], "checks": [job("test", "SUCCESS", 1)], "suites": [],
        });
        let repository = json!({
            "id": "R", "name": "app", "owner": { "__typename": "User", "login": "acme" }, "hasIssuesEnabled": true, "hasWikiEnabled": false,
            "autoMergeAllowed": true, "mergeCommitAllowed": false, "squashMergeAllowed": true, "rebaseMergeAllowed": true,
        });
        hub.save(&json!({ "pull": pull, "repository": repository, "script": {}, "refuse": [], "requests": [], "changes": [] }));
        hub
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(&self.read(STATE)).unwrap()
    }

    pub fn save(&self, state: &Value) {
        std::fs::write(self.path(STATE), state.to_string()).unwrap();
    }

    /// Overwrites keys of `pull`, `repository` or `script`.
    pub fn set(&self, part: &str, values: Value) -> &Self {
        let mut state = self.state();
        state[part]
            .as_object_mut()
            .unwrap()
            .extend(values.as_object().unwrap().clone());
        self.save(&state);
        self
    }

    /// Replaces one key of the whole state.
    pub fn put(&self, key: &str, value: Value) -> &Self {
        self.save(&with(self.state(), json!({ key: value })));
        self
    }

    pub fn pull(&self, values: Value) -> &Self {
        self.set("pull", values)
    }

    /// Commits a file, as the pull request's new head.
    pub fn push(&mut self, path: &str, content: impl AsRef<[u8]>) -> &mut Self {
        std::fs::write(self.path(path), content).unwrap();
        self.git(["add", "--all"]);
        self.git(["commit", "-qm", "push", "--allow-empty"]);
        self.pull(json!({ "headRefOid": self.git(["rev-parse", "HEAD"]) }));
        self
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = self.0.command(program);
        command
            .env("GH_TOKEN", self.path(STATE))
            .env("GH_ENTERPRISE_TOKEN", self.path(STATE));
        command
            .env("GH_TELEMETRY", "0")
            .env("GH_NO_UPDATE_NOTIFIER", "1");
        command
    }

    /// Runs a command on acme/app#7.
    pub fn shepherd(&self, args: &[&str]) -> Ran {
        let (verb, rest) = args.split_at(2);
        run(self
            .command(SHEPHERD)
            .args(verb)
            .args(["7", "--repo", "acme/app"])
            .args(rest.iter().map(|it| self.expand(it))))
    }

    pub fn status(&self) -> Value {
        self.shepherd(&["pr", "status", "--json"]).json()
    }

    /// Runs a printed command in a real shell.
    pub fn shell(&self, script: &str) -> Ran {
        run(crate::support::with_shepherd_on_path(self.command("sh")).args(["-c", script]))
    }
}

impl Deref for Hub {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.0
    }
}

impl DerefMut for Hub {
    fn deref_mut(&mut self) -> &mut Fixture {
        &mut self.0
    }
}

/// `base`, with `keys` overwritten.
pub fn with(mut base: Value, keys: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(keys.as_object().unwrap().clone());
    base
}

fn author(login: &str) -> Value {
    json!({ "__typename": if login == "bot" { "Bot" } else { "User" }, "login": login })
}

pub fn minute(number: u32) -> String {
    format!("2020-01-01T00:{number:02}:00Z")
}

pub fn comment(id: &str, login: &str, body: &str) -> Value {
    json!({ "id": id, "body": body, "isMinimized": false, "createdAt": minute(1), "author": author(login) })
}

/// On the first line of `a.txt`.
pub fn thread(id: &str, login: &str, body: &str) -> Value {
    json!({
        "id": id, "isResolved": false, "isOutdated": false, "path": "a.txt", "line": 1, "diffSide": "RIGHT",
        "subjectType": "LINE", "comments": [comment(&format!("C_{id}"), login, body)],
    })
}

pub fn review(id: &str, login: &str, state: &str, at: u32) -> Value {
    json!({ "id": id, "body": "", "state": state, "submittedAt": minute(at), "author": author(login) })
}

pub fn suite(event: &str, word: &str, at: u32) -> Value {
    let (status, conclusion) = if word == "QUEUED" {
        (word, None)
    } else {
        ("COMPLETED", Some(word))
    };
    json!({ "status": status, "conclusion": conclusion, "createdAt": minute(at), "checkRuns": [], "workflowRun": { "event": event, "workflow": { "name": "CI" } } })
}

pub fn job(name: &str, word: &str, at: u32) -> Value {
    let run = suite("pull_request", word, at);
    with(
        run.clone(),
        json!({ "__typename": "CheckRun", "name": name, "startedAt": minute(at), "checkSuite": run }),
    )
}
