//! Checks that a worktree is the one that was recorded: its place, its branch and its base.

use std::path::{Path, PathBuf};

use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::{ShellCommand, display_path};
use crate::git::{Ancestry, Claim, Head, Registration, Repository, Store, advice};

/// Git must take exactly this canonical folder for its top level.
pub(crate) fn check_top_level(repo: &Repository, folder: &Path) -> Result<()> {
    if repo.top() == folder {
        return Ok(());
    }
    let message = format!("is not a top level; Git's is {}", repo.top().display());
    let problem = Error::new(Code::NotTopLevel, message).at(folder);
    Err(problem.try_running(advice::show_location(folder)))
}

/// The repository must register this folder, and the folder must use that registration's Git
/// directory. Otherwise its index and HEAD may be another worktree's.
pub(crate) fn check_registered(repo: &Repository, all: &[Registration]) -> Result<()> {
    let list = advice::list_worktrees(repo.top());
    let (message, command) = match owner_of_git_dir(repo, all)? {
        Some(owner) if owner == repo.top() => return Ok(()),
        Some(owner) if owner.exists() => {
            let owner = display_path(&owner);
            (
                format!("uses the Git directory of {owner}, as a copy would"),
                list,
            )
        }
        Some(owner) => (
            format!("is still registered at {}", display_path(&owner)),
            advice::repair_worktree(repo.top()),
        ),
        None => {
            let git_dir = repo.git_dir().display();
            (
                format!("uses {git_dir}, which is not registered for it"),
                list,
            )
        }
    };
    let problem = Error::new(Code::NotRegistered, message);
    Err(problem.at(repo.top()).try_running(command))
}

/// The worktree that `repo`'s Git directory is registered for.
fn owner_of_git_dir(repo: &Repository, all: &[Registration]) -> Result<Option<PathBuf>> {
    let Some((main, linked)) = all.split_first() else {
        return Ok(None);
    };
    if repo.is_linked() {
        return repo.registered_path();
    }
    Ok(if linked.iter().any(|it| it.path == repo.top()) {
        // A linked worktree's folder, with the main one's Git directory.
        None
    } else if main.path == repo.common_dir() {
        // Under `--separate-git-dir`, and in a submodule, Git lists the Git directory instead.
        Some(repo.top().to_owned())
    } else {
        Some(main.path.clone())
    })
}

/// `expected` must be canonical.
pub(crate) fn check_common_dir(repo: &Repository, expected: &Path) -> Result<()> {
    if repo.common_dir() == expected {
        return Ok(());
    }
    let (actual, expected) = (repo.common_dir().display(), display_path(expected));
    let message = format!("the common directory is {actual}, not {expected}");
    Err(Error::new(Code::CommonDirMismatch, message).try_running(advice::show_location(repo.top())))
}

pub(crate) fn check_root(repo: &Repository, root: &Path) -> Result<()> {
    let project = Store::discover(repo.git(), root)?;
    let common_dir = project.common_dir();
    if common_dir == repo.common_dir() {
        return Ok(());
    }
    let (theirs, ours) = (common_dir.display(), repo.common_dir().display());
    let message = format!("the root belongs to {theirs}, but the lane to {ours}");
    let problem = Error::new(Code::RootMismatch, message).at(root);
    Err(problem.try_running(advice::show_location(root)))
}

pub(crate) fn check_branch(repo: &Repository, head: &Head, expected: &FullRef) -> Result<()> {
    let message = match head.branch() {
        Some(branch) if branch == expected => return Ok(()),
        Some(branch) => format!("the lane is on {branch}, not {expected}"),
        None => format!("HEAD is detached, not on {expected}"),
    };
    Err(Error::new(Code::BranchMismatch, message).try_running(advice::status(repo.top())))
}

/// No other worktree may have `branch` checked out, or be about to move it.
pub(crate) fn check_branch_unshared(
    repo: &Repository,
    all: &[Registration],
    claims: &[Claim],
    branch: &FullRef,
) -> Result<()> {
    let is_this = |position: usize, it: &Registration| match repo.is_linked() {
        true => it.path == repo.top(),
        false => position == 0,
    };
    let holder = (all.iter().enumerate())
        .find(|(position, it)| it.branch.as_ref() == Some(branch) && !is_this(*position, it));
    let (path, message) = match holder {
        Some((_, other)) => (other.path.clone(), format!("has {branch} checked out")),
        None => match claims
            .iter()
            .find(|it| it.branch == *branch && it.git_dir != repo.git_dir())
        {
            Some(claim) => (
                claim.worktree.clone(),
                format!("is rebasing or bisecting {branch}"),
            ),
            None => return Ok(()),
        },
    };
    let problem = Error::new(Code::BranchShared, format!("this other worktree {message}"));
    Err(problem
        .at(path)
        .try_running(advice::list_worktrees(repo.top())))
}

/// HEAD must be a commit, and the pinned one if there is a pin.
pub(crate) fn check_head(repo: &Repository, head: &Head, pin: Option<ObjectId>) -> Result<()> {
    let (message, command): (String, ShellCommand) = match (head.commit(), pin) {
        (None, _) => ("HEAD has no commit".into(), advice::status(repo.top())),
        (Some(actual), Some(pin)) if actual != pin => (
            format!("HEAD is {actual}, not {pin}"),
            advice::show_recent(repo.top(), actual),
        ),
        _ => return Ok(()),
    };
    Err(Error::new(Code::HeadMismatch, message).try_running(command))
}

/// What the base ref names now.
pub(crate) fn resolve_base(repo: &Repository, base_ref: &FullRef) -> Result<ObjectId> {
    repo.resolve(base_ref)?.ok_or_else(|| {
        Error::new(Code::BaseMissing, format!("{base_ref} does not exist"))
            .try_running(advice::find_ref(repo.top(), base_ref))
    })
}

pub(crate) fn check_base_unmoved(
    repo: &Repository,
    base_ref: &FullRef,
    actual: ObjectId,
    expected: ObjectId,
) -> Result<()> {
    if actual == expected {
        return Ok(());
    }
    let message = format!("{base_ref} is at {actual}, not {expected}");
    Err(Error::new(Code::BaseMoved, message).try_running(advice::show_recent(repo.top(), actual)))
}

pub(crate) fn check_ancestry(repo: &Repository, base: ObjectId, head: ObjectId) -> Result<()> {
    let absent = |problem: Error| match repo.tree_of(base) {
        Err(lookup) if !lookup.is_cancellation() => Error::new(
            Code::AncestryUnproven,
            format!("this repository has no commit {base}"),
        ),
        _ => problem,
    };
    match repo.ancestry(base, head).map_err(absent)? {
        Ancestry::Proven => Ok(()),
        Ancestry::Disproven => {
            let message = format!("the base {base} is not an ancestor of HEAD");
            let problem = Error::new(Code::BaseNotAncestor, message);
            Err(problem.try_running(advice::compare(repo.top(), base, head)))
        }
        Ancestry::Unproven => {
            let message =
                format!("the history is too shallow to prove that HEAD descends from {base}");
            let problem = Error::new(Code::AncestryUnproven, message);
            Err(problem.try_running(advice::unshallow(repo.top())))
        }
    }
}
