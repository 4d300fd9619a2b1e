//! What the stories under `scenarios/remove` cannot script: other processes, modes and output.

use std::os::unix::fs::PermissionsExt;

use gitfixture::{Fixture, Integration, Step, Variant};
use rstest::rstest;

use crate::support::{self, processes, run, shepherd};

const REMOVE: [&str; 3] = ["worktree", "remove", "lane/demo.1"];

#[rstest]
#[case::in_a_subfolder("cd src")]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
#[case::with_a_file_open("exec 3>>a.txt; cd /")]
fn another_process_blocks_it_where_plain_git_would_not(#[case] occupy: &str) {
    let mut fixture = Fixture::new(Variant::default());
    let script = format!("{occupy}; echo $$ >~/pid; exec sleep 600");
    let mut worker = fixture.command("sh").args(["-c", &script]).spawn().unwrap();
    let pid = processes::pid_in(&fixture.path("{home}/pid"));
    let refused = shepherd(fixture.enter("{main}"), &REMOVE);
    let plain = run(fixture
        .command("git")
        .args(["worktree", "remove", "../lane"]));
    worker.kill().unwrap();
    worker.wait().unwrap();
    assert!(
        refused.code == 1 && refused.stderr.contains(&format!("process {pid} ")),
        "{refused:?}"
    );
    assert_eq!(plain.code, 0);
}

#[rstest]
#[case::all_in_the_lane("cat")]
#[case::through_a_stage_elsewhere("(cd /; exec cat)")]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn the_shell_that_asks_and_its_pipeline_are_not_other_processes(#[case] stage: &str) {
    let fixture = Fixture::new(Variant::default());
    let ran = run(fixture.command("sh").args([
        "-c",
        &format!("\"$0\" worktree remove . --json | {stage} | cat"),
        support::SHEPHERD,
    ]));
    assert!(ran.code == 0 && !fixture.lane().exists(), "{ran:?}");
}

#[test]
fn gits_own_check_stays_on_where_it_has_no_objection() {
    let mut fixture = Fixture::new(Variant::default());
    assert_eq!(shepherd(fixture.enter("{main}"), &REMOVE).code, 0);
    let mut calls = fixture.take_git_calls();
    calls.retain(|it| it.verb == "worktree" && it.args[0] == "remove");
    assert_eq!(calls.len(), 1);
    assert!(!calls[0].args.contains(&"--force".to_owned()), "{calls:?}");
}

#[test]
fn a_landed_branch_is_kept_and_its_pinned_deletion_printed() {
    let mut fixture = Fixture::new(Variant::default());
    let (branch, by) = ("lane/demo.1".into(), Integration::Squash);
    fixture
        .commit("b.txt", "b\n")
        .step(Step::Integrate { branch, by })
        .enter("{main}");
    let head = fixture.git(["rev-parse", "lane/demo.1"]);
    let command = shepherd(&fixture, &REMOVE).stdout;
    let delete = |fixture: &Fixture| run(fixture.command("sh").args(["-c", &command])).code;

    fixture.step(Step::Advance {
        branch: "lane/demo.1".into(),
    });
    assert_ne!(delete(&fixture), 0);
    fixture.git(["branch", "-f", "lane/demo.1", &head]);
    assert_eq!(delete(&fixture), 0);
    assert_eq!(fixture.git(["branch", "--list", "lane/*"]), "");
}

#[test]
fn print_gives_a_command_that_removes_the_worktree_and_keeps_the_branch() {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .step(Step::Symlink {
            path: "new".into(),
            target: "a.txt".into(),
        })
        .enter("{main}");
    let printed = support::without_writing(&fixture, || {
        shepherd(&fixture, &[&REMOVE[..], &["--print"]].concat())
    });
    assert_eq!(
        run(fixture.command("sh").args(["-c", &printed.stdout])).code,
        0
    );
    assert!(!fixture.lane().exists());
    assert_eq!(fixture.git(["rev-parse", "lane/demo.1"]), fixture.base());
}

gitfixture::needs_non_utf8_names! {
    #[test]
    fn the_suggested_rescue_keeps_modes_links_and_odd_names() {
        let mut fixture = Fixture::new(Variant::default());
        fixture
            .commit(".gitignore", "*.env\n")
            .write("bad{0xff}.env", "secret\n")
            .hide_edit("link");
        fixture
            .step(Step::Chmod {
                path: "bad{0xff}.env".into(),
                mode: "600".into(),
            })
            .enter("{main}");
        let refusal = shepherd(&fixture, &REMOVE).stderr;
        let (_, command) = refusal.rsplit_once("try: shepherd").unwrap();
        let ran =
            run(fixture
                .command("sh")
                .args(["-c", &format!("\"$0\" {command}"), support::SHEPHERD]));
        assert_eq!(ran.code, 0, "{ran:?}");

        fixture.enter(command.split_whitespace().last().unwrap());
        assert_eq!(
            fixture
                .path("bad{0xff}.env")
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
        assert_eq!(
            fixture.path("link").read_link().unwrap().as_os_str(),
            "b.uyu"
        );
    }
}

gitfixture::needs_user_namespaces! {
    #[test]
    fn a_bind_mount_of_the_main_checkout_is_not_taken_for_a_copy() {
        let mut fixture = Fixture::new(Variant::default());
        fixture.commit(".gitignore", "data\n").step(Step::Mkdir { path: "data".into() });
        fixture.enter("{main}").write("data/only.db", "precious\n");
        let script = "mount --bind data ../lane/data && \"$0\" worktree remove lane/demo.1";
        let ran = run(fixture.command("unshare").args(["-Urm", "sh", "-c", script, support::SHEPHERD]));
        assert!(ran.code == 1 && ran.stderr.contains("is a mount point"), "{ran:?}");
        assert_eq!(fixture.read("data/only.db"), "precious\n");
    }
}

#[test]
fn a_cache_that_may_not_be_written_to_goes_too() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit(".gitignore", "node_modules\n");
    fixture.write("node_modules/shut/x", "").step(Step::Chmod {
        path: "node_modules/shut".into(),
        mode: "555".into(),
    });
    let ran = shepherd(fixture.enter("{main}"), &REMOVE);
    assert!(ran.code == 0 && !fixture.lane().exists(), "{ran:?}");
}

