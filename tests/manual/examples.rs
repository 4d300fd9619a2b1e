//! The examples of the manual are played, each page in a project that its stage builds.

use std::process::Command;

use gitfixture::{Fixture, Variant};
use regex_lite::Regex;
use rstest::rstest;
use serde_json::json;

use super::{assert_current, read, transcript};
use crate::herd::pasture::Pasture;
use crate::pr::hub::{Hub, thread, with};
use crate::support::{peers, with_shepherd_on_path};

/// Hides what differs from run to run: ids, times, ages and sizes, and the padding that follows them.
fn mask(text: &str) -> String {
    let varying = [
        r"\d{8}-\d{6}(-\w+)?",
        r"\d{8}T[\d.]+Z-\d+",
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

/// Plays `docs/NAME.md` in `shell`, which must have the fixture's HOME.
fn assert_real(name: &str, fixture: &Fixture, shell: Command) {
    let home = fixture.path("{home}");
    let mut shell = with_shepherd_on_path(shell);
    // With the fixture's clock, every lane would look years old.
    shell
        .current_dir(&home)
        .env_remove("GIT_AUTHOR_DATE")
        .env_remove("GIT_COMMITTER_DATE");

    let stage = ["shop", name].map(|it| read(&format!("tests/manual/stages/{it}.sh")));
    let path = format!("docs/{name}.md");
    let played = transcript::play(&stage.concat(), &read(&path), shell, |it| {
        it.replace(home.to_str().unwrap(), "/srv")
    });
    assert!(!played.turns.is_empty());
    // No example means to show Git failing, or a grep that finds nothing, so neither may be blessed.
    for (command, output) in &played.turns {
        let is_broken = output.contains("fatal:") || output.starts_with("[exit");
        assert!(!is_broken, "{command}\n{output}");
    }
    assert_current(&path, &played.page, mask);
}

fn assert_real_in(shell: &str, name: &str) {
    let fixture = Fixture::new(Variant::default());
    assert_real(name, &fixture, fixture.command(shell));
}

#[rstest]
fn a_page_shows_real_output(
    #[values(
        "ci-candidate",
        "comparing",
        "conventions",
        "evidence",
        "guide",
        "handoff",
        "history",
        "hosts",
        "landing",
        "lane-check",
        "memory",
        "records",
        "snapshots",
        "status",
        "worktrees"
    )]
    name: &str,
) {
    assert_real_in("sh", name);
}

#[test]
fn the_shells_page_shows_real_output() {
    assert_real_in("bash", "shell");
}

gitfixture::needs_user_namespaces! {
    #[rstest]
    fn a_page_about_confinement_shows_real_output(#[values("fence", "tasks")] name: &str) {
        assert_real_in("sh", name);
    }
}

gitfixture::needs_tmux! {
    #[test]
    fn the_herds_page_shows_real_output() {
        let pasture = Pasture::new();
        assert_real("herd", &pasture, pasture.command("sh"));
    }
}

gitfixture::needs_peers! {
    /// The monorepo needs the npm that comes with Node.js.
    #[test]
    fn the_recipes_show_real_output() {
        let fixture = Fixture::new(Variant::default());
        assert_real("recipes", &fixture, peers::program(fixture.command("env"), "sh"));
    }
}

gitfixture::needs_gh! {
    #[test]
    fn the_pull_requests_page_shows_real_output() {
        let hub = Hub::new();
        let feedback = thread("PRRT_1", "bot", "Use a boolean:\n~~~suggestion\nstrict=true\n~~~");
        hub.pull(json!({
            "title": "Make the parser strict", "headRefName": "lane/parser", "headRefOid": "PARSER_HEAD",
            "reviewThreads": [with(feedback, json!({ "path": "src/parser.conf" }))],
        }));
        assert_real("pull-requests", &hub, hub.command("sh"));
    }
}
