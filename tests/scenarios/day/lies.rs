//! Shows that the model can fail: it is lied to, and must notice.

use gitfixture::{Fixture, Integration, Variant};
use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::fault::Promise;
use super::moves::{Ask, Change, Edit, Hiding, Move, Opening, Team, Work};
use super::shrink::shrink;
use super::trials::save;
use super::{Rules, judge, play};
use crate::{story, trial};

pub fn trials() -> impl Iterator<Item = Trial> {
    let lies = LIES.map(|(name, promise, forge)| {
        let name = format!("day::notices-{name}");
        trial::new(name, move || notices(promise, forge))
    });
    lies.into_iter().chain([
        trial::new("day::notices-a-loss".into(), notices_a_loss),
        trial::new("day::notices-a-stale-row".into(), notices_a_stale_row),
    ])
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
        sabotage: None,
    };
    let failure = shrink(play(&moves, rules).expect_err("a lie"), rules);
    assert_eq!(failure.fault.promise, promise);
    assert!(failure.moves.len() <= 3, "{:?}", failure.moves);
    story::play(&save(&format!("{promise:?}"), &failure), new_fixture);
}

/// The story of a real fault must fail.
fn notices_a_loss() {
    let moves = [
        Move::Open("a", Opening::From("main")),
        Move::In("a", Work::Secret),
        Move::Shepherd(Ask::Verify("a")),
    ];
    let new_fixture = &|| Fixture::new(Variant::default());
    let rules = Rules {
        new_fixture,
        judges_every_move: false,
        forge: |_| {},
        sabotage: Some("git -C {repos}/a clean -fqx"),
    };
    let failure = play(&moves, rules).expect_err("a loss");
    assert_eq!(failure.fault.promise, Promise::NothingIsLost);
    let path = save("loss", &failure);
    let replay = std::panic::catch_unwind(|| story::play(&path, new_fixture));
    let message = replay.unwrap_err().downcast::<String>().unwrap();
    assert!(message.contains("can no longer be recovered"), "{message}");
}

fn notices_a_stale_row() {
    let board =
        |checked, dirty| json!({ "lanes": [{ "name": "a", "checked": checked, "dirty": dirty }] });
    let full = board("full", true);
    judge::hold_equal(&board("remembered", true), &full).unwrap();
    let fault = judge::hold_equal(&board("remembered", false), &full).unwrap_err();
    assert_eq!(fault.expectation, r#"lanes."a".dirty = true"#);
}
