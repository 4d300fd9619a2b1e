//! The note that marks a lane while its provisioning has not finished.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Lane;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::home::{self, Home};
use crate::base::object_id::ObjectId;
use crate::base::text::ShellCommand;
use crate::git::{Registration, Store, Tip};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Schema {
    #[serde(rename = "shepherd.provisioning.v1")]
    V1,
}

/// Written before the first step and deleted after the last, so that a crash leaves the note too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Incomplete {
    schema: Schema,
    pub worktree: PathBuf,
    pub branch: String,
    /// Whether a checkout has been made.
    pub is_created: bool,
    /// The ref that the new branch starts from, and its commit then. A retry finds the branch made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<(String, ObjectId)>,
    /// The arguments of the `shepherd` command that resumes the provisioning.
    resume: Vec<String>,
}

impl Incomplete {
    pub fn new(worktree: &Path, branch: &str, origin: Option<&Tip>, resume: Vec<String>) -> Self {
        Self {
            schema: Schema::V1,
            worktree: worktree.to_owned(),
            branch: branch.to_owned(),
            is_created: false,
            origin: origin.map(|it| (it.name.to_string(), it.commit)),
            resume,
        }
    }

    pub fn origin(&self) -> Option<Tip> {
        let (name, commit) = self.origin.as_ref()?;
        Some(Tip {
            name: name.parse().ok()?,
            commit: *commit,
        })
    }

    /// The folder of a repository's notes and of their locks.
    pub fn folder(home: &Home, common_dir: &Path) -> PathBuf {
        home.repository(common_dir).join("provisioning")
    }

    pub fn load(folder: &Path, worktree: &Path) -> Result<Option<Self>> {
        fs::read_json(&file(folder, worktree))
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        fs::replace_json(&file(folder, &self.worktree), self)
    }

    pub fn clear(folder: &Path, worktree: &Path) -> Result<()> {
        let path = file(folder, worktree);
        let removed = fs::if_present(std::fs::remove_file(&path));
        removed
            .map(drop)
            .map_err(|error| Error::io("delete it", path, error))
    }

    pub fn resume_command(&self) -> ShellCommand {
        ShellCommand::new("shepherd").args(&self.resume)
    }

    fn diagnostic(&self) -> Error {
        let message = "provisioning is incomplete: it failed, or is still running";
        Error::new(Code::Incomplete, message).try_running(self.resume_command())
    }
}

/// Marks the lanes that have a note, and adds those that never got as far as a worktree.
pub(super) fn attach(lanes: &mut Vec<Lane>, store: &Store) {
    let Ok(home) = store.context().home() else {
        return;
    };
    let folder = Incomplete::folder(&home, store.common_dir());
    for lane in lanes.iter_mut() {
        let note = fs::read_json::<Incomplete>(&file(&folder, lane.path()));
        lane.incomplete = note.map_or_else(Some, |note| note.map(|it| it.diagnostic()));
    }
    let files = fs::children(&folder).unwrap_or_default().into_iter();
    let notes = files
        .filter(|it| it.extension().is_some_and(|it| it == "json"))
        .filter_map(|it| fs::read_json::<Incomplete>(&it).ok()?);
    for note in notes {
        let is_listed = lanes.iter().any(|lane| lane.path() == note.worktree);
        // A worktree that was made and has since been deleted is no lane any more.
        if !is_listed && (!note.is_created || note.worktree.exists()) {
            let registration = Registration {
                path: note.worktree.clone(),
                branch: format!("refs/heads/{}", note.branch).parse().ok(),
                ..Registration::default()
            };
            let mut lane = Lane::new(registration, false);
            (lane.is_registered, lane.incomplete) = (false, Some(note.diagnostic()));
            lanes.push(lane);
        }
    }
}

fn file(folder: &Path, worktree: &Path) -> PathBuf {
    folder.join(format!("{}.json", home::short_hash(worktree)))
}
