//! `shepherd diff`

use gitfixture::{Fixture, Step, Variant};
use serde_json::json;

use super::sh;
use crate::support::{self, SHEPHERD, column, shepherd, without_writing};

fn names(fixture: &Fixture, more: &[&str]) -> String {
    let ran = shepherd(fixture, &[&["diff", "--name-only"], more].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout.trim().replace('\n', " ")
}

fn check_the_patch_rebuilds_the_lane(mut fixture: Fixture) {
    fixture.step(Step::Origin).commit("committed.txt", "one\n");
    fixture.git(["mv", "run.sh", "renamed.sh"]);
    fixture
        .hide_edit("a.txt")
        .write("new [1].txt", "no line end");
    let script = r"printf '\0\1\377' >new.bin; printf 'caf\351\r\n' >latin.txt; rm -r src link; echo file >link";
    sh(&mut fixture, script)
        .enter("{main}")
        .commit("theirs.txt", "later\n");
    for (key, value) in [
        ("diff.noprefix", "true"),
        ("color.ui", "always"),
        ("diff.external", "false"),
    ] {
        fixture.config(key, value);
    }

    let all =
        "a.txt committed.txt latin.txt link new [1].txt new.bin renamed.sh run.sh src/lib.txt";
    let patch = without_writing(&fixture, || {
        assert_eq!(names(&fixture, &["lane/demo.1"]), all);
        let mut diff = fixture.command(SHEPHERD);
        diff.args(["diff", "lane/demo.1"]).output().unwrap().stdout
    });
    std::fs::write(fixture.path("{home}/patch"), patch).unwrap();
    fixture.git(["worktree", "add", "--detach", "../copy", "main~"]);
    let lane = fixture.lane().display().to_string();
    fixture.enter("{repos}/copy");
    sh(
        &mut fixture,
        &format!("git apply ~/patch; diff -r -x .git . '{lane}'"),
    );
}

#[test]
fn the_patch_rebuilds_the_lane() {
    check_the_patch_rebuilds_the_lane(Fixture::new(Variant::default()));
}

gitfixture::needs_old_git! {
    #[test]
    fn the_patch_rebuilds_the_lane_on_an_old_git() {
        let git = gitfixture::old_git().unwrap();
        check_the_patch_rebuilds_the_lane(Fixture::with_git(git, Variant::default()));
    }
}

#[test]
fn flags_and_paths_narrow_the_difference() {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .commit("src/one.txt", "1\n2\n")
        .write("src/two.md", "2\n")
        .write("top.txt", "3\n");
    assert_eq!(names(&fixture, &["--uncommitted"]), "src/two.md top.txt");
    assert_eq!(
        shepherd(&fixture, &["diff", "--stat", "--", "src"]).stdout,
        " src/one.txt |   2 ++\n src/two.md  |   1 +\n 2 files changed, 3 insertions(+), 0 deletions(-)\n"
    );
    fixture.enter("{main}/src");
    for (path, found) in [
        ("*.txt", "src/one.txt"),
        (":/top.txt", "top.txt"),
        ("..", "src/one.txt src/two.md top.txt"),
        ("{lane}/top.txt", "top.txt"),
    ] {
        assert_eq!(names(&fixture, &["lane/demo.1", "--", path]), found);
    }
    shepherd(&fixture, &["diff", "--", "../.."]).assert_refused("outside the lane");

    fixture
        .add_lane("other")
        .commit("src/one.txt", "1\n")
        .write("top.txt", "3\n");
    let report = shepherd(&fixture, &["diff", "--against", "lane/demo.1", "--json"]).json();
    assert_eq!(column(&report["files"], "status"), ["modified", "deleted"]);
    assert_eq!(
        [&report["insertions"], &report["deletions"]],
        [&json!(0), &json!(2)]
    );
}

#[test]
fn work_in_a_submodule_is_shown_and_what_no_patch_holds_is_named() {
    let mut fixture = Fixture::new(Variant::default());
    let (path, nested) = ("sub".to_owned(), None);
    fixture.step(Step::Submodule { path, nested });
    fixture.step(Step::InnerRepository {
        path: "clone".into(),
    });
    let script =
        "echo edit >>sub/file.txt; echo new >sub/new.txt; echo staged >gone; git add gone; rm gone";
    sh(&mut fixture, script);
    let ran = without_writing(&fixture, || shepherd(&fixture, &["diff", "--uncommitted"]));
    let has = |text: &str, parts: [&str; 2]| parts.iter().all(|it| text.contains(it));
    assert!(
        has(&ran.stdout, ["+++ b/sub/file.txt", "+++ b/sub/new.txt"]),
        "{ran:?}"
    );
    assert!(
        has(
            &ran.stderr,
            ["clone/.git: a patch cannot", "gone: has a staged change"]
        ),
        "{ran:?}"
    );
    assert_eq!(
        names(&fixture, &["--uncommitted", "--", "sub/n*"]),
        "sub/new.txt"
    );
}

#[test]
fn a_lane_that_cannot_all_be_read_does_not_pass() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.write("seen.txt", "").write("closed/unseen.txt", "");
    let (path, mode) = ("closed".into(), "000".into());
    let ran = shepherd(
        fixture.step(Step::Chmod { path, mode }),
        &["diff", "--name-only"],
    );
    assert!(
        ran.code == 1 && ran.stdout == "seen.txt\n" && ran.stderr.contains("closed"),
        "{ran:?}"
    );
}

#[test]
fn a_terminal_gets_gits_pager_and_colours() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.write("new.txt", "clear\u{1b}[2J\n");
    fixture
        .config("core.pager", "sed s/^/$LESS:/")
        .config("color.diff.new", "blue");
    let screen = |fixture: &Fixture| {
        let mut shell = fixture.command("sh");
        let diff = shell
            .args(["-c", "\"$0\" diff >&2 2>/dev/null", SHEPHERD])
            .env("TERM", "xterm");
        support::on_terminal(diff).1
    };
    let shown = screen(&fixture);
    assert!(
        shown.contains("FRX:\u{1b}[34m+") && shown.contains(r"clear\u{1b}[2J"),
        "{shown:?}"
    );
    let shown = screen(
        fixture
            .config("pager.diff", "false")
            .config("color.ui", "never"),
    );
    assert!(
        shown.starts_with("diff --git") && !shown.contains('\u{1b}'),
        "{shown:?}"
    );
}
