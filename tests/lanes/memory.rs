//! The board remembers what it proved, and gives the answer that reading everything gives.

use std::path::PathBuf;
use std::time::Duration;

use gitfixture::{Fixture, Step, Variant};
use proptest::collection::vec;
use proptest::prelude::*;
use rstest::rstest;
use serde_json::Value;
use walkdir::WalkDir;

use crate::support::edits::{actions, surroundings};
use crate::support::model::Model;
use crate::support::{self, as_toml, run, shepherd, spelled, without_writing};

const SHEPHERD: &str = env!("CARGO_BIN_EXE_shepherd");

/// Lets the latest changes become old enough to be remembered.
fn settle() {
    std::thread::sleep(Duration::from_millis(130));
}

/// The lane's row, and how it was checked.
fn row(fixture: &Fixture, home: &str, flags: &[&str]) -> (Value, String) {
    let mut status = fixture.command(SHEPHERD);
    status
        .args(["status", "--json"])
        .arg(fixture.lane())
        .args(flags);
    let mut row = run(status.env("SHEPHERD_HOME", fixture.path(home))).json()["lanes"][0].take();
    let checked = row["checked"].take().as_str().unwrap().to_owned();
    (row, checked)
}

fn look(fixture: &Fixture) -> (Value, String) {
    row(fixture, "{home}/.shepherd", &[])
}

/// A home inside the repository gets no memory, so none of the memory's code has a say in this.
fn full(fixture: &Fixture) -> Value {
    let (row, checked) = row(fixture, "{main}/.git/no-home", &[]);
    assert_eq!(checked, "full");
    row
}

fn remembered(fixture: &Fixture) -> Value {
    settle();
    look(fixture);
    let (row, checked) = without_writing(fixture, || look(fixture));
    assert_eq!(checked, "remembered");
    row
}

fn memory_files(fixture: &Fixture) -> Vec<PathBuf> {
    let all = WalkDir::new(fixture.path("{home}/.shepherd/memory"))
        .into_iter()
        .flatten();
    all.filter(|it| it.file_type().is_file())
        .map(|it| it.into_path())
        .collect()
}

fn sh(fixture: &Fixture, script: &str) {
    let ran = run(fixture.command("sh").args(["-ec", script]));
    assert_eq!(ran.code, 0, "{ran:?}");
}

proptest! {
    #![proptest_config(support::property_config(10))]

    #[test]
    fn it_answers_as_a_full_check_after_every_step(
        history in vec((prop_oneof![actions(), surroundings()], prop::bool::weighted(0.8)), 4..12),
    ) {
        let (mut fixture, mut model, mut done) = (Fixture::new(Variant::default()), Model::new(), Vec::new());
        remembered(&fixture);
        for (mut steps, waits) in history {
            steps.retain(|step| model.apply(step));
            // An ignore rule may cover a path that the model would stage.
            for step in &steps {
                match step {
                    Step::Stage { path } => drop(run(fixture.command("git").args(["add", "-f", "--", path]))),
                    Step::Flag { path, .. } if fixture.git(["ls-files", "--", path]).is_empty() => {}
                    step => drop(fixture.step(step.clone())),
                }
            }
            done.extend(steps);
            if waits {
                settle();
            }
            prop_assert_eq!(look(&fixture).0, full(&fixture), "{}", as_toml(&done));
        }
    }
}

