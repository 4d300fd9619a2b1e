//! Finds the commits that only a lane, or one of its submodules, holds.

use std::collections::BTreeSet;
use std::path::Path;

use walkdir::WalkDir;

use super::refusal::{LFS_OBJECTS, Refusal, Submodule};
use crate::base::error::Result;
use crate::base::fs;
use crate::git::{Git, GitDir, Holders, Repository};
use crate::lane::holdings::{Holdings, Tracked};
use crate::lane::project::{Lane, Project};

pub(super) fn find(project: &Project, lane: &Lane, holdings: &Holdings) -> Result<Vec<Refusal>> {
    let (repo, git) = (&holdings.repo, holdings.repo.git());
    let common = GitDir {
        git,
        path: repo.common_dir(),
    };
    let others =
        (project.lanes.iter()).filter(|it| it.path() != lane.path() && !it.registration.prunable);
    // A branch holds its own commits.
    let detached = others.filter(|it| it.branch().is_none());
    let other_heads: Vec<_> = detached.filter_map(|it| it.registration.head).collect();
    let tips = common.not_held(&repo.tips_at_stake()?, Holders::Refs(&other_heads))?;
    // A tip that is already gone from the store cannot be lost again.
    let tips = tips.into_iter().filter(|tip| repo.tree_of(*tip).is_ok());
    let mut found = Vec::from_iter(tips.map(Refusal::UnsharedCommit));
    for doomed in doomed_repositories(project, repo, &holdings.tracked)? {
        found.extend(doomed.losses(git)?);
    }
    Ok(found)
}

impl Submodule {
    fn losses(&self, git: &Git) -> Result<Vec<Refusal>> {
        let mut found = Vec::new();
        if !fs::children(&self.git_dir.join("worktrees"))?.is_empty() {
            found.push(Refusal::SubmoduleWorktrees(self.clone()));
        }
        let own = GitDir {
            git,
            path: &self.git_dir,
        };
        let mut tips = own.not_held(&own.all_tips()?, Holders::Remotes)?;
        if let Some(path) = self.twin.as_deref().filter(|_| !tips.is_empty()) {
            let twin = GitDir { git, path };
            tips = twin.not_held(&tips, Holders::Refs(&Vec::from_iter(twin.worktree_tips()?)))?;
            // A push takes LFS content along, but a fetch into the twin does not.
            if !lfs_files(&self.git_dir)?.is_subset(&lfs_files(path)?) {
                found.push(Refusal::SubmoduleLfsContent {
                    submodule: self.clone(),
                    twin: path.to_owned(),
                });
            }
        }
        found.extend((tips.into_iter()).map(|tip| Refusal::SubmoduleCommit(self.clone(), tip)));
        Ok(found)
    }
}

fn lfs_files(git_dir: &Path) -> Result<BTreeSet<std::ffi::OsString>> {
    let folder = git_dir.join(LFS_OBJECTS);
    let walk = folder.exists().then(|| WalkDir::new(folder).min_depth(3));
    let names = walk.into_iter().flatten();
    names
        .map(|it| Ok(it.map_err(fs::unreadable)?.file_name().to_owned()))
        .collect()
}

/// Includes the submodules that were deinitialized or removed from the index.
fn doomed_repositories(
    project: &Project,
    repo: &Repository,
    tracked: &Tracked,
) -> Result<Vec<Submodule>> {
    let mut doomed = Vec::new();
    let mut roots = vec![repo.git_dir().to_owned()];
    for (folder, submodule) in &tracked.submodules {
        if submodule.git_dir().starts_with(repo.top()) {
            let twin = Repository::discover(repo.git(), &project.repository().join(folder)).ok();
            let twin = twin.filter(|it| {
                it.common_dir() != repo.common_dir() && !it.git_dir().starts_with(repo.top())
            });
            roots.push(submodule.git_dir().to_owned());
            doomed.push(Submodule {
                git_dir: submodule.git_dir().to_owned(),
                name: folder.clone(),
                twin: twin.map(|it| it.git_dir().to_owned()),
            });
        }
    }
    while let Some(root) = roots.pop() {
        if !fs::exists(&root.join("modules"))? {
            continue;
        }
        let mut walk = WalkDir::new(root.join("modules")).into_iter();
        while let Some(entry) = walk.next() {
            let git_dir = entry.map_err(fs::unreadable)?.into_path();
            if git_dir.join("HEAD").is_file() && git_dir.join("objects").is_dir() {
                walk.skip_current_dir();
                let checked_out = tracked
                    .submodules
                    .iter()
                    .find(|(_, it)| it.git_dir() == git_dir);
                let name = checked_out.map_or(git_dir.clone(), |(folder, _)| folder.clone());
                let twin = git_dir
                    .strip_prefix(repo.git_dir())
                    .ok()
                    .map(|it| repo.common_dir().join(it));
                roots.push(git_dir.clone());
                doomed.push(Submodule {
                    git_dir,
                    name,
                    twin: twin.filter(|it| it.join("HEAD").exists()),
                });
            }
        }
    }
    Ok(doomed)
}
