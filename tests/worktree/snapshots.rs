//! What the stories under `scenarios/snapshots` cannot script: exact bytes, kills and full disks.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gitfixture::{Fixture, Step, Variant};
use proptest::collection::vec;
use proptest::prelude::*;
use rstest::rstest;
use walkdir::WalkDir;

use crate::support::{self, edits, run, shepherd};

/// HEAD, the index with its flags, and each entry with its mode and content.
fn picture(fixture: &Fixture, top: &Path) -> Vec<String> {
    let git = |args: &[&str]| run(fixture.command("git").current_dir(top).args(args)).stdout;
    let mut lines = vec![
        git(&["rev-parse", "HEAD"]),
        git(&["ls-files", "--stage", "-v"]),
    ];
    let walk = WalkDir::new(top)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    for entry in walk
        .filter_entry(|it| it.file_name() != ".git")
        .map(Result::unwrap)
    {
        let (path, mode) = (entry.path(), entry.metadata().unwrap().mode());
        let bytes = entry
            .file_type()
            .is_file()
            .then(|| std::fs::read(path).unwrap().escape_ascii().to_string());
        lines.push(format!(
            "{:?} {mode:o} {bytes:?} {:?}",
            path.strip_prefix(top).unwrap(),
            path.read_link().ok()
        ));
    }
    lines
}

