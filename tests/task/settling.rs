//! A run is settled once, and selecting it never loses what someone else did.

use std::process::Stdio;

use gitfixture::Step;
use rstest::rstest;
use serde_json::json;

use super::world::Host::{Full, NoNamespaces};
use super::world::{Host, World};
use crate::support::{self, Ran, processes};

const VERBS: [(&str, &str); 3] = [
    ("select", "selected"),
    ("release", "released"),
    ("discard", "discarded"),
];

#[rstest]
fn after_one_settlement_the_others_name_it(#[values(0, 1, 2)] first: usize) {
    let (world, (verb, outcome)) = (World::new(Full), VERBS[first]);
    let run = world.script("echo precious >new");
    assert_eq!(
        world.task(&[verb, &run, "--json"]).json()["settlement"],
        outcome
    );
    for (again, _) in VERBS {
        let ran = world.task(&[again, &run]);
        assert!(
            ran.code == 1 && ran.stderr.contains(&format!("already {outcome}")),
            "{ran:?}"
        );
    }
    assert_eq!(world.fixture.path("new").exists(), verb == "select");
    assert_eq!(
        world
            .task(&["changeset", &run, "--patch"])
            .stdout
            .contains("+precious"),
        verb != "discard"
    );
    assert_eq!(
        world
            .fixture
            .path(&format!("{{home}}/.shepherd/tasks/{run}/data"))
            .exists(),
        verb != "discard"
    );
    assert!(
        world
            .task(&["list"])
            .stdout
            .contains(&format!("{run}  succeeded  {outcome}"))
    );
}

#[test]
fn twelve_racing_settlers_have_one_winner() {
    let world = World::new(Full);
    let run = world.script("echo work >new");
    let start = |(verb, outcome): (&str, &'static str)| {
        (
            outcome,
            world
                .command(&[verb, &run])
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    };
    let racers: Vec<_> = VERBS.into_iter().cycle().take(12).map(start).collect();
    let finish = |(outcome, child): (_, std::process::Child)| {
        (outcome, Ran::from(child.wait_with_output().unwrap()))
    };
    let (won, lost): (Vec<_>, Vec<_>) = racers
        .into_iter()
        .map(finish)
        .partition(|(_, ran)| ran.code == 0);
    let [(outcome, _)] = won[..] else {
        panic!("{won:?}")
    };
    assert!(
        lost.iter()
            .all(|(_, ran)| ran.code == 1 && ran.stderr.contains(outcome)),
        "{lost:?}"
    );
    assert_eq!(world.fixture.path("new").exists(), outcome == "selected");
}

const EDITS: &str =
    "echo task >>a.txt; echo task >new; rm run.sh; sed 's/l/L/' src/lib.txt >t; mv t src/lib.txt";

/// Runs [`EDITS`], with `other` done to the real lane either meanwhile or afterwards.
fn with_interference(world: &mut World, other: &str, meanwhile: bool) -> String {
    interfered_with(world, EDITS, other, meanwhile)
}

fn interfered_with(world: &mut World, edits: &str, other: &str, meanwhile: bool) -> String {
    let step = Step::Shell {
        script: other.into(),
    };
    if !meanwhile {
        let run = world.script(edits);
        world.fixture.step(step);
        return run;
    }
    let script =
        format!("{edits}; echo $$ >{{tmp}}/pid; until test -e {{tmp}}/go; do sleep 0.01; done");
    let world = &*world;
    std::thread::scope(|scope| {
        let task = scope.spawn(|| world.try_script(&["--scratch", "{tmp}"], &script));
        processes::pid_in(&world.fixture.path("{tmp}/pid"));
        let mut shell = world.fixture.command("sh");
        support::run(
            shell
                .arg("-c")
                .arg(world.fixture.expand(&format!("{other}; touch {{tmp}}/go"))),
        );
        task.join().unwrap().json()["run"]
            .as_str()
            .unwrap()
            .to_owned()
    })
}

#[rstest]
#[case::edited("echo user >>a.txt", "a.txt")]
#[case::edited_invisibly("cp -p a.txt ~/ref; echo omega >a.txt; touch -r ~/ref a.txt", "a.txt")]
#[case::deleted("rm a.txt", "a.txt")]
#[case::deleted_and_replaced_by_the_task("rm src/lib.txt", "src/lib.txt")]
#[case::deletion_committed(
    "git rm -q src/lib.txt; GIT_COMMITTER_DATE= git commit -qm gone",
    "src/lib.txt"
)]
#[case::folder_swapped("mv src ../outside/old; mv ../outside/v2 src", "src")]
#[case::folder_swapped_and_then_changed(
    "mv src ../outside/old; mv ../outside/v2 src; touch src/later",
    "src"
)]
#[case::created("echo user >new", "new")]
#[case::edited_and_deleted_by_the_task("echo user >>run.sh", "run.sh")]
#[case::made_a_symlink("rm a.txt; ln -s ../outside/file a.txt", "a.txt")]
#[case::folder_made_a_symlink("mv src ../outside/src; ln -s ../outside/src src", "src")]
fn select_refuses_if_a_path_that_it_touches_has_changed(
    #[case] other: &str,
    #[case] path: &str,
    #[values(Full, NoNamespaces)] host: Host,
    #[values(false, true)] meanwhile: bool,
) {
    let mut world = World::new(host);
    world
        .fixture
        .write("../outside/v2/lib.txt", "older, and precious\n");
    let run = with_interference(&mut world, other, meanwhile);
    let before = world.fixture.snapshot();
    let ran = world.task(&["select", &run]);
    assert_eq!(world.fixture.snapshot(), before);
    assert!(
        ran.code == 1 && ran.stderr.contains(&format!("lane/{path}")),
        "{ran:?}"
    );
    assert_eq!(world.task(&["release", &run]).code, 0);
}

