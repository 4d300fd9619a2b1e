//! Finds whether a reflog that is about to go is the last way back to some commit.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::git::{GitDir, Holders, Repository};

/// Whether only the worktree's reflog has some commit, as after an amend on a detached HEAD.
pub(crate) fn worktree_has_last_trace(repo: &Repository) -> Result<bool> {
    let unreferenced = unreferenced(repo, None)?;
    Ok(!(common(repo).not_held(&unreferenced, Holders::Reflogs)?).is_empty())
}

/// Whether deleting the branch would forget a commit that was amended, reset or rebased away.
pub(crate) fn branch_has_last_trace(repo: &Repository, branch: &FullRef) -> Result<bool> {
    Ok(!unreferenced(repo, Some(branch))?.is_empty())
}

fn unreferenced(repo: &Repository, branch: Option<&FullRef>) -> Result<BTreeSet<ObjectId>> {
    let past = repo.reflog(branch)?.into_iter().map(|it| it.commit);
    let head = Vec::from_iter(repo.head()?.commit());
    common(repo).not_held(&past.collect(), Holders::Refs(&head))
}

fn common(repo: &Repository) -> GitDir<'_> {
    GitDir {
        git: repo.git(),
        path: repo.common_dir(),
    }
}
