//! Lanes whose links with their repository broke, because one of the two was moved.

use std::path::{Path, PathBuf};

use super::{Lane, Project};
use crate::base::error::{Code, Error, Result};
use crate::git::{advice, git_link_of};

/// Where a lane that was registered at `old` is now, if it moved together with its repository.
pub(super) fn find(old: &Path, common_dir: &Path) -> Option<PathBuf> {
    let has_moved_along = |folder: &PathBuf| {
        let link = dead_link(folder);
        let old_common_dir = link.as_deref().and_then(|it| it.ancestors().nth(2));
        old_common_dir.is_some_and(|it| {
            pathdiff::diff_paths(old, it) == pathdiff::diff_paths(folder, common_dir)
        })
    };
    let tails = || (old.ancestors().skip(1)).filter_map(|it| old.strip_prefix(it).ok());
    (common_dir.ancestors())
        .flat_map(|root| tails().map(|tail| root.join(tail)))
        .find(has_moved_along)
}

fn dead_link(folder: &Path) -> Option<PathBuf> {
    git_link_of(folder).filter(|it| matches!(it.try_exists(), Ok(false)))
}

impl Project {
    /// Fails if the lane's `.git` leads nowhere.
    pub(super) fn check_linked(&self, lane: &Lane) -> Result<()> {
        let (repository, folder) = (self.repository(), lane.path());
        if lane.is_main || dead_link(folder).is_none() {
            return Ok(());
        }
        let repair = match lane.has_moved {
            true => advice::repair_moved_worktree(repository, folder),
            false => advice::repair_worktree(repository),
        };
        let message = "still looks for the repository in its old place";
        Err(Error::new(Code::NotAWorktree, message)
            .at(folder)
            .try_running(repair))
    }
}
