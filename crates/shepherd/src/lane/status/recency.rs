//! When a lane was last worked in, and on what.

use std::path::Path;

use jiff::Timestamp;

use super::{Board, Facts};
use crate::git::Repository;

/// Enough to date any lane that people or agents edit, and a bound for one full of build output.
const MAX_FILES: usize = 1000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Recency {
    /// The latest of its commit, its last switch of branch, and its uncommitted edits.
    pub at: Option<Timestamp>,
    /// That of its HEAD.
    pub subject: Option<String>,
}

impl Board<'_> {
    pub(super) fn recency(&self, facts: &Facts, repo: Option<&Repository>) -> Recency {
        let commit = facts
            .head
            .and_then(|it| self.historian.store().heading(it).ok());
        let (committed, subject) = commit.unzip();
        let written =
            |path: &Path| Timestamp::try_from(path.symlink_metadata().ok()?.modified().ok()?).ok();
        // A lane with no commit of its own is as old as its checkout, and not as its base.
        let is_new = facts.history.as_ref().is_none_or(|it| it.ahead == 0);
        let switched = repo
            .filter(|_| is_new)
            .and_then(|it| written(&it.git_dir().join("HEAD")));
        let changes = facts.verdict.changes().iter().take(MAX_FILES);
        // A deletion has left its time on the folder.
        let edits = changes.filter_map(|it| {
            let path = facts.lane.path().join(&it.exact_path);
            path.ancestors().find_map(written)
        });
        Recency {
            at: edits.chain(committed).chain(switched).max(),
            subject,
        }
    }
}
