//! What `verify` does with a command's output, and with its own files.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use gitfixture::{Fixture, Variant};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{SHEPHERD, processes, shepherd};

fn verify(fixture: &Fixture, script: &str) -> Value {
    shepherd(fixture, &["verify", "--json", "--", "sh", "-c", script]).json()
}

fn path(report: &Value, key: &str) -> PathBuf {
    report[key].as_str().unwrap().into()
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn checks(fixture: &Fixture) -> Value {
    shepherd(fixture, &["status", ".", "--json"]).json()["lanes"][0]["checks"].take()
}

#[test]
fn output_passes_through_on_its_own_streams() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.enter("src");
    let ran = shepherd(
        &fixture,
        &[
            "verify",
            "--",
            "sh",
            "-c",
            "cat lib.txt; echo err >&2; exit 3",
        ],
    );
    assert_eq!((ran.code, ran.stdout.as_str()), (1, "lib\n"));
    assert_eq!(
        ran.stderr,
        "err\nfailed: check default\n  - the command exited with 3\n"
    );
}

#[test]
fn a_receipt_holds_the_run_and_is_copied_to_the_records() {
    let fixture = Fixture::new(Variant::default());
    shepherd(
        &fixture,
        &["lane", "--run", "r", "--name", "n", "--worktree", "."],
    );
    let report = verify(&fixture, "echo logged");
    let (stored, copy) = (path(&report, "receipt"), path(&report, "evidence"));
    assert!(stored.starts_with(fixture.path("{home}/.shepherd")));
    assert!(copy.starts_with(fixture.path("{main}/.shepherd/runs/r/lanes/n/evidence")));
    assert_eq!(read(&stored), read(&copy));
    assert_eq!(read(&copy.with_extension("log")), "logged\n");

    let receipt: Value = serde_json::from_str(&read(&stored)).unwrap();
    let tree = json!(fixture.git(["rev-parse", "HEAD^{tree}"]));
    assert_eq!(receipt["command"], json!(["sh", "-c", "echo logged"]));
    assert_eq!(
        (&receipt["before"]["tree"], &receipt["after"]["tree"]),
        (&tree, &tree)
    );
    assert_eq!(receipt["exit_code"], 0);
    let time = |key: &str| {
        receipt[key]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    assert!(time("started") < time("finished"));
}

#[test]
fn a_flood_is_logged_by_its_start_and_end() {
    let fixture = Fixture::new(Variant::default());
    let log = read(&path(
        &verify(&fixture, "echo first; yes | head -c 12000000; echo last"),
        "log",
    ));
    assert!(log.starts_with("first\n") && log.ends_with("last\n"));
    assert!(log.len() < 10 << 20 && log.contains("bytes left out"));
}

#[test]
fn old_receipts_and_those_of_removed_lanes_are_pruned() {
    let mut fixture = Fixture::new(Variant::default());
    let of_removed_lane = path(&verify(fixture.add_lane("gone"), "true"), "receipt");
    fixture
        .enter("{lane}")
        .git(["worktree", "remove", "../gone"]);
    let other_check = shepherd(
        &fixture,
        &["verify", "--json", "--name", "lint", "--", "true"],
    )
    .json();
    let receipts: Vec<_> = (0..11)
        .map(|_| path(&verify(&fixture, "true"), "receipt"))
        .collect();

    assert!(!of_removed_lane.exists() && !receipts[0].exists());
    assert!(path(&other_check, "receipt").exists() && receipts[1].exists());
    assert_eq!(
        receipts[1].parent().unwrap().read_dir().unwrap().count(),
        2 * 11
    );
}

#[test]
fn a_damaged_receipt_does_not_uncover_an_older_pass() {
    let fixture = Fixture::new(Variant::default());
    verify(&fixture, "true");
    std::fs::write(path(&verify(&fixture, "false"), "receipt"), "{").unwrap();
    assert_eq!(checks(&fixture), "none");
    verify(&fixture, "true");
    assert_eq!(checks(&fixture), "passed");
}

#[test]
fn an_interrupted_run_ends_its_children_and_leaves_no_receipt() {
    let fixture = Fixture::new(Variant::default());
    let mut command = fixture.command(SHEPHERD);
    command.args([
        "verify",
        "--",
        "sh",
        "-c",
        "sleep 600 & echo $! >~/pid; wait",
    ]);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let sleeper = processes::pid_in(&fixture.path("{home}/pid"));
    processes::send(child.id(), Signal::INT);
    assert!(!child.wait().unwrap().success());
    processes::assert_ends(sleeper);
    assert_eq!(checks(&fixture), "none");
}

#[test]
fn a_child_left_holding_the_output_is_not_waited_for() {
    let fixture = Fixture::new(Variant::default());
    assert_eq!(verify(&fixture, "sleep 600 & echo $! >~/pid")["ok"], true);
    processes::send(processes::pid_in(&fixture.path("{home}/pid")), Signal::KILL);
}

#[test]
fn a_reader_that_leaves_ends_the_command_as_it_would_in_a_shell() {
    let fixture = Fixture::new(Variant::default());
    let ran = crate::support::run(fixture.command("sh").args([
        "-c",
        "\"$0\" verify -- yes | head -n1",
        SHEPHERD,
    ]));
    assert_eq!(
        (ran.stdout.as_str(), checks(&fixture)),
        ("y\n", json!("failed"))
    );
}

#[test]
fn a_damaged_receipt_is_named_and_hides_no_older_failure() {
    let fixture = Fixture::new(Variant::default());
    verify(&fixture, "false");
    let damaged = path(&verify(&fixture, "true"), "receipt");
    std::fs::write(&damaged, "").unwrap();
    let row = || shepherd(&fixture, &["status", ".", "--json"]).json()["lanes"][0].take();
    let notice = &row()["notices"][0];
    assert_eq!(
        (&notice["code"], &notice["path"]),
        (&json!("damaged_receipt"), &json!(damaged))
    );
    verify(&fixture, "true");
    assert_eq!(
        (&row()["notices"], checks(&fixture)),
        (&json!([]), json!("failed"))
    );
}

/// The limit on a file's size stands in for a full disk: the larger one leaves room for a receipt.
#[rstest::rstest]
#[case::no_room_for_the_log(8, "failed")]
#[case::no_room_for_the_receipt(0, "none")]
fn a_failure_that_cannot_be_stored_still_ends_the_pass(#[case] blocks: u8, #[case] state: &str) {
    let fixture = Fixture::new(Variant::default());
    let check = "seq 9999; test ! -e ~/broken";
    assert_eq!(verify(&fixture, check)["ok"], true);
    std::fs::write(fixture.path("{home}/broken"), "").unwrap();
    // The recording Git writes files too, so the real one goes first.
    let script = format!(
        r#"PATH=${{FIXTURE_GIT%/*}}:$PATH; ulimit -f {blocks}; exec "$0" verify -- sh -c "$1""#
    );
    let ran = crate::support::run(fixture.command("sh").args(["-c", &script, SHEPHERD, check]));
    assert_eq!(
        (ran.code, checks(&fixture)),
        (1, json!(state)),
        "{}",
        ran.stderr
    );
}

#[test]
fn neither_a_pass_from_the_future_nor_a_stray_file_outranks_a_new_run() {
    let fixture = Fixture::new(Variant::default());
    let check = "test ! -e ~/broken";
    let pass = path(&verify(&fixture, check), "receipt");
    let future = pass.with_file_name("29990101T000000.000000000Z-1-default.json");
    std::fs::rename(&pass, future).unwrap();
    std::fs::write(pass.with_file_name("stray.json"), "").unwrap();
    assert_eq!(checks(&fixture), "passed");
    std::fs::write(fixture.path("{home}/broken"), "").unwrap();
    verify(&fixture, check);
    assert_eq!(checks(&fixture), "failed");
}
