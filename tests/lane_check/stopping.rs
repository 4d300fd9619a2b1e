//! Hung filters, signals, and a lane that moves during its check.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use gitfixture::{Fixture, Step, Variant};
use rstest::rstest;
use rustix::process::Signal;
use serde_json::Value;

use crate::support::{self, column, lane_check, processes, run};

/// A lane whose `a.txt` goes through this clean filter.
fn with_filter(command: &str) -> Fixture {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit(".gitattributes", "a.txt filter=test\n");
    fixture.config("filter.test.clean", command);
    fixture
}

/// Ignores the polite signal, and hangs in a grandchild.
const STUBBORN: &str = "trap '' TERM; sleep 600 & echo $! >{home}/pid; wait";

fn assert_unknown(report: &Value, code: &str) {
    assert_eq!(
        (&report["ok"], &report["dirty"]),
        (&false.into(), &Value::Null)
    );
    assert_eq!(column(&report["diagnostics"], "code"), [code]);
}

#[test]
fn a_hung_filter_becomes_unknown_and_is_ended() {
    let fixture = with_filter(STUBBORN);
    let ran = support::without_writing(&fixture, || {
        run(lane_check(&fixture).args(["--timeout", "3"]))
    });
    assert_eq!(ran.code, 1);
    assert_unknown(&ran.json(), "timed_out");
    assert_eq!(
        ran.json()["findings"][0],
        "timed out after 3 s in git update-index, converting a.txt"
    );
    processes::assert_ends(processes::pid_in(&fixture.path("{home}/pid")));
}

#[test]
fn a_timeout_that_stops_several_checks_is_told_once() {
    let mut fixture = with_filter(STUBBORN);
    let script = r#"case "$*" in *merge-base* | *rev-list*) sleep 600 ;; esac
        exec "$FIXTURE_GIT" "$@""#;
    fixture.step(Step::Script {
        path: "{home}/bin/git".into(),
        text: script.into(),
    });
    let mut command = lane_check(&fixture);
    command.env("PATH", fixture.expand("{home}/bin:/usr/bin:/bin"));
    assert_unknown(&run(command.args(["--timeout", "2"])).json(), "timed_out");
}

#[rstest]
fn a_signal_leaves_no_process_and_no_scratch_file(
    #[values(Signal::INT, Signal::TERM, Signal::QUIT)] signal: Signal,
) {
    let fixture = with_filter(STUBBORN);
    let mut command = lane_check(&fixture);
    let child = command
        .current_dir(fixture.path("{home}"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let filter = processes::pid_in(&fixture.path("{home}/pid"));
    assert_eq!(fixture.path("{tmp}").read_dir().unwrap().count(), 1);

    processes::send(child.id(), signal);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal.as_raw()));
    assert_unknown(
        &serde_json::from_slice(&output.stdout).unwrap(),
        "interrupted",
    );
    processes::assert_ends(filter);
    support::assert_no_scratch_left(&fixture);
}

#[test]
fn a_filter_that_leaves_a_child_on_stderr_does_not_hang_the_check() {
    let fixture = with_filter("cat; sleep 600 >/dev/null </dev/null & echo $! >{home}/pid");
    let ran = run(lane_check(&fixture).args(["--timeout", "60"]));
    processes::send(processes::pid_in(&fixture.path("{home}/pid")), Signal::KILL);
    assert_eq!(ran.json()["dirty"], false);
}

#[test]
fn a_filter_that_floods_stderr_is_unknown() {
    let fixture = with_filter("head -c 3000000 /dev/zero >&2; cat");
    assert_unknown(&run(&mut lane_check(&fixture)).json(), "too_large");
}

/// The filter is the other process: it runs in the middle of the check, every time.
#[rstest]
#[case::commit(
    "git update-ref HEAD $(git commit-tree -p HEAD -m moved 'HEAD^{tree}')",
    "HEAD"
)]
#[case::switch("git branch other && git symbolic-ref HEAD refs/heads/other", "HEAD")]
#[case::stage("git update-index --force-remove run.sh", "the index")]
fn a_lane_that_moves_during_its_check_is_not_certified(#[case] writer: &str, #[case] what: &str) {
    let filter = format!("unset GIT_INDEX_FILE; {writer} >&2; cat");
    let row = &support::shepherd(&with_filter(&filter), &["status", "--json"]).json()["lanes"][1];
    assert_eq!(row["dirty"], Value::Null);
    assert_eq!(row["diagnostics"][0]["code"], "changed_during_check");
    assert!(
        column(&row["diagnostics"], "message")[0].starts_with(what),
        "{row}"
    );

    let fixture = with_filter(&filter);
    assert_unknown(
        &run(&mut lane_check(&fixture)).json(),
        "changed_during_check",
    );
}

#[test]
fn a_timeout_while_plain_status_is_consulted_is_unknown_too() {
    // The first run is Shepherd's own comparison, and the second is `git status`.
    let mut fixture = with_filter("mkdir {home}/ran || sleep 600; cat");
    fixture.write("a.txt", "omega\n");
    assert_unknown(
        &run(lane_check(&fixture).args(["--timeout", "3"])).json(),
        "timed_out",
    );
}

#[rstest]
fn a_fifo_in_place_of_a_rules_file_does_not_hang_the_check(
    #[values(".gitignore", "src/.gitattributes")] path: &str,
) {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .write("new.txt", "")
        .step(gitfixture::Step::Fifo { path: path.into() });
    let report = support::without_writing(&fixture, || {
        run(lane_check(&fixture).args(["--timeout", "60"]))
    })
    .json();
    assert_unknown(&report, "unexpected_file_type");
    assert_eq!(report["diagnostics"][0]["path"], path);
}

#[rstest]
#[case(&["handoff", "--context", "-"])]
#[case(&["herd", "message", "parent", "-"])]
#[case(&["hook", "stop"])]
fn a_signal_ends_a_wait_for_input(#[case] args: &[&str]) {
    let fixture = Fixture::new(Variant::default());
    let mut child = fixture
        .command(support::SHEPHERD)
        .args(args)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // More than a pipe holds, so the write returns only once the reading has begun.
    std::io::Write::write_all(child.stdin.as_mut().unwrap(), &[b' '; 200_000]).unwrap();
    processes::send(child.id(), Signal::INT);
    processes::assert_ends(child.id());
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::INT.as_raw()));
}
