//! Writes and examines carriers.

use std::process::Command;

use gitfixture::{Fixture, Variant};

use super::{Ran, SHEPHERD, run, with_shepherd_on_path};

pub const ROOT: &str = "{repos}/carrier";

/// A fixture whose current folder is a fresh carrier for `host`.
pub fn carrier_for(host: &str) -> Fixture {
    let mut fixture = Fixture::new(Variant::default());
    let ran = write(&fixture, host);
    assert_eq!(ran.code, 0, "{ran:?}");
    fixture.enter(ROOT);
    fixture
}

/// `shepherd`, as one who has installed it would run it.
pub fn installed(fixture: &Fixture, args: &[&str]) -> Command {
    let mut command = with_shepherd_on_path(fixture.command(SHEPHERD));
    command.args(args.iter().map(|it| fixture.expand(it)));
    command
}

pub fn write(fixture: &Fixture, host: &str) -> Ran {
    run(&mut installed(
        fixture,
        &["carrier", "--host", host, "--output", ROOT, "--json"],
    ))
}

pub fn examine(fixture: &Fixture, host: &str) -> Ran {
    run(&mut installed(
        fixture,
        &["doctor", "--host", host, "--plugin-root", ROOT, "--json"],
    ))
}

pub fn follow(fixture: &Fixture, command: &serde_json::Value) {
    let mut shell = with_shepherd_on_path(fixture.command("sh"));
    let ran = run(shell.args(["-c", command.as_str().unwrap()]));
    assert_eq!(ran.code, 0, "{command}: {ran:?}");
}
