//! The commands in diagnostics, run by a real shell, do what they promise.

use gitfixture::{Fixture, Flag, Step, Variant};

use crate::support::{lane_check, run, spelled};

/// Runs the first diagnostic's command, and gives what it printed and the changes afterwards.
fn follow_advice(fixture: &Fixture) -> (String, Vec<String>) {
    let report = run(lane_check(fixture).arg("--require-clean")).json();
    let command = report["diagnostics"][0]["command"].as_str().unwrap();
    let ran = run(fixture.command("sh").args(["-c", command]).current_dir("/"));
    assert_eq!(ran.code, 0, "{command}: {ran:?}");
    let after = run(&mut lane_check(fixture));
    assert_eq!(after.code, 0, "{after:?}");
    (ran.stdout, spelled(&after.json()["changes"]))
}

#[test]
fn a_hidden_edit_is_staged_whatever_its_name() {
    let name = ":(top)* $(touch owned) 'a'\n";
    let mut fixture = Fixture::new(Variant::default());
    fixture.step(Step::MoveLane {
        to: "{repos}/it's \"here\"".into(),
    });
    fixture.commit(name, "one\n").hide_edit(name);
    assert_eq!(follow_advice(&fixture).1, [format!("staged {name}")]);
}

#[test]
fn a_hidden_mode_change_is_staged() {
    let mut fixture = Fixture::new(Variant::default());
    let (path, mode) = ("run.sh".into(), "755".into());
    fixture
        .config("core.fileMode", "false")
        .step(Step::Chmod { path, mode });
    assert_eq!(follow_advice(&fixture).1, ["staged run.sh"]);
}

#[test]
fn a_hidden_edit_in_a_submodule_is_staged_there() {
    let mut fixture = Fixture::new(Variant::default());
    let (path, nested) = ("sub".into(), None);
    fixture
        .step(Step::Submodule { path, nested })
        .hide_edit("sub/file.txt");
    assert_eq!(follow_advice(&fixture).1, ["staged sub/file.txt"]);
}

gitfixture::needs_case_sensitivity! {
    #[test]
    fn a_hidden_new_file_is_shown() {
        let mut fixture = Fixture::new(Variant::default());
        fixture
            .config("status.showUntrackedFiles", "no")
            .config("core.ignoreCase", "true");
        fixture.write("A.TXT", "work\n");
        assert!(follow_advice(&fixture).0.contains("A.TXT"));
    }
}

#[test]
fn a_repository_that_git_never_lists_is_shown() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.git(["init", "-q", "src"]);
    assert!(follow_advice(&fixture).0.contains("objects"));
    fixture.step(Step::Remove {
        path: "src/.git".into(),
    });
    fixture
        .config("status.showUntrackedFiles", "no")
        .write("new.txt", "work\n");
    assert!(follow_advice(&fixture).0.contains("Untracked files"));
}

#[test]
fn a_flag_is_cleared() {
    for flag in [Flag::AssumeUnchanged, Flag::SkipWorktree] {
        let mut fixture = Fixture::new(Variant::default());
        let path = "a.txt".into();
        fixture
            .step(Step::Flag { path, flag })
            .write("a.txt", "work, hidden\n");
        assert_eq!(follow_advice(&fixture).1, ["modified a.txt"]);
    }
}

#[test]
fn a_sparse_checkout_is_left() {
    let fixture = Fixture::new(Variant::default());
    fixture.git(["sparse-checkout", "set", "--cone", "elsewhere"]);
    assert_eq!(follow_advice(&fixture).1, [""; 0]);
}

#[test]
fn a_submodule_is_initialized() {
    let mut fixture = Fixture::new(Variant::default());
    let (path, nested) = ("sub".into(), Some("deep".into()));
    fixture.step(Step::Submodule { path, nested });
    fixture.git(["submodule", "deinit", "-f", "sub"]);
    assert_eq!(follow_advice(&fixture).1, [""; 0]);
}

#[test]
fn a_moved_worktree_is_repaired() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.git(["worktree", "move", ".", "../elsewhere"]);
    let (from, to) = ("{repos}/elsewhere".into(), "{lane}".into());
    fixture.step(Step::Rename { from, to });
    assert_eq!(follow_advice(&fixture).1, [""; 0]);
}
