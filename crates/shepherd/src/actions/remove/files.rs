//! Finds the files that exist nowhere else.
//!
//! It walks the folder itself, so that a file is safe only for a reason, and never because Git did
//! not mention it.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::caches::Caches;
use super::tracked::Tracked;
use crate::base::error::Result;
use crate::base::fs::{self, unreadable};
use crate::base::git_path::GitPath;
use crate::git::Repository;
use crate::inspect::{Change, ChangeKind};

/// Why a file, or a whole nested repository, would be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loss {
    /// Git would call it a change.
    Work,
    Ignored,
    /// A clean filter drops part of it, so no commit can hold it.
    Filtered,
}

pub(super) struct Survey<'a> {
    pub repo: &'a Repository,
    pub tracked: &'a Tracked,
    pub changes: &'a [Change],
    /// The main worktree.
    pub main: Option<&'a Path>,
    pub caches: &'a Caches,
}

impl Survey<'_> {
    /// By path relative to the lane.
    pub fn losses(&self) -> Result<BTreeMap<PathBuf, Loss>> {
        let mut losses = self.untracked_losses()?;
        losses.extend(self.filtered_losses()?);
        for changes in self.changes.chunk_by(|a, b| a.path == b.path) {
            let path = changes[0].exact_path.as_path();
            // Behind a symlink, a deleted file may only seem to be there.
            let is_deleted = changes.iter().any(|it| it.kind == ChangeKind::Deleted);
            if self.tracked.entries.contains_key(path)
                && !is_deleted
                && fs::look(&self.repo.top().join(path))?.is_some_and(|it| !it.is_dir())
            {
                losses.insert(path.to_owned(), Loss::Work);
            }
        }
        Ok(losses)
    }

    fn untracked_losses(&self) -> Result<BTreeMap<PathBuf, Loss>> {
        let top = self.repo.top();
        let untracked = self.changes.iter().filter(|it| it.kind.is_untracked());
        let not_ignored: HashSet<_> = untracked
            .flat_map(|it| it.exact_path.as_path().ancestors())
            .collect();

        let mut losses = BTreeMap::new();
        let mut walk = WalkDir::new(top).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            self.repo.cancel().check()?;
            let entry = entry.map_err(unreadable)?;
            let path = entry.path().strip_prefix(top).unwrap_or(entry.path());
            let is_folder = entry.file_type().is_dir();
            let is_tracked = match is_folder {
                true => self.tracked.folders.contains(path),
                false => self.tracked.entries.contains_key(path),
            };
            if is_tracked {
                continue;
            }
            let is_ignored = !not_ignored.contains(path);
            let is_repository =
                is_folder && (entry.file_name() == ".git" || entry.path().join(".git").exists());
            let is_safe =
                self.is_known_git_dir(path) || self.caches.covers(top, path, is_folder, is_ignored);
            if is_folder && (is_safe || is_repository) {
                walk.skip_current_dir();
            }
            // A symlink, a socket or a FIFO holds no data. A repository is of use only whole.
            if !is_safe
                && (is_repository || entry.file_type().is_file())
                && !self.is_in_main(path)?
            {
                losses.insert(
                    path.to_owned(),
                    if is_ignored {
                        Loss::Ignored
                    } else {
                        Loss::Work
                    },
                );
            }
        }
        Ok(losses)
    }

    /// The commits in these are checked on their own.
    fn is_known_git_dir(&self, path: &Path) -> bool {
        let is_top =
            |folder: &Path| folder == Path::new("") || self.tracked.submodules.contains_key(folder);
        path.ends_with(".git") && path.parent().is_some_and(is_top)
    }

    /// Whether the main worktree has the same bytes for each file at or below `path`.
    fn is_in_main(&self, path: &Path) -> Result<bool> {
        let (Some(main), top) = (self.main, self.repo.top()) else {
            return Ok(false);
        };
        for entry in WalkDir::new(top.join(path)) {
            let entry = entry.map_err(unreadable)?;
            let twin = main.join(entry.path().strip_prefix(top).unwrap_or(path));
            // A link from there into this lane is no second copy.
            let is_copy = twin.canonicalize().is_ok_and(|it| !it.starts_with(top));
            if entry.file_type().is_file()
                && !(is_copy && fs::have_same_bytes(entry.path(), &twin)?)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn filtered_losses(&self) -> Result<Vec<(PathBuf, Loss)>> {
        let mut losses = Vec::new();
        for (folder, repo) in self.tracked.repositories(self.repo) {
            let paths = Vec::from_iter(repo.filtered_paths()?);
            let differs = |path: &GitPath| -> Result<bool> {
                let object = self
                    .tracked
                    .entries
                    .get(&folder.join(path))
                    .filter(|it| it.mode.is_file());
                let file = repo.top().join(path);
                match object.filter(|_| file.is_file()) {
                    Some(object) => repo.read_checked_out(object.id, path, |fresh| {
                        Ok(!fs::streams_match(File::open(&file)?, fresh)?)
                    }),
                    None => Ok(false),
                }
            };
            for (path, differs) in
                std::iter::zip(&paths, repo.context().scheduler().map(&paths, differs))
            {
                if differs.map_err(|problem| problem.at(folder.join(path)))?
                    && !self.is_in_main(&folder.join(path))?
                {
                    losses.push((folder.join(path), Loss::Filtered));
                }
            }
        }
        Ok(losses)
    }
}
