//! What the tests of every command share.

pub mod carrier;
pub mod edits;
pub mod model;
pub mod peers;
pub mod processes;
mod read_only;
mod schemas;
mod terminal;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gitfixture::{BASE_REF, BRANCH, Fixture};
use proptest::test_runner::{Config, RngSeed};
pub use read_only::{
    assert_no_scratch_left, changing_only_by, without_writing, writing_only_under,
};
pub use schemas::validated;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use terminal::{on_terminal, terminal_pair};

pub const SHEPHERD: &str = env!("CARGO_BIN_EXE_shepherd");

/// How a run of `shepherd` ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert!(
            self.code == 1 && self.stdout.is_empty() && self.stderr.contains(cause),
            "{self:?}"
        );
    }

    /// The object that a command writes to stderr when it fails under `--json`.
    #[track_caller]
    pub fn error(&self) -> Value {
        let line = self.stderr.lines().last().unwrap_or_default();
        validated(serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {self:?}")))
    }

    pub fn json(&self) -> Value {
        validated(
            serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}")),
        )
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: (output.status.code()).unwrap_or_else(|| panic!("it was killed: {output:?}")),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

pub fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

/// Runs `shepherd` in the fixture's current folder, with placeholders expanded.
pub fn shepherd(fixture: &Fixture, args: &[&str]) -> Ran {
    run(fixture
        .command(SHEPHERD)
        .args(args.iter().map(|arg| fixture.expand(arg))))
}

/// Puts the built `shepherd` first on the command's `PATH`.
pub fn with_shepherd_on_path(command: Command) -> Command {
    with_on_path(command, Path::new(SHEPHERD).parent().unwrap().to_owned())
}

pub fn with_on_path(mut command: Command, folder: PathBuf) -> Command {
    let folders = [folder].into_iter().chain(path_of(&command));
    command.env("PATH", std::env::join_paths(folders).unwrap());
    command
}

pub fn path_of(command: &Command) -> Vec<PathBuf> {
    let (_, path) = command
        .get_envs()
        .find(|(name, _)| *name == "PATH")
        .unwrap();
    std::env::split_paths(path.unwrap()).collect()
}

/// The flags that describe the fixture's lane truthfully, without their dashes.
pub fn identity(fixture: &Fixture) -> Vec<(String, OsString)> {
    let flags = [
        ("root", "{main}"),
        ("worktree", "{lane}"),
        ("common-dir", "{main}/.git"),
        ("branch", BRANCH),
        ("base-ref", BASE_REF),
        ("base-sha", "{base}"),
    ];
    Vec::from(flags.map(|(name, value)| (name.to_owned(), fixture.expand(value))))
}

pub fn as_args(flags: impl IntoIterator<Item = (String, OsString)>) -> Vec<OsString> {
    let pair = |(name, value)| [format!("--{name}").into(), value];
    flags.into_iter().flat_map(pair).collect()
}

/// `shepherd lane-check` with the fixture's true identity.
pub fn lane_check(fixture: &Fixture) -> Command {
    let mut command = fixture.command(SHEPHERD);
    command.arg("lane-check").args(as_args(identity(fixture)));
    command
}

/// The values of `key` in an array of objects.
pub fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[key].as_str().unwrap()).collect()
}

/// Changes as scenario files spell them: the kind, the path, and whether `git status` misses it.
pub fn spelled(changes: &Value) -> Vec<String> {
    let spell = |change: &Value| {
        let note = match change["hidden"].as_bool() {
            Some(true) => " (hidden)",
            Some(false) => "",
            None => " (maybe hidden)",
        };
        let [kind, path] = ["kind", "path"].map(|key| change[key].as_str().unwrap());
        format!("{kind} {path}{note}")
    };
    changes.as_array().unwrap().iter().map(spell).collect()
}

pub fn load_scenario<T: DeserializeOwned>(path: &Path) -> T {
    let text = std::fs::read_to_string(path).unwrap();
    toml::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Seeded and quick, unless `PROPTEST_CASES` or `PROPTEST_RNG_SEED` asks for more.
pub fn property_config(cases: u32) -> Config {
    let mut config = Config::default();
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config.failure_persistence = None;
    config
}

/// Steps in the form of a scenario file, so that a shrunk failure can be saved as one.
pub fn as_toml(steps: &[gitfixture::Step]) -> String {
    let line = |step| format!("  {},\n", toml::Value::try_from(step).unwrap());
    format!("steps = [\n{}]", steps.iter().map(line).collect::<String>())
}
