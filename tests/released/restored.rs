//! Puts what the release stored into a fixture, and repeats the commands that it answered there.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use gitfixture::{Fixture, Variant};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Ran, run, with_shepherd_on_path};

/// A name that is the hash of a path, and so differs in each fixture.
#[derive(Deserialize)]
struct Hash {
    name: String,
    of: String,
    digits: usize,
}

#[derive(Deserialize)]
struct Stored {
    /// Shell lines that rebuild the repository.
    setup: Vec<String>,
    entries: BTreeMap<PathBuf, Entry>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Entry {
    Symlink { link: PathBuf },
    Database { mode: u32, sql: Vec<String> },
    File { mode: u32, text: String },
    Folder { mode: u32 },
}

#[derive(Deserialize)]
struct Answer {
    run: String,
    exit: i32,
    stdout: Option<String>,
    report: Option<Value>,
}

pub struct Restored {
    fixture: Fixture,
    root: PathBuf,
    placeholders: Vec<(String, String)>,
    /// Holding a keeper's lock keeps its agent alive, and its task open.
    keepers: Vec<File>,
}

impl Restored {
    pub fn new() -> Self {
        let fixture = Fixture::new(Variant::default());
        let root = fixture.path("{home}").parent().unwrap().to_owned();
        let placeholders = vec![("@ROOT@".into(), root.to_str().unwrap().into())];
        let mut restored = Self {
            fixture,
            root,
            placeholders,
            keepers: Vec::new(),
        };
        for hash in restored.load::<Vec<Hash>>(include_str!("data/hashes.json")) {
            let digest = const_hex::encode(Sha256::digest(restored.fill(&hash.of)));
            restored
                .placeholders
                .push((hash.name, digest[..hash.digits].into()));
        }
        let stored: Stored = restored.load(include_str!("data/stored.json"));
        for (path, entry) in &stored.entries {
            let path = restored.root.join(path);
            entry.create(&path);
            if path.extension().is_some_and(|it| it == "alive") {
                let keeper = File::open(path).unwrap();
                keeper.lock().unwrap();
                restored.keepers.push(keeper);
            }
        }
        for line in &stored.setup {
            let ran = restored.shell(line);
            assert_eq!(ran.code, 0, "{line}: {ran:?}");
        }
        restored
    }

    /// Runs in the project's main worktree.
    pub fn shell(&self, script: &str) -> Ran {
        let mut shell = with_shepherd_on_path(self.fixture.command("sh"));
        shell.current_dir(self.root.join("repos/project"));
        run(shell.env("TMUX_TMPDIR", &self.root).args(["-ec", script]))
    }

    /// Where the present answers on that topic fall short of the released ones.
    pub fn replay(&self, topic: &str) -> Vec<String> {
        let topics: BTreeMap<String, Vec<Answer>> = self.load(include_str!("data/answers.json"));
        let mut breaks = Vec::new();
        for answer in &topics[topic] {
            let ran = self.shell(&answer.run);
            let mut found = Vec::new();
            if ran.code != answer.exit {
                found.push(format!(
                    "exits {}, not {}: {}",
                    ran.code, answer.exit, ran.stderr
                ));
            }
            if let Some(stdout) = answer.stdout.as_ref().filter(|it| **it != ran.stdout) {
                found.push(format!("prints {:?}, not {stdout:?}", ran.stdout));
            }
            match &answer.report {
                Some(_) if ran.stdout.is_empty() => found.push("gives no report".into()),
                Some(report) => found.extend(shortfalls("", &corrected(report), Some(&ran.json()))),
                None => {}
            }
            breaks.extend(found.iter().map(|it| format!("{}: {it}", answer.run)));
        }
        breaks
    }

    fn fill(&self, text: &str) -> String {
        let placeholders = self.placeholders.iter();
        placeholders.fold(text.to_owned(), |text, (name, value)| {
            text.replace(name, value)
        })
    }

    fn load<T: DeserializeOwned>(&self, json: &str) -> T {
        serde_json::from_str(&self.fill(json)).unwrap()
    }
}

impl Entry {
    fn create(&self, path: &Path) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mode = match self {
            Self::Symlink { link } => return symlink(link, path).unwrap(),
            Self::Database { mode, sql } => {
                let database = rusqlite::Connection::open(path).unwrap();
                database.execute_batch(&sql.join("\n")).unwrap();
                *mode
            }
            Self::File { mode, text } => fs::write(path, text).map(|()| *mode).unwrap(),
            // An overlay leaves a folder that only root could enter.
            Self::Folder { mode } => fs::create_dir(path).map(|()| mode | 0o700).unwrap(),
        };
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
}

/// The release called a lane passed and ready beside a failed check that was not required.
fn corrected(report: &Value) -> Value {
    let mut report = report.clone();
    let lanes = report.get_mut("lanes").and_then(Value::as_array_mut);
    for lane in lanes.into_iter().flatten() {
        let mut checks = lane["evidence"].as_array().into_iter().flatten();
        if checks.any(|it| it["state"] == "failed") && lane["ready"] == true {
            (lane["checks"], lane["ready"]) = ("failed".into(), false.into());
            lane["diagnostics"] = serde_json::json!([{ "code": "unverified", "path": null }]);
        }
    }
    report
}

/// An object may have gained keys. All else must be equal.
fn shortfalls(at: &str, released: &Value, present: Option<&Value>) -> Vec<String> {
    match (released, present) {
        (Value::Object(old), Some(Value::Object(new))) => (old.iter())
            .flat_map(|(key, value)| shortfalls(&format!("{at}.{key}"), value, new.get(key)))
            .collect(),
        (Value::Array(old), Some(Value::Array(new))) if old.len() == new.len() => (old
            .iter()
            .enumerate())
        .flat_map(|(index, value)| shortfalls(&format!("{at}[{index}]"), value, new.get(index)))
        .collect(),
        (_, Some(present)) if present == released => Vec::new(),
        (_, Some(present)) => vec![format!("{at} is {present}, not {released}")],
        (_, None) => vec![format!("{at} is missing")],
    }
}
