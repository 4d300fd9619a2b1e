//! Scenarios of several lanes and several commands: steps, then runs with what each must give.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use gitfixture::{Fixture, Need, Step};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::advice::{self, Reader};
use crate::pattern::{assert_fits, expanded};
use crate::support::{self, Ran};
use crate::trial::note;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Story {
    about: String,
    #[serde(default, rename = "needs")]
    _needs: Vec<Need>,
    /// Variables for every run of Shepherd, and for its advice.
    #[serde(default)]
    env: BTreeMap<String, String>,
    steps: Vec<Step>,
    then: Vec<Turn>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Turn {
    #[serde(default)]
    steps: Vec<Step>,
    /// Shepherd's arguments. With none, it is `status --json`.
    run: Option<Vec<String>>,
    /// Variables for this run, beside the story's.
    #[serde(default)]
    env: BTreeMap<String, String>,
    stdin: Option<String>,
    #[serde(default)]
    exit: i32,
    /// The path inside `{repos}` below which this run may write.
    writes: Option<String>,
    /// The run's one mutating Git call is `git worktree` with this verb.
    git_worktree: Option<String>,
    /// This run removes `{lane}`, with one `git worktree remove`.
    #[serde(default)]
    removes: bool,
    /// New placeholders, each for `stdout` or for a JSON pointer into the report.
    #[serde(default)]
    remember: BTreeMap<String, String>,
    /// A [pattern](crate::pattern), as are the values down to `git`.
    stdout: Option<Value>,
    #[serde(default)]
    stderr_has: Vec<String>,
    report: Option<Value>,
    /// Rows of the board, by name.
    #[serde(default)]
    lanes: BTreeMap<String, Value>,
    /// Afterwards, the texts of files. An absent file is null.
    #[serde(default)]
    files: BTreeMap<String, Value>,
    /// Afterwards, what Git commands print. A failure is null.
    #[serde(default)]
    git: BTreeMap<String, Value>,
    /// Afterwards, [marks](crate::day) that the repository or a snapshot can give back.
    #[serde(default)]
    recoverable: BTreeSet<String>,
    /// Runs the `next` of this row for real, before `files` and `git` are looked at.
    follow: Option<String>,
    /// Runs the script of `land --json` at the same point.
    script: Option<Script>,
    /// Afterwards, runs the command of each diagnostic, refusal or notice of the report.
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
    tell(path, new_fixture(), false);
}

/// Also follows each board's advice, on a copy.
pub fn play_and_rehearse(path: &Path, new_fixture: &dyn Fn() -> Fixture) {
    tell(path, new_fixture(), true);
}

fn tell(path: &Path, mut fixture: Fixture, rehearses: bool) {
    let story: Story = support::load_scenario(path);
    note(&story.about);
    fixture.remember("shepherd", support::SHEPHERD);
    fixture.steps(&story.steps);
    for turn in &story.then {
        fixture.steps(&turn.steps);
        let env = story.env.iter().chain(&turn.env);
        let env: BTreeMap<_, _> = env
            .map(|(name, value)| (name.clone(), fixture.expand(value)))
            .collect();
        let is_lane_check = turn
            .run
            .iter()
            .flatten()
            .next()
            .is_some_and(|it| it == "lane-check");
        if is_lane_check && !fixture.has_no_lazy_fetch() {
            for turn in through_the_board(turn) {
                take(&turn, &mut fixture, env.clone(), rehearses);
            }
        } else {
            take(turn, &mut fixture, env, rehearses);
        }
    }
}

/// On a Git that `lane-check` refuses, the board must still come.
fn through_the_board(lane_check: &Turn) -> [Turn; 2] {
    let status = ["status", "--json", "--root", "{main}"].map(String::from);
    [(lane_check.run.clone(), 1), (Some(status.into()), 0)].map(|(run, exit)| Turn {
        run,
        exit,
        ..Turn::default()
    })
}

fn take(turn: &Turn, fixture: &mut Fixture, env: BTreeMap<String, OsString>, rehearses: bool) {
    let args = match &turn.run {
        Some(args) => args.iter().map(|arg| fixture.expand(arg)).collect(),
        None => vec!["status".into(), "--json".into()],
    };
    let ran = run(turn, fixture, &args, &env);
    note(format!("$ shepherd {args:?}\n{}{}", ran.stdout, ran.stderr));
    assert_eq!(ran.code, turn.exit, "exit code of {args:?}: {}", ran.stderr);
    for (name, source) in &turn.remember {
        let value = match source.as_str() {
            "stdout" => json!(ran.stdout.trim_end_matches('\n')),
            pointer => ran.json().pointer(pointer).expect(pointer).clone(),
        };
        fixture.remember(name, value.as_str().expect("a text to remember"));
    }
    assert_output(turn, fixture, &ran);

    let is_board = ran.code == 0 && args.first().is_some_and(|it| it == "status");
    assert!(is_board || turn.follow.is_none(), "no board to follow");
    if is_board && (rehearses || turn.follow.is_some()) {
        let (reader, board) = read_board(fixture, &ran, args, env);
        let followed = turn.follow.as_ref().map(|name| row(fixture, &board, name));
        for row in advice::rows(&board).filter(|row| rehearses && Some(*row) != followed) {
            reader.rehearse(&board, row);
        }
        if let Some(row) = followed {
            reader.follow(&board, row);
        }
    }
    if let Some(script) = &turn.script {
        run_script(fixture.steps(&script.after), &ran, script.stops.as_deref());
    }
    assert_state(turn, fixture);
    if turn.follow_advice {
        follow_diagnostics(fixture, &ran.json());
    }
    if let Some(expected) = &turn.plain_git {
        remove_with_plain_git(fixture, expected);
    }
}

fn run(turn: &Turn, fixture: &Fixture, args: &[OsString], env: &BTreeMap<String, OsString>) -> Ran {
    let mut command = fixture.command(support::SHEPHERD);
    if let Some(text) = &turn.stdin {
        let path = fixture.path("{home}/stdin");
        std::fs::write(&path, fixture.expand(text).as_encoded_bytes()).unwrap();
        command.stdin(std::fs::File::open(path).unwrap());
    }
    let run = || support::run(command.args(args).envs(env));
    let verb = (turn.git_worktree.as_deref()).or(turn.removes.then_some("remove"));
    match (verb, &turn.writes) {
        (Some(verb), _) => support::changing_only_by(fixture, verb, run),
        (None, Some(allowed)) => support::writing_only_under(fixture, allowed, run),
        (None, None) => support::without_writing(fixture, run),
    }
}

fn assert_output(turn: &Turn, fixture: &Fixture, ran: &Ran) {
    if let Some(pattern) = &turn.stdout {
        assert_fits(fixture, &json!(ran.stdout), pattern, "stdout");
    }
    let parts = json!({ "_has": turn.stderr_has });
    assert_fits(fixture, &json!(ran.stderr), &parts, "stderr");
    if let Some(pattern) = &turn.report {
        assert_fits(fixture, &ran.json(), pattern, "report");
    }
    for (name, pattern) in &turn.lanes {
        assert_fits(fixture, row(fixture, &ran.json(), name), pattern, name);
    }
}

fn assert_state(turn: &Turn, fixture: &Fixture) {
    assert!(!turn.removes || !fixture.lane().exists());
    if !turn.recoverable.is_empty() {
        let lost = crate::day::beyond_recovery(fixture, &turn.recoverable);
        assert!(lost.is_empty(), "{lost:?} can no longer be recovered");
    }
    for (path, pattern) in &turn.files {
        let text = match fixture.path(path).symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => json!("folder"),
            Ok(_) => json!(fixture.read(path)),
            Err(_) => Value::Null,
        };
        assert_fits(fixture, &text, pattern, path);
    }
    for (line, pattern) in &turn.git {
        let args = line.split(' ').map(|word| fixture.expand(word));
        let ran = support::run(fixture.command("git").args(args));
        let output = json!((ran.code == 0).then(|| ran.stdout.trim_end_matches('\n')));
        assert_fits(fixture, &output, pattern, &format!("git {line}"));
    }
}

