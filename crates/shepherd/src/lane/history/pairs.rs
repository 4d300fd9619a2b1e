//! Whether the commits of two lanes conflict with each other.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::footprint::{self, Footprint};
use super::{Historian, History, overlap};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::git::Merge;

impl Historian {
    /// The paths in which two lanes conflict, if they do.
    pub fn conflict_between(&self, one: &History, other: &History) -> Result<Option<Vec<GitPath>>> {
        if one.head == other.head {
            return Ok(None);
        }
        if self.meet_at_their_forks(one, other)? {
            if !overlap::may_conflict(&one.changed, &other.changed) {
                return Ok(None);
            } else if let Some(paths) = self.plain_conflicts(one, other) {
                return Ok(Some(paths).filter(|it| !it.is_empty()));
            }
        }
        let (ours, theirs) = (one.head.min(other.head), one.head.max(other.head));
        self.store.remembered(("conflict", ours, theirs), || {
            Ok(match self.merge(ours, theirs)? {
                Merge::Clean(_) => None,
                Merge::Conflict(_, paths) => Some(paths),
            })
        })
    }

    /// Whether each lane's changes from its own fork are what a merge of the two would see. They
    /// are not if one lane is built on the other, or if the base has renamed a file between the forks.
    fn meet_at_their_forks(&self, one: &History, other: &History) -> Result<bool> {
        let commits = |it: &History| {
            let list = || {
                self.store
                    .commits_beyond(it.head, it.fork)
                    .map(|it| Arc::new(BTreeSet::from_iter(it)))
            };
            self.own_commits.get([it.fork, it.head], list)
        };
        Ok(commits(one)?.is_disjoint(&*commits(other)?)
            && (one.fork == other.fork
                || !(self.is_displaced(one)? || self.is_displaced(other)?)))
    }

    /// Whether the base has removed, and so perhaps renamed, a file or folder that the lane changes.
    fn is_displaced(&self, history: &History) -> Result<bool> {
        let key = [history.base.commit, history.head];
        let look = || {
            let theirs = self.diff(history.fork, history.base.commit)?;
            let is_gone = |place| {
                theirs.removed_folders.contains(place)
                    || theirs.files.get(place).is_some_and(|it| it.after.is_none())
            };
            Ok(history
                .changed
                .files
                .keys()
                .flat_map(GitPath::with_folders)
                .any(is_gone))
        };
        self.displacements
            .get(key, || self.store.remembered(("displaced", key), look))
    }

    fn plain_conflicts(&self, one: &History, other: &History) -> Option<Vec<GitPath>> {
        footprint::is_comparable(one, other).then_some(())?;
        let shared = one
            .changed
            .files
            .keys()
            .filter(|it| other.changed.files.contains_key(*it));
        footprint::conflicts(
            &*self.footprint_of(one)?,
            &*self.footprint_of(other)?,
            shared,
        )
    }

    fn footprint_of(&self, history: &History) -> Option<Arc<Footprint>> {
        let key = [history.fork, history.head];
        let find = || {
            self.store
                .remembered(("footprint", key), || self.footprint(history))
        };
        self.footprints.get(key, || find().ok().map(Arc::new))
    }
}
