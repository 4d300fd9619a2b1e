//! What plain `git status` shows, to tell users which changes that command hides. No verdict rests
//! on this file.

use std::collections::HashSet;

use super::Repository;
use super::entry::parse_path;
use super::listing::Malformed;
use crate::base::error::Result;
use crate::base::git_path::GitPath;

/// The paths in each column of `git status --porcelain`.
#[derive(Debug, Default)]
pub(crate) struct PlainStatus {
    pub staged: HashSet<GitPath>,
    pub unstaged: HashSet<GitPath>,
    /// A folder ends in `/`.
    pub untracked: HashSet<GitPath>,
    /// The user's own status asks a file system monitor, and so may show less than this.
    pub may_show_less: bool,
}

impl PlainStatus {
    pub fn is_empty(&self) -> bool {
        self.staged.is_empty() && self.unstaged.is_empty() && self.untracked.is_empty()
    }
}

/// Parses `XY PATH`.
pub(super) fn parse_line(record: &[u8]) -> Result<([u8; 2], GitPath), Malformed> {
    match record {
        [staged, unstaged, b' ', path @ ..] => Ok(([*staged, *unstaged], parse_path(path)?)),
        _ => Err(Malformed),
    }
}

impl Repository {
    pub fn plain_status(&self) -> Result<PlainStatus> {
        self.plain_status_of(&[])
    }

    /// With no `paths`, of everything.
    pub fn plain_status_of(&self, paths: &[&GitPath]) -> Result<PlainStatus> {
        let mut lines = self
            .as_configured("status")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .args(["--porcelain=v1", "-z", "--no-renames", "--no-branch", "--"])
            .args(paths)
            .list(parse_line)?;
        let mut status = PlainStatus {
            may_show_less: self.helpers()?.has_fsmonitor,
            ..PlainStatus::default()
        };
        while let Some(([staged, unstaged], path)) = lines.pull()? {
            if staged == b'?' {
                status.untracked.insert(path);
                continue;
            }
            if staged != b' ' {
                status.staged.insert(path.clone());
            }
            if unstaged != b' ' {
                status.unstaged.insert(path);
            }
        }
        Ok(status)
    }
}
