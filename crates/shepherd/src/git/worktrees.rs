//! The worktrees that a repository has registered.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::listing::Malformed;
use super::{Repository, Store};
use crate::base::error::Result;
use crate::base::fs;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::ShellCommand;

/// Files in which an operation names the branches that the operation will move or return to.
const BRANCH_CLAIMS: [&str; 4] = [
    "rebase-merge/head-name",
    "rebase-apply/head-name",
    "BISECT_START",
    "rebase-merge/update-refs",
];

/// One entry of `git worktree list`. The main worktree comes first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Registration {
    /// Canonical, unless the folder is gone.
    pub path: PathBuf,
    pub branch: Option<FullRef>,
    pub head: Option<ObjectId>,
    pub bare: bool,
    pub prunable: bool,
    /// The reason for its lock, which may be empty.
    pub lock: Option<String>,
}

/// A branch that a worktree is rebasing or bisecting. Git lists that worktree as detached.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub branch: FullRef,
    pub git_dir: PathBuf,
    pub worktree: PathBuf,
}

#[derive(Debug, PartialEq)]
pub(super) enum Attribute {
    Worktree(PathBuf),
    Branch(FullRef),
    Head(ObjectId),
    Bare,
    Prunable,
    Locked(String),
    Other,
}

pub(super) fn parse_attribute(record: &[u8]) -> Result<Attribute, Malformed> {
    let mut parts = record.splitn(2, |byte| *byte == b' ');
    Ok(match (parts.next(), parts.next()) {
        (Some(b"worktree"), Some(path)) => Attribute::Worktree(OsStr::from_bytes(path).into()),
        // Another worktree's odd branch name is no reason to give up on this one.
        (Some(b"branch"), Some(name)) => str::from_utf8(name)
            .ok()
            .and_then(|name| name.parse().ok())
            .map_or(Attribute::Other, Attribute::Branch),
        (Some(b"HEAD"), Some(id)) => ObjectId::from_hex(id)
            .filter(|id| id.as_bytes().iter().any(|byte| *byte != 0))
            .map_or(Attribute::Other, Attribute::Head),
        (Some(b"locked"), reason) => {
            Attribute::Locked(String::from_utf8_lossy(reason.unwrap_or_default()).into_owned())
        }
        (Some(b"bare"), _) => Attribute::Bare,
        (Some(b"prunable"), _) => Attribute::Prunable,
        _ => Attribute::Other,
    })
}

impl Store {
    pub fn registrations(&self) -> Result<Vec<Registration>> {
        self.list_registrations().map_err(|problem| {
            // One `git worktree add` that was killed there stops Git from listing any worktree.
            let files = self.git_dirs().unwrap_or_default().into_iter();
            let mut files = files.map(|it| it.join("commondir"));
            match files.find(|it| it.metadata().is_ok_and(|it| it.len() == 0)) {
                Some(file) => {
                    let delete = ShellCommand::new("find").arg(file);
                    problem.try_running(delete.args(["-empty", "-delete"]))
                }
                None => problem,
            }
        })
    }

    fn list_registrations(&self) -> Result<Vec<Registration>> {
        let list = self.query("worktree").args(["list", "--porcelain", "-z"]);
        let mut attributes = list.list(parse_attribute)?;
        let mut all: Vec<Registration> = Vec::new();
        while let Some(attribute) = attributes.pull()? {
            match (attribute, all.last_mut()) {
                (Attribute::Worktree(path), _) => all.push(Registration {
                    path: path.canonicalize().unwrap_or(path),
                    ..Registration::default()
                }),
                (Attribute::Branch(branch), Some(last)) => last.branch = Some(branch),
                (Attribute::Head(id), Some(last)) => last.head = Some(id),
                (Attribute::Locked(reason), Some(last)) => last.lock = Some(reason),
                (Attribute::Bare, Some(last)) => last.bare = true,
                (Attribute::Prunable, Some(last)) => last.prunable = true,
                _ => {}
            }
        }
        Ok(all)
    }

    /// Only the paths and branches, read without Git, and only where the files say those plainly.
    /// A bare repository's HEAD counts as checked out here, so ask Git before refusing anything.
    pub fn plain_registrations(&self) -> Option<Vec<Registration>> {
        let read = |git_dir: &PathBuf| {
            let path = match git_dir == self.common_dir() {
                true => without_dot_git(git_dir),
                false => worktree_of(git_dir).ok()??,
            };
            let branch = match read_loose_ref(&git_dir.join("HEAD"))?? {
                LooseRef::Id => None,
                LooseRef::Branch(branch) => {
                    let target = read_loose_ref(&self.common_dir().join(branch.as_str()))?;
                    // Git would follow a branch that names another.
                    matches!(target, None | Some(LooseRef::Id)).then_some(Some(branch))?
                }
            };
            Some(Registration {
                path,
                branch,
                ..Registration::default()
            })
        };
        let git_dirs = self.git_dirs().ok().filter(|_| !self.uses_reftable)?;
        git_dirs.iter().map(read).collect()
    }