#[rstest]
fn an_untracked_file_that_is_deleted_while_the_task_replaces_it_is_not_brought_back(
    #[values(Full, NoNamespaces)] host: Host,
    #[values("notes", "deep/er/notes")] path: &str,
) {
    let mut world = World::new(host);
    world.fixture.write(path, "untracked\n");
    let replace = format!("echo task >draft; mv draft {path}");
    let run = interfered_with(&mut world, &replace, &format!("rm {path}"), true);
    world
        .task(&["select", &run])
        .assert_refused(&format!("lane/{path}"));
    assert!(!world.fixture.path(path).exists());
}

/// The answer is the same whether or not the folder is listed before the deletion.
#[test]
fn the_same_holds_beyond_the_entries_that_are_listed_first() {
    let mut world = World::new(Full);
    let script = "mkdir many; cd many; seq 2500 | xargs touch".into();
    world.fixture.step(Step::Shell { script });
    let run = interfered_with(
        &mut world,
        "echo task >draft; mv draft many/7",
        "rm many/7",
        true,
    );
    world.task(&["select", &run]).assert_refused("lane/many/7");
}

/// The overlay marks a renamed file as one that came from the real folder.
#[test]
fn a_renamed_file_is_new_even_if_its_folder_changes_meanwhile() {
    let mut world = World::new(Full);
    let run = interfered_with(&mut world, "mv a.txt b.txt", "echo user >mine", true);
    world.select(&run);
    assert_eq!(
        ["a.txt", "b.txt"].map(|it| world.fixture.path(it).exists()),
        [false, true]
    );
}

#[rstest]
fn other_paths_may_change_freely(
    #[values(Full, NoNamespaces)] host: Host,
    #[values(false, true)] meanwhile: bool,
) {
    let mut world = World::new(host);
    let run = with_interference(
        &mut world,
        "echo user >mine; echo user >src/mine; rm link",
        meanwhile,
    );
    assert_eq!(
        world.changeset(&run)["changed_paths"],
        json!(["a.txt", "new", "run.sh", "src/lib.txt"])
    );
    world.select(&run);
    assert_eq!(
        ["mine", "new"].map(|it| world.fixture.read(it)),
        ["user\n", "task\n"]
    );
    assert!(!world.fixture.path("link").is_symlink());
}

