//! The only two Git changes that Shepherd makes, and only when the user asks for exactly these.

use std::ffi::OsString;
use std::path::Path;

use super::{CryptKeys, Store, advice};
use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::ShellCommand;

#[derive(Debug)]
pub(crate) enum WorktreeChange<'a> {
    Add {
        path: &'a Path,
        branch: &'a FullRef,
        start: &'a BranchStart,
        keys: Option<&'a CryptKeys>,
    },
    Remove {
        path: &'a Path,
        force: Force,
    },
}

/// Which of Git's own objections to overrule, once they are proven needless.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Force {
    None,
    OverChanges,
    OverLock,
}

#[derive(Debug)]
pub(crate) enum BranchStart {
    Existing,
    /// A new branch at this commit, and the ref that named the commit, if one did.
    At(ObjectId, Option<FullRef>),
    /// A new branch that tracks this one of a remote.
    Tracking(FullRef),
}

impl WorktreeChange<'_> {
    pub fn printed(&self, repository: &Path) -> ShellCommand {
        ShellCommand::new("git")
            .arg("-C")
            .arg(repository)
            .args(self.options(repository))
            .arg("worktree")
            .args(self.args())
    }

    /// Runs exactly the printed command, with the user's own hooks and filters.
    pub fn run(&self, store: &Store, repository: &Path) -> Result<()> {
        store
            .git()
            .as_user(repository, self.options(repository), "worktree")
            .args(self.args())
            .run()
            .map(drop)
    }

    fn options(&self, repository: &Path) -> Vec<OsString> {
        let bare = advice::name_if_bare(repository).map(OsString::from);
        match self {
            Self::Add {
                keys: Some(keys), ..
            } => bare.into_iter().chain(keys.lend()).collect(),
            _ => Vec::from_iter(bare),
        }
    }

    fn args(&self) -> Vec<OsString> {
        let words = |words: &[&str]| words.iter().map(OsString::from).collect::<Vec<_>>();
        let (before, path, after) = match self {
            Self::Remove {
                path,
                force: Force::None,
            } => (words(&["remove"]), path, None),
            Self::Remove {
                path,
                force: Force::OverLock,
            } => (words(&["remove", "--force", "--force"]), path, None),
            Self::Remove {
                path,
                force: Force::OverChanges,
            } => (words(&["remove", "--force"]), path, None),
            Self::Add {
                path,
                branch,
                start,
                ..
            } => match start {
                BranchStart::Existing => (words(&["add"]), path, Some(branch.short().to_owned())),
                BranchStart::At(commit, _) => (
                    words(&["add", "-b", branch.short()]),
                    path,
                    Some(commit.to_string()),
                ),
                BranchStart::Tracking(remote) => (
                    words(&["add", "--track", "-b", branch.short()]),
                    path,
                    Some(remote.to_string()),
                ),
            },
        };
        before
            .into_iter()
            .chain([path.into()])
            .chain(after.map(Into::into))
            .collect()
    }
}
