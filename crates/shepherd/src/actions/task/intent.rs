//! The note on disk that says which settlement is under way.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Settlement;
use super::record::RunFolder;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::home::Home;
use crate::base::id::Id;

/// What selecting does with output that Git ignores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ignored {
    /// Leaves the ignored output out.
    Skip,
    /// Applies the ignored output too.
    Apply,
}

/// The run's record carries the version of this format.
#[derive(Serialize, Deserialize)]
pub(super) struct Intent {
    pub run: Id,
    pub settlement: Settlement,
    pub ignored: Ignored,
    /// Whether real paths change only after [`Self::mark_begun`]. An older Shepherd began at once.
    #[serde(default)]
    marks_beginning: bool,
}

/// In the run's folder, a second copy of the intent.
const BEGUN: &str = "applying.json";

fn path(home: &Home) -> PathBuf {
    RunFolder::all(home).join(".settling.json")
}

impl Intent {
    pub fn new(run: Id, settlement: Settlement, ignored: Ignored) -> Self {
        Self {
            run,
            settlement,
            ignored,
            marks_beginning: true,
        }
    }

    pub fn exists(home: &Home) -> Result<bool> {
        fs::exists(&path(home))
    }

    /// In place of a damaged note, gives the second copy. With no copy, no real path has changed.
    pub fn read(home: &Home) -> Result<Option<Self>> {
        match fs::read_json(&path(home)) {
            Err(problem) if problem.code == Code::InvalidFile => {
                let runs = fs::children(&RunFolder::all(home))?;
                let copy = runs
                    .iter()
                    .find_map(|run| fs::read_json(&run.join(BEGUN)).ok()?);
                copy.map_or_else(|| delete(&path(home)).map(|()| None), |it| Ok(Some(it)))
            }
            other => other,
        }
    }

    pub fn folder(&self, home: &Home) -> RunFolder {
        RunFolder(RunFolder::all(home).join(self.run.as_str()))
    }

    pub fn write(&self, home: &Home) -> Result<()> {
        fs::replace_json(&path(home), self)
    }

    /// From here on, the selection can only be finished.
    pub fn mark_begun(&self, home: &Home) -> Result<()> {
        fs::replace_json(&self.folder(home).0.join(BEGUN), self)
    }

    pub fn has_begun(&self, home: &Home) -> Result<bool> {
        Ok(!self.marks_beginning || fs::exists(&self.folder(home).0.join(BEGUN))?)
    }

    pub fn delete(&self, home: &Home) -> Result<()> {
        delete(&self.folder(home).0.join(BEGUN))?;
        delete(&path(home))?;
        // After a power cut, a selection that was taken back must not come to life.
        fs::sync_paths(&[path(home)])
    }
}

fn delete(path: &Path) -> Result<()> {
    let deleted = fs::if_present(std::fs::remove_file(path));
    deleted
        .map(drop)
        .map_err(|error| Error::io("delete it", path, error))
}
