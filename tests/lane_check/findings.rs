//! What the findings say where a code alone would mislead, and where they stop.

use gitfixture::{Fixture, Operation, Step, Variant};
use rstest::rstest;

use crate::support::{column, lane_check, run};

fn messages(fixture: &Fixture) -> Vec<String> {
    let report = run(lane_check(fixture).arg("--require-clean")).json();
    column(&report["diagnostics"], "message")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn an_operation_is_named_in_place_of_a_path() {
    let mut fixture = Fixture::new(Variant::default());
    let operation = Operation::Bisect;
    fixture.step(Step::Start { operation });
    assert!(
        messages(&fixture)[0].ends_with(": unfinished bisect"),
        "{:?}",
        messages(&fixture)
    );
}

#[test]
fn a_copy_is_not_taken_for_a_moved_worktree() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.git(["worktree", "move", ".", "../original"]);
    let (from, to) = ("{repos}/original".into(), "{lane}".into());
    fixture.enter("{main}").step(Step::Copy { from, to });
    assert!(messages(&fixture)[0].ends_with("as a copy would"));
}

#[test]
fn flags_past_the_tenth_are_counted() {
    let mut fixture = Fixture::new(Variant::default());
    let script = "seq 12 | xargs touch; git add .; git commit -qm more
        seq 12 | xargs git update-index --assume-unchanged";
    fixture.step(Step::Shell {
        script: script.into(),
    });
    let messages = messages(&fixture);
    assert_eq!(messages.len(), 11);
    let count = "the index flags 2 more paths; `shepherd status` is less strict";
    assert!(messages.contains(&count.to_owned()));
}

#[rstest]
#[case(32, &[])]
#[case(33, &["submodules are nested more than 32 deep"])]
fn submodules_nest_only_so_deep(#[case] depth: usize, #[case] expected: &[&str]) {
    let mut fixture = Fixture::new(Variant::default());
    let script = format!(
        "for _ in $(seq {depth}); do git init -q s; cd s; done
        for _ in $(seq {depth}); do git commit -qm s --allow-empty; cd ..; git add s; done
        git commit -qm s"
    );
    fixture.step(Step::Shell { script });
    assert_eq!(messages(&fixture), expected);
}
