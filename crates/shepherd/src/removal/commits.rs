//! Finds the commits that only a lane, or one of its submodules, holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::tracked::Tracked;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fs;
use crate::git::{GitDir, Holders, Repository, advice};
use crate::object_id::ObjectId;
use crate::project::Project;

pub(super) fn find(
    project: &Project,
    repo: &Repository,
    tracked: &Tracked,
) -> Result<Vec<Diagnostic>> {
    let git = repo.git();
    let others = project
        .lanes
        .iter()
        .filter(|it| it.path() != repo.top() && !it.registration.prunable);
    let other_heads: Vec<_> = others.filter_map(|it| it.registration.head).collect();
    let tips = GitDir {
        git,
        path: repo.git_dir(),
    }
    .worktree_tips()?;
    let orphans = GitDir {
        git,
        path: repo.common_dir(),
    }
    .not_held(&tips, Holders::Refs(&other_heads))?;

    let mut found = Vec::new();
    // A tip that is already gone from the store cannot be lost again.
    for tip in orphans.into_iter().filter(|tip| repo.tree_of(*tip).is_ok()) {
        let problem = Diagnostic::new(
            Code::UnsharedCommit,
            format!("only this worktree holds the commit {tip}"),
        );
        found.push(problem.try_running(advice::keep_on_branch(project.repository(), tip)));
    }
    for (git_dir, name, twin) in doomed_repositories(project, repo, tracked)? {
        let twin = twin.filter(|it| it.join("HEAD").exists());
        for tip in unshared(repo, &git_dir, twin.as_deref())? {
            let save = match &twin {
                Some(twin) => advice::fetch_to_branch(twin, &git_dir, tip),
                None => advice::push_to_branch(&git_dir, tip),
            };
            let message = format!("only this submodule holds the commit {tip}");
            found.push(
                Diagnostic::new(Code::UnsharedCommit, message)
                    .at(&name)
                    .try_running(save),
            );
        }
    }
    Ok(found)
}

/// Tips that neither a remote nor the main worktree's clone of the same submodule is known to have.
fn unshared(lane: &Repository, git_dir: &Path, twin: Option<&Path>) -> Result<BTreeSet<ObjectId>> {
    let git = lane.git();
    let doomed = GitDir { git, path: git_dir };
    let tips = doomed.not_held(&doomed.all_tips()?, Holders::Remotes)?;
    match twin
        .filter(|_| !tips.is_empty())
        .map(|path| GitDir { git, path })
    {
        Some(twin) => twin.not_held(&tips, Holders::Refs(&Vec::from_iter(twin.worktree_tips()?))),
        None => Ok(tips),
    }
}

/// Each Git directory that would be deleted, what to call it, and where its twin would be. That
/// includes submodules that were deinitialized or removed from the index.
fn doomed_repositories(
    project: &Project,
    repo: &Repository,
    tracked: &Tracked,
) -> Result<Vec<(PathBuf, PathBuf, Option<PathBuf>)>> {
    let mut doomed = Vec::new();
    let mut roots = vec![repo.git_dir().to_owned()];
    for (folder, submodule) in &tracked.submodules {
        if submodule.git_dir().starts_with(repo.top()) {
            let twin = Repository::discover(repo.git(), &project.repository().join(folder)).ok();
            let twin = twin.filter(|it| {
                it.common_dir() != repo.common_dir() && !it.git_dir().starts_with(repo.top())
            });
            doomed.push((
                submodule.git_dir().to_owned(),
                folder.clone(),
                twin.map(|it| it.git_dir().to_owned()),
            ));
            roots.push(submodule.git_dir().to_owned());
        }
    }
    while let Some(root) = roots.pop() {
        if !fs::exists(&root.join("modules"))? {
            continue;
        }
        let mut walk = WalkDir::new(root.join("modules")).into_iter();
        while let Some(entry) = walk.next() {
            let path = entry.map_err(fs::unreadable)?.into_path();
            if path.join("HEAD").is_file() && path.join("objects").is_dir() {
                walk.skip_current_dir();
                let checked_out = tracked
                    .submodules
                    .iter()
                    .find(|(_, it)| it.git_dir() == path);
                let name = checked_out.map_or(path.clone(), |(folder, _)| folder.clone());
                let twin = path
                    .strip_prefix(repo.git_dir())
                    .ok()
                    .map(|it| repo.common_dir().join(it));
                doomed.push((path.clone(), name, twin));
                roots.push(path);
            }
        }
    }
    Ok(doomed)
}
