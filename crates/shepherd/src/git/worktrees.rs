//! The worktrees that a repository has registered.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Repository;
use super::listing::BadRecord;
use super::repository::read_link_file;
use crate::diagnostic::Result;
use crate::fs;
use crate::refname::FullRef;

/// Files in which an operation names the branches that it will move or return to.
const BRANCH_CLAIMS: [&str; 4] = [
    "rebase-merge/head-name",
    "rebase-merge/update-refs",
    "rebase-apply/head-name",
    "BISECT_START",
];

/// One entry of `git worktree list`. The main worktree comes first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Registration {
    /// Canonical, unless the folder is gone.
    pub path: PathBuf,
    pub branch: Option<FullRef>,
    pub bare: bool,
    pub prunable: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Attribute {
    Worktree(PathBuf),
    Branch(FullRef),
    Bare,
    Prunable,
    Other,
}

pub(super) fn parse_attribute(record: &[u8]) -> Result<Attribute, BadRecord> {
    let mut parts = record.splitn(2, |byte| *byte == b' ');
    Ok(match (parts.next(), parts.next()) {
        (Some(b"worktree"), Some(path)) => Attribute::Worktree(OsStr::from_bytes(path).into()),
        // Another worktree's odd branch name is no reason to give up on this one.
        (Some(b"branch"), Some(name)) => str::from_utf8(name)
            .ok()
            .and_then(|name| name.parse().ok())
            .map_or(Attribute::Other, Attribute::Branch),
        (Some(b"bare"), _) => Attribute::Bare,
        (Some(b"prunable"), _) => Attribute::Prunable,
        _ => Attribute::Other,
    })
}

impl Repository {
    pub fn registrations(&self) -> Result<Vec<Registration>> {
        let list = self.strict("worktree").args(["list", "--porcelain", "-z"]);
        let mut attributes = list.list(parse_attribute)?;
        let mut all: Vec<Registration> = Vec::new();
        while let Some(attribute) = attributes.pull()? {
            match (attribute, all.last_mut()) {
                (Attribute::Worktree(path), _) => all.push(Registration {
                    path: path.canonicalize().unwrap_or(path),
                    ..Registration::default()
                }),
                (Attribute::Branch(branch), Some(last)) => last.branch = Some(branch),
                (Attribute::Bare, Some(last)) => last.bare = true,
                (Attribute::Prunable, Some(last)) => last.prunable = true,
                _ => {}
            }
        }
        Ok(all)
    }

    /// The folder for which this linked worktree's Git directory was made, if the repository
    /// registers that directory at all.
    pub fn registered_path(&self) -> Result<Option<PathBuf>> {
        let admin_root = self.common_dir().join("worktrees").canonicalize().ok();
        if self.git_dir().parent() != admin_root.as_deref() {
            return Ok(None);
        }
        worktree_of(self.git_dir())
    }

    /// Other worktrees that are rebasing or bisecting `branch`. Git lists them as detached.
    pub fn other_worktrees_operating_on(&self, branch: &FullRef) -> Result<Vec<PathBuf>> {
        let names = [Some(branch.as_str()), branch.branch_name()];
        let is_branch = |line: &[u8]| names.iter().flatten().any(|name| name.as_bytes() == line);
        let mut git_dirs = fs::children(&self.common_dir().join("worktrees"))?;
        git_dirs.push(self.common_dir().to_owned());
        git_dirs.retain(|git_dir| git_dir.canonicalize().is_ok_and(|it| it != self.git_dir()));

        let mut worktrees = Vec::new();
        for git_dir in git_dirs {
            for claim in BRANCH_CLAIMS {
                let text = fs::read_small(&git_dir.join(claim))?.unwrap_or_default();
                if text.split(|byte| *byte == b'\n').any(is_branch) {
                    worktrees.push(worktree_of(&git_dir)?.unwrap_or(without_dot_git(&git_dir)));
                    break;
                }
            }
        }
        Ok(worktrees)
    }
}

/// Follows a linked worktree's Git directory back to its folder.
fn worktree_of(git_dir: &Path) -> Result<Option<PathBuf>> {
    Ok(read_link_file(&git_dir.join("gitdir"))?.map(|link| {
        let folder = without_dot_git(&link);
        folder.canonicalize().unwrap_or(folder)
    }))
}

fn without_dot_git(path: &Path) -> PathBuf {
    let parent = path.parent().filter(|_| path.ends_with(".git"));
    parent.unwrap_or(path).to_owned()
}
