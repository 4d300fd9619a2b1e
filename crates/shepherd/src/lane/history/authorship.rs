//! Reads from a reflog what was made in a lane, and what the lane only took over.

use crate::base::object_id::ObjectId;
use crate::git::ReflogEntry;

/// Where a lane's branch, or its detached HEAD, has been. Newest first.
#[derive(Debug, Default)]
pub(crate) struct Reflog {
    entries: Vec<ReflogEntry>,
    /// Whether it goes back to the lane's start. Entries expire, and a bare repository keeps few.
    is_complete: bool,
}

/// The commits that a lane made in one go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Authored {
    pub last: ObjectId,
    /// What the first of them was made on, if the reflog says.
    pub start: Option<ObjectId>,
}

/// A reset that moved the lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reset {
    pub from: ObjectId,
    /// The first commit made afterwards, in which a soft reset's changes end up.
    pub next: Option<ObjectId>,
}

impl Reflog {
    pub fn of_branch(entries: Vec<ReflogEntry>) -> Self {
        let is_complete =
            (entries.last()).is_some_and(|it| it.subject.starts_with("branch: Created"));
        Self {
            entries,
            is_complete,
        }
    }

    /// What came before the last checkout belongs to other branches.
    pub fn of_detached_head(mut entries: Vec<ReflogEntry>) -> Self {
        if let Some(checkout) = entries
            .iter()
            .position(|it| it.subject.starts_with("checkout:"))
        {
            entries.truncate(checkout + 1);
        }
        let is_complete = !entries.is_empty();
        Self {
            entries,
            is_complete,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether it proves that no commit was ever made in the lane.
    pub(super) fn shows_no_work(&self) -> bool {
        self.is_complete && self.latest_work().is_none()
    }

    pub(super) fn origin(&self) -> Option<ObjectId> {
        self.entries.last().map(|it| it.commit)
    }

    pub(super) fn latest_work(&self) -> Option<Authored> {
        let first_commit = self.entries.iter().rposition(is_commit)?;
        let is_work = |it: &ReflogEntry| {
            is_commit(it) || rebased_onto(it).is_some_and(|onto| onto != it.commit)
        };
        let last = self.entries[..=first_commit].iter().position(is_work)?;
        let before = self.entries[last..].iter().find(|it| !is_commit(it));
        Some(Authored {
            last: self.entries[last].commit,
            start: before.map(|it| rebased_onto(it).unwrap_or(it.commit)),
        })
    }

    pub(super) fn ends_in_reset(&self) -> bool {
        self.entries.first().is_some_and(is_reset)
    }

    pub(super) fn resets(&self) -> impl Iterator<Item = Reset> {
        let moves = self.entries.array_windows().enumerate();
        let resets = moves.filter(|(_, [to, from])| is_reset(to) && to.commit != from.commit);
        resets.map(|(position, [_, from])| Reset {
            from: from.commit,
            next: self.entries[..position]
                .iter()
                .rfind(|it| is_commit(it))
                .map(|it| it.commit),
        })
    }
}

fn is_commit(entry: &ReflogEntry) -> bool {
    let (action, detail) = entry.subject.split_once(':').unwrap_or_default();
    let verb = action.split(' ').next().unwrap_or_default();
    matches!(verb, "commit" | "cherry-pick" | "revert" | "am")
        && action != "commit (merge)"
        && detail != " fast-forward"
}

fn is_reset(entry: &ReflogEntry) -> bool {
    ["reset:", "branch: Reset"]
        .iter()
        .any(|it| entry.subject.starts_with(it))
}

fn rebased_onto(entry: &ReflogEntry) -> Option<ObjectId> {
    let (_, rest) = entry.subject.split_once("(finish): ")?;
    rest.rsplit_once(" onto ")?.1.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(digit: char) -> ObjectId {
        digit.to_string().repeat(40).parse().unwrap()
    }

    /// Oldest first, each as a digit for the commit and then the subject.
    fn reflog(lines: &[&str]) -> Reflog {
        let entry = |line: &&str| ReflogEntry {
            commit: id(line.chars().next().unwrap()),
            subject: line[2..].replace("@4", &id('4').to_string()),
        };
        Reflog::of_branch(lines.iter().rev().map(entry).collect())
    }

    #[rstest::rstest]
    #[case::new(&[], None)]
    #[case::follower(&["2 merge main: Fast-forward", "3 pull: Fast-forward"], None)]
    #[case::rebased_with_no_work(&["4 rebase (finish): refs/heads/x onto @4"], None)]
    #[case::two_commits(&["2 commit: a", "3 commit (amend): a"], Some(('1', '3')))]
    #[case::caught_up(&["2 commit: a", "3 commit (merge): m", "4 reset: moving to main"], Some(('1', '2')))]
    #[case::rebased(&["2 commit: a", "5 rebase (finish): refs/heads/x onto @4"], Some(('4', '5')))]
    #[case::rebased_away(&["2 commit: a", "4 pull -r (finish): refs/heads/x onto @4"], Some(('1', '2')))]
    fn own_work_is_told_from_what_was_taken_over(
        #[case] moves: &[&str],
        #[case] work: Option<(char, char)>,
    ) {
        let reflog = reflog(&[&["1 branch: Created from main"], moves].concat());
        let work = work.map(|(start, last)| Authored {
            last: id(last),
            start: Some(id(start)),
        });
        assert_eq!(reflog.latest_work(), work);
        assert_eq!(reflog.shows_no_work(), work.is_none());
    }

    #[test]
    fn a_reset_knows_the_commit_that_followed() {
        let reflog = reflog(&[
            "2 commit: a",
            "2 reset: moving to HEAD",
            "1 reset: moving to main",
            "3 commit: b",
            "5 commit: c",
        ]);
        let reset = Reset {
            from: id('2'),
            next: Some(id('3')),
        };
        assert_eq!(Vec::from_iter(reflog.resets()), [reset]);
    }
}
