//! The examples of the manual are played, each page in a project that its stage builds.

use gitfixture::{Fixture, Variant};
use regex_lite::Regex;
use rstest::rstest;

use super::{assert_current, read, transcript};
use crate::support::with_shepherd_on_path;

/// Hides what differs from run to run: ids, times, ages and sizes, and the padding that follows them.
fn mask(text: &str) -> String {
    let varying = [
        r"\d{8}-\d{6}(-\w+)?",
        r"\b[0-9a-f]{7,}\b",
        r"\b((just )?now|[\d.]+ ?(m?s|m|seconds?|minutes?)( ago)?)\b",
        r"\b[\d.]+ (B|KiB)\b",
    ];
    let masked = Regex::new(&varying.join("|"))
        .unwrap()
        .replace_all(text, "…");
    Regex::new(" +")
        .unwrap()
        .replace_all(&masked, " ")
        .into_owned()
}

#[rstest]
fn a_page_shows_real_output(
    #[values(
        "evidence",
        "guide",
        "handoff",
        "history",
        "landing",
        "lane-check",
        "recipes",
        "records",
        "snapshots",
        "status",
        "worktrees"
    )]
    name: &str,
) {
    let mut fixture = Fixture::new(Variant::default());
    let home = fixture.enter("{home}").path("{home}").display().to_string();
    let mut shell = with_shepherd_on_path(fixture.command("sh"));
    // With the fixture's clock, every lane would look years old.
    shell
        .env_remove("GIT_AUTHOR_DATE")
        .env_remove("GIT_COMMITTER_DATE");

    let stage = ["shop", name].map(|it| read(&format!("tests/manual/stages/{it}.sh")));
    let path = format!("docs/{name}.md");
    let played = transcript::play(&stage.concat(), &read(&path), shell, |it| {
        it.replace(&home, "/srv")
    });
    assert!(!played.turns.is_empty());
    // No example means to show Git failing, so that must not be blessed.
    assert!(!played.page.contains("fatal:"), "{}", played.page);
    assert_current(&path, &played.page, mask);
}
