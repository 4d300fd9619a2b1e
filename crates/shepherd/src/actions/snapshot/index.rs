//! Turns an index into its difference from HEAD, and back. Nothing here does I/O.

use std::collections::BTreeMap;

use super::format::{Exact, IndexDelta};
use crate::base::git_path::GitPath;
use crate::git::{IndexRecord, Object};

pub(super) type Tree = BTreeMap<GitPath, Object>;

impl IndexDelta {
    pub fn between(head: &Tree, index: &[IndexRecord]) -> Self {
        let mut delta = Self::default();
        for stages in index.chunk_by(|a, b| a.path == b.path) {
            let path = &stages[0].path;
            let stages = Vec::from_iter(stages.iter().map(|it| (it.stage, it.object)));
            if head.get(path).is_none_or(|it| stages != [(0, *it)]) {
                delta.entries.insert(Exact(path.clone()), stages);
            }
        }
        let is_deleted = |path: &&GitPath| index.binary_search_by(|it| it.path.cmp(path)).is_err();
        let deleted = head.keys().filter(is_deleted);
        delta
            .entries
            .extend(deleted.map(|path| (Exact(path.clone()), Vec::new())));
        delta.skipped = runs(index, |it| it.is_skipped);
        delta.assumed = runs(index, |it| it.is_assumed);
        delta
    }

    pub fn applied_to(&self, head: &Tree) -> Vec<IndexRecord> {
        let unchanged = head.iter().map(|(path, object)| (path, vec![(0, *object)]));
        let changed = self
            .entries
            .iter()
            .map(|(path, stages)| (&path.0, stages.clone()));
        let is_in = |runs: &[[Exact; 2]], path: &GitPath| {
            let run = runs.get(runs.partition_point(|[_, last]| last.0 < *path));
            run.is_some_and(|[first, _]| first.0 <= *path)
        };
        let mut all = BTreeMap::from_iter(unchanged);
        all.extend(changed);
        let mut index = Vec::new();
        for (path, stages) in all {
            index.extend(stages.into_iter().map(|(stage, object)| IndexRecord {
                path: path.clone(),
                object,
                stage,
                is_skipped: is_in(&self.skipped, path),
                is_assumed: is_in(&self.assumed, path),
            }));
        }
        index
    }
}

/// A sparse checkout flags whole folders, so runs are few where paths are many.
fn runs(index: &[IndexRecord], has_flag: fn(&IndexRecord) -> bool) -> Vec<[Exact; 2]> {
    let runs = index.chunk_by(|a, b| has_flag(a) == has_flag(b));
    let ends =
        |run: &[IndexRecord]| [&run[0], &run[run.len() - 1]].map(|it| Exact(it.path.clone()));
    runs.filter(|run| has_flag(&run[0])).map(ends).collect()
}
