//! Records are created once, whole, and inside the project.

use std::process::Stdio;

use gitfixture::{Fixture, Step, Variant};
use rstest::rstest;

use crate::support::{self, Ran, SHEPHERD, shepherd};

const FOLDER: &str = "{main}/.shepherd/runs/r1/lanes/demo";
const LANE: [&str; 5] = ["lane", "--run", "r1", "--name", "demo"];

#[test]
fn records_go_to_the_main_worktree_and_are_not_work() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.enter("src");
    assert_eq!(
        shepherd(&fixture, &["init"]).stdout.trim(),
        fixture.expand("{main}/.shepherd/runs")
    );
    assert_eq!(
        shepherd(&fixture, &LANE).stdout.trim(),
        fixture.expand(FOLDER)
    );
    fixture.enter(FOLDER);
    assert!(fixture.read("plan.md").starts_with("# Plan: r1/demo\n"));
    assert!(
        fixture
            .read("ledger.md")
            .contains("\n- Lane ID: demo\n- Branch:\n")
    );
    assert_eq!(fixture.path("evidence").read_dir().unwrap().count(), 0);
    assert_eq!(fixture.git(["status", "--porcelain"]), "");
}

#[test]
fn a_root_need_not_be_a_repository() {
    let fixture = Fixture::new(Variant::default());
    assert_eq!(
        shepherd(&fixture, &[&LANE[..], &["--root", "{home}"]].concat()).code,
        0
    );
    assert!(
        fixture
            .path("{home}/.shepherd/runs/r1/lanes/demo/ledger.md")
            .is_file()
    );
}

#[test]
fn an_identical_retry_touches_nothing() {
    let fixture = Fixture::new(Variant::default());
    let args = [
        &LANE[..],
        &["--worktree", ".", "--base-ref", "main", "--json"],
    ]
    .concat();
    assert_eq!(shepherd(&fixture, &args).json()["created"], true);
    let again = support::without_writing(&fixture, || shepherd(&fixture, &args));
    assert_eq!((again.code, &again.json()["created"]), (0, &false.into()));
}

#[rstest]
fn an_edited_record_is_never_replaced(#[values("plan.md", "ledger.md")] file: &str) {
    let mut fixture = Fixture::new(Variant::default());
    shepherd(&fixture, &LANE);
    fixture.step(Step::Append {
        path: format!("{FOLDER}/{file}"),
        text: "mine\n".into(),
    });
    let ran = support::without_writing(&fixture, || shepherd(&fixture, &LANE));
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
    assert!(
        ran.stderr.contains(&format!("{file}: already exists")),
        "{ran:?}"
    );
}

#[rstest]
#[case::alike(1, 12)]
#[case::all_different(12, 1)]
fn of_racing_writers_only_those_that_agree_succeed(
    #[case] versions: usize,
    #[case] winners: usize,
) {
    let fixture = Fixture::new(Variant::default());
    let start = |number: usize| {
        let owner = format!("owner-{}.", number % versions);
        let mut command = fixture.command(SHEPHERD);
        command
            .args(LANE)
            .args(["--owner", &owner])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        (owner, command.spawn().unwrap())
    };
    let racers: Vec<_> = (0..12).map(start).collect();
    let finish = |(owner, child): (String, std::process::Child)| {
        (owner, Ran::from(child.wait_with_output().unwrap()))
    };
    let (won, lost): (Vec<_>, Vec<_>) = racers
        .into_iter()
        .map(finish)
        .partition(|(_, ran)| ran.code == 0);

    assert_eq!(won.len(), winners, "{lost:?}");
    assert!(
        lost.iter()
            .all(|(_, ran)| ran.code == 1 && ran.stderr.contains("already exists"))
    );
    assert!(
        fixture
            .read(&format!("{FOLDER}/ledger.md"))
            .contains(&won[0].0)
    );
    assert_eq!(fixture.path(FOLDER).read_dir().unwrap().count(), 3);
}

#[rstest]
fn an_id_cannot_leave_its_folder(
    #[values("", ".", "..", "../x", "a/b", "/tmp", "a\\b", "a\n", ".git", "-x")] id: &str,
    #[values(["--run", "--name"], ["--name", "--run"])] flags: [&str; 2],
) {
    let fixture = Fixture::new(Variant::default());
    let args = ["lane", &format!("{}={id}", flags[0]), flags[1], "ok"];
    let ran = support::without_writing(&fixture, || shepherd(&fixture, &args));
    assert!(
        ran.code == 1 && ran.stderr.contains("not a valid name"),
        "{ran:?}"
    );
}

#[rstest]
fn a_symlink_is_not_written_through(
    #[values(
        ".shepherd",
        ".shepherd/runs",
        ".shepherd/runs/r1/lanes",
        FOLDER,
        "{main}/.shepherd/runs/r1/lanes/demo/evidence",
        "{main}/.shepherd/runs/r1/lanes/demo/plan.md"
    )]
    path: &str,
) {
    let mut fixture = Fixture::new(Variant::default());
    fixture.enter("{main}").step(Step::Mkdir {
        path: "{repos}/outside".into(),
    });
    fixture.step(Step::Symlink {
        path: path.into(),
        target: "{repos}/outside".into(),
    });
    let ran = support::writing_only_under(&fixture, "main/.shepherd", || shepherd(&fixture, &LANE));
    assert!(
        ran.code == 1 && ran.stderr.contains("is a symlink"),
        "{ran:?}"
    );
    assert!(!fixture.path(FOLDER).join("ledger.md").exists());
}

#[test]
fn a_ledger_saved_on_windows_reads_the_same() {
    let mut fixture = Fixture::new(Variant::default());
    shepherd(
        &fixture,
        &[&LANE[..], &["--worktree", ".", "--base-ref", "main"]].concat(),
    );
    let path = format!("{FOLDER}/ledger.md");
    let fields = fixture
        .read(&path)
        .split_once("- Branch")
        .unwrap()
        .1
        .to_owned();
    fixture.write(
        &path,
        &format!("\u{feff}- Branch{}", fields.replace('\n', "\r\n")),
    );
    let check = ["lane-check", "--run", "r1", "--name", "demo"];
    assert_eq!(shepherd(&fixture, &check).code, 0);

    std::fs::write(fixture.path(&path), b"\xff\xfe-\0 \0").unwrap();
    assert!(
        shepherd(&fixture, &check)
            .stdout
            .contains("save it as UTF-8")
    );
}

#[test]
fn an_identical_retry_succeeds_after_the_base_has_moved() {
    let mut fixture = Fixture::new(Variant::default());
    let args = [&LANE[..], &["--worktree", "{lane}", "--base-ref", "main"]].concat();
    shepherd(&fixture, &args);
    fixture.enter("{main}").commit("b.txt", "b\n");
    assert_eq!(
        support::without_writing(&fixture, || shepherd(&fixture, &args)).code,
        0
    );
}
