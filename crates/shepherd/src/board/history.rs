//! How a lane's commits relate to its base.

use std::path::Path;
use std::sync::Arc;

use super::{Board, overlap};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::git::{Diff, Merge, Tip, advice};
use crate::object_id::ObjectId;
use crate::text::first_few;

#[derive(Debug)]
pub(crate) struct History {
    pub head: ObjectId,
    /// Where the lane and its base last met.
    pub fork: ObjectId,
    pub ahead: usize,
    pub behind: usize,
    /// What the lane's commits change, from the fork.
    pub changed: Arc<Diff>,
    pub standing: Standing,
}

/// What merging the lane into its base would do.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Nothing: the base has the lane's content, by whatever kind of merge.
    Integrated,
    Mergeable,
    /// Conflict, in these paths.
    Conflicting(Vec<String>),
}

impl History {
    pub(super) fn between(board: &Board<'_>, base: &Tip, head: ObjectId) -> Result<Self> {
        let store = &board.project.store;
        let (forks, (behind, ahead)) = match base.commit == head {
            true => (vec![head], (0, 0)),
            false => (
                store.merge_bases(base.commit, head)?,
                store.divergence(base.commit, head)?,
            ),
        };
        let Some(&fork) = forks.first() else {
            let message = format!("shares no history with {} in this clone", base.name.short());
            return Err(Diagnostic::new(
                Code::NoCommonHistory,
                format!("the lane {message}"),
            ));
        };
        let changed = board.diff(fork, head)?;
        let mut history = Self {
            head,
            fork,
            ahead,
            behind,
            changed,
            standing: Standing::Integrated,
        };
        if ahead > 0 {
            history.standing = history.judge(board, base.commit, forks.len() > 1)?;
        }
        Ok(history)
    }

    /// Whether it has commits that have yet to land.
    pub fn is_pending(&self) -> bool {
        self.standing != Standing::Integrated
    }

    /// Its conflict with `base`, if it has one. `folder` is the lane's.
    pub(super) fn conflict(&self, base: &Tip, folder: &Path) -> Option<Diagnostic> {
        let Standing::Conflicting(paths) = &self.standing else {
            return None;
        };
        Some(
            conflict_with(base.name.short(), paths).try_running(advice::merge(folder, base.commit)),
        )
    }

    fn judge(&self, board: &Board<'_>, base: ObjectId, is_criss_cross: bool) -> Result<Standing> {
        // With one fork, the two differences often settle it without a merge.
        if !is_criss_cross {
            let theirs = board.diff(self.fork, base)?;
            if (self.changed.files.iter())
                .all(|(path, delta)| theirs.files.get(path) == Some(delta))
            {
                return Ok(Standing::Integrated);
            }
            if !overlap::may_conflict(&self.changed, &theirs) {
                return Ok(Standing::Mergeable);
            }
        }
        Ok(match board.simulation()?.merge(base, self.head)? {
            Merge::Clean(tree) if tree == board.project.store.tree_of(base)? => {
                Standing::Integrated
            }
            Merge::Clean(_) => Standing::Mergeable,
            Merge::Conflict(paths) if self.landed_earlier(board, base, &paths)? => {
                Standing::Integrated
            }
            Merge::Conflict(paths) => Standing::Conflicting(paths),
        })
    }

    /// A squashed lane conflicts with its base once the base edits the same lines again. This looks
    /// for the earlier commit of the base that had all of the lane's content.
    fn landed_earlier(
        &self,
        board: &Board<'_>,
        base: ObjectId,
        conflicts: &[String],
    ) -> Result<bool> {
        let store = &board.project.store;
        let Some(version) = conflicts
            .iter()
            .find_map(|path| self.changed.files.get(path)?.after)
        else {
            return Ok(false);
        };
        for commit in store.commits_touching(version.id, self.fork, base)? {
            // Newest first, so that a revert is met before what it undid.
            if let Merge::Clean(tree) = board.simulation()?.merge(commit, self.head)? {
                return Ok(tree == store.tree_of(commit)?);
            }
        }
        Ok(false)
    }
}

pub(crate) fn conflict_with(other: &str, paths: &[String]) -> Diagnostic {
    Diagnostic::new(
        Code::Conflict,
        format!("conflicts with {other}: {}", first_few(paths.iter())),
    )
}
