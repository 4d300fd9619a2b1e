//! The days that `cargo test` plays, and the long search that `DAY_MINUTES` asks for.

use std::path::{Path, PathBuf};
use std::time::Instant;

use gitfixture::{Fixture, Hash, Integration, Refs, Variant};
use libtest_mimic::Trial;
use serde_json::Value;

use super::fault::Promise;
use super::moves::{self, Ask, Change, Edit, Hiding, Move, Opening, Team, Work};
use super::shrink::shrink;
use super::{Failure, Rules, Sight, Sights, play};
use crate::needs::{self, Need};
use crate::{story, trial};

const MOVES: usize = 40;

/// Between them, these days show every [`Sight`].
const QUICK_SEEDS: [u64; 3] = [0, 1, 2];

pub fn trials() -> Vec<Trial> {
    let is_ignored = [Need::OldGit, Need::CurrentGit].map(|it| it.program().is_none());
    let days = match number("DAY_MINUTES") {
        Some(minutes) => trial::new("day::search".into(), move || search(minutes)),
        None => trial::new("day::quick".into(), quick),
    };
    let mut trials = vec![days.with_ignored_flag(is_ignored.contains(&true))];
    trials.extend(LIES.map(|(name, promise, forge)| {
        let name = format!("day::notices-{name}");
        trial::new(name, move || notices(promise, forge))
    }));
    trials
}

fn number(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.trim().parse().expect(variable))
}

fn quick() {
    let mut seen = Sights::new();
    for seed in QUICK_SEEDS {
        live(seed, &mut seen).unwrap_or_else(|report| panic!("{report}"));
    }
    use Sight::*;
    for sight in [Landed, Passed, Ready, Hidden, Advice, Landing, Removal] {
        assert!(seen.contains_key(&sight), "no {sight:?} in {seen:?}");
    }
}

/// Goes on past a failure, and plays one day even with no minutes.
fn search(minutes: u64) {
    let (start, first) = (Instant::now(), number("DAY_SEED").unwrap_or(0));
    let (mut seen, mut failed) = (Sights::new(), Vec::new());
    for seed in first.. {
        if let Err(report) = live(seed, &mut seen) {
            eprintln!("{report}");
            failed.push(seed);
        }
        if start.elapsed().as_secs() >= 60 * minutes {
            eprintln!("seeds {first} to {seed}: {seen:?}");
            break;
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

/// The seed also picks the Git: the default one, the oldest, or a current one with the newest formats.
fn live(seed: u64, seen: &mut Sights) -> Result<(), String> {
    let newest = Variant {
        hash: Hash::Sha256,
        refs: Refs::Reftable,
        ..Variant::default()
    };
    let rules = Rules {
        new_fixture: &|| match seed % 3 {
            0 => needs::fixture(&[], Variant::default()),
            1 => needs::fixture(&[Need::OldGit], Variant::default()),
            _ => needs::fixture(&[Need::CurrentGit], newest),
        },
        judges_every_move: true,
        forge: |_| {},
    };
    trial::note(format!("DAY_SEED={seed}"));
    match play(&moves::of_seed(seed, MOVES), rules) {
        Ok(sights) => {
            for (sight, count) in sights {
                *seen.entry(sight).or_default() += count;
            }
            Ok(())
        }
        Err(failure) => {
            let failure = shrink(failure, rules);
            let Failure { fault, moves, .. } = &*failure;
            let path = save(&seed.to_string(), &failure);
            Err(format!(
                "DAY_SEED={seed} broke a promise. {}.\n{}\n{moves:?}\nThe story is in {}",
                fault.promise.words(),
                fault.detail,
                path.display()
            ))
        }
    }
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
