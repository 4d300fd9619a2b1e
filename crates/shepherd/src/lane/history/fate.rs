//! Decides what became of a lane's change to one file, from the versions that the base has had.

use std::cell::LazyCell;

use super::edit::{Edit, Lines};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// No version of the base has had the change.
    Never,
    /// One had, and later commits have at most built on it.
    Held,
    /// An ordinary commit put the old lines back, or deleted the new file.
    Undone,
    /// A commit that calls itself a revert took the change out.
    Reverted,
}

/// How one version of the file relates to the lane's change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Likeness {
    HasChange,
    LacksChange,
    /// The lines are neither the old ones nor the lane's.
    Other,
}

/// A revert of any file counts against the whole lane. Other work may undo some files, not all.
pub(super) fn has_landed(fates: &[Fate], others_are_held: bool) -> bool {
    !fates.contains(&Fate::Never) && !is_taken_back(fates, others_are_held)
}

pub(super) fn is_taken_back(fates: &[Fate], others_are_held: bool) -> bool {
    let is_all_undone = !fates.is_empty() && fates.iter().all(|it| *it == Fate::Undone);
    fates.contains(&Fate::Reverted) || (is_all_undone && !others_are_held)
}

/// Takes each version in order, and whether its commit calls itself a revert.
pub(super) fn follow(versions: impl IntoIterator<Item = (Likeness, bool)>) -> Fate {
    let (mut fate, mut previous) = (Fate::Never, Likeness::LacksChange);
    for (likeness, is_revert) in versions {
        fate = match (fate, likeness) {
            (_, Likeness::HasChange) => Fate::Held,
            (Fate::Held, Likeness::LacksChange) if is_revert => Fate::Reverted,
            (Fate::Held, Likeness::LacksChange) => Fate::Undone,
            (Fate::Held, _) if is_revert && previous == Likeness::HasChange => Fate::Reverted,
            _ => fate,
        };
        previous = likeness;
    }
    fate
}

/// Compares the versions of a text file with a lane's change, oldest first.
pub(super) struct Likener<'a> {
    old: &'a [u8],
    change: Edit<'a>,
    lines: Lines,
    /// The edit by which the change last came into the base. It differs from the lane's own where
    /// the base had edited those lines before.
    arrival: Option<Lines>,
    had_change: bool,
}

