//! Remembers what an inspection proved, so that the next one reads only what has changed.

mod files;
mod folders;
mod kind;
#[cfg(feature = "internals")]
pub(crate) mod probe;
mod review;
mod table;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

pub(super) use review::Review;

use super::change::Change;
use super::index;
use super::verdict::Verdict;
use crate::base::cache::{self, Digest};
use crate::base::scheduler::lock;
use crate::base::stamp::Stamper;
use crate::base::{fs, home};
use crate::git::{Repository, Store};

/// Tables are held whole, so this many files at once bound the memory of any number of lanes.
const FILES_AT_ONCE: usize = 160_000;
/// What no board has used for this long is deleted.
const MAX_AGE: Duration = Duration::from_hours(30 * 24);
const LANES: &str = "lanes";

/// How a lane's files were checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Checked {
    /// Every byte was read.
    Full,
    /// Some of the answer rests on change times.
    Remembered,
}

/// A verdict that may rest on change times. It is for showing: nothing that certifies or deletes
/// takes one.
pub(crate) struct Recalled {
    verdict: Verdict,
    pub checked: Checked,
    /// While this stays the same, so does all of the lane's content.
    pub fingerprint: Option<Digest>,
}

impl Recalled {
    pub fn for_display(self) -> Verdict {
        self.verdict
    }
}

/// One repository's folder under `$SHEPHERD_HOME/memory`.
pub(crate) struct Memory {
    folder: PathBuf,
    /// Whether to believe nothing that is there, and only replace it.
    is_afresh: bool,
    files_held: Mutex<usize>,
    released: Condvar,
}

impl Memory {
    /// `None` if the folder would lie inside the repository or one of its `worktrees`.
    pub fn of(store: &Store, worktrees: &[&Path], is_afresh: bool) -> Option<Self> {
        let folder = store
            .context()
            .home()
            .ok()?
            .path()
            .join("memory")
            .join(home::short_hash(store.common_dir()));
        let is_outside = !worktrees
            .iter()
            .chain([&store.common_dir()])
            .any(|it| folder.starts_with(it));
        is_outside.then(|| Self {
            folder,
            is_afresh,
            files_held: Mutex::new(0),
            released: Condvar::new(),
        })
    }

    /// `store`, with the answers that earlier boards got from it.
    pub fn attach_to(&self, store: &Store) -> Store {
        store.remembering(self.folder.join("answers"), self.is_afresh)
    }

    /// Deletes the memory of all lanes but `worktrees`, and that of repositories long unseen. What
    /// cannot be deleted now is tried again the next time.
    pub fn tidy(&self, worktrees: &[&Path]) {
        let is_older = |path: &Path, age| {
            let modified = path.metadata().and_then(|it| it.modified());
            modified.is_ok_and(|it| it.elapsed().is_ok_and(|it| it > age))
        };
        let children = |folder: &Path| fs::children(folder).unwrap_or_default();
        let _ = std::fs::File::open(&self.folder)
            .and_then(|it| it.set_modified(std::time::SystemTime::now()));
        let wanted: HashSet<_> = worktrees.iter().map(|it| self.lane_folder(it)).collect();
        let (lanes, mut gone): (Vec<_>, Vec<_>) = children(&self.folder.join(LANES))
            .into_iter()
            .partition(|it| wanted.contains(it));
        gone.extend(
            self.folder
                .parent()
                .into_iter()
                .flat_map(children)
                .filter(|it| is_older(it, MAX_AGE)),
        );
        gone.iter()
            .for_each(|folder| drop(std::fs::remove_dir_all(folder)));
        // A board that is killed leaves its draft behind.
        let files = lanes
            .iter()
            .chain([&self.folder])
            .flat_map(|it| children(it));
        let is_draft = |it: &PathBuf| {
            it.file_name()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
        };
        let drafts = files.filter(|it| is_draft(it) && is_older(it, Duration::from_hours(1)));
        drafts.for_each(|draft| drop(std::fs::remove_file(draft)));
    }

    pub fn forget(&self, worktree: &Path) {
        let _ = std::fs::remove_dir_all(self.lane_folder(worktree));
    }

    /// Waits until there is room for the lane's table.
    pub(super) fn visit(&self, lane: &Repository) -> Visit<'_> {
        let files = index::expected_files(lane);
        let is_crowded = |held: &mut usize| *held > 0 && *held + files > FILES_AT_ONCE;
        let held = self.released.wait_while(lock(&self.files_held), is_crowded);
        *held.unwrap_or_else(std::sync::PoisonError::into_inner) += files;
        Visit {
            memory: self,
            folder: self.lane_folder(lane.top()),
            files,
            has_relied: AtomicBool::new(false),
            state: OnceLock::new(),
        }
    }

    fn lane_folder(&self, worktree: &Path) -> PathBuf {
        self.folder.join(LANES).join(home::short_hash(worktree))
    }
}

/// One inspection of a lane and its submodules.
pub(super) struct Visit<'a> {
    memory: &'a Memory,
    folder: PathBuf,
    files: usize,
    has_relied: AtomicBool,
    /// Sums up the lane's own setup, HEAD, index and attribute files.
    state: OnceLock<(Stamper, Digest)>,
}

impl Visit<'_> {
    /// `None` if nothing about `repo` can be remembered.
    pub fn review<'a>(&'a self, repo: &'a Repository, is_lane: bool) -> Option<Review<'a>> {
        let file = self.folder.join(home::short_hash(repo.top()));
        let notes = review::Notes {
            has_relied: &self.has_relied,
            state: is_lane.then_some(&self.state),
        };
        Review::begin(repo, file, self.memory.is_afresh, notes)
    }

    pub fn conclude(self, lane: &Repository, verdict: Verdict) -> Recalled {
        let fingerprint = self
            .state
            .get()
            .filter(|_| verdict.dirty().is_some())
            .and_then(|(stamper, state)| {
                let stamp = |it: &Change| {
                    let path = lane.top().join(&it.exact_path);
                    // A folder may be a submodule, whose commit no stamp covers.
                    let is_own = it.submodule.is_none() && !path.is_dir();
                    Some((
                        it.exact_path.clone(),
                        it.kind as u8,
                        stamper.stamp_path(&path).filter(|_| is_own)?,
                    ))
                };
                let changes = verdict
                    .changes()
                    .iter()
                    .filter(|it| !it.kind.is_operation());
                Some(cache::digest(&(
                    state,
                    changes.map(stamp).collect::<Option<Vec<_>>>()?,
                )))
            });
        let checked = if self.has_relied.load(Relaxed) {
            Checked::Remembered
        } else {
            Checked::Full
        };
        Recalled {
            verdict,
            checked,
            fingerprint,
        }
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        *lock(&self.memory.files_held) -= self.files;
        self.memory.released.notify_all();
    }
}
