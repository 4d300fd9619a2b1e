mod add;
mod hooks;
mod remove;
mod settings;
mod snapshots;
mod sweep;

use std::path::PathBuf;

use gitfixture::{Fixture, Layout, Variant};

use crate::support::{Ran, shepherd};

/// A repository with only its main worktree, on `main`.
fn project() -> Fixture {
    let layout = Layout::Main;
    let fixture = Fixture::new(Variant {
        layout,
        ..Variant::default()
    });
    fixture.git(["switch", "-q", "main"]);
    fixture
}

fn configure(fixture: &Fixture, flags: &[&str]) -> Ran {
    let ran = shepherd(fixture, &[&["settings", "worktree"], flags].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran
}

fn try_add(fixture: &Fixture, args: &[&str]) -> Ran {
    shepherd(fixture, &[&["worktree", "add"], args].concat())
}

/// The one line on stdout of an `add` that must succeed.
fn path_in(ran: &Ran) -> String {
    assert_eq!((ran.code, ran.stdout.lines().count()), (0, 1), "{ran:?}");
    assert!(PathBuf::from(ran.stdout.trim_end()).join(".git").exists());
    ran.stdout.trim_end().to_owned()
}

fn add(fixture: &Fixture, args: &[&str]) -> String {
    path_in(&try_add(fixture, args))
}

fn row(fixture: &Fixture, lane: &str) -> serde_json::Value {
    shepherd(fixture, &["status", lane, "--json"]).json()["lanes"][0].take()
}
