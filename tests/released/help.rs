//! What the released help pages offer is still offered: flags, values, defaults and variables.

use std::collections::{BTreeMap, BTreeSet};

use gitfixture::{Fixture, Variant};
use regex_lite::Regex;
use rstest::rstest;

use crate::support::shepherd;

fn released_pages() -> BTreeMap<String, String> {
    serde_json::from_str(include_str!("data/help.json")).unwrap()
}

/// What a page of `-h` lets a caller rely on, without its wording.
fn offers(page: &str) -> BTreeSet<String> {
    let entry = r"(?m)^ {2,6}(?:(-\w), )?(--[\w-]+|[<\[]\S+[>\]])( \[?<\S+>\]?)?(\.\.\.)?(.*(?:\n {8,}.*)*)";
    let note = Regex::new(r"\[(default|possible values|env): ([^\]]*)\]").unwrap();
    let (mut offers, mut position) = (BTreeSet::new(), 0);
    for found in Regex::new(entry).unwrap().captures_iter(page) {
        let name = if found[2].starts_with('-') {
            found[2].to_owned()
        } else {
            position += 1;
            format!("argument {position}")
        };
        let value = found.get(3).map(|it| it.as_str());
        let forms = [
            (value.is_none_or(|it| it.contains('[')), "alone"),
            (value.is_some(), "with a value"),
            (found.get(4).is_some(), "repeated"),
        ];
        offers.extend(
            forms
                .iter()
                .filter(|it| it.0)
                .map(|it| format!("{name} {}", it.1)),
        );
        offers.extend(
            found
                .get(1)
                .map(|short| format!("{name} as {}", short.as_str())),
        );
        let about = Vec::from_iter(found[5].split_whitespace()).join(" ");
        // A default of several words is a description.
        for note in note
            .captures_iter(&about)
            .filter(|it| &it[1] != "default" || !it[2].contains(' '))
        {
            offers.extend(
                note[2]
                    .split(", ")
                    .map(|it| format!("{name} {}: {it}", &note[1])),
            );
        }
    }
    offers
}

/// The flags and the number of arguments that the first usage line demands.
fn demands(page: &str) -> (BTreeSet<&str>, usize) {
    let usage = page.lines().find(|it| it.starts_with("Usage:")).unwrap();
    let words = Vec::from_iter(usage.split(' '));
    let is_flag = |word: &&str| word.starts_with("--") && *word != "--";
    let is_argument = |pair: &&[&str]| pair[1].starts_with('<') && !is_flag(&pair[0]);
    let arguments = words.windows(2).filter(is_argument);
    (
        words.iter().copied().filter(is_flag).collect(),
        arguments.count(),
    )
}

fn breaks(released: &str, present: &str) -> Vec<String> {
    let (old, new) = (offers(released), offers(present));
    let mut breaks = Vec::from_iter(old.difference(&new).map(|it| format!("lost {it}")));
    let (old, new) = (demands(released), demands(present));
    breaks.extend(new.0.difference(&old.0).map(|it| format!("now needs {it}")));
    breaks.extend((new.1 > old.1).then(|| "needs more arguments".to_owned()));
    breaks
}

#[test]
fn the_commands_have_only_gained() {
    let fixture = Fixture::new(Variant::default());
    let mut found = Vec::new();
    for (command, page) in released_pages() {
        let ran = shepherd(
            &fixture,
            &Vec::from_iter(command.split_whitespace().chain(["-h"])),
        );
        let breaks = match ran.stdout.contains("Usage:") {
            true => breaks(&page, &ran.stdout),
            false => vec!["is gone".to_owned()],
        };
        found.extend(breaks.iter().map(|it| format!("shepherd {command}: {it}")));
    }
    assert_eq!(found, [""; 0]);
}

#[rstest]
#[case(
    "worktree remove",
    "--rescue <DIR>",
    "--save <DIR>",
    "lost --rescue with a value"
)]
#[case("worktree remove", "--check ", "--check <HOW> ", "lost --check alone")]
#[case("worktree remove", "[OPTIONS]", "--root <ROOT>", "now needs --root")]
#[case("worktree remove", "[OPTIONS]", "<WHY>", "needs more arguments")]
#[case("carrier", "codex,", "", "lost --host possible values: codex")]
#[case("ci-candidate", "300]", "30]", "lost --timeout default: 300")]
#[case(
    "ci-candidate",
    "GITHUB_EVENT_NAME",
    "EVENT",
    "lost --event env: GITHUB_EVENT_NAME"
)]
#[case("herd wait", "...", "", "lost argument 1 repeated")]
fn a_change_is_noticed(
    #[case] command: &str,
    #[case] from: &str,
    #[case] to: &str,
    #[case] expected: &str,
) {
    let page = &released_pages()[command];
    assert_eq!(breaks(page, &page.replace(from, to)), [expected]);
}
