//! `SHEPHERD_LOG`

use gitfixture::{Fixture, Variant};
use regex_lite::Regex;

use crate::support::{Ran, SHEPHERD, run, shepherd};

fn logged(fixture: &Fixture, args: &[&str]) -> Ran {
    let mut command = fixture.command(SHEPHERD);
    command
        .env("SHEPHERD_LOG", "debug")
        .env("NPM_TOKEN", "hush-inherited");
    run(command.args(args))
}

fn lines<'a>(log: &'a str, kind: &str) -> Vec<&'a str> {
    let line = Regex::new(&format!(r" {kind} \d+\.\d ms: (.*)")).unwrap();
    line.captures_iter(log)
        .map(|it| it.get(1).unwrap().as_str())
        .collect()
}

#[test]
fn the_log_has_each_child_and_each_phase_and_leaves_the_answer_alone() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit("b.txt", "b");
    let quiet = shepherd(&fixture, &["status", "--json"]);
    fixture.take_git_calls();
    let ran = logged(&fixture, &["status", "--json"]);
    assert_eq!(quiet.stderr, "");
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(
        ran.json()["lanes"][1]["head"],
        quiet.json()["lanes"][1]["head"]
    );

    let children = lines(&ran.stderr, "child");
    assert_eq!(children.len(), fixture.take_git_calls().len(), "{ran:?}");
    assert!(
        children.iter().any(|it| it.contains(" worktree list ")),
        "{ran:?}"
    );
    let phases = lines(&ran.stderr, "phase");
    for phase in ["status", "inspect", "history"] {
        let expected = format!("{phase} {}", fixture.lane().display());
        assert!(
            phases.contains(&expected.as_str()),
            "{expected}: {phases:#?}"
        );
    }
}

#[test]
fn the_log_has_no_secret() {
    let fixture = Fixture::new(Variant::default());
    let words = [
        "hush-inherited",
        "--password",
        "hush-flag",
        "https://me:hush-url@example.invalid/",
        "plain",
    ];
    let ran = logged(
        &fixture,
        &[&["verify", "--json", "--", "true"][..], &words].concat(),
    );
    assert_eq!(ran.code, 0, "{ran:?}");
    let children = lines(&ran.stderr, "child");
    assert!(
        children
            .iter()
            .any(|it| it.starts_with("true ") && it.ends_with(" plain")),
        "{ran:?}"
    );
    assert!(!ran.stderr.contains("hush"), "{ran:?}");
}
