//! Where a ref has been, and the stashes, which are a reflog too.

use super::Store;
use super::invocation::Invocation;
use super::listing::Malformed;
use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ReflogEntry {
    pub commit: ObjectId,
    /// What moved the ref there, as in `commit: Fix the parser`.
    pub subject: String,
}

impl Store {
    /// The reflog of `branch`, or else of HEAD, newest first.
    pub fn reflog(&self, branch: Option<&FullRef>) -> Result<Vec<ReflogEntry>> {
        read(
            self.query("log"),
            branch.map_or("HEAD", FullRef::as_str),
            "%gs",
        )
    }

    /// Every worktree's stashes, newest first. A subject starts `WIP on BRANCH:` or `On BRANCH:`.
    pub fn stashes(&self) -> Result<Vec<ReflogEntry>> {
        read(self.query("log"), "refs/stash", "%s")
    }
}

pub(super) fn read(log: Invocation, name: &str, subject: &str) -> Result<Vec<ReflogEntry>> {
    log.args(["-g", "-z", "--no-show-signature", "--encoding=UTF-8"])
        .arg(format!("--format=%H {subject}"))
        .args(["--ignore-missing", name, "--"])
        .list(parse_reflog_entry)?
        .collect()
}

/// Parses `ID SUBJECT`.
pub(super) fn parse_reflog_entry(entry: &[u8]) -> Result<ReflogEntry, Malformed> {
    let entry = String::from_utf8_lossy(entry);
    let (commit, subject) = entry.split_once(' ').ok_or(Malformed)?;
    Ok(ReflogEntry {
        commit: commit.parse().map_err(|_| Malformed)?,
        subject: subject.to_owned(),
    })
}
