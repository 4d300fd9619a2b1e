//! The report's form, exit codes, and the ways in which the command is called.

use std::ffi::OsString;
use std::process::Stdio;

use gitfixture::{BASE_REF, BRANCH, Fixture, Step, Variant};
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{self, SHEPHERD, column, lane_check, run};

#[test]
fn a_clean_report_holds_exactly_these_keys() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit("b.txt", "b\n");
    let expected = json!({
        "schema": "shepherd.lane-check.v1",
        "ok": true,
        "worktree": fixture.lane(),
        "common_dir": fixture.main().join(".git"),
        "branch": BRANCH,
        "head": fixture.git(["rev-parse", "HEAD"]),
        "base_ref": BASE_REF,
        "base_sha": fixture.base(),
        "dirty": false,
        "untracked": false,
        "findings": [],
        "diagnostics": [],
        "changes": [],
        "changes_total": 0,
        "ownership": "not_assessed",
    });
    assert_eq!(run(&mut lane_check(&fixture)).json(), expected);
}

#[rstest]
#[case::missing_flag(&["lane-check", "--worktree", "/x"])]
#[case::unknown_flag(&["lane-check", "--force"])]
#[case::no_command(&[])]
fn wrong_usage_exits_2_with_no_report(#[case] args: &[&str]) {
    let ran = run(Fixture::new(Variant::default())
        .command(SHEPHERD)
        .args(args));
    assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
    assert!(ran.stderr.contains("Usage:"), "{ran:?}");
}

#[rstest]
fn a_senseless_timeout_is_wrong_usage(
    #[values("0", "-1", "nan", "inf", "1e300", "soon")] value: &str,
) {
    let fixture = Fixture::new(Variant::default());
    let ran = run(lane_check(&fixture).arg(format!("--timeout={value}")));
    assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
}

#[test]
fn changes_are_capped_with_hidden_ones_first() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit("zz.txt", "last\n").hide_edit("zz.txt");
    for number in 0..250 {
        fixture.write(&format!("new/{number}"), "");
    }
    let report = run(&mut lane_check(&fixture)).json();
    let changes = support::spelled(&report["changes"]);
    assert_eq!(
        (changes.len(), &report["changes_total"]),
        (200, &json!(251))
    );
    assert_eq!(changes[0], "modified zz.txt (hidden)");
}

#[rstest]
#[case::in_process("", "auto")]
#[case::line_ends("* text eol=crlf\n", "auto")]
#[case::through_git("", "git")]
fn git_is_not_started_per_file(#[case] attributes: &str, #[case] hashing: &str) {
    let mut fixture = Fixture::new(Variant::default());
    let (folder, crlf) = ("many".into(), !attributes.is_empty());
    fixture.commit(".gitattributes", attributes);
    fixture.step(Step::Generate {
        folder,
        count: 3000,
        bytes: 40,
        crlf,
    });
    fixture.hide_edit("many/011/00187/0002999.txt");
    let report = run(lane_check(&fixture).args(["--hashing", hashing])).json();
    assert_eq!(
        column(&report["changes"], "path"),
        ["many/011/00187/0002999.txt"]
    );
    // Four processes per batch, and at most one batch per 256 files.
    assert!(fixture.take_git_calls().len() < 16 + 4 * 3000 / 256);
}

#[test]
fn lf_files_under_text_auto_never_reach_git() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit(".gitattributes", "* text=auto\n");
    fixture.commit("image.png", "\0\r\n").hide_edit("a.txt");
    assert_eq!(run(&mut lane_check(&fixture)).json()["dirty"], true);
    assert!(
        fixture
            .take_git_calls()
            .iter()
            .all(|call| call.verb != "update-index")
    );
}

