//! What to tell a project that requires no check.

use std::path::Path;

use crate::base::error::{Code, Error};
use crate::base::fs;
use crate::base::text::{MIB, ShellCommand};
use crate::lane::evidence::CONFIG;
use crate::lane::project::Lane;

/// A file at the top level, some text that it must hold, and the command that they point to.
const SIGNS: [(&str, &str, &str); 20] = [
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pnpm-lock.yaml", "", "pnpm test"),
    ("yarn.lock", "", "yarn test"),
    ("bun.lock", "", "bun run test"),
    ("package.json", "\"test\"", "npm test"),
    ("uv.lock", "\"pytest\"", "uv run pytest"),
    ("pytest.ini", "", "python -m pytest"),
    ("pyproject.toml", "", "python -m pytest"),
    ("setup.py", "", "python -m pytest"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn test"),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
    ("Package.swift", "", "swift test"),
    ("Makefile", "\ntest:", "make test"),
    ("Makefile", "\ncheck:", "make check"),
    ("justfile", "\ntest", "just test"),
    ("check.sh", "", "sh check.sh"),
    ("test.sh", "", "sh test.sh"),
];

pub(in crate::actions) fn no_checks(lane: &Lane, base: &str) -> Error {
    let guess = guess(lane.path());
    let words = Vec::from_iter(guess.unwrap_or("COMMAND").split(' '));
    let seems = guess.map(|it| format!(" (the project seems to use `{it}`)"));
    let message = format!(
        "{base} requires no check; give a command after --, or commit {CONFIG} there{}:",
        seems.unwrap_or_default()
    );
    let once = ShellCommand::new("shepherd").args(["verify", "--lane", &lane.name, "--"]);
    Error {
        output: Some(format!("[[check]]\nname = \"test\"\ncommand = {words:?}\n")),
        ..Error::new(Code::NoChecks, message).try_running(once.args(words))
    }
}

fn guess(top: &Path) -> Option<&'static str> {
    let is_seen = |file, text: &str| {
        let content = fs::read_start(&top.join(file), MIB).ok().flatten();
        content.is_some_and(|it| format!("\n{}", String::from_utf8_lossy(&it)).contains(text))
    };
    let mut signs = SIGNS.into_iter();
    signs.find_map(|(file, text, command)| is_seen(file, text).then_some(command))
}
