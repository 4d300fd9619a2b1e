//! Checks that HEAD and the index held still, so that all the other checks saw the same ones.

use std::os::unix::fs::MetadataExt;

use super::findings::{Findings, Outcome};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::text::ShellCommand;
use crate::git::{Head, Repository};

pub(super) struct HeldStill(());

/// HEAD and the index at one moment.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Baseline {
    pub head: Head,
    /// Git replaces the index whole, so any write changes its inode or its change time.
    index: Option<(u64, u64, i64, i64)>,
}

impl Baseline {
    pub fn take(repo: &Repository) -> Result<Self> {
        Ok(Self {
            index: index_identity(repo)?,
            head: repo.head()?,
        })
    }

    pub(super) fn check_steady(&self, repo: &Repository) -> Result<Outcome<HeldStill>> {
        let mut found = Findings::default();
        let lock = repo.git_dir().join("index.lock");
        if fs::exists(&lock)? {
            let message = "a Git command is writing the index, or crashed while it did";
            let show_age = ShellCommand::new("ls").arg("-l").arg(&lock);
            let doubt = Error::new(Code::IndexLocked, message);
            found.doubts.push(doubt.at(lock).try_running(show_age));
        }
        found.doubts.extend(self.check_unchanged(repo).err());
        Ok(found.or_prove(HeldStill(())))
    }

    pub fn check_unchanged(&self, repo: &Repository) -> Result<()> {
        if index_identity(repo)? == self.index && repo.is_plainly_at(&self.head) {
            return Ok(());
        }
        let what = match Self::take(repo)? {
            now if now == *self => return Ok(()),
            now if now.head == self.head => "the index",
            _ => "HEAD",
        };
        let message = format!("{what} changed during the check; run it again");
        Err(Error::new(Code::ChangedDuringCheck, message))
    }
}

fn index_identity(repo: &Repository) -> Result<Option<(u64, u64, i64, i64)>> {
    let index = fs::if_present(repo.git_dir().join("index").metadata())
        .map_err(|error| Error::io("look at the index", repo.git_dir(), error))?;
    Ok(index.map(|it| (it.ino(), it.size(), it.ctime(), it.ctime_nsec())))
}