/// Runs `script` in place of each Git call that has these words, and then Git.
fn remove_with_git_wrapped(
    fixture: &mut Fixture,
    words: &str,
    script: &str,
) -> std::process::Output {
    let text = format!(
        "PATH=${{PATH#*:}}\ncase \" $* \" in *\" {words} \"*) {script};; esac\nexec git \"$@\""
    );
    fixture
        .step(Step::Script {
            path: "{home}/bin/git".into(),
            text,
        })
        .enter("{main}");
    let mut command = support::with_on_path(
        fixture.command(support::SHEPHERD),
        fixture.path("{home}/bin"),
    );
    command
        .args(REMOVE)
        .env("LANE", fixture.lane())
        .output()
        .unwrap()
}

/// `git status` is the last call before the removal itself, in a lane with nothing else to find.
#[rstest]
#[case::new_file("echo late >$LANE/src/new.txt", "src/new.txt")]
#[case::edit("echo late >$LANE/a.txt", "a.txt")]
#[case::in_a_cache("echo late >$LANE/node_modules/new.js", "node_modules/new.js")]
fn what_is_written_after_the_audit_stays(#[case] script: &str, #[case] path: &str) {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .commit(".gitignore", "node_modules\n")
        .write("node_modules/old.js", "");
    let ran = support::Ran::from(remove_with_git_wrapped(&mut fixture, "status", script));
    ran.assert_refused("was written during the removal");
    assert_eq!(fixture.enter("{lane}").read(path), "late\n");
    assert_eq!(fixture.git(["branch", "--show-current"]), "lane/demo.1");
}

#[test]
fn what_is_written_as_git_drops_the_lane_stays() {
    let mut fixture = Fixture::new(Variant::default());
    let script = "(cd ${LANE%/*}/.shepherd-removing-* && echo late >src/new.txt)";
    let ran = support::Ran::from(remove_with_git_wrapped(
        &mut fixture,
        "worktree remove",
        script,
    ));
    ran.assert_refused("files remain here");
    assert_eq!(fixture.read("{lane}/src/new.txt"), "late\n");
}

#[rstest]
#[case::before_git("kill -KILL $PPID; exit", &["worktree", "remove", "lane/demo.1", "--keep"])]
#[case::after_git("git \"$@\"; kill -KILL $PPID; exit", &["sweep", "--yes"])]
fn a_killed_removal_is_finished_later(#[case] script: &str, #[case] finish: &[&str]) {
    let mut fixture = Fixture::new(Variant::default());
    let killed = remove_with_git_wrapped(&mut fixture, "worktree remove", script);
    assert_eq!(killed.status.code(), None);
    let board = shepherd(&fixture, &["status", "--json"]).json();
    for row in &board["lanes"].as_array().unwrap()[1..] {
        assert_eq!(row["next"], format!("shepherd {}", finish.join(" ")));
    }
    assert_eq!(shepherd(&fixture, finish).code, 0);
    let left = fixture.path("{repos}").read_dir().unwrap();
    assert_eq!(
        Vec::from_iter(left.map(|it| it.unwrap().path())),
        [fixture.main()]
    );
}

#[test]
fn a_running_board_is_no_occupant() {
    let mut fixture = Fixture::new(Variant::default());
    let text = "PATH=${PATH#*:}\ncase \"$PWD $*\" in */lane\\ *ls-files*) echo $$ >~/pid; exec sleep 600;; esac\nexec git \"$@\"".into();
    fixture
        .step(Step::Script {
            path: "{home}/bin/git".into(),
            text,
        })
        .enter("{main}");
    let mut status = support::with_on_path(
        fixture.command(support::SHEPHERD),
        fixture.path("{home}/bin"),
    );
    let mut status = status
        .arg("status")
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    processes::pid_in(&fixture.path("{home}/pid"));
    let ran = shepherd(&fixture, &REMOVE);
    run(fixture
        .command("sh")
        .args(["-c", &format!("kill {}", status.id())]));
    status.wait().unwrap();
    assert_eq!(ran.code, 0, "{ran:?}");
}
