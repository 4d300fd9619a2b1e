//! A file under `scenarios/lane-check`: one state of one lane, and the right verdict.

use std::collections::BTreeMap;
use std::path::Path;

use gitfixture::{Fixture, Need, Step};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::advice::{self, Reader};
use crate::pattern::expanded;
use crate::support::{self, Ran, SHEPHERD};
use crate::trial::note;

const POINTER: &str = "; `shepherd status` is less strict";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    about: String,
    #[serde(default, rename = "needs")]
    _needs: Vec<Need>,
    steps: Vec<Step>,
    /// Flags to give instead of the true ones, or beside them.
    #[serde(default)]
    flags: BTreeMap<String, String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    expect: Expect,
    /// The board's answer, where it is not that of `lane-check`.
    board: Option<OnBoard>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnBoard {
    verdict: Verdict,
    /// By default, those of `expect`.
    changes: Option<Vec<String>>,
    /// Why the verdict is unknown.
    #[serde(default)]
    codes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expect {
    verdict: Verdict,
    git_status: GitStatus,
    #[serde(default)]
    codes: Vec<String>,
    #[serde(default)]
    changes: Vec<String>,
    /// Other keys of the report. The string "null" stands for null.
    #[serde(default)]
    report: BTreeMap<String, Value>,
    /// A configured filter is trusted code, and may write below this path.
    filter_writes: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Clean,
    Dirty,
    Unknown,
    /// The identity is wrong, and cleanliness was observed all the same.
    Mismatch,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum GitStatus {
    Clean,
    Dirty,
    Fails,
    /// Its answer depends on the variant or on the version of Git, or it would start a daemon.
    NotRun,
}

pub fn check(path: &Path, new_fixture: &dyn Fn() -> Fixture) {
    let (scenario, fixture) = set_up(path, new_fixture);
    let expect = &scenario.expect;

    // Two runs cover both hashing modes and both answers to dirty work.
    let both_runs = || {
        let strict = lane_check(&fixture, &scenario, &["--require-clean"]);
        (strict, lane_check(&fixture, &scenario, &["--hashing=git"]))
    };
    let (strict, lenient) = expect.watching(&fixture, both_runs);
    assert_report(&fixture, &strict, expect, true);
    assert_report(&fixture, &lenient, expect, false);
    let is_decided = |board: &OnBoard| board.verdict != Verdict::Unknown;
    if scenario.flags.is_empty() && scenario.board.as_ref().is_some_and(is_decided) {
        let report = lenient.json();
        for message in support::column(&report["diagnostics"], "message") {
            assert!(
                message.ends_with(POINTER),
                "no pointer to the board: {message}"
            );
        }
    }

    if expect.git_status != GitStatus::NotRun {
        let status = match fixture.plain_status().as_deref() {
            Some("") => GitStatus::Clean,
            Some(_) => GitStatus::Dirty,
            None => GitStatus::Fails,
        };
        assert_eq!(status, expect.git_status, "plain git status");
    }
}

/// The same state through `status`, which also runs on a Git that `lane-check` refuses.
pub fn check_on_board(path: &Path, new_fixture: &dyn Fn() -> Fixture) {
    let (scenario, fixture) = set_up(path, new_fixture);
    let expect = &scenario.expect;
    let env = scenario.env.iter();
    let reader = Reader {
        fixture: &fixture,
        folder: fixture.main().into(),
        env: env
            .map(|(name, value)| (name.clone(), fixture.expand(value)))
            .collect(),
        status: vec!["status".into(), "--json".into()],
    };
    let board = expect.watching(&fixture, || reader.board());
    note(format!("{board:#}"));
    let row = advice::rows(&board).find(|row| row["worktree"] == expanded(&fixture, "{lane}"));
    let row = row.expect("the lane's row");

    let (verdict, changes, codes) = match &scenario.board {
        Some(board) => (
            board.verdict,
            board.changes.as_ref().unwrap_or(&expect.changes),
            &board.codes,
        ),
        None => (expect.verdict, &expect.changes, &expect.codes),
    };
    let dirty = match verdict {
        Verdict::Unknown => None,
        Verdict::Mismatch => Some(!changes.is_empty()),
        Verdict::Clean | Verdict::Dirty => Some(verdict == Verdict::Dirty),
    };
    assert_eq!(row["dirty"], json!(dirty), "dirty");
    let for_other_tools = match gitfixture::Scenario::load(path).verdict {
        gitfixture::Verdict::Unknown => None,
        known => Some(known == gitfixture::Verdict::Dirty),
    };
    assert_eq!(for_other_tools, dirty);
    assert_eq!(support::spelled(&row["changes"]), *changes);
    if verdict == Verdict::Unknown {
        let found = support::column(&row["diagnostics"], "code");
        assert_eq!(found.first().copied(), codes.first().map(String::as_str));
        assert_eq!(row["ready"], false);
    }
    if row["next"].is_string() {
        reader.follow(&board, row);
    }
}

pub fn differs_on_board(path: &Path) -> bool {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    text.parse()
        .is_ok_and(|file: toml::Table| file.contains_key("board"))
}

fn set_up(path: &Path, new_fixture: &dyn Fn() -> Fixture) -> (Scenario, Fixture) {
    let scenario: Scenario = support::load_scenario(path);
    note(&scenario.about);
    let mut fixture = new_fixture();
    fixture.steps(&scenario.steps).enter("{lane}");
    (scenario, fixture)
}

impl Expect {
    fn watching<T>(&self, fixture: &Fixture, work: impl FnOnce() -> T) -> T {
        match &self.filter_writes {
            None => support::without_writing(fixture, work),
            Some(allowed) => support::writing_only_under(fixture, allowed, work),
        }
    }
}

fn lane_check(fixture: &Fixture, scenario: &Scenario, extra: &[&str]) -> Ran {
    let expand = |(name, value): (&String, &String)| (name.clone(), fixture.expand(value));
    let mut flags = BTreeMap::from_iter(support::identity(fixture));
    flags.extend(scenario.flags.iter().map(expand));
    let mut command = fixture.command(SHEPHERD);
    command.current_dir(fixture.path("{repos}"));
    command.arg("lane-check").args(support::as_args(flags));
    support::run(command.args(extra).envs(scenario.env.iter().map(expand)))
}

fn assert_report(fixture: &Fixture, ran: &Ran, expect: &Expect, require_clean: bool) {
    note(&ran.stdout);
    let report = ran.json();
    let (dirty, untracked) = (&report["dirty"], &report["untracked"]);
    let mut codes = expect.codes.clone();
    if require_clean && *dirty == true {
        codes.push("dirty".into());
    }
    let ok = match expect.verdict {
        Verdict::Clean => true,
        Verdict::Dirty => !require_clean,
        Verdict::Unknown | Verdict::Mismatch => false,
    };
    match expect.verdict {
        Verdict::Clean => assert_eq!((dirty, untracked), (&json!(false), &json!(false))),
        Verdict::Dirty => assert!(*dirty == true && untracked.is_boolean()),
        Verdict::Unknown => assert!(dirty.is_null() && untracked.is_null()),
        Verdict::Mismatch => assert_eq!(*dirty, !expect.changes.is_empty()),
    }
    assert_eq!((ran.code, &report["ok"]), (i32::from(!ok), &json!(ok)));
    assert_eq!(support::column(&report["diagnostics"], "code"), codes);
    assert_eq!(report["findings"].as_array().unwrap().len(), codes.len());
    assert_eq!(support::spelled(&report["changes"]), expect.changes);
    assert_eq!(ran.stderr, "");
    for (key, value) in &expect.report {
        let value = match value.as_str() {
            Some("null") => Value::Null,
            Some(text) => json!(fixture.expand(text).to_str().unwrap()),
            None => value.clone(),
        };
        assert_eq!(report[key], value, "{key}");
    }
}
