//! Finds the commits that only a lane, or one of its submodules, holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::tracked::Tracked;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::text::ShellCommand;
use crate::git::{Git, GitDir, Holders, Repository, advice};
use crate::lane::project::Project;

const LFS_OBJECTS: &str = "lfs/objects";

pub(super) fn find(project: &Project, repo: &Repository, tracked: &Tracked) -> Result<Vec<Error>> {
    let git = repo.git();
    let (own, common) = (
        GitDir {
            git,
            path: repo.git_dir(),
        },
        GitDir {
            git,
            path: repo.common_dir(),
        },
    );
    let others = project
        .lanes
        .iter()
        .filter(|it| it.path() != repo.top() && !it.registration.prunable);
    let other_heads: Vec<_> = others.filter_map(|it| it.registration.head).collect();
    // What a branch was before a rebase is in that branch's reflog. A detached HEAD is in none.
    let tips =
        &own.worktree_tips()? | &common.not_held(&own.tips_before_rebases()?, Holders::Reflogs)?;

    let mut found = Vec::new();
    // A tip that is already gone from the store cannot be lost again.
    for tip in common
        .not_held(&tips, Holders::Refs(&other_heads))?
        .into_iter()
        .filter(|tip| repo.tree_of(*tip).is_ok())
    {
        let problem = Error::new(
            Code::UnsharedCommit,
            format!("only this worktree holds the commit {tip}"),
        );
        found.push(problem.try_running(advice::keep_on_branch(project.repository(), tip)));
    }
    for doomed in doomed_repositories(project, repo, tracked)? {
        found.extend(
            doomed
                .losses(git)?
                .into_iter()
                .map(|it| it.at(&doomed.name)),
        );
    }
    Ok(found)
}

/// A submodule's Git directory that would be deleted with the lane.
struct Doomed {
    git_dir: PathBuf,
    /// The submodule's folder if it is checked out, and otherwise the Git directory.
    name: PathBuf,
    /// The Git directory of the main worktree's clone of the same submodule.
    twin: Option<PathBuf>,
}

impl Doomed {
    fn losses(&self, git: &Git) -> Result<Vec<Error>> {
        let mut found = Vec::new();
        if !fs::children(&self.git_dir.join("worktrees"))?.is_empty() {
            let problem = Error::new(
                Code::InUse,
                "the submodule has linked worktrees, which need its Git directory",
            );
            found.push(problem.try_running(advice::list_worktrees(&self.git_dir)));
        }
        let own = GitDir {
            git,
            path: &self.git_dir,
        };
        let mut tips = own.not_held(&own.all_tips()?, Holders::Remotes)?;
        if let Some(path) = self.twin.as_deref().filter(|_| !tips.is_empty()) {
            let twin = GitDir { git, path };
            tips = twin.not_held(&tips, Holders::Refs(&Vec::from_iter(twin.worktree_tips()?)))?;
            found.extend(self.lfs_content_missing_from(path)?);
        }
        found.extend(tips.into_iter().map(|tip| {
            let save = match &self.twin {
                Some(twin) => advice::fetch_to_branch(twin, &self.git_dir, tip),
                None => advice::push_to_branch(&self.git_dir, tip),
            };
            Error::new(
                Code::UnsharedCommit,
                format!("only this submodule holds the commit {tip}"),
            )
            .try_running(save)
        }));
        Ok(found)
    }

    /// A push takes LFS content along, but a fetch into the twin does not.
    fn lfs_content_missing_from(&self, twin: &Path) -> Result<Option<Error>> {
        let files = |git_dir: &Path| -> Result<BTreeSet<_>> {
            let walk = git_dir
                .join(LFS_OBJECTS)
                .exists()
                .then(|| WalkDir::new(git_dir.join(LFS_OBJECTS)).min_depth(3));
            walk.into_iter()
                .flatten()
                .map(|it| Ok(it.map_err(fs::unreadable)?.file_name().to_owned()))
                .collect()
        };
        Ok((!files(&self.git_dir)?.is_subset(&files(twin)?)).then(|| {
            let copy = ShellCommand::new("cp").arg("-R").arg(self.git_dir.join(LFS_OBJECTS)).arg(twin.join("lfs"));
            Error::new(Code::OnlyCopy, "the submodule has unpushed commits, and LFS content that the main worktree's lacks")
                .try_running(ShellCommand::new("mkdir").arg("-p").arg(twin.join("lfs")).and_then(copy))
        }))
    }
}

/// That includes submodules that were deinitialized or removed from the index.
fn doomed_repositories(
    project: &Project,
    repo: &Repository,
    tracked: &Tracked,
) -> Result<Vec<Doomed>> {
    let mut doomed = Vec::new();
    let mut roots = vec![repo.git_dir().to_owned()];
    for (folder, submodule) in &tracked.submodules {
        if submodule.git_dir().starts_with(repo.top()) {
            let twin = Repository::discover(repo.git(), &project.repository().join(folder)).ok();
            let twin = twin.filter(|it| {
                it.common_dir() != repo.common_dir() && !it.git_dir().starts_with(repo.top())
            });
            roots.push(submodule.git_dir().to_owned());
            doomed.push(Doomed {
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
                doomed.push(Doomed {
                    git_dir,
                    name,
                    twin: twin.filter(|it| it.join("HEAD").exists()),
                });
            }
        }
    }
    Ok(doomed)
}
