//! Lanes whose links with their repository broke, because one of the two was moved or deleted.

use std::path::{Path, PathBuf};

use super::{Lane, Project};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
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
    /// Fails if the lane's folder is gone, or if its `.git` leads nowhere.
    pub(super) fn check_linked(&self, lane: &Lane) -> Result<()> {
        let (repository, folder) = (self.repository(), lane.path());
        let (message, command) = if lane.is_main {
            return Ok(());
        } else if dead_link(folder).is_some() {
            let repair = match lane.has_moved {
                true => advice::repair_moved_worktree(repository, folder),
                false => advice::repair_worktree(repository),
            };
            ("still looks for the repository in its old place", repair)
        } else if !lane.registration.prunable || fs::exists(folder)? {
            return Ok(());
        } else if let Some(git_dir) = self
            .store
            .git_dir_with_staged_work(folder, lane.registration.head)
        {
            (
                "the folder is gone, and work is staged; if it moved, run `git worktree repair` there",
                advice::show_staged(&git_dir),
            )
        } else {
            let forget = advice::forget_worktree(repository, folder);
            let command = match lane.registration.head.filter(|_| lane.branch().is_none()) {
                Some(detached) => advice::keep_on_branch(repository, detached).and_then(forget),
                None => forget,
            };
            (
                "the folder is gone; if it moved, run `git worktree repair` there",
                command,
            )
        };
        Err(Error::new(Code::NotAWorktree, message)
            .at(folder)
            .try_running(command))
    }
}