fn save(fixture: &Fixture) -> String {
    let ran = shepherd(fixture, &["snapshot", "save", "{lane}"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout.trim_end().to_owned()
}

fn restored(fixture: &Fixture, id: &str) -> Vec<String> {
    let folder = tempfile::tempdir_in(fixture.path("{home}")).unwrap();
    let ran = shepherd(
        fixture,
        &[
            "snapshot",
            "restore",
            id,
            "--to",
            folder.path().to_str().unwrap(),
        ],
    );
    assert_eq!(ran.code, 0, "{ran:?}");
    let fsck = run(fixture
        .command("git")
        .current_dir(folder.path())
        .arg("fsck"));
    assert_eq!(fsck.code, 0, "{fsck:?}");
    picture(fixture, folder.path())
}

fn assert_comes_back(steps: &[Step]) {
    let mut fixture = Fixture::new(Variant::default());
    fixture.steps(steps).enter("{main}");
    let expected = picture(&fixture, fixture.lane());
    let id = support::without_writing(&fixture, || save(&fixture));
    let script = "git worktree remove -ff ../lane; git branch -D lane/demo.1; git reflog expire --expire=now --all; git gc --prune=now";
    fixture.step(Step::Shell {
        script: script.into(),
    });
    assert_eq!(
        restored(&fixture, &id),
        expected,
        "{}",
        support::as_toml(steps)
    );
}

proptest! {
    #![proptest_config(support::property_config(12))]

    #[test]
    fn a_random_lane_comes_back_byte_for_byte(actions in vec(edits::actions(), 0..12)) {
        let mut model = support::model::Model::new();
        let steps: Vec<_> = actions.concat().into_iter().filter(|step| model.apply(step)).collect();
        assert_comes_back(&steps);
    }

    #[test]
    fn files_that_git_converts_come_back_byte_for_byte(steps in edits::conversions()) {
        assert_comes_back(&steps);
    }
}

gitfixture::needs_non_utf8_names! {
    #[test]
    fn odd_names_modes_and_folders_come_back() {
        let script = "mkdir empty shut; echo x >shut/x; chmod 600 shut/x; chmod 700 shut; echo n >new; git add -N new
            echo y >\"$(printf 'bad\\377')\"; ln -s \"$(printf '\\376')\" odd; rm run.sh; mkdir run.sh; echo z >run.sh/z
            rm -r src; ln -s empty src";
        assert_comes_back(&[Step::Shell {
            script: script.into(),
        }]);
    }
}

#[test]
fn a_lane_that_moves_while_it_is_read_is_read_again() {
    let mut fixture = Fixture::new(Variant::default());
    let commit = "git update-ref HEAD $(git commit-tree -p HEAD -m moved 'HEAD^{tree}')";
    let once = format!("if mkdir ~/moved; then {commit}; fi >&2; cat");
    fixture
        .commit(".gitattributes", "a.txt filter=test\n")
        .config("filter.test.clean", &once);
    let id = save(&fixture);
    assert_eq!(fixture.git(["log", "-1", "--format=%s"]), "moved");
    assert_eq!(restored(&fixture, &id), picture(&fixture, fixture.lane()));
}

#[test]
fn only_the_owner_can_read_it_and_each_content_is_stored_once() {
    let mut fixture = Fixture::new(Variant::default());
    save(
        fixture
            .write("one", "the same\n")
            .write("two", "the same\n"),
    );
    save(fixture.commit("three", "the same\n"));
    let stored = WalkDir::new(fixture.path("{home}/.shepherd"))
        .into_iter()
        .map(Result::unwrap);
    let stored = Vec::from_iter(stored);
    assert!(
        stored
            .iter()
            .all(|it| it.metadata().unwrap().mode() & 0o077 == 0)
    );
    let is_copy =
        |it: &&walkdir::DirEntry| std::fs::read(it.path()).is_ok_and(|it| it == b"the same\n");
    assert_eq!(stored.iter().filter(is_copy).count(), 1);
}

#[test]
fn damage_to_any_part_is_noticed_and_saving_again_mends_it() {
    let mut fixture = Fixture::new(Variant::default());
    let id = save(fixture.commit("b.txt", "b\n").write("new.txt", "new\n"));
    let parts = fixture
        .path("{home}/.shepherd/snapshots/contents")
        .read_dir()
        .unwrap();
    let parts = Vec::from_iter(parts.map(|it| it.unwrap().path()));
    assert_eq!(
        parts.len(),
        6,
        "a commit, a tree, two contents and two lists"
    );
    for part in parts {
        std::fs::write(part, "damaged").unwrap();
        shepherd(
            &fixture,
            &["snapshot", "restore", &id, "--to", "{home}/back"],
        )
        .assert_refused("is damaged");
        assert!(!fixture.path("{home}/back").exists());
        assert_eq!(save(&fixture), id);
    }
    assert_eq!(restored(&fixture, &id), picture(&fixture, fixture.lane()));
}

gitfixture::needs_strace! {
    /// The fault hits each such call in turn, until the command makes no further one.
    #[rstest]
    fn a_fault_at_any_step_leaves_the_snapshots_whole(
        #[values("signal=KILL", "error=ENOSPC")] fault: &str,
        #[values("fsync", "?renameat,?renameat2,?rename")] syscall: &str,
    ) {
        let mut fixture = Fixture::new(Variant::default());
        let earlier = save(fixture.write("kept.txt", "kept\n"));
        let expected = picture(&fixture, fixture.lane());
        for nth in 1.. {
            fixture.write("new.txt", &format!("{nth}\n"));
            let mut strace = fixture.command("strace");
            strace.args(["-o", "/dev/null", "-e", &format!("inject={syscall}:{fault}:when={nth}")]);
            let status = strace.args([support::SHEPHERD, "snapshot", "save"]).output().unwrap().status;
            assert_eq!(restored(&fixture, &earlier), expected, "{syscall} {nth}");
            if status.success() {
                assert!(nth > 2, "saving hardly calls {syscall}");
                break;
            }
        }
        assert_eq!(shepherd(&fixture, &["snapshot", "prune", "--older-than", "1d"]).code, 0);
        let listed = shepherd(&fixture, &["snapshot", "list", "--json"]).json();
        for id in support::column(&listed["snapshots"], "id") {
            restored(&fixture, id);
        }
    }
}

gitfixture::needs_user_namespaces! {
    #[test]
    fn a_full_disk_keeps_the_lane_and_the_earlier_snapshot() {
        let mut fixture = Fixture::new(Variant::default());
        fixture.write("kept.txt", "kept\n").enter("{main}");
        let script = r#"mkdir ~/.shepherd; mount -t tmpfs -o size=256k none ~/.shepherd
            id=$("$0" snapshot save ../lane)
            head -c 1000000 /dev/urandom >../lane/big
            if "$0" worktree remove ../lane --keep; then exit 9; fi
            "$0" snapshot restore "$id" --to ~/back"#;
        let ran = run(fixture.command("unshare").args(["-Urm", "sh", "-ec", script, support::SHEPHERD]));
        assert!(ran.code == 0 && ran.stderr.contains("No space left"), "{ran:?}");
        assert_eq!(fixture.read("{home}/back/kept.txt"), "kept\n");
        assert!(fixture.path("{lane}/big").exists());
    }
}