    pub fn claims(&self) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for git_dir in self.git_dirs()? {
            for branch in claimed_branches(&git_dir)? {
                let worktree = worktree_of(&git_dir)?.unwrap_or(without_dot_git(&git_dir));
                claims.push(Claim {
                    branch,
                    git_dir: fs::canonical(&git_dir)?,
                    worktree,
                });
            }
        }
        Ok(claims)
    }

    /// The Git directory and path of each worktree that is rebasing or bisecting `branch`.
    pub fn worktrees_operating_on(&self, branch: &FullRef) -> Result<Vec<(PathBuf, PathBuf)>> {
        let claims = self.claims()?.into_iter().filter(|it| it.branch == *branch);
        Ok(claims.map(|it| (it.git_dir, it.worktree)).collect())
    }

    /// The branch to which the worktree at `folder` returns when its rebase or bisection ends.
    pub fn suspended_branch(&self, folder: &Path) -> Option<FullRef> {
        let git_dir = git_dir_of(folder)?;
        let claims = claimed_branches(&git_dir).ok()?;
        claims.into_iter().next()
    }

    /// Whether `folder` is a linked worktree of this repository, by the links in both directions.
    pub fn has_worktree_at(&self, folder: &Path) -> bool {
        git_dir_of(folder).is_some_and(|git_dir| {
            git_dir.parent() == Some(&self.common_dir().join("worktrees"))
                && worktree_of(&git_dir).is_ok_and(|it| it.as_deref() == Some(folder))
        })
    }

    /// The Git directory of the linked worktree at `folder`, which may be gone.
    pub fn git_dir_registered_for(&self, folder: &Path) -> Option<PathBuf> {
        let all = self.common_dir().join("worktrees");
        let is_for_folder = |git_dir: &PathBuf| {
            let found = worktree_of(git_dir).ok().flatten();
            found.is_some_and(|it| {
                fs::canonical_once_created(&it).ok() == fs::canonical_once_created(folder).ok()
            })
        };
        let namesake = folder
            .file_name()
            .map(|it| all.join(it))
            .filter(is_for_folder);
        let found = namesake.or_else(|| fs::children(&all).ok()?.into_iter().find(is_for_folder));
        found?.canonicalize().ok()
    }

    /// The Git directory of every worktree.
    pub(super) fn git_dirs(&self) -> Result<Vec<PathBuf>> {
        let mut git_dirs = fs::children(&self.common_dir().join("worktrees"))?;
        git_dirs.insert(0, self.common_dir().to_owned());
        Ok(git_dirs)
    }
}

pub(super) enum LooseRef {
    Id,
    Branch(FullRef),
}

/// `Some(None)` if there is no such file, and `None` for a file that is not as Git writes one.
pub(super) fn read_loose_ref(file: &Path) -> Option<Option<LooseRef>> {
    let Some(metadata) = fs::look(file).ok()? else {
        return Some(None);
    };
    let bytes = fs::read_small(metadata.is_file().then_some(file)?).ok()??;
    let line = str::from_utf8(&bytes).ok()?.strip_suffix('\n')?;
    Some(Some(match line.strip_prefix("ref: ") {
        Some(name) => LooseRef::Branch(FullRef::parse_branch(name).ok()?),
        None => line.parse::<ObjectId>().ok().map(|_| LooseRef::Id)?,
    }))
}

/// The branches that an operation will return to or move, its own first.
pub(super) fn claimed_branches(git_dir: &Path) -> Result<Vec<FullRef>> {
    let mut branches = Vec::new();
    for claim in BRANCH_CLAIMS {
        let text = fs::read_small(&git_dir.join(claim))?.unwrap_or_default();
        let parse = |line: &str| match claim {
            "BISECT_START" if line.parse::<ObjectId>().is_err() => {
                format!("refs/heads/{}", line.trim_start_matches("refs/heads/"))
                    .parse()
                    .ok()
            }
            _ => line.parse::<FullRef>().ok(),
        };
        branches.extend(String::from_utf8_lossy(&text).lines().filter_map(parse));
    }
    Ok(branches)
}

/// The canonical Git directory that `folder/.git` is or names, found without starting Git.
pub(crate) fn git_dir_of(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    if dot_git.is_dir() {
        return dot_git.canonicalize().ok();
    }
    git_link_of(folder)?.canonicalize().ok()
}

/// The path that the file `folder/.git` names, whether or not that exists.
pub(crate) fn git_link_of(folder: &Path) -> Option<PathBuf> {
    let link = fs::read_small(&folder.join(".git")).ok()??;
    Some(folder.join(path_in_line(link.strip_prefix(b"gitdir: ")?)))
}

/// Git drops only line ends there, since a folder's name may end in a space.
pub(super) fn path_in_line(mut line: &[u8]) -> &OsStr {
    while let [start @ .., b'\n' | b'\r'] = line {
        line = start;
    }
    OsStr::from_bytes(line)
}

/// The folders of the linked worktrees that `common_dir` registers.
pub(super) fn linked_folders(common_dir: &Path) -> Vec<PathBuf> {
    let git_dirs = fs::children(&common_dir.join("worktrees")).unwrap_or_default();
    (git_dirs.iter().filter_map(|it| worktree_of(it).ok()?)).collect()
}

impl Repository {
    /// The folder for which this linked worktree's Git directory was made, if the repository
    /// registers that directory at all.
    pub fn registered_path(&self) -> Result<Option<PathBuf>> {
        let admin_root = self.common_dir().join("worktrees").canonicalize().ok();
        if self.git_dir().parent() != admin_root.as_deref() {
            return Ok(None);
        }
        worktree_of(self.git_dir())
    }
}

/// Follows a linked worktree's Git directory back to its folder.
pub(super) fn worktree_of(git_dir: &Path) -> Result<Option<PathBuf>> {
    Ok(fs::read_small(&git_dir.join("gitdir"))?.map(|link| {
        // The link may be relative.
        let folder = without_dot_git(&git_dir.join(OsStr::from_bytes(link.trim_ascii_end())));
        folder.canonicalize().unwrap_or(folder)
    }))
}

fn without_dot_git(path: &Path) -> PathBuf {
    let parent = path.parent().filter(|_| path.ends_with(".git"));
    parent.unwrap_or(path).to_owned()
}
