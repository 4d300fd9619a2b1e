//! Every released command line is still accepted, and ends as it did.

use gitfixture::{Fixture, Variant};
use rstest::rstest;

use crate::support::{SHEPHERD, lane_check, run, shepherd};

/// One line for each choice of the words in braces.
fn expanded(line: &str) -> Vec<String> {
    let Some((before, rest)) = line.split_once('{') else {
        return vec![line.to_owned()];
    };
    let (words, after) = rest.split_once('}').unwrap();
    let choose = |word| expanded(&format!("{before}{word}{after}"));
    words.split(',').flat_map(choose).collect()
}

/// The lines that are wrong usage. With no program on `PATH`, the others stop soon after parsing.
fn refused(table: &str) -> Vec<String> {
    let mut fixture = Fixture::new(Variant::default());
    fixture.enter("{home}");
    let refusal = |line: String| {
        let mut command = fixture.command(SHEPHERD);
        let ran = run(command
            .env("PATH", fixture.path("{tmp}"))
            .args(line.split(' ')));
        (ran.code > 1).then(|| format!("{line}: {}", ran.stderr.lines().next().unwrap_or_default()))
    };
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(expanded).filter_map(refusal).collect()
}

#[test]
fn every_command_flag_and_value_is_accepted() {
    assert_eq!(refused(include_str!("data/invocations.txt")), [""; 0]);
}

#[rstest]
#[case::lost_command("worktree {add,graze} b")]
#[case::lost_flag("status {--json,--graze}")]
#[case::lost_value("completions {bash,graze}")]
#[case::became_a_switch("status --json=main")]
#[case::takes_a_value_now("status --base --json")]
#[case::needs_more_now("lane --run=r")]
fn a_refused_line_is_noticed(#[case] line: &str) {
    assert_eq!(refused(line).len(), 1);
}

enum Stdout {
    Empty,
    Has(&'static str),
    /// Nothing but the report of that name.
    Report(&'static str),
    /// Nothing but the path of something that exists.
    Path,
}
use Stdout::{Empty, Has, Path, Report};

/// They run in order, from the main worktree. `lane/demo.1` has one commit, and `loose` an untracked file.
const ENDINGS: &[(&str, i32, Stdout)] = &[
    ("--version", 0, Has(env!("CARGO_PKG_VERSION"))),
    ("graze", 2, Empty),
    ("status --graze", 2, Empty),
    ("lane-check", 2, Empty),
    ("verify", 2, Empty),
    ("ci-candidate --event push --payload absent.json", 2, Empty),
    ("worktree remove loose --check --print", 2, Empty),
    ("status --timeout soon", 2, Empty),
    ("init --json", 0, Report("init")),
    (
        "lane --run r --name demo --worktree {lane} --base-ref main --json",
        0,
        Report("lane"),
    ),
    (
        "lane --run r --name demo --worktree {lane} --base-ref main --owner other",
        1,
        Empty,
    ),
    (
        "lane-check --run r --name demo --require-clean",
        0,
        Report("lane-check"),
    ),
    (
        "lane-check --run r --name demo --head {base}",
        1,
        Report("lane-check"),
    ),
    ("lane-check --run r --name absent", 1, Report("lane-check")),
    ("status", 0, Has("lane/demo.1")),
    ("status --json", 0, Report("status")),
    ("status absent --json", 1, Empty),
    ("verify --lane lane/demo.1 -- echo passes", 0, Has("passes")),
    ("verify --json -- echo passes", 0, Report("verify")),
    ("verify --json -- false", 1, Report("verify")),
    ("status lane/demo.1 --json", 0, Report("status")),
    ("status loose --json", 0, Report("status")),
    ("land lane/demo.1", 0, Has("git")),
    ("land lane/demo.1 --json", 0, Report("land")),
    ("land loose --json", 1, Report("land")),
    ("worktree add fresh --print --json", 0, Report("commands")),
    ("worktree add fresh", 0, Path),
    ("worktree add fresh --json", 0, Report("worktree-add")),
    ("worktree add other --from absent", 1, Empty),
    ("worktree remove fresh --json", 0, Report("worktree-remove")),
    (
        "worktree remove loose --check --json",
        1,
        Report("worktree-remove"),
    ),
    ("worktree remove loose", 1, Empty),
    ("settings worktree --json", 0, Report("settings-worktree")),
    ("settings herd --json", 0, Report("settings-herd")),
    (
        "task run --placement advisory --json -- echo passes",
        0,
        Report("task-run"),
    ),
    (
        "task run --placement advisory --json -- false",
        1,
        Report("task-run"),
    ),
    ("task list --json", 0, Report("task-list")),
    ("task select absent", 1, Empty),
    ("herd agents --json", 0, Report("herd-agents")),
    ("herd list --json", 0, Report("herd-list")),
    ("herd inbox --json", 0, Report("herd-inbox")),
    (
        "herd inbox --wait --timeout 1ms --json",
        1,
        Report("herd-inbox"),
    ),
    ("herd status absent --json", 1, Empty),
    ("handoff --context absent.json", 1, Empty),
    (
        "ci-candidate --event schedule --payload absent.json --remote {main}",
        1,
        Report("ci-candidate"),
    ),
    (
        "carrier --host pi --output {home}/pi --json",
        0,
        Report("carrier"),
    ),
    ("doctor --json", 0, Report("doctor")),
    (
        "doctor --host pi --plugin-root {home}/absent --json",
        1,
        Report("doctor"),
    ),
    ("man --output {home}/man", 0, Path),
    // To a host, 2 would mean "block the agent".
    ("hook", 0, Empty),
    ("hook graze", 0, Empty),
];

#[test]
fn exit_codes_and_stdout_are_as_released() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit("b.txt", "b\n").enter("{main}");
    fixture.git(["worktree", "add", "-qb", "loose", "../loose"]);
    fixture.write("{repos}/loose/notes.txt", "unsaved\n");
    let mut wrong = Vec::new();
    for (line, code, stdout) in ENDINGS {
        let ran = shepherd(&fixture, &Vec::from_iter(line.split(' ')));
        let fits = match stdout {
            Empty => ran.stdout.is_empty(),
            Has(text) => ran.stdout.contains(text),
            Report(name) => serde_json::from_str::<serde_json::Value>(&ran.stdout)
                .is_ok_and(|it| it["schema"] == format!("shepherd.{name}.v1")),
            Path => (ran.stdout.strip_suffix('\n'))
                .is_some_and(|it| it.starts_with('/') && fixture.path(it).exists()),
        };
        if ran.code != *code || !fits {
            wrong.push(format!("{line}: {ran:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_dirty_lane_fails_lane_check_only_if_it_must_be_clean() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.hide_edit("a.txt");
    assert_eq!(run(&mut lane_check(&fixture)).code, 0);
    assert_eq!(run(lane_check(&fixture).arg("--require-clean")).code, 1);
}

/// A hook exits 0 whatever happens, so only a warning tells that its event is unknown.
#[rstest]
fn each_hook_event_is_known(
    #[values("session-start", "post-tool-use", "stop", "subagent-stop")] event: &str,
) {
    let mut fixture = Fixture::new(Variant::default());
    fixture.write("{home}/event.json", "{}");
    let input = std::fs::File::open(fixture.path("{home}/event.json")).unwrap();
    let ran = run(fixture.command(SHEPHERD).args(["hook", event]).stdin(input));
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
}
