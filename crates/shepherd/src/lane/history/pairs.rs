//! Whether the commits of two lanes conflict with each other.

use std::sync::Arc;

use super::footprint::{self, Footprint};
use super::{Historian, History, overlap};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::git::Merge;

impl Historian {
    /// The paths in which two lanes conflict, if they do.
    pub fn conflict_between(&self, one: &History, other: &History) -> Result<Option<Vec<GitPath>>> {
        if one.head == other.head || !overlap::may_conflict(&one.changed, &other.changed) {
            return Ok(None);
        }
        if let Some(paths) = self.plain_conflicts(one, other) {
            return Ok(Some(paths).filter(|it| !it.is_empty()));
        }
        let (ours, theirs) = (one.head.min(other.head), one.head.max(other.head));
        self.store.remembered(("conflict", ours, theirs), || {
            Ok(match self.merge(ours, theirs)? {
                Merge::Clean(_) => None,
                Merge::Conflict(_, paths) => Some(paths),
            })
        })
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
