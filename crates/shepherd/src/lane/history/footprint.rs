//! Settles the plain cases of "do these two lanes conflict?" without a merge, since the pairs of a
//! hundred lanes are too many to give to Git. Whatever is in doubt still goes to Git.

use std::collections::{BTreeMap, BTreeSet};

use borsh::{BorshDeserialize, BorshSerialize};
use imara_diff::{Algorithm, Diff as LineDiff, InternedInput};

use super::{Historian, History, Standing};
use crate::base::cache::{self, Digest};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::git::{Delta, Diff};

/// A larger lane is left to Git.
const MAX_FILES: usize = 100;

/// Where a lane's commits touch its files.
#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Footprint {
    /// A file is left out unless any diff of it would agree with these regions.
    regions: BTreeMap<GitPath, Vec<Region>>,
}

/// Lines of the old version between two anchors: lines that occur once, and were kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
struct Region {
    start: u32,
    end: u32,
    /// The new lines, if they replace the whole region and have none in common with it.
    replacement: Option<Digest>,
}

impl Historian {
    pub(super) fn footprint(&self, history: &History) -> Result<Footprint> {
        let is_edit = |it: &Delta| {
            it.after.is_some_and(|new| {
                new.mode.is_file() && it.before.is_none_or(|old| old.mode == new.mode)
            })
        };
        let edited = history.changed.files.iter().filter(|(_, it)| is_edit(it));
        let edited = Vec::from_iter(edited.map(|(path, _)| path));
        let has_settings = || {
            self.has_merge_settings
                .get_or_init(|| self.store.has_merge_settings())
                .clone()
        };
        if edited.is_empty() || edited.len() > MAX_FILES || has_settings()? {
            return Ok(Footprint::default());
        }
        let paths = self.simulation()?.merged_by_lines(history.head, &edited)?;
        let deltas = paths.iter().filter_map(|it| history.changed.files.get(it));
        let versions = Vec::from_iter(deltas.flat_map(|it| [it.before, it.after]));
        let (mut paths, mut old, mut regions) = (paths.into_iter(), None, BTreeMap::new());
        self.read_texts(&versions, |text| match old.take() {
            None => old = Some(text),
            Some(old) => {
                let found = old.zip(text).and_then(|(old, new)| regions_of(&old, &new));
                regions.extend(paths.next().zip(found));
            }
        })?;
        Ok(Footprint { regions })
    }
}

/// Whether the lanes meet only in files that both edited, or both added, from the same version.
pub(super) fn is_comparable(one: &History, other: &History) -> bool {
    let is_clean = |it: &History| it.standing == Standing::Mergeable;
    let meets_plainly = |from: &Diff, into: &Diff| {
        from.removed_folders.is_empty()
            && from.files.iter().all(|(path, ours)| {
                let mut folders = path.with_folders().filter(|it| it.len() < path.len());
                let mode = |it: &Delta| it.after.map(|it| it.mode);
                let is_alike =
                    |theirs: &Delta| theirs.before == ours.before && mode(theirs) == mode(ours);
                // An added file may be the new name of a deleted one.
                let may_be_renamed =
                    || ours.before.is_none() && from.files.values().any(|it| it.after.is_none());
                !folders.any(|it| into.files.contains_key(it))
                    && into
                        .files
                        .get(path)
                        .is_none_or(|theirs| is_alike(theirs) && !may_be_renamed())
            })
    };
    (one.fork == other.fork || (is_clean(one) && is_clean(other)))
        && one.changed.files.len().max(other.changed.files.len()) <= MAX_FILES
        && meets_plainly(&one.changed, &other.changed)
        && meets_plainly(&other.changed, &one.changed)
}

