//! Recurses into every gitlink. `git submodule` would skip some and die on others.

use walkdir::WalkDir;

use super::change::ChangeKind;
use super::findings::{Findings, Outcome};
use super::steady::Baseline;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::text::ShellCommand;
use crate::git::{IndexEntry, IndexFlag, Repository, advice};

/// Far beyond real projects, and well within a thread's stack.
const MAX_DEPTH: usize = 32;

pub(super) struct SubmodulesClean(());

/// Inspects one submodule, and those below it.
type Descend<'a> = &'a (dyn Fn(&Repository, &Baseline) -> Findings + Sync);

pub(super) fn check(
    parent: &Repository,
    gitlinks: &[IndexEntry],
    depth: usize,
    descend: Descend<'_>,
) -> Result<Outcome<SubmodulesClean>> {
    let inspect = |gitlink: &IndexEntry| {
        parent.context().progress().advance(1);
        inspect_one(parent, gitlink, depth, descend)
            .unwrap_or_else(|doubt| doubt.at(&gitlink.path).into())
    };
    let mut found = Findings::default();
    for more in parent.context().scheduler().map(gitlinks, inspect) {
        found.absorb(more);
    }
    // Past a deadline every remaining submodule fails alike, and one of them says it all.
    match found.doubts.iter().find(|doubt| doubt.is_cancellation()) {
        Some(stop) => Err(stop.clone()),
        None => Ok(found.or_prove(SubmodulesClean(()))),
    }
}

fn inspect_one(
    parent: &Repository,
    gitlink: &IndexEntry,
    depth: usize,
    descend: Descend<'_>,
) -> Result<Findings> {
    if depth > MAX_DEPTH {
        let message = format!("submodules are nested more than {MAX_DEPTH} deep");
        return Err(Error::new(Code::TooLarge, message));
    }
    if !parent.is_strict() && !fs::exists(&parent.top().join(&gitlink.path).join(".git"))? {
        return not_checked_out(parent, gitlink);
    }
    let repo = open(parent, &gitlink.path)?;
    let start = Baseline::take(&repo)?;
    let Some(commit) = start.head.commit() else {
        return Err(unavailable(
            parent,
            &gitlink.path,
            "has no commit checked out",
        ));
    };
    let mut found = descend(&repo, &start).under(&gitlink.path);
    if commit != gitlink.object.id {
        found.change(&gitlink.path, ChangeKind::SubmoduleCommit);
    }
    Ok(found)
}

/// A submodule that was never initialized is an empty folder, and Git looks at nothing in there.
fn not_checked_out(parent: &Repository, gitlink: &IndexEntry) -> Result<Findings> {
    let (folder, mut found) = (parent.top().join(&gitlink.path), Findings::default());
    match fs::look(&folder)? {
        None if gitlink.flag == Some(IndexFlag::SkipWorktree) => {}
        None => found.change(&gitlink.path, ChangeKind::Deleted),
        Some(other) if !other.is_dir() => found.change(&gitlink.path, ChangeKind::TypeChanged),
        Some(_) => {
            for entry in WalkDir::new(&folder) {
                if !entry.map_err(fs::unreadable)?.file_type().is_dir() {
                    let message = "the submodule is not checked out, yet its folder holds files, \
                                   which Git ignores; move them away";
                    return Err(Error::new(Code::SubmoduleUnavailable, message)
                        .try_running(ShellCommand::new("ls").arg("-lAR").arg(&folder)));
                }
            }
        }
    }
    Ok(found)
}

/// Opens the repository whose top level is exactly the folder at `path`.
fn open(parent: &Repository, path: &GitPath) -> Result<Repository> {
    let folder = parent.top().join(path);
    if !fs::exists(&folder.join(".git"))? {
        return Err(unavailable(parent, path, "is not checked out"));
    }
    if fs::canonical(&folder)? != folder {
        let message = "the submodule's folder, or one above it, is a symlink";
        return Err(Error::new(Code::UnexpectedFileType, message));
    }
    match Repository::discover(parent.git(), &folder) {
        Ok(repo) if repo.top() == folder => Ok(repo),
        Ok(other) => {
            let problem = format!("leads Git to {} instead", other.top().display());
            let location = advice::show_location(&folder);
            Err(unavailable(parent, path, &problem).try_running(location))
        }
        Err(problem) if problem.code == Code::NotAWorktree => {
            let problem = format!("cannot be opened: {}", problem.message);
            Err(unavailable(parent, path, &problem))
        }
        Err(problem) => Err(problem),
    }
}

fn unavailable(parent: &Repository, path: &GitPath, problem: &str) -> Error {
    let message = format!("the submodule {problem}");
    let command = match parent.top().join(".gitmodules").exists() {
        true => advice::init_submodule(parent.top(), path),
        false => advice::show_recent_changes_to(parent.top(), path),
    };
    Error::new(Code::SubmoduleUnavailable, message).try_running(command)
}
