//! What is stored of one run, under `$SHEPHERD_HOME/tasks/RUN`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Grant;
use super::checksum::Checksum;
use super::tree::{AnyPath, Node, Stamp, Tree};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::home::Home;
use crate::base::id::Id;
use crate::base::text::ShellCommand;

/// How a run's command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RunStatus")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It has not ended yet.
    Running,
    /// It exited 0.
    Succeeded,
    /// It exited otherwise, was killed, timed out or was interrupted.
    Failed,
}

/// What was done with a run's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Settlement {
    /// It was applied to the bound folders.
    Selected,
    /// It was not applied, and can still be read.
    Released,
    /// It was deleted.
    Discarded,
}

/// What confined a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Enforcement {
    /// Landlock and read-only mounts, with an overlay on each read-write folder.
    LandlockOverlay,
    /// The same, with a copy mounted in each one's place.
    LandlockMountedCopy,
    /// Landlock alone, with private copies at other paths.
    LandlockCopy,
    /// Seatbelt, with private copies at other paths.
    SeatbeltCopy,
    /// Nothing. Only writes to the private copies are collected.
    Unenforced,
}

impl Enforcement {
    pub(super) fn has_mounts(self) -> bool {
        matches!(self, Self::LandlockOverlay | Self::LandlockMountedCopy)
    }

    /// What this jail cannot refuse, beyond what no jail can.
    pub(super) fn limits(self) -> &'static [&'static str] {
        match self {
            Self::LandlockCopy => &[
                "without user namespaces, chmod, chown, utime and xattr changes outside the \
                 grants are not refused",
            ],
            Self::Unenforced => &["unenforced: the grants are advisory, and no write is refused"],
            _ => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Schema {
    #[serde(rename = "shepherd.task-record.v1")]
    V1,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub schema: Schema,
    pub run: Id,
    pub task: Option<String>,
    pub command: Vec<String>,
    pub enforcement: Enforcement,
    pub no_network: bool,
    pub started: Timestamp,
    pub status: Status,
    /// Completes "the command …".
    pub ending: Option<String>,
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub bindings: Vec<Binding>,
    pub is_collected: bool,
    pub settlement: Option<Settlement>,
    /// What a selection left unapplied, and why.
    pub unapplied: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Binding {
    pub name: String,
    pub grant: Grant,
    pub root: PathBuf,
    /// Where the output lies, relative to the binding's folder in the run.
    pub output: PathBuf,
    /// In path order, so a folder comes before its contents.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Change {
    pub path: AnyPath,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// Only a file has these, and not in the record of an older run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_checksum: Option<Checksum>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_checksum: Option<Checksum>,
    pub class: Class,
    /// Whether the real path also changed while the task ran, so that `before` is not what the task
    /// saw.
    pub is_contested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Class {
    Ordinary,
    Ignored,
    /// Inside a `.git`, and so never applied.
    Git,
}

impl Record {
    /// Whether a change time lies after the start. A filesystem that keeps whole seconds cannot
    /// tell within the first one, which then counts.
    pub fn is_since_start(&self, stamp: Stamp) -> bool {
        let start = (
            self.started.as_second(),
            i64::from(self.started.subsec_nanosecond()),
        );
        stamp > start || stamp == (start.0, 0)
    }

    pub fn has_changed(&self, found: &std::fs::Metadata) -> bool {
        self.is_since_start((found.ctime(), found.ctime_nsec()))
    }
}

/// The folder of one run.
#[derive(Clone, Debug)]
pub(super) struct RunFolder(pub PathBuf);

impl RunFolder {
    pub fn all(home: &Home) -> PathBuf {
        home.path().join("tasks")
    }

    pub fn load(&self) -> Result<Record> {
        fs::read_json(&self.0.join("run.json"))?.ok_or_else(|| {
            let message = format!(
                "there is no run {}",
                self.0.file_name().unwrap_or_default().display()
            );
            Error::new(Code::NoSuchTask, message)
                .try_running(ShellCommand::new("shepherd").args(["task", "list"]))
        })
    }

    pub fn save(&self, record: &Record) -> Result<()> {
        fs::replace_json(&self.0.join("run.json"), record)
    }

    /// Writes the next record now, so that [`Self::adopt_draft`] needs no space.
    pub fn save_draft(&self, record: &Record) -> Result<()> {
        fs::replace_json(&self.draft_path(), record)
    }

    pub fn adopt_draft(&self) -> Result<()> {
        let path = self.0.join("run.json");
        std::fs::rename(self.draft_path(), &path)
            .map_err(|error| Error::io("write it", &path, error))?;
        fs::sync_paths(&[path])
    }

    pub fn delete_draft(&self) {
        let _ = std::fs::remove_file(self.draft_path());
    }

    fn draft_path(&self) -> PathBuf {
        self.0.join("run.next.json")
    }

    /// Held by the Shepherd that runs the task, or that collects its output.
    pub fn lock_path(&self) -> PathBuf {
        self.0.join("run.lock")
    }

    /// Everything but the record.
    pub fn data(&self) -> PathBuf {
        self.0.join("data")
    }

    pub fn of(&self, binding: &Binding) -> PathBuf {
        self.data().join("bindings").join(&binding.name)
    }

    /// The changed files as the task left them.
    pub fn after(&self, binding: &Binding) -> Tree {
        Tree::at(self.of(binding).join(&binding.output))
    }

    /// The changed files as the real folder had them.
    pub fn before(&self, binding: &Binding) -> Tree {
        Tree::at(self.of(binding).join("before"))
    }
}

pub(super) fn is_root(path: &Path) -> bool {
    path.as_os_str().is_empty()
}
