//! The days that `cargo test` plays, and the long search that `DAY_MINUTES` asks for.

use std::path::{Path, PathBuf};
use std::time::Instant;

use gitfixture::{Fixture, Hash, Need, Refs, Variant};
use libtest_mimic::Trial;

use super::shrink::shrink;
use super::{Failure, Rules, Sight, Sights, lies, moves, play};
use crate::trial;

const MOVES: usize = 60;

/// A seed picks its Git from these in turn.
const GITS: [Option<Need>; 3] = [Some(Need::OldGit), None, Some(Need::CurrentGit)];

/// A seed for each Git, and how many of its moves are played. The whole day shows every [`Sight`].
const QUICK_DAYS: [(u64, usize); 3] = [(1, MOVES), (0, 20), (2, 20)];

pub fn trials() -> Vec<Trial> {
    let is_missing = |git: Option<Need>| git.is_some_and(|it| !it.is_met());
    if let Some(minutes) = number("DAY_MINUTES") {
        let search = trial::new("day::search".into(), move || search(minutes));
        return vec![search.with_ignored_flag(GITS.into_iter().any(is_missing))];
    }
    let days = QUICK_DAYS.map(|(seed, length)| {
        let name = format!("day::{}", git_of(seed).map_or("default-git", Need::name));
        trial::new(name, move || quick(seed, length)).with_ignored_flag(is_missing(git_of(seed)))
    });
    days.into_iter().chain(lies::trials()).collect()
}

fn git_of(seed: u64) -> Option<Need> {
    GITS[seed as usize % GITS.len()]
}

fn number(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.trim().parse().expect(variable))
}

fn quick(seed: u64, length: usize) {
    use Sight::*;
    let seen = live(seed, length).unwrap_or_else(|report| panic!("{report}"));
    let all = [
        Landed, Passed, Ready, Hidden, Remembered, Advice, Landing, Removal,
    ];
    for sight in all.into_iter().filter(|_| length == MOVES) {
        assert!(seen.contains_key(&sight), "no {sight:?} in {seen:?}");
    }
}

/// Goes on past a failure, and plays one day even with no minutes.
fn search(minutes: u64) {
    let (start, first) = (Instant::now(), number("DAY_SEED").unwrap_or(0));
    let (mut seen, mut failed) = (Sights::new(), Vec::new());
    for seed in first.. {
        match live(seed, MOVES) {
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
        sabotage: None,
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

pub fn save(name: &str, failure: &Failure) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("day-{name}.toml"));
    std::fs::write(&path, &failure.story).unwrap();
    path
}
