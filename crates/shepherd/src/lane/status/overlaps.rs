//! Which lanes change the same files. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use super::Facts;
use crate::base::git_path::GitPath;

/// Files that exactly these lanes share, in the same way.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Overlap<'a> {
    /// Otherwise their commits merge, or the work is not committed yet.
    pub is_conflict: bool,
    /// Their names. A conflict can also name a base.
    pub lanes: BTreeSet<&'a str>,
    /// Some conflicts name no path.
    pub paths: Vec<&'a GitPath>,
}

/// Paths, by the names of the lanes that share them.
type Groups<'a> = BTreeMap<BTreeSet<&'a str>, BTreeSet<&'a GitPath>>;

impl Facts {
    /// What the lane itself changes and has not landed, committed or not.
    pub fn open_paths(&self) -> impl Iterator<Item = &GitPath> {
        let history = self.own_history();
        let open = history.filter(|_| self.is_integrated() != Some(true));
        let changes = self.verdict.changes().iter();
        let uncommitted = changes.filter(|it| !it.kind.is_operation());
        (open.into_iter().flat_map(|it| it.changed.files.keys()))
            .chain(uncommitted.map(|it| &it.exact_path))
    }
}

/// The conflicts first. A lane does not overlap with the lanes that it is stacked on.
pub(crate) fn overlaps<'a>(lanes: &[&'a Facts]) -> Vec<Overlap<'a>> {
    let mut conflicts = Groups::new();
    let mut changers = BTreeMap::<&GitPath, BTreeMap<&str, &Facts>>::new();
    for facts in lanes {
        let name = facts.lane.name.as_str();
        let with_base = (facts.base_conflict()).map(|it| (it.with.name.short(), &it.paths));
        let with_lanes = (facts.lane_conflicts.iter()).map(|it| (it.name.as_str(), &it.paths));
        for (other, paths) in with_base.into_iter().chain(with_lanes) {
            (conflicts.entry([name, other].into()).or_default()).extend(paths);
        }
        for path in facts.open_paths() {
            changers.entry(path).or_default().insert(name, facts);
        }
    }

    let (conflicts, mut shared) = (joined(conflicts), Groups::new());
    for (path, changers) in changers {
        let names = BTreeSet::from_iter(changers.keys().copied());
        let is_one_stack = changers.values().any(|top| {
            let is_in_stack =
                |name: &&str| *name == top.lane.name || top.stack.below.iter().any(|it| it == name);
            names.iter().all(is_in_stack)
        });
        if !is_one_stack && !conflicts.get(&names).is_some_and(|it| it.contains(path)) {
            shared.entry(names).or_default().insert(path);
        }
    }
    let list = |is_conflict, groups: Groups<'a>| {
        groups.into_iter().map(move |(lanes, paths)| Overlap {
            is_conflict,
            lanes,
            paths: paths.into_iter().collect(),
        })
    };
    (list(true, conflicts).chain(list(false, shared))).collect()
}

/// Five attempts at one file are one conflict, and not ten.
fn joined(pairs: Groups<'_>) -> Groups<'_> {
    let mut by_paths = BTreeMap::<_, Vec<BTreeSet<&str>>>::new();
    for (mut lanes, paths) in pairs {
        let groups = by_paths.entry(paths).or_default();
        let pair = lanes.clone();
        lanes.extend(groups.extract_if(.., |it| !it.is_disjoint(&pair)).flatten());
        groups.push(lanes);
    }
    let mut joined = Groups::new();
    for (paths, groups) in by_paths {
        for lanes in groups {
            joined.entry(lanes).or_default().extend(&paths);
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conflicts_join_where_they_share_a_lane_and_their_files() {
        let [x, y] = ["x", "y"].map(GitPath::from);
        let pairs = [
            ("a", "b", &x),
            ("c", "d", &x),
            ("d", "b", &x),
            ("e", "f", &x),
            ("a", "g", &y),
        ];
        let pairs = pairs.map(|(one, other, path)| ([one, other].into(), [path].into()));
        let groups = joined(pairs.into()).into_keys().map(String::from_iter);
        assert_eq!(Vec::from_iter(groups), ["abcd", "ag", "ef"]);
    }
}
