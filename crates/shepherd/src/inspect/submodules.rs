//! Recurses into every gitlink. `git submodule` would skip some and die on others.

use super::change::ChangeKind;
use super::verdict::{Findings, Outcome};
use super::{Options, Snapshot, inspect_at_depth};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::git::{IndexEntry, Repository, advice};
use crate::{fs, parallel};

/// Far beyond real projects, and well within a thread's stack.
const MAX_DEPTH: usize = 32;

pub(super) struct SubmodulesClean(());

pub(super) fn check(
    parent: &Repository,
    gitlinks: &[IndexEntry],
    options: Options<'_>,
    depth: usize,
) -> Result<Outcome<SubmodulesClean>> {
    let inspect = |gitlink: &IndexEntry| {
        options.progress.advance(1);
        inspect_one(parent, gitlink, options, depth + 1)
            .unwrap_or_else(|doubt| doubt.at(&gitlink.path).into())
    };
    let mut found = Findings::default();
    for more in parallel::map(gitlinks, inspect) {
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
    options: Options<'_>,
    depth: usize,
) -> Result<Findings> {
    if depth > MAX_DEPTH {
        let message = format!("submodules are nested more than {MAX_DEPTH} deep");
        return Err(Diagnostic::new(Code::TooLarge, message));
    }
    let repo = open(parent, &gitlink.path)?;
    let start = Snapshot::take(&repo)?;
    let Some(commit) = start.head.commit() else {
        return Err(unavailable(
            parent,
            &gitlink.path,
            "has no commit checked out",
        ));
    };
    let verdict = inspect_at_depth(&repo, &start, options, depth);
    let mut found = verdict.into_findings().under(&gitlink.path);
    if commit != gitlink.object.id {
        found.change(&gitlink.path, ChangeKind::SubmoduleCommit);
    }
    Ok(found)
}

/// Opens the repository whose top level is exactly the folder at `path`.
fn open(parent: &Repository, path: &str) -> Result<Repository> {
    let folder = parent.top().join(path);
    if !fs::exists(&folder.join(".git"))? {
        return Err(unavailable(parent, path, "is not checked out"));
    }
    if fs::canonical(&folder)? != folder {
        let message = "the submodule's folder, or one above it, is a symlink";
        return Err(Diagnostic::new(Code::UnexpectedFileType, message));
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

fn unavailable(parent: &Repository, path: &str, problem: &str) -> Diagnostic {
    let message = format!("the submodule {problem}");
    let command = match parent.top().join(".gitmodules").exists() {
        true => advice::init_submodule(parent.top(), path),
        false => advice::show_recent_changes_to(parent.top(), path),
    };
    Diagnostic::new(Code::SubmoduleUnavailable, message).try_running(command)
}
