//! One worktree of a repository.

use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::config::Helpers;
use super::invocation::Invocation;
use super::scratch_objects::ScratchObjects;
use super::store::Store;
use super::{Git, Head, Rules};
use crate::base::error::Result;
use crate::base::fs;

/// A [`Store`] with an index, a HEAD and files. All paths are canonical.
#[derive(Debug)]
pub(crate) struct Repository {
    store: Store,
    top: PathBuf,
    folds_case: bool,
    /// Where a checkout is or was sparse, merely loading the index can make Git write trees.
    quarantine: Option<ScratchObjects>,
    /// What HEAD was when the worktree was opened.
    pub(super) first_head: Option<Head>,
    pub(super) helpers: OnceLock<Result<Helpers>>,
}

impl Deref for Repository {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Repository {
    /// Asks Git which worktree `folder` lies in.
    pub fn discover(git: &Git, folder: &Path) -> Result<Self> {
        Self::open(git, folder, &[])
    }

    /// Opens the worktree at `top`, whatever `core.bare` and `core.worktree` say.
    pub fn at(git: &Git, top: &Path) -> Result<Self> {
        Self::open(
            git,
            top,
            &[("GIT_DIR", &top.join(".git")), ("GIT_WORK_TREE", top)],
        )
    }

    /// Opens a worktree whose folder is gone, with the folder `empty` in its place.
    pub fn without_files(git: &Git, git_dir: &Path, empty: &Path) -> Result<Self> {
        Self::open(
            git,
            empty,
            &[("GIT_DIR", git_dir), ("GIT_WORK_TREE", empty)],
        )
    }

    fn open(git: &Git, folder: &Path, env: &[(&str, &Path)]) -> Result<Self> {
        let (store, [top], head) =
            Store::discover_asking(git, folder, env, ["--show-toplevel"], &Head::QUESTION)?;
        let may_be_sparse = fs::exists(&store.git_dir.join("info/sparse-checkout"))?;
        Ok(Self {
            quarantine: may_be_sparse
                .then(|| ScratchObjects::beside(&store))
                .transpose()?,
            store,
            folds_case: folds_case(&top),
            top,
            first_head: head.strip_suffix('\n').and_then(Head::parse),
            helpers: OnceLock::new(),
        })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The folder that holds this worktree's own HEAD and index.
    pub fn git_dir(&self) -> &Path {
        &self.store.git_dir
    }

    pub fn may_be_sparse(&self) -> bool {
        self.quarantine.is_some()
    }

    /// Whether listings name every file of a sparse index. The quarantine takes what that writes.
    pub(super) fn expands_sparse_index(&self) -> bool {
        self.may_be_sparse() && !self.is_strict()
    }

    /// The patterns of a checkout that may be sparse.
    pub fn sparse_patterns(&self) -> Result<Option<Vec<u8>>> {
        fs::read_small(&self.git_dir().join("info/sparse-checkout"))
    }

    pub fn is_strict(&self) -> bool {
        self.git().rules() == Rules::Strict
    }

    /// Whether `git worktree add` made this worktree.
    pub fn is_linked(&self) -> bool {
        self.git_dir() != self.common_dir()
    }

    pub(super) fn literal(&self, verb: &'static str) -> Invocation {
        let exact_case = (!self.folds_case).then_some(("core.ignoreCase", "false"));
        self.pin(self.git().literal(&self.top, verb))
            .configs(exact_case)
            .configs(
                self.expands_sparse_index()
                    .then_some(("index.sparse", "false")),
            )
    }

    pub(super) fn as_configured(&self, verb: &'static str) -> Invocation {
        self.pin(self.git().as_configured(&self.top, verb))
    }

    /// Keeps Git from discovering another repository if `.git` changes meanwhile.
    fn pin(&self, invocation: Invocation) -> Invocation {
        let invocation = match &self.quarantine {
            Some(objects) => objects.redirect(invocation),
            None => invocation,
        };
        invocation
            .env("GIT_DIR", self.git_dir())
            .env("GIT_WORK_TREE", &self.top)
    }
}

/// Whether the filesystem takes `.GIT` for `.git`. Finding out this way needs no write.
fn folds_case(top: &Path) -> bool {
    let look = |name: &str| top.join(name).symlink_metadata();
    match (look(".git"), look(".GIT")) {
        (Ok(lower), Ok(upper)) => {
            let is_hard_link = !lower.is_dir() && lower.nlink() > 1;
            (lower.dev(), lower.ino()) == (upper.dev(), upper.ino()) && !is_hard_link
        }
        _ => false,
    }
}
