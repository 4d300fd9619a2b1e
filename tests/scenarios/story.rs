//! Scenarios of several lanes and several commands: steps, then runs with what each must give.

use std::collections::BTreeMap;
use std::path::Path;

use gitfixture::{Fixture, Step};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::needs::Need;
use crate::support::{self, Ran};
use crate::trial::note;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Story {
    about: String,
    #[serde(default, rename = "needs")]
    _needs: Vec<Need>,
    steps: Vec<Step>,
    then: Vec<Turn>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Turn {
    #[serde(default)]
    steps: Vec<Step>,
    /// Shepherd's arguments. With none, it is `status --json`.
    run: Option<Vec<String>>,
    #[serde(default)]
    exit: i32,
    /// The path inside `{repos}` below which this run may write.
    writes: Option<String>,
    stdout: Option<String>,
    #[serde(default)]
    stderr_has: Vec<String>,
    /// Keys that the JSON report must have. The string "null" stands for null.
    report: Option<Value>,
    /// The same for rows of the board, by name.
    #[serde(default)]
    lanes: BTreeMap<String, Value>,
    /// Runs the script of `land --json`, after these further steps.
    script: Option<Script>,
    /// This run removes the lane, with one `git worktree remove`.
    #[serde(default)]
    removes: bool,
    /// Afterwards, these files must hold these texts.
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// Afterwards, runs the command of each diagnostic in the report.
    #[serde(default)]
    follow_advice: bool,
    /// Afterwards, what an unforced `git worktree remove` does to the lane.
    plain_git: Option<PlainGit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    #[serde(default)]
    after: Vec<Step>,
    /// It must stop with this text, having changed nothing. Otherwise it must give the planned tree.
    stops: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum PlainGit {
    Refuses,
    /// The file or folder at this path is gone, and Git said nothing.
    Destroys(String),
    /// Nothing reaches this commit any more.
    Orphans(String),
}

pub fn play(path: &Path, new_fixture: &dyn Fn() -> Fixture) {
    let mut fixture = new_fixture();
    let story: Story = support::load_scenario(path);
    note(&story.about);
    fixture.steps(&story.steps);
    for turn in &story.then {
        take(turn, fixture.steps(&turn.steps));
    }
}

fn take(turn: &Turn, fixture: &mut Fixture) {
    let args = match &turn.run {
        Some(args) => args.iter().map(String::as_str).collect(),
        None => vec!["status", "--json"],
    };
    let run = || support::shepherd(fixture, &args);
    let ran = match &turn.writes {
        _ if turn.removes => support::changing_only_by(fixture, "remove", run),
        None => support::without_writing(fixture, run),
        Some(allowed) => support::writing_only_under(fixture, allowed, run),
    };
    note(format!(
        "$ shepherd {}\n{}{}",
        args.join(" "),
        ran.stdout,
        ran.stderr
    ));

    let expand = |text: &str| fixture.expand(text).into_string().unwrap();
    assert_eq!(ran.code, turn.exit, "exit code of {args:?}: {}", ran.stderr);
    if let Some(stdout) = &turn.stdout {
        assert_eq!(ran.stdout, expand(stdout));
    }
    for text in &turn.stderr_has {
        assert!(
            ran.stderr.contains(&expand(text)),
            "no {text:?} in: {}",
            ran.stderr
        );
    }
    if let Some(report) = &turn.report {
        assert_includes(fixture, &ran.json(), report, "report");
    }
    for (name, expected) in &turn.lanes {
        let board = ran.json();
        let mut rows = board["lanes"].as_array().unwrap().iter();
        let row = rows.find(|row| row["name"] == expand(name));
        assert_includes(fixture, row.expect("a row of that name"), expected, name);
    }
    assert!(!turn.removes || !fixture.lane().exists());
    for (path, text) in &turn.files {
        assert_eq!(fixture.read(path), *text, "{path}");
    }
    if turn.follow_advice {
        for command in support::column(&ran.json()["diagnostics"], "command") {
            let mut shell = fixture.command("sh");
            let followed = support::run(
                shell
                    .args(["-c", command])
                    .env("GIT_EDITOR", "echo saved >"),
            );
            assert_eq!(followed.code, 0, "{command}: {followed:?}");
        }
    }
    if let Some(expected) = &turn.plain_git {
        remove_with_plain_git(fixture, expected);
    }
    if let Some(script) = &turn.script {
        run_script(fixture.steps(&script.after), &ran, script.stops.as_deref());
    }
}

/// Objects may have more keys than expected. Arrays must match item by item.
fn assert_includes(fixture: &Fixture, actual: &Value, expected: &Value, place: &str) {
    match (expected, actual) {
        (Value::Object(keys), Value::Object(present)) => {
            for (key, value) in keys {
                assert_includes(fixture, &present[key], value, &format!("{place}.{key}"));
            }
        }
        (Value::Array(items), Value::Array(present)) if items.len() == present.len() => {
            for (actual, expected) in present.iter().zip(items) {
                assert_includes(fixture, actual, expected, place);
            }
        }
        (Value::String(text), _) if text == "null" => assert_eq!(*actual, Value::Null, "{place}"),
        (Value::String(text), _) => {
            assert_eq!(*actual, json!(fixture.expand(text).to_str()), "{place}")
        }
        _ => assert_eq!(actual, expected, "{place}"),
    }
}

fn run_script(fixture: &Fixture, planned: &Ran, stops: Option<&str>) {
    let plan = planned.json();
    let [script, into, tree] = ["script", "into", "tree"].map(|key| plan[key].as_str().unwrap());
    let before = fixture.snapshot();
    let ran = support::run(fixture.command("sh").args(["-c", script]).current_dir("/"));
    match stops {
        Some(text) => {
            assert!(ran.code != 0 && ran.stderr.contains(text), "{ran:?}");
            assert_eq!(fixture.snapshot().differences(&before), [""; 0]);
        }
        None => {
            assert_eq!(ran.code, 0, "{ran:?}");
            assert_eq!(
                fixture.git(["rev-parse", &format!("{into}^{{tree}}")]),
                tree
            );
            for head in support::column(&plan["merges"], "head") {
                fixture.git(["merge-base", "--is-ancestor", head, into]);
            }
        }
    }
}

fn remove_with_plain_git(fixture: &Fixture, expected: &PlainGit) {
    let git = |args: &[&str]| {
        let args = args.iter().map(|arg| fixture.expand(arg));
        support::run(
            fixture
                .command("git")
                .args(args)
                .current_dir(fixture.main()),
        )
    };
    let remove = || git(&["worktree", "remove", "{lane}"]).code;
    match expected {
        PlainGit::Refuses => assert_eq!(remove(), 128),
        PlainGit::Destroys(path) => {
            let path = fixture.path(path);
            assert_eq!((path.exists(), remove(), path.exists()), (true, 0, false));
        }
        PlainGit::Orphans(commit) => {
            let commit = fixture.expand(commit).into_string().unwrap();
            let is_reached = || {
                git(&["rev-list", "--all", "--reflog"])
                    .stdout
                    .contains(&commit)
            };
            assert_eq!((remove(), is_reached()), (0, false));
        }
    }
}