/// The paths in conflict among the `shared` ones, or `None` if only a merge can tell.
pub(super) fn conflicts<'a>(
    one: &Footprint,
    other: &Footprint,
    shared: impl Iterator<Item = &'a GitPath>,
) -> Option<Vec<GitPath>> {
    let mut paths = Vec::new();
    for path in shared {
        if collide(one.regions.get(path)?, other.regions.get(path)?)? {
            paths.push(path.clone());
        }
    }
    Some(paths)
}

/// Git takes changes that only border on each other for a conflict too.
fn collide(ours: &[Region], theirs: &[Region]) -> Option<bool> {
    let mut outcome = Some(false);
    for one in ours {
        let rest = &theirs[theirs.partition_point(|it| it.end < one.start)..];
        for other in rest.iter().take_while(|it| it.start <= one.end) {
            match one.replacement.and(other.replacement) {
                Some(_) if one == other => {}
                Some(_) => return Some(true),
                None => outcome = None,
            }
        }
    }
    outcome
}

/// `None` if a line has moved or been copied, since diffs then disagree on what was kept.
fn regions_of(old: &[u8], new: &[u8]) -> Option<Vec<Region>> {
    let input = InternedInput::new(old, new);
    let diff = LineDiff::compute(Algorithm::Histogram, &input);
    let mut occurrences = vec![0_u32; input.interner.num_tokens() as usize];
    input
        .before
        .iter()
        .for_each(|it| occurrences[it.0 as usize] += 1);
    let is_anchor = |line: u32| {
        !diff.is_removed(line) && occurrences[input.before[line as usize].0 as usize] == 1
    };

    let mut regions: Vec<Region> = Vec::new();
    for hunk in diff.hunks() {
        let added = &input.after[hunk.after.start as usize..hunk.after.end as usize];
        let removed = &input.before[hunk.before.start as usize..hunk.before.end as usize];
        if added.iter().any(|it| occurrences[it.0 as usize] == 1) {
            return None;
        }
        if let Some(last) = regions.last_mut().filter(|it| hunk.before.start <= it.end) {
            last.replacement = None;
            continue;
        }
        let length = input.before.len() as u32;
        let start = (0..hunk.before.start)
            .rfind(|it| is_anchor(*it))
            .map_or(0, |it| it + 1);
        let end = (hunk.before.end..length)
            .find(|it| is_anchor(*it))
            .unwrap_or(length);
        let removed = BTreeSet::from_iter(removed.iter().map(|it| it.0));
        let is_whole =
            hunk.before == (start..end) && !added.iter().any(|it| removed.contains(&it.0));
        let lines = Vec::from_iter(added.iter().map(|it| input.interner[*it]));
        regions.push(Region {
            start,
            end,
            replacement: is_whole.then(|| cache::digest(&lines)),
        });
    }
    Some(regions)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line.
    #[rstest::rstest]
    #[case::apart("abcde", "Xbcde", "abYde", Some(false))]
    #[case::bordering("abcde", "Xbcde", "aYcde", Some(true))]
    #[case::same_line("abcde", "Xbcde", "Ybcde", Some(true))]
    #[case::same_edit("abcde", "Xbcde", "XbcdY", Some(false))]
    #[case::both_append("abc", "abcX", "abcY", Some(true))]
    #[case::both_add_the_file("", "X", "Y", Some(true))]
    #[case::among_equal_lines("a...b", "a....b", "a..Y.b", None)]
    #[case::equal_lines_behind_an_anchor("..a..", "...a..", "..a.", Some(false))]
    #[case::a_moved_line("abcde", "bcade", "abcdY", None)]
    fn only_plain_cases_are_settled(
        #[case] old: &str,
        #[case] ours: &str,
        #[case] theirs: &str,
        #[case] outcome: Option<bool>,
    ) {
        let text = |it: &str| Vec::from_iter(it.bytes().flat_map(|it| [it, b'\n']));
        let regions = |new| regions_of(&text(old), &text(new));
        assert_eq!(
            regions(ours)
                .zip(regions(theirs))
                .and_then(|(a, b)| collide(&a, &b)),
            outcome
        );
    }
}
