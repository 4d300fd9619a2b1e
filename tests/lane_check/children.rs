//! What `lane-check` reads without Git. With `--hashing git` it asks Git, which is the oracle.

use gitfixture::{Fixture, Variant};
use rstest::rstest;
use serde_json::Value;

use crate::support::{column, lane_check, run, spelled};

/// The report, and the verbs of the children, sorted.
fn check(fixture: &Fixture, hashing: &str) -> (Value, Vec<String>) {
    let mut command = lane_check(fixture);
    fixture.take_git_calls();
    let report = run(command.args(["--hashing", hashing])).json();
    let mut verbs = Vec::from_iter(fixture.take_git_calls().into_iter().map(|it| it.verb));
    verbs.sort();
    (report, verbs)
}

fn after(script: &str) -> Fixture {
    let fixture = Fixture::new(Variant::default());
    let ran = run(fixture.command("sh").args(["-ec", script]));
    assert_eq!(ran.code, 0, "{ran:?}");
    fixture
}

#[test]
fn an_ordinary_lane_needs_few_children() {
    let fixture = after("true");
    let (report, mut verbs) = check(&fixture, "auto");
    assert_eq!(report["dirty"], false);
    verbs.dedup_by(|one, other| one == other && one == "rev-parse");
    assert_eq!(verbs, ["ls-files", "ls-tree", "rev-parse"]);
    assert!(check(&fixture, "git").1.contains(&"worktree".into()));
}

#[rstest]
#[case::through_another_branch(
    "git symbolic-ref refs/heads/alias $(git symbolic-ref HEAD); echo 'ref: refs/heads/alias' >$head"
)]
#[case::spelled_oddly("printf 'ref:  %s' $(git symbolic-ref HEAD) >$head")]
#[case::by_a_symlink("ln -sf $(git symbolic-ref HEAD) $head")]
fn another_worktree_on_the_branch_is_noticed(#[case] script: &str) {
    let fixture = after(&format!(
        "git worktree add -q --detach ../other; head=$(git -C ../other rev-parse --git-path HEAD); {script}"
    ));
    let report = check(&fixture, "auto").0;
    assert_eq!(column(&report["diagnostics"], "code"), ["branch_shared"]);
    assert_eq!(report, check(&fixture, "git").0);
}

#[test]
fn many_files_with_mixed_line_ends_are_judged_as_git_judges_them() {
    let fixture = after(
        r"mkdir many; cd many; printf '*0 -text\n*[1-8] text eol=crlf\n' >.gitattributes
        for number in $(seq 100 199); do printf '%s\r\n' $(seq $number) >$number; done
        git add .; git commit -qm many
        for it in 150 151; do sed s/7/x/ $it >~/edited; cp ~/edited $it; done
        for it in 160 161 169; do seq $it >$it; done",
    );
    let report = check(&fixture, "auto").0;
    let paths = ["150", "151", "160", "169"].map(|it| format!("modified many/{it}"));
    assert_eq!(spelled(&report["changes"]), paths);
    assert_eq!(report, check(&fixture, "git").0);
}
