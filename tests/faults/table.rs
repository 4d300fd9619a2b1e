//! Runs the cases in `cases/`, and proves that they leave no command out and that they can fail.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gitfixture::{Fixture, Variant};
use rstest::rstest;
use serde::Deserialize;

use super::case::Case;
use crate::support::{load_scenario, shepherd};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Area {
    case: Vec<Case>,
}

/// The commands that have no case.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Others {
    /// Command lines that must write only scratch files.
    store_nothing: Vec<String>,
    /// Why each is not run here.
    excused: BTreeMap<String, String>,
}

const AREAS: [&str; 7] = [
    "records",
    "worktrees",
    "evidence",
    "snapshots",
    "tasks",
    "output",
    "herd",
];

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/faults/cases/{name}.toml"))
}

fn cases(area: &str) -> Vec<Case> {
    load_scenario::<Area>(&file(area)).case
}

fn outlasts_faults(area: &str) {
    let every = std::env::var("GITFIXTURE_EVERY_FAULT").ok();
    let mut breaches = Vec::new();
    for case in cases(area) {
        let is_quick = case.spread != Some(0);
        if every.as_ref().map_or(is_quick, |it| case.run.contains(it)) {
            let (met, found) = case.try_faults(every.is_some());
            println!("{met} faults: {}", case.run);
            assert!(met > 0, "{} writes nothing", case.run);
            breaches.extend(found);
        }
    }
    assert_eq!(breaches.len(), 0, "each is printed above");
}

#[rstest]
fn commands_outlast_their_faults(
    #[values("records", "worktrees", "evidence", "snapshots", "tasks", "output")] area: &str,
) {
    outlasts_faults(area);
}

gitfixture::needs_tmux! {
    #[test]
    fn the_herd_outlasts_its_faults() {
        outlasts_faults("herd");
    }
}

#[test]
fn every_command_has_a_case_or_stores_nothing() {
    let fixture = Fixture::new(Variant::default());
    assert_eq!(
        shepherd(&fixture, &["man", "--output", "{home}/man"]).code,
        0
    );
    let pages = fixture.path("{home}/man").read_dir().unwrap();
    let name = |page: PathBuf| page.file_stem().unwrap().to_str().unwrap().to_owned();
    let commands = BTreeSet::from_iter(pages.map(|it| name(it.unwrap().path())));

    let others: Others = load_scenario(&file("others"));
    let lines = (AREAS.into_iter().flat_map(cases).map(|it| it.run))
        .chain(others.store_nothing)
        .chain(others.excused.into_keys());
    let mut missing = commands.clone();
    for line in lines {
        // A line also stands for the groups that its command is in.
        let words = Vec::from_iter(line.split_whitespace().skip_while(|it| *it != "shepherd"));
        let names = Vec::from_iter((1..=words.len()).map(|it| words[..it].join("-")));
        assert!(commands.contains(&names[1]), "{line} is no command");
        missing.retain(|it| !names.contains(it));
    }
    assert!(missing.is_empty(), "add to tests/faults/cases: {missing:?}");
}

#[test]
fn the_commands_that_store_nothing_write_only_scratch_files() {
    let lines = load_scenario::<Others>(&file("others")).store_nothing;
    let case = Case {
        setup: "work; other_lane; declare_task; run_task; save >~/id".into(),
        run: format!("sh -euc '{}'", lines.join("\n")),
        ..Case::default()
    };
    let lasting = case.calls().into_iter().filter(|it| it.leaves_a_trace());
    assert_eq!(Vec::from_iter(lasting.map(|it| it.to_string())), [""; 0]);
}

/// Git stands in for a careless command.
#[rstest]
#[case::torn("git diff --output=../out HEAD~", "neither old nor new")]
#[case::ignored("sh -c 'git config -f ../out a.b c || true'", "it claims success")]
#[case::silent(
    "sh -c 'git config -f ../out a.b c 2>/dev/null'",
    "it does not say why"
)]
#[case::stale_lock("git config -f ../out a.b c", "does not recover")]
#[case::litter(
    "sh -c 'git config -f ../.tmp$$ a.b c && mv ../.tmp$$ ../out'",
    "a draft"
)]
#[case::inverted("sh -c '! git config -f ../out a.b c'", "a failure became a pass")]
fn a_careless_command_is_caught(#[case] run: &str, #[case] breach: &str) {
    let case = Case {
        setup: "echo more >>a.txt; git commit -qam more; echo '# old' >../out".into(),
        run: run.into(),
        exit: run.contains('!').into(),
        whole: "fact out cat ../out".into(),
        ..Case::default()
    };
    let (_, breaches) = case.try_faults(true);
    assert!(
        breaches.iter().any(|it| it.contains(breach)),
        "{breaches:#?}"
    );
}