impl<'a> Likener<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let change = Edit::between(old, new);
        Self {
            old,
            lines: change.lines(),
            change,
            arrival: None,
            had_change: false,
        }
    }

    /// `previous` is the version that a commit turned into `version`.
    pub fn liken(&mut self, previous: &[u8], version: &[u8]) -> Likeness {
        let so_far = Edit::between(self.old, version);
        // Beside the base's own edits, the change shows only in the commit that made or undid it.
        let step = LazyCell::new(|| Edit::between(previous, version).lines());
        let is_made_here = || {
            self.lines == *step
                || (self.lines.are_written_by(&step) && self.change.is_covered_by(&so_far))
        };
        let is_undone_here =
            |arrival: &Lines| arrival.are_reversed_by(&step) || self.lines.are_reversed_by(&step);
        let has_change =
            self.change.is_part_of(&so_far) || (self.change.is_met_by(&so_far) && is_made_here());
        let likeness = if has_change {
            Likeness::HasChange
        } else if self.change.is_missing_from(&so_far)
            || self.arrival.as_ref().is_some_and(is_undone_here)
        {
            Likeness::LacksChange
        } else {
            Likeness::Other
        };
        if has_change && !self.had_change {
            self.arrival = Some(step.clone());
        }
        self.had_change = has_change;
        likeness
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line, and `!` marks a commit that calls itself a revert.
    #[rstest::rstest]
    #[case::untouched("Xbcde", "abcdE", Fate::Never)]
    #[case::rival_edit("Xbcde", "Ybcde Zbcde", Fate::Never)]
    #[case::same_line_elsewhere("Xbcde", "abcdX", Fate::Never)]
    #[case::only_a_part("XbcdY", "Xbcde", Fate::Never)]
    #[case::edit_of_a_deleted_line("bcde", "Ybcde", Fate::Never)]
    #[case::more_than_the_lane_wrote("Xbcde", "XYbcde", Fate::Never)]
    #[case::deletion_left_out("Xbce", "abcdE XbcdE", Fate::Never)]
    #[case::deleted_line_only_edited("Xbce", "abcDe XbcDe", Fate::Never)]
    #[case::fewer_lines_replaced("Xde", "Xbcde", Fate::Never)]
    #[case::neighbour_replaced("Xbcde", "aXcde", Fate::Never)]
    #[case::same_line_and_neighbour_edited_before("Xbcde", "YBcde XBcde", Fate::Held)]
    #[case::edited_before_and_after("Xbcde", "abcdE XbcdE YbcdE ZbcdE", Fate::Held)]
    #[case::same_line_edited_before("Xbcde", "Ybcde Xbcde Zbcde", Fate::Held)]
    #[case::beside_an_edit("Xbcde", "aBcde XBcde YBcde", Fate::Held)]
    #[case::commit_by_commit("XbcdY", "Xbcde XbcdY ZbcdY", Fate::Held)]
    #[case::deletion("bcde", "abcdE bcdE BcdE", Fate::Held)]
    #[case::revert_of_a_later_edit("Xbcde", "Xbcde Ybcde Zbcde !Ybcde", Fate::Held)]
    #[case::revert_of_other_lines("Xbcde", "Xbcde XbcdE !Xbcde", Fate::Held)]
    #[case::landed_again("Xbcde", "Xbcde !abcde !Xbcde Ybcde", Fate::Held)]
    #[case::reverted("Xbcde", "Xbcde !abcde Ybcde", Fate::Reverted)]
    #[case::reverted_beside_an_edit("Xbcde", "aBcde XBcde !aBcde", Fate::Reverted)]
    #[case::reverted_to_an_earlier_edit("Xbcde", "Ybcde Xbcde !Ybcde", Fate::Reverted)]
    #[case::rolled_back_to_an_earlier_edit("Xbcde", "Ybcde Xbcde XbcdE YbcdE", Fate::Undone)]
    #[case::backed_out_beside_a_later_edit("Xabcde", "Xabcde XAbcde Abcde", Fate::Undone)]
    #[case::put_back_by_hand("Xbcde", "Xbcde abcde Ybcde", Fate::Undone)]
    fn a_change_is_followed_through_the_base(
        #[case] lane: &str,
        #[case] base: &str,
        #[case] fate: Fate,
    ) {
        let text = |it: &str| {
            Vec::from_iter(
                it.bytes()
                    .filter(|it| *it != b'!')
                    .flat_map(|it| [it, b'\n']),
            )
        };
        let (old, new) = (text("abcde"), text(lane));
        let (mut likener, mut previous) = (Likener::new(&old, &new), old.clone());
        let versions = base.split(' ').map(|version| {
            let previous = std::mem::replace(&mut previous, text(version));
            (
                likener.liken(&previous, &text(version)),
                version.starts_with('!'),
            )
        });
        assert_eq!(follow(versions), fate);
    }

    #[rstest::rstest]
    #[case(&[Fate::Held, Fate::Undone], false, true)]
    #[case(&[Fate::Undone], true, true)]
    #[case(&[Fate::Undone], false, false)]
    #[case(&[Fate::Held, Fate::Reverted], true, false)]
    #[case(&[Fate::Held, Fate::Never], true, false)]
    fn every_file_counts(
        #[case] fates: &[Fate],
        #[case] others_are_held: bool,
        #[case] landed: bool,
    ) {
        assert_eq!(has_landed(fates, others_are_held), landed);
    }
}