#[rstest]
fn a_mode_set_on_a_folder_during_the_run_is_not_undone(#[values(Full, NoNamespaces)] host: Host) {
    let mut world = World::new(host);
    let run = with_interference(&mut world, "chmod 700 src", true);
    assert_eq!(world.task(&["select", &run]).code, 1);
}

#[test]
fn a_refusal_in_one_binding_applies_nothing_in_another_and_can_be_undone() {
    let mut world = World::new(Full);
    let script = r#"echo task | tee -a "$SHEPHERD_BIND_A/file" "$SHEPHERD_BIND_B/file""#;
    let report = world
        .task(&[
            "run",
            "--json",
            "--rw",
            "a=../docs",
            "--rw",
            "b=../outside",
            "--",
            "sh",
            "-c",
            script,
        ])
        .json();
    let run = report["run"].as_str().unwrap();
    world.fixture.write("../outside/file", "user\n");
    assert_eq!(world.task(&["select", run]).code, 1);
    assert_eq!(world.fixture.read("../docs/file"), "docs\n");
    assert!(
        world
            .task(&["changeset", run, "--patch"])
            .stderr
            .contains("--patch --name a")
    );

    world.fixture.write("../outside/file", "outside\n");
    world.select(run);
    assert_eq!(world.fixture.read("../docs/file"), "docs\ntask\n");
}

#[test]
fn a_deleted_folder_keeps_what_the_task_never_saw() {
    let mut world = World::new(Full);
    let run = world.script("rm -r src");
    world.fixture.write("src/later", "user\n");
    world.select(&run);
    assert_eq!(
        ["src/lib.txt", "src/later"].map(|it| world.fixture.path(it).exists()),
        [false, true]
    );
}

/// Kills `select` as it enters the `nth` call of `syscall`, and says whether there was one.
pub fn kill_select(world: &World, run: &str, syscall: &str, nth: usize) -> bool {
    let inject = format!("inject={syscall}:signal=KILL:when={nth}");
    let mut strace = world.fixture.command("strace");
    strace.args([
        "-o",
        "/dev/null",
        "-e",
        &inject,
        support::SHEPHERD,
        "task",
        "select",
        run,
    ]);
    let status = strace.output().unwrap().status;
    assert!(matches!(status.code(), Some(0) | None), "{status}");
    !status.success()
}

gitfixture::needs_strace! {
    #[test]
    fn recovery_does_not_overwrite_an_edit_made_after_the_kill() {
        let mut world = World::new(Full);
        let run = world.script("ln -s a.txt b; echo task >run.sh; echo task >z");
        assert!(kill_select(&world, &run, "symlinkat", 1));
        world.fixture.write("run.sh", "user\n");
        assert!(world.task(&["discard", &run]).stderr.contains("already selected"));
        assert_eq!(["run.sh", "z"].map(|it| world.fixture.read(it)), ["user\n", "task\n"]);
        assert!(world.task(&["list", "--json"]).json()["runs"][0]["unapplied"][0].as_str().unwrap().contains("run.sh"));
        assert!(world.task(&["changeset", &run, "--patch"]).stdout.contains("-echo hi\n+task"));
    }
}

gitfixture::needs_strace! {
    #[test]
    fn the_retry_of_a_killed_select_is_the_one_that_succeeds() {
        let world = World::new(Full);
        let run = world.script("ln -s a.txt b");
        assert!(kill_select(&world, &run, "symlinkat", 1));
        world.select(&run);
        assert!(world.fixture.path("b").is_symlink());
        assert_eq!(world.task(&["select", &run]).code, 1);
    }
}