fn assert_refused(fixture: &Fixture, path: OsString, code: &str, requirement: &str) {
    let ran = support::without_writing(fixture, || run(lane_check(fixture).env("PATH", path)));
    let report = ran.json();
    assert_eq!(
        (ran.code, &report["head"], &report["dirty"]),
        (1, &Value::Null, &Value::Null)
    );
    assert_eq!(column(&report["diagnostics"], "code"), [code]);
    assert!(
        report["findings"][0]
            .as_str()
            .unwrap()
            .contains(requirement)
    );
}

#[test]
fn a_missing_git_is_refused() {
    let fixture = Fixture::new(Variant::default());
    assert_refused(
        &fixture,
        fixture.expand("{home}"),
        "git_missing",
        "lane-check needs Git 2.45 or later",
    );
}

gitfixture::needs_old_git! {
    #[test]
    fn an_old_git_is_refused() {
        let git = gitfixture::old_git().expect("an old Git");
        let fixture = Fixture::new(Variant::default());
        let path = git.parent().unwrap().into();
        assert_refused(&fixture, path, "git_too_old", "Git 2.45 or later");
    }
}

#[rstest]
#[case::clean("alpha\n", 0)]
#[case::dirty("work\n", 1)]
fn a_closed_pipe_does_not_change_the_exit_code(#[case] text: &str, #[case] code: i32) {
    let mut fixture = Fixture::new(Variant::default());
    fixture.write("a.txt", text);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = run(lane_check(&fixture).arg("--require-clean").stdout(writer));
    assert_eq!((ran.code, ran.stderr.as_str()), (code, ""));
}

#[test]
fn git_does_not_inherit_stdin() {
    let mut fixture = Fixture::new(Variant::default());
    let script = "cat >/dev/null; exec \"$FIXTURE_GIT\" \"$@\"";
    fixture.step(Step::Script {
        path: "{home}/bin/git".into(),
        text: script.into(),
    });
    let mut command = lane_check(&fixture);
    command.env("PATH", fixture.expand("{home}/bin:/usr/bin:/bin"));
    // An inherited stdin would keep `cat` waiting for as long as this end stays open.
    let (reader, _open) = std::io::pipe().unwrap();
    let ran = run(command.args(["--timeout", "60"]).stdin(Stdio::from(reader)));
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn a_terminal_gets_a_summary_with_names_escaped() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.hide_edit("a.txt").write("\u{1b}[2J\u{9b}", "");
    let (ran, screen) = support::on_terminal(lane_check(&fixture).env("NO_COLOR", "1"));
    assert_eq!(ran.json()["changes_total"], 2);
    assert!(!ran.stdout.contains(['\u{1b}', '\u{9b}']));
    let expected = "passed: lane/demo.1 is dirty\n  \
                    modified     a.txt  (hidden from git status)\n  \
                    untracked    \\u{1b}[2J\\u{9b}\n";
    assert!(screen.ends_with(expected), "{screen:?}");
}

#[test]
fn a_long_run_draws_a_progress_bar_on_a_terminal_only() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit(".gitattributes", "a.txt filter=slow\n");
    fixture.config("filter.slow.clean", "sleep 2; cat");
    let (_, screen) = support::on_terminal(lane_check(&fixture).env("TERM", "xterm"));
    assert!(screen.contains("4/5 files"), "{screen:?}");
    assert_eq!(run(lane_check(&fixture).env("TERM", "xterm")).stderr, "");
}

#[test]
fn the_library_gives_the_commands_report() {
    use shepherd::lane_check::{Identity, Request};

    let mut fixture = Fixture::new(Variant::default());
    fixture.hide_edit("a.txt");
    let report = shepherd::lane_check::run(&Request::new(Identity {
        worktree: fixture.lane().into(),
        common_dir: fixture.path("{common_dir}"),
        branch: gitfixture::BRANCH.into(),
        base_ref: gitfixture::BASE_REF.into(),
        base_sha: fixture.base().into(),
    }));
    assert_eq!((report.ok(), report.dirty()), (true, Some(true)));
    assert_eq!(
        serde_json::to_value(report).unwrap(),
        run(&mut lane_check(&fixture)).json()
    );
}