#[rstest]
#[case::edit_with_its_time_restored("", "cp -p a.txt ../t; echo ALPHA >a.txt; touch -r ../t a.txt")]
#[case::new_file_with_the_folders_time_restored(
    "",
    "touch -r src ../t; : >src/new; touch -r ../t src"
)]
#[case::file_in_an_empty_folder("mkdir -p x/y", ": >x/y/new")]
#[case::file_beside_ignored_ones(
    "echo '*.log' >.gitignore; mkdir -p x/y; : >x/y/a.log",
    ": >x/y/new"
)]
#[case::rule_that_ignores_itself(
    "mkdir x; echo '*' >x/.gitignore; : >x/new",
    "echo .gitignore >x/.gitignore"
)]
#[case::users_rule_withdrawn(
    "mkdir -p ~/.config/git; echo new >~/.config/git/ignore; : >new",
    ": >~/.config/git/ignore"
)]
#[case::ignored_attributes(
    "echo '.git?*' >.gitignore; printf 'alpha\\r\\n' >a.txt; echo '* text' >.gitattributes",
    "rm .gitattributes"
)]
#[case::filter_replaced(
    "echo 'a.txt filter=f' >.gitattributes; git config filter.f.clean cat",
    "git config filter.f.clean rev"
)]
#[case::folder_swapped(
    "cp -a src ../src; echo LIB >../src/lib.txt",
    "mv src ../old; mv ../src src"
)]
#[case::folder_becomes_a_link("", "mv src ../src; ln -s ../src src")]
#[case::write_through_another_link("ln a.txt ../other", "echo ALPHA >../other")]
#[case::file_becomes_a_link_to_a_folder("mkdir src/deep", "rm a.txt; ln -s src a.txt")]
#[case::index_behind_a_link(
    "index=$(git rev-parse --git-path index); mv $index ../index; ln -s $PWD/../index $index",
    "git rm -q --cached a.txt"
)]
#[case::folder_in_a_conflicts_place(
    "echo 1 >a.txt; git stash -q; echo 2 >a.txt; git commit -qam 2; git stash pop -q || :; rm a.txt; mkdir a.txt u",
    ": >a.txt/new"
)]
#[case::head_moved_alone("echo 1 >a.txt; git commit -qam one", "git update-ref HEAD HEAD~")]
#[case::empty_dot_git_filled("mkdir src/.git", ": >src/.git/x")]
#[case::absent_file_returns("git sparse-checkout set none", "mkdir src; echo mine >src/lib.txt")]
#[case::edit_in_a_submodule(
    "git init -q sub; cd sub; echo 1 >f; git add f; git commit -qm f; cd ..; git add sub; git commit -qm sub",
    "echo 2 >sub/f"
)]
#[case::edit_after_a_check("echo 1 >a.txt; : >new; shepherd verify -- true", "echo 2 >new")]
fn it_notices(#[case] before: &str, #[case] change: &str) {
    let fixture = Fixture::new(Variant::default());
    sh(
        &fixture,
        &format!("shepherd() {{ '{SHEPHERD}' \"$@\"; }}; {before}"),
    );
    let old = remembered(&fixture);
    sh(&fixture, change);
    settle();
    let new = look(&fixture).0;
    assert_ne!(new, old);
    assert_eq!(new["changes"], full(&fixture)["changes"]);
    assert_eq!(look(&fixture).0, new);
    assert_eq!(row(&fixture, "{home}/.shepherd", &["--full"]).0, new);
}

#[test]
fn an_unchanged_lane_needs_no_listing_and_no_merge() {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .commit("a.txt", "lane\n")
        .enter("{main}")
        .commit("a.txt", "base\n");
    fixture
        .enter("{lane}")
        .write("run.sh", "edited")
        .write("new/file", "");
    assert_eq!(shepherd(&fixture, &["verify", "--", "true"]).code, 0);
    let row = remembered(&fixture);
    assert_eq!(
        (&row["checks"], &row["conflicts_with"][0]),
        (&"passed".into(), &"refs/heads/main".into())
    );
    look(&fixture);
    let verbs = Vec::from_iter(fixture.take_git_calls().into_iter().map(|it| it.verb));
    let costly = [
        "ls-files",
        "status",
        "merge-tree",
        "merge-base",
        "rev-list",
        "diff-tree",
        "update-index",
    ];
    assert!(
        !verbs.iter().any(|it| costly.contains(&it.as_str())),
        "{verbs:?}"
    );
}

#[test]
fn a_file_of_another_size_needs_no_git_status() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.write("run.sh", "edited");
    remembered(&fixture);
    fixture.write("src/lib.txt", "longer than it was");
    let row = look(&fixture).0;
    let calls = fixture.take_git_calls();
    assert!(calls.iter().all(|it| it.verb != "status"), "{calls:?}");
    assert_eq!(
        spelled(&row["changes"]),
        ["modified run.sh", "modified src/lib.txt"]
    );
    assert_eq!(row, full(&fixture));
}

#[test]
fn an_edit_is_found_anywhere_among_thousands_of_files() {
    let fixture = Fixture::new(Variant::default());
    sh(
        &fixture,
        "mkdir many; cd many; for it in $(seq -f x%04g 0 2099); do echo $it >$it; done; git add .; git commit -qm many",
    );
    remembered(&fixture);
    sh(
        &fixture,
        "cd many; echo >x0000; rm x1022 x1023; chmod +x x2099",
    );
    let row = remembered(&fixture);
    assert_eq!(
        spelled(&row["changes"]),
        [
            "modified many/x0000",
            "deleted many/x1022",
            "deleted many/x1023",
            "mode many/x2099"
        ]
    );
    sh(&fixture, "git checkout many/x1022; git rm -q many/x0001");
    assert_eq!(look(&fixture).0, full(&fixture));
}

