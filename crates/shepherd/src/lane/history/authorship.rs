//! Reads from a reflog what was made in a lane, and what the lane only took over.

use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::git::{ReflogEntry, Store};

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
    /// `worktree` is the lane's own store, which has the reflog of its HEAD.
    pub fn read(
        shared: &Store,
        worktree: Option<&Store>,
        branch: Option<&FullRef>,
    ) -> Result<Self> {
        let of_head = || match worktree {
            Some(store) => store.reflog(None).map(Self::of_head),
            None => Ok(Self::default()),
        };
        if branch.is_none() {
            return of_head();
        }
        let own = Self::of_branch(shared.reflog(branch)?);
        // A bare repository logs no branch's birth, and work may have begun on a detached HEAD.
        let is_from_head = own
            .start()
            .is_some_and(|it| it.subject.ends_with(" from HEAD"));
        if own.latest_work().is_some() || (own.is_complete && !is_from_head) {
            return Ok(own);
        }
        let head = of_head()?;
        let knows_more = head.latest_work().is_some() || (head.is_complete && !own.is_complete);
        Ok(if knows_more { head } else { own })
    }

    fn of_branch(entries: Vec<ReflogEntry>) -> Self {
        Self {
            is_complete: entries.iter().any(is_start),
            entries,
        }
    }

    /// What came before the last checkout belongs to other branches, unless that checkout only gave
    /// a detached HEAD a name.
    fn of_head(mut entries: Vec<ReflogEntry>) -> Self {
        let changes_branch = |it: &ReflogEntry| {
            let from = it.subject.strip_prefix("checkout: moving from ");
            from.is_some_and(|from| !from.starts_with(&it.commit.to_string()))
        };
        if let Some(checkout) = entries.iter().position(changes_branch) {
            entries.truncate(checkout + 1);
        }
        let is_complete = !entries.is_empty();
        Self {
            entries,
            is_complete,
        }
    }

    /// The entries since the lane began. A branch that `-B` reuses begins anew.
    fn own_entries(&self) -> &[ReflogEntry] {
        let start = self.entries.iter().position(is_start);
        start.map_or(&self.entries, |start| &self.entries[..=start])
    }

    fn start(&self) -> Option<&ReflogEntry> {
        self.own_entries().last()
    }

    /// Whether it proves that no commit was ever made in the lane.
    pub(super) fn shows_no_work(&self) -> bool {
        self.is_complete && self.latest_work().is_none()
    }

    /// Whether the branch took commits from `copy`, the remote's branch that it tracks.
    pub(super) fn has_taken_from(&self, copy: &FullRef) -> bool {
        let is_source = |word: &str| [copy.as_str(), copy.short(), "@{u}"].contains(&word);
        self.own_entries().iter().any(|entry| {
            let mut words = entry.subject.split([' ', ':']);
            let (action, _) = entry.subject.split_once(':').unwrap_or_default();
            let action = Vec::from_iter(action.split(' ').filter(|it| !it.starts_with(['-', '('])));
            match action[..] {
                ["pull"] | ["pull", _] => true,
                ["pull", remote, branch] => is_source(&format!("{remote}/{branch}")),
                _ => words.any(is_source),
            }
        })
    }

    pub(super) fn origin(&self) -> Option<ObjectId> {
        self.start().map(|it| it.commit)
    }

    /// The names that the branch had before it was renamed.
    pub fn former_names(&self) -> impl Iterator<Item = FullRef> {
        self.entries.iter().filter_map(|entry| {
            let names = entry.subject.strip_prefix("Branch: renamed ")?;
            names.split(' ').next()?.parse().ok()
        })
    }

    /// The tips that an amend or a reset replaced, newest first.
    pub(super) fn replaced(&self) -> impl Iterator<Item = ObjectId> {
        let replaces = |it: &ReflogEntry| is_reset(it) || it.subject.starts_with("commit (amend)");
        (self.own_entries().array_windows())
            .filter(move |[to, from]| replaces(to) && to.commit != from.commit)
            .map(|[_, from]| from.commit)
    }

    pub(super) fn latest_work(&self) -> Option<Authored> {
        split_latest_work(self.own_entries()).map(|(work, _)| work)
    }

    /// The work whose last commit is `commit`, if the lane made that one.
    pub(super) fn work_ending_at(&self, commit: ObjectId) -> Option<Authored> {
        let entries = self.own_entries();
        let arrival = entries.iter().rposition(|it| it.commit == commit)?;
        let (work, _) = split_latest_work(&entries[arrival..])?;
        Some(work).filter(|it| it.last == commit)
    }

    /// What the lane made before the work that it built on `fork`, newest first.
    pub(super) fn work_before(&self, fork: ObjectId) -> impl Iterator<Item = Authored> {
        let entries = self.own_entries();
        let older = match entries.iter().position(|it| it.commit == fork) {
            Some(position) => Some(&entries[position..]),
            None => split_latest_work(entries).map(|(_, older)| older),
        };
        let newest = older.and_then(split_latest_work);
        std::iter::successors(newest, |(_, older)| split_latest_work(older)).map(|(work, _)| work)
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

/// Also gives the entries that are older than that work.
fn split_latest_work(entries: &[ReflogEntry]) -> Option<(Authored, &[ReflogEntry])> {
    let first_commit = entries.iter().rposition(is_commit)?;
    let is_work =
        |it: &ReflogEntry| is_commit(it) || rebased_onto(it).is_some_and(|onto| onto != it.commit);
    let entries = &entries[entries[..=first_commit].iter().position(is_work)?..];
    let commits = entries.iter().take_while(|it| is_commit(it)).count();
    let work = Authored {
        last: entries[0].commit,
        start: (entries.get(commits)).map(|it| rebased_onto(it).unwrap_or(it.commit)),
    };
    Some((work, &entries[commits.max(1)..]))
}

pub(super) fn is_commit(entry: &ReflogEntry) -> bool {
    let (action, detail) = entry.subject.split_once(':').unwrap_or_default();
    let verb = action.split(' ').next().unwrap_or_default();
    matches!(verb, "commit" | "cherry-pick" | "revert" | "am")
        && action != "commit (merge)"
        && detail != " fast-forward"
}

fn is_start(entry: &ReflogEntry) -> bool {
    ["branch: Created", "branch: Reset"]
        .iter()
        .any(|it| entry.subject.starts_with(it))
}

fn is_reset(entry: &ReflogEntry) -> bool {
    ["reset:", "branch: Reset"]
        .iter()
        .any(|it| entry.subject.starts_with(it))
}

pub(super) fn rebased_onto(entry: &ReflogEntry) -> Option<ObjectId> {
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
    #[case::reused(&["2 commit: a", "3 branch: Reset to origin/main"], None)]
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

    #[rstest::rstest]
    #[case("2 branch: Reset to refs/remotes/origin/x", true)]
    #[case("2 merge origin/x: Fast-forward", true)]
    #[case("2 reset: moving to @{u}", true)]
    #[case("2 pull --ff-only: Fast-forward", true)]
    #[case("2 pull origin x: Fast-forward", true)]
    #[case("2 pull -q origin main: Fast-forward", false)]
    #[case("2 merge origin/main: Fast-forward", false)]
    fn commits_from_the_remote_copy_are_told_from_others(
        #[case] line: &str,
        #[case] is_taken: bool,
    ) {
        let reflog = reflog(&["1 branch: Created from main", line]);
        let copy = "refs/remotes/origin/x".parse().unwrap();
        assert_eq!(reflog.has_taken_from(&copy), is_taken);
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