fn row<'a>(fixture: &Fixture, board: &'a Value, name: &str) -> &'a Value {
    let name = expanded(fixture, name);
    let row = advice::rows(board).find(|row| row["name"] == name);
    row.unwrap_or_else(|| panic!("no row is called {name}"))
}

fn read_board<'a>(
    fixture: &'a Fixture,
    ran: &Ran,
    mut status: Vec<OsString>,
    env: BTreeMap<String, OsString>,
) -> (Reader<'a>, Value) {
    let root = status.iter().skip_while(|it| *it != "--root").nth(1);
    let folder = fixture.path(".").join(root.cloned().unwrap_or_default());
    let is_json = status.contains(&"--json".into());
    status.extend((!is_json).then(|| "--json".into()));
    let reader = Reader {
        fixture,
        folder,
        env,
        status,
    };
    let board = if is_json { ran.json() } else { reader.board() };
    (reader, board)
}

fn follow_diagnostics(fixture: &Fixture, report: &Value) {
    let lists = ["diagnostics", "refusals", "notices"].map(|key| report.get(key));
    let commands = lists
        .into_iter()
        .flatten()
        .flat_map(|it| support::column(it, "command"));
    let commands = Vec::from_iter(commands);
    assert!(!commands.is_empty(), "no advice to follow");
    for command in commands {
        let mut shell = support::with_shepherd_on_path(fixture.command("sh"));
        let ran = support::run(
            shell
                .args(["-c", command])
                .env("GIT_EDITOR", "echo saved >"),
        );
        assert_eq!(ran.code, 0, "{command}: {ran:?}");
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
            let heads = support::column(&plan["merges"], "head").into_iter();
            for head in heads.filter(|_| plan["method"] == "merge") {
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
