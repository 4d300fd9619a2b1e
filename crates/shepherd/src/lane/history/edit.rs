//! What one version of a text file did to the lines of another.

use std::collections::HashSet;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

pub(super) struct Edit<'a>(Vec<Hunk<'a>>);

#[derive(PartialEq, Eq)]
struct Hunk<'a> {
    /// Line numbers in the old version.
    place: Range<u32>,
    removed: Vec<&'a [u8]>,
    added: Vec<&'a [u8]>,
}

/// An edit without its places, so that edits of different versions can be compared.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Lines {
    removed: Vec<Vec<u8>>,
    added: Vec<Vec<u8>>,
}

impl Lines {
    /// Whether `other` writes the same lines, in place of at least as many.
    pub fn are_written_by(&self, other: &Self) -> bool {
        !self.added.is_empty()
            && self.added == other.added
            && self.removed.len() <= other.removed.len()
    }

    pub fn are_reversed_by(&self, other: &Self) -> bool {
        self.added == other.removed && self.removed == other.added
    }
}

impl<'a> Edit<'a> {
    pub fn between(old: &'a [u8], new: &'a [u8]) -> Self {
        let input = InternedInput::new(old, new);
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_lines(&input);
        let lines = |tokens: &[_], range: Range<u32>| {
            let tokens = tokens[range.start as usize..range.end as usize].iter();
            tokens.map(|token| input.interner[*token]).collect()
        };
        let hunks = diff.hunks().map(|hunk| Hunk {
            removed: lines(&input.before, hunk.before.clone()),
            added: lines(&input.after, hunk.after),
            place: hunk.before,
        });
        Self(hunks.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `other`, an edit of the same old version, makes every one of these changes.
    pub fn is_part_of(&self, other: &Self) -> bool {
        self.0
            .iter()
            .all(|hunk| other.near(hunk).any(|it| it == hunk))
    }

    /// Whether `other`, an edit of the same old version, leaves all of these places as they were.
    pub fn is_missing_from(&self, other: &Self) -> bool {
        let overlaps = |hunk: &Hunk<'_>, it: &Hunk<'_>| {
            let (a, b) = (&hunk.place, &it.place);
            a.is_empty() || b.is_empty() || (a.start < b.end && b.start < a.end)
        };
        !self.is_empty()
            && !self
                .0
                .iter()
                .any(|hunk| other.near(hunk).any(|it| overlaps(hunk, it)))
    }

    /// Whether `other`, an edit of the same old version, changes each of these places somehow.
    pub fn is_met_by(&self, other: &Self) -> bool {
        self.0.iter().all(|hunk| other.near(hunk).next().is_some())
    }

    /// Whether `other`, an edit of the same old version, removes every line that this removes.
    pub fn is_covered_by(&self, other: &Self) -> bool {
        self.0.iter().all(|hunk| {
            (hunk.place.clone()).all(|line| other.near(hunk).any(|it| it.place.contains(&line)))
        })
    }

    pub fn lines(&self) -> Lines {
        Lines {
            removed: self.removed().map(<[u8]>::to_vec).collect(),
            added: self.added().map(<[u8]>::to_vec).collect(),
        }
    }

    /// Whether at least half of the edit can be found in `text`, wherever that may be.
    pub fn survives_in(&self, text: &[u8]) -> bool {
        let lines: HashSet<_> = text
            .split(|byte| *byte == b'\n')
            .map(<[u8]>::trim_ascii)
            .collect();
        // A blank line or a lone brace is found in any file.
        let is_telling =
            |line: &&[u8]| (line.iter()).any(|it| it.is_ascii_alphanumeric() || !it.is_ascii());
        let presence = |of: &mut dyn Iterator<Item = &'a [u8]>| -> Vec<bool> {
            let telling = of.map(<[u8]>::trim_ascii).filter(is_telling);
            telling.map(|line| lines.contains(line)).collect()
        };
        let mut survivors = presence(&mut self.added());
        if survivors.is_empty() {
            survivors.extend(presence(&mut self.removed()).into_iter().map(|it| !it));
        }
        2 * survivors.iter().filter(|it| **it).count() >= survivors.len()
    }

    /// The hunks that overlap `hunk`, or border on it.
    fn near(&self, hunk: &Hunk<'_>) -> impl Iterator<Item = &Hunk<'a>> {
        let Range { start, end } = hunk.place;
        let first = self.0.partition_point(|it| it.place.end < start);
        self.0[first..]
            .iter()
            .take_while(move |it| it.place.start <= end)
    }

    fn added(&self) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().flat_map(|hunk| hunk.added.iter().copied())
    }

    fn removed(&self) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().flat_map(|hunk| hunk.removed.iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::moved("new()\n}\nold()\n}\n", true)]
    #[case::indented("old()\n}\n  new()\n", true)]
    #[case::only_the_brace("old()\n}\n", false)]
    fn an_edit_survives_by_its_words(#[case] text: &str, #[case] survives: bool) {
        let edit = Edit::between(b"old()\n}\n", b"old()\n}\nnew()\n}\n");
        assert_eq!(edit.survives_in(text.as_bytes()), survives);
    }
}
