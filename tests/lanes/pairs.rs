//! Conflicts between lanes, most of which are settled with no merge, checked against Git's merges.

use std::collections::BTreeSet;

use gitfixture::{Fixture, Variant};
use proptest::collection::vec;
use proptest::prelude::*;
use rstest::rstest;

use crate::support::{self, column, run, shepherd};

/// Each letter is a line. The dots repeat, as blank lines and braces do.
const BASE: &str = "abc.def..ghij.k";

fn lines(letters: &str) -> String {
    letters.chars().flat_map(|it| [it, '\n']).collect()
}

fn version() -> impl Strategy<Value = String> {
    let edit = (
        0..=BASE.len(),
        0..3_usize,
        prop::sample::select(&["", "X", "Y", "XY", ".", "X.", "a"][..]),
    );
    vec(edit, 1..3).prop_map(|edits| {
        edits
            .into_iter()
            .fold(BASE.to_owned(), |mut text, (start, length, new)| {
                text.replace_range(start.min(text.len())..(start + length).min(text.len()), new);
                text
            })
    })
}

fn with_base() -> Fixture {
    let mut fixture = Fixture::new(Variant::default());
    fixture.enter("{main}").commit("file", &lines(BASE));
    fixture
}

/// Gives the number of merges that the board needed.
fn assert_as_git_merges(fixture: &Fixture, lanes: usize) -> usize {
    fixture.take_git_calls();
    let board = shepherd(fixture, &["status", "--json"]).json();
    let merges = fixture
        .take_git_calls()
        .iter()
        .filter(|it| it.verb == "merge-tree")
        .count();
    let branch = |number| format!("refs/heads/lane/{number}");
    let mut expected = BTreeSet::new();
    for (one, other) in
        (0..lanes).flat_map(|one| (0..one).map(move |other| (branch(one), branch(other))))
    {
        if run(fixture
            .command("git")
            .args(["merge-tree", "--write-tree", &one, &other]))
        .code
            == 1
        {
            expected.extend([(one.clone(), other.clone()), (other, one)]);
        }
    }
    let mut found = BTreeSet::new();
    for (row, branch) in board["lanes"]
        .as_array()
        .unwrap()
        .iter()
        .zip(column(&board["lanes"], "branch"))
    {
        let others = row["conflicts_with"].as_array().unwrap().iter();
        found.extend(others.map(|it| (branch.to_owned(), it.as_str().unwrap().to_owned())));
    }
    assert_eq!(found, expected);
    merges
}

proptest! {
    #![proptest_config(support::property_config(5))]

    #[test]
    fn the_board_finds_the_conflicts_that_git_finds(versions in vec(version(), 12)) {
        let mut fixture = with_base();
        for (number, version) in versions.iter().enumerate() {
            fixture.add_lane(&number.to_string()).commit("file", &lines(version));
        }
        assert_as_git_merges(&fixture, versions.len());
    }
}

#[rstest]
#[case::renamed_between_the_forks(
    "cd ../main; git mv file moved; git commit -qm moved; cd ../1; git merge -q main; sed 1s/a/Y/ moved >~/new; cp ~/new moved; git commit -qam Y"
)]
#[case::undone_on_top(
    "git merge -q lane/0; git revert --no-edit HEAD; echo 1 >other; git add .; git commit -qm other; cd ../0; sed 1s/X/Z/ file >~/new; cp ~/new file; git commit -qam Z"
)]
fn lanes_can_conflict_with_no_path_in_common(#[case] script: &str) {
    let mut fixture = with_base();
    fixture
        .add_lane("0")
        .commit("file", &lines(&BASE.replace('a', "X")))
        .add_lane("1");
    assert_eq!(run(fixture.command("sh").args(["-ec", script])).code, 0);
    assert_ne!(assert_as_git_merges(&fixture, 2), 0);
}

#[test]
fn plain_edits_need_no_merge() {
    let mut fixture = with_base();
    for (number, version) in ["Xbc", "Ybc", "abc.dXf..ghij.k"].iter().enumerate() {
        fixture.add_lane(&number.to_string()).commit(
            "file",
            &lines(&format!("{version}{}", &BASE[version.len()..])),
        );
    }
    assert_eq!(assert_as_git_merges(&fixture, 3), 0);
}

#[rstest]
#[case::union_driver("echo 'file merge=union' >$(git rev-parse --git-common-dir)/info/attributes")]
#[case::default_driver("git config merge.default union")]
#[case::stacked("git reset -q --soft lane/0; git commit -qm stacked")]
fn what_git_would_merge_otherwise_goes_to_git(#[case] script: &str) {
    let mut fixture = with_base();
    for (number, first) in ["X", "Y"].iter().enumerate() {
        fixture
            .add_lane(&number.to_string())
            .commit("file", &lines(&BASE.replace('a', first)));
    }
    let script = format!("mkdir -p $(git rev-parse --git-common-dir)/info; {script}");
    assert_eq!(run(fixture.command("sh").args(["-ec", &script])).code, 0);
    assert_eq!(assert_as_git_merges(&fixture, 2), 1);
}
