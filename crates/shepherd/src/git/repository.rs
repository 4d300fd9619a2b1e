//! One worktree of a repository.

use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Git;
use super::config::Helpers;
use super::invocation::Invocation;
use super::scratch_objects::ScratchObjects;
use super::store::{Store, resolved};
use crate::diagnostic::Result;
use crate::fs;

/// A [`Store`] with an index, a HEAD and files. Its paths are canonical and UTF-8.
#[derive(Debug)]
pub(crate) struct Repository {
    store: Store,
    top: PathBuf,
    folds_case: bool,
    /// Where a checkout is or was sparse, merely loading the index can make Git write trees.
    quarantine: Option<ScratchObjects>,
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
        let (store, [top]) = Store::discover_asking(git, folder, ["--show-toplevel"])?;
        let top = resolved(&top)?;
        let may_be_sparse = fs::exists(&store.git_dir.join("info/sparse-checkout"))?;
        Ok(Self {
            quarantine: may_be_sparse
                .then(|| ScratchObjects::beside(&store))
                .transpose()?,
            store,
            folds_case: folds_case(&top),
            top,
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

    /// Whether `git worktree add` made this worktree.
    pub fn is_linked(&self) -> bool {
        self.git_dir() != self.common_dir()
    }

    pub(super) fn strict(&self, verb: &'static str) -> Invocation {
        let exact_case = (!self.folds_case).then_some(("core.ignoreCase", "false"));
        self.pin(self.git().strict(&self.top, verb))
            .configs(exact_case)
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
