//! The lanes that a sweep must not touch. The others are in `scenarios/sweep`.

use std::process::Stdio;

use gitfixture::{Fixture, Variant};

use crate::support::shepherd;

const CACHED: &str = "{lane}/node_modules/x.js";

/// The lane keeps even its caches until `release` has run, and then it goes.
fn assert_spared_until(mut fixture: Fixture, release: impl FnOnce()) {
    let sweep = ["sweep", "--idle", "0s", "--caches", "--yes"];
    fixture.write("{main}/.git/info/exclude", "node_modules\n");
    fixture.write(CACHED, "cached").enter("{main}");
    let first = shepherd(&fixture, &sweep);
    assert!(fixture.path(CACHED).exists(), "{first:?}");
    release();
    let second = shepherd(&fixture, &sweep);
    assert!(!fixture.lane().exists(), "{second:?}");
}

#[test]
fn a_lane_in_use_is_spared() {
    let fixture = Fixture::new(Variant::default());
    let mut cat = (fixture.command("cat").stdin(Stdio::piped()).spawn()).unwrap();
    assert_spared_until(fixture, || assert!(cat.wait().unwrap().success()));
}

#[test]
fn an_unknown_lane_is_spared() {
    let fixture = Fixture::new(Variant::default());
    let index = fixture.path("{main}/.git/worktrees/lane/index");
    let whole = std::fs::read(&index).unwrap();
    std::fs::write(&index, "damaged").unwrap();
    assert_spared_until(fixture, || std::fs::write(&index, whole).unwrap());
}