#[test]
fn what_certifies_or_deletes_reads_every_byte() {
    let mut fixture = Fixture::new(Variant::default());
    // No change time tells that a filter's program now answers otherwise.
    let program = fixture.path("{home}/filter");
    fixture
        .write("{home}/filter", "cat")
        .config("filter.f.clean", &format!("sh {}", program.display()));
    fixture.commit(".gitattributes", "a.txt filter=f\n");
    assert_eq!(shepherd(&fixture, &["verify", "--", "true"]).code, 0);
    remembered(&fixture);
    fixture.write("{home}/filter", "echo other");
    assert_eq!(look(&fixture).0["dirty"], false);
    assert_eq!(full(&fixture)["dirty"], true);
    assert_eq!(
        run(&mut support::lane_check(&fixture)).json()["dirty"],
        true
    );
    fixture.enter("{main}");
    for command in [
        &["land", "lane/demo.1"][..],
        &["worktree", "remove", "lane/demo.1"],
    ] {
        shepherd(&fixture, command).assert_refused("a.txt");
    }
}

#[rstest]
#[case::cut("for it; do dd of=\"$it\" bs=1 count=0 seek=$(($(wc -c <\"$it\") - 1)); done")]
#[case::garbled("for it; do printf '\\377\\377' | dd of=\"$it\" bs=1 seek=60 conv=notrunc; done")]
#[case::folders("for it; do rm \"$it\"; mkdir -p \"$it/x\"; done")]
#[case::no_place("rm -r ~/.shepherd/memory; : >~/.shepherd/memory")]
fn a_damaged_memory_costs_only_time(#[case] damage: &str) {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit("b.txt", "b").hide_edit("a.txt");
    let before = remembered(&fixture);
    let ran = run(fixture
        .command("sh")
        .args(["-ec", damage, "sh"])
        .args(memory_files(&fixture)));
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(look(&fixture), (before, "full".into()));
}

#[test]
fn boards_may_run_at_once() {
    let mut fixture = Fixture::new(Variant::default());
    for text in ["one", "two"] {
        fixture.enter("{lane}").write("a.txt", text).write(text, "");
        // Until its `exec`, a board that starts in the lane is this test's process there.
        fixture.enter("{main}");
        settle();
        let expected = full(&fixture);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(look(&fixture).0, expected));
            }
        });
    }
}

#[rstest]
#[case::by_git("git")]
#[case::by_shepherd(SHEPHERD)]
fn the_memory_goes_with_its_lane(#[case] program: &str) {
    let mut fixture = Fixture::new(Variant::default());
    remembered(&fixture);
    let tables = |fixture: &Fixture| {
        Vec::from_iter(
            memory_files(fixture)
                .into_iter()
                .filter(|it| !it.ends_with("answers")),
        )
    };
    let [table] = &tables(&fixture)[..] else {
        panic!("one lane, one table")
    };
    fixture.enter("{main}");
    assert_eq!(
        run(fixture
            .command(program)
            .args(["worktree", "remove"])
            .arg(fixture.lane()))
        .code,
        0
    );
    if program == "git" {
        shepherd(&fixture, &["status"]);
    }
    assert!(!table.exists());
}

#[test]
fn nothing_is_remembered_inside_a_worktree() {
    let fixture = Fixture::new(Variant::default());
    settle();
    for _ in 0..2 {
        let (row, checked) = without_writing(&fixture, || row(&fixture, "{lane}/state", &[]));
        assert_eq!(
            (spelled(&row["changes"]), checked.as_str()),
            (vec![], "full")
        );
    }
}

#[test]
fn on_a_terminal_a_row_appears_before_a_slow_lane_is_done() {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .commit(".gitattributes", "a.txt filter=slow\n")
        .config("filter.slow.clean", "sleep 3; cat");
    let (ran, screen) =
        support::on_terminal(fixture.command(SHEPHERD).arg("status").env("TERM", "xterm"));
    assert!(
        screen.contains("main") && screen.contains("clean"),
        "{screen:?}"
    );
    assert!(ran.stdout.contains("lane/demo.1"), "{ran:?}");
}
