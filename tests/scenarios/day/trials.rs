//! The days that `cargo test` plays, and the long search that `DAY_MINUTES` asks for.

use std::path::{Path, PathBuf};
use std::time::Instant;

use gitfixture::{Fixture, Hash, Integration, Need, Refs, Variant};
use libtest_mimic::Trial;
use serde_json::Value;

use super::fault::Promise;
use super::moves::{self, Ask, Change, Edit, Hiding, Move, Opening, Team, Work};
use super::shrink::shrink;
use super::{Failure, Rules, Sight, Sights, play};

use crate::{story, trial};

const LONG_DAY: usize = 60;
const SHORT_DAY: usize = 30;

/// A seed picks its Git from these in turn.
const GITS: [Option<Need>; 3] = [None, Some(Need::OldGit), Some(Need::CurrentGit)];

/// One for each Git, whose first moves show all that the promises speak of.
const QUICK_SEEDS: [u64; 3] = [0, 1, 2];

pub fn trials() -> Vec<Trial> {
    let is_missing = |git: Option<Need>| git.is_some_and(|it| !it.is_met());
    if let Some(minutes) = number("DAY_MINUTES") {
        let search = trial::new("day::search".into(), move || search(minutes));
        return vec![search.with_ignored_flag(GITS.into_iter().any(is_missing))];
    }
    let days = QUICK_SEEDS.map(|seed| {
        let name = format!("day::{}", git_of(seed).map_or("default-git", Need::name));
        trial::new(name, move || quick(seed)).with_ignored_flag(is_missing(git_of(seed)))
    });
    let lies = LIES.map(|(name, promise, forge)| {
        let name = format!("day::notices-{name}");
        trial::new(name, move || notices(promise, forge))
    });
    days.into_iter().chain(lies).collect()
}

fn git_of(seed: u64) -> Option<Need> {
    GITS[seed as usize % GITS.len()]
}

fn number(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.trim().parse().expect(variable))
}

fn quick(seed: u64) {
    use Sight::*;
    let seen = live(seed, SHORT_DAY).unwrap_or_else(|report| panic!("{report}"));
    for sight in [Landed, Passed, Ready, Advice, Removal] {
        assert!(seen.contains_key(&sight), "no {sight:?} in {seen:?}");
    }
}

/// Goes on past a failure, and plays one day even with no minutes.
fn search(minutes: u64) {
    let (start, first) = (Instant::now(), number("DAY_SEED").unwrap_or(0));
    let (mut seen, mut failed) = (Sights::new(), Vec::new());
    for seed in first.. {
        match live(seed, LONG_DAY) {
            Ok(sights) => {
                eprintln!("{sights:?}");
                for (sight, count) in sights {
                    *seen.entry(sight).or_default() += count;
                }
            }
            Err(report) => {
                eprintln!("{report}");
                failed.push(seed);
            }
        }
        if start.elapsed().as_secs() >= 60 * minutes {
            eprintln!("seeds {first} to {seed}: {seen:?}");
            break;
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn live(seed: u64, length: usize) -> Result<Sights, String> {
    let git = git_of(seed);
    let variant = match git {
        Some(Need::CurrentGit) => Variant {
            hash: Hash::Sha256,
            refs: Refs::Reftable,
            ..Variant::default()
        },
        _ => Variant::default(),
    };
    let rules = Rules {
        new_fixture: &|| Fixture::with_needs(git.as_slice(), variant),
        judges_every_move: true,
        forge: |_| {},
    };
    trial::note(format!("DAY_SEED={seed}"));
    play(&moves::of_seed(seed, length), rules).map_err(|failure| {
        trial::note(format!("shrinking: {}", failure.fault.detail));
        let failure = shrink(failure, rules);
        let Failure { fault, moves, .. } = &*failure;
        format!(
            "DAY_SEED={seed} broke a promise. {}.\n{}\n{moves:?}\nThe story is in {}",
            fault.promise.words(),
            fault.detail,
            save(&seed.to_string(), &failure).display()
        )
    })
}

fn save(name: &str, failure: &Failure) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("day-{name}.toml"));
    std::fs::write(&path, &failure.story).unwrap();
    path
}

type Lie = (&'static str, Promise, fn(&mut Value));

const LIES: [Lie; 4] = [
    ("a-false-landed", Promise::LandedIsTrue, |row| {
        row["landed"] = (row["ahead"] != 0).into();
    }),
    ("a-false-pass", Promise::PassedIsTrue, |row| {
        if row["checks"] == "failed" {
            row["checks"] = "passed".into();
        }
    }),
    ("a-false-ready", Promise::ReadyIsTrue, |row| {
        row["ready"] = (row["checks"] == "passed").into();
    }),
    ("a-missed-edit", Promise::WorkIsSeen, |row| {
        if row["changes"][0]["hidden"] == true {
            row["dirty"] = false.into();
        }
    }),
];

/// The lie is caught, and its story holds the true answer, which the real board gives.
fn notices(promise: Promise, forge: fn(&mut Value)) {
    let edit = Edit {
        file: 0,
        line: 0,
        change: Change::Replace("fine"),
    };
    let moves = [
        Move::Open("a", Opening::From("main")),
        Move::Team(Team::Merge("b", Integration::Squash)),
        Move::In("a", Work::Hide(edit, Hiding::SkipWorktree)),
        Move::Shepherd(Ask::Verify("a")),
        Move::Shepherd(Ask::VerifyDuringOutage("a")),
        Move::In("a", Work::Edit(Edit { file: 1, ..edit })),
        Move::In("a", Work::Commit),
    ];
    let new_fixture = &|| Fixture::new(Variant::default());
    let rules = Rules {
        new_fixture,
        judges_every_move: true,
        forge,
    };
    let failure = shrink(play(&moves, rules).expect_err("a lie"), rules);
    assert_eq!(failure.fault.promise, promise);
    assert!(failure.moves.len() <= 3, "{:?}", failure.moves);
    story::play(&save(&format!("{promise:?}"), &failure), new_fixture);
}
