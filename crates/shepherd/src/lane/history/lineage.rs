//! Finds the commits in one lane's history that another lane made. Nothing here does I/O.

use std::collections::{HashMap, HashSet};

use super::authorship::{is_commit, rebased_onto};
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::git::{Commit, ReflogEntry};

/// The commits of all lanes that one base lacks.
#[derive(Debug)]
pub(crate) struct Graph(HashMap<ObjectId, Node>);

#[derive(Debug)]
struct Node {
    /// Higher than that of every ancestor.
    rank: usize,
    parents: Vec<ObjectId>,
}

/// Whose each commit is, as far as the reflogs tell.
#[derive(Debug, Default)]
pub(crate) struct Authors {
    claims: HashMap<ObjectId, Vec<(FullRef, Claim)>>,
    /// The commits to which each branch moved without making them.
    taken: HashMap<FullRef, HashSet<ObjectId>>,
}

/// From weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// The commit is the tip of a branch that has no reflog.
    Tip,
    /// The commit came from the branch's own copy on a remote.
    Fetched,
    Made,
}

/// The newest commit that a lane has from one source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Borrowed {
    /// `None` if no lane claims the commit any more.
    pub from: Option<FullRef>,
    pub commit: ObjectId,
    /// No reflog tells who made the commit, so the loan may have gone the other way.
    pub is_guess: bool,
}

impl Graph {
    /// Takes parents first.
    pub fn new(commits: Vec<Commit>) -> Self {
        let node = |(rank, Commit { id, parents })| (id, Node { rank, parents });
        Self(commits.into_iter().enumerate().map(node).collect())
    }

    pub fn holds(&self, head: ObjectId, commit: ObjectId) -> bool {
        self.walk(head, |_| true).contains(&commit)
    }

    /// Newest first. It goes on to a commit's parents only if that commit `is_open`.
    fn walk(&self, head: ObjectId, is_open: impl Fn(ObjectId) -> bool) -> Vec<ObjectId> {
        let (mut seen, mut pending) = (HashMap::new(), vec![head]);
        while let Some(commit) = pending.pop() {
            if let Some(node) = self.0.get(&commit)
                && seen.insert(commit, node.rank).is_none()
                && is_open(commit)
            {
                pending.extend(&node.parents);
            }
        }
        let mut commits = Vec::from_iter(seen.keys().copied());
        commits.sort_by_key(|it| std::cmp::Reverse(seen.get(it)));
        commits
    }
}

impl Authors {
    pub fn add(&mut self, branch: &FullRef, tip: ObjectId, reflog: &[ReflogEntry]) {
        let mut claim = |commit, claim| {
            let claims = self.claims.entry(commit).or_default();
            claims.push((branch.clone(), claim));
        };
        if reflog.is_empty() {
            claim(tip, Claim::Tip);
        }
        let taken = self.taken.entry(branch.clone()).or_default();
        let copy = format!("/{}", branch.short());
        for entry in reflog {
            let (action, detail) = entry
                .subject
                .split_once(": ")
                .unwrap_or((&entry.subject, ""));
            let onto = rebased_onto(entry);
            taken.extend(onto);
            let is_made = is_commit(entry)
                || onto.is_some_and(|it| it != entry.commit)
                || ["commit (merge)", "rewritten during rebase"].contains(&action)
                || detail.starts_with("Merge made by");
            let is_fetched = action.ends_with(&copy)
                || detail.ends_with(&copy)
                || (action.starts_with("pull")
                    && action.split(' ').filter(|it| !it.starts_with('-')).count() == 1);
            match (is_made, is_fetched) {
                (true, _) => claim(entry.commit, Claim::Made),
                (_, true) => claim(entry.commit, Claim::Fetched),
                _ => drop(taken.insert(entry.commit)),
            }
        }
    }

    /// What the lane at `head` has from others, newest first. `start` is what its ledger records.
    pub fn borrowed(
        &self,
        graph: &Graph,
        branch: Option<&FullRef>,
        head: ObjectId,
        start: Option<ObjectId>,
    ) -> Vec<Borrowed> {
        let claims = |commit| self.claims.get(&commit).into_iter().flatten();
        let own = |commit| {
            let own = claims(commit).filter(|(it, _)| Some(it) == branch);
            own.map(|(_, claim)| *claim).max()
        };
        let lender = |commit| {
            let stronger = claims(commit).filter(|(_, claim)| Some(*claim) > own(commit));
            stronger.max_by_key(|(_, claim)| *claim).map(|(it, _)| it)
        };
        let taken = branch.and_then(|it| self.taken.get(it));
        let is_taken = |commit| {
            own(commit).is_none()
                && (start == Some(commit) || taken.is_some_and(|it| it.contains(&commit)))
        };
        // A lane that merges what was built on its own work has made that work its own.
        let is_own = |commit| match own(commit) {
            Some(Claim::Made) => true,
            Some(Claim::Fetched) => claims(commit).all(|(it, _)| Some(it) == branch),
            Some(Claim::Tip) | None => false,
        };
        let rests_on_own = |commit| graph.walk(commit, |_| true).into_iter().any(is_own);
        let mut found: Vec<Borrowed> = Vec::new();
        for commit in graph.walk(head, |it| lender(it).is_none() || rests_on_own(it)) {
            let from = lender(commit).cloned();
            if (from.is_some() || is_taken(commit))
                && found.iter().all(|it| it.from != from)
                && !rests_on_own(commit)
            {
                let is_guess = claims(commit).map(|(_, it)| *it).max() == Some(Claim::Tip);
                found.push(Borrowed {
                    from,
                    commit,
                    is_guess,
                });
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(digit: &str) -> ObjectId {
        digit.repeat(40).parse().unwrap()
    }

    /// The base has 0. Then 1, 2 and 3 are a line, 4 is on 0, 5 merges 4 and 1, and 6 merges 1 and 2.
    fn graph() -> Graph {
        let commit = |line: &str| Commit {
            id: id(&line[..1]),
            parents: line[1..].split_whitespace().map(id).collect(),
        };
        Graph::new(
            ["1 0", "2 1", "3 2", "4 0", "5 4 1", "6 1 2"]
                .map(commit)
                .into(),
        )
    }

    /// Each reflog is oldest first, and ends at its branch's tip. One with a bare id is none.
    #[rstest::rstest]
    #[case::apart(&["1 commit: a"], &["4 commit: b"], None)]
    #[case::on_top(&["1 commit: a"], &["1 branch: Created from a", "2 commit: b"], Some("a 1"))]
    #[case::beneath(&["1 branch: Created from b", "2 commit: a"], &["1 commit: b"], None)]
    #[case::no_work_yet(&["1 commit: a"], &["1 branch: Created from a"], Some("a 1"))]
    #[case::the_newest(&["1 commit: a", "2 commit: a"], &["3 commit: b"], Some("a 2"))]
    #[case::amended(&["1 commit: a", "4 commit (amend): a"], &["2 commit: b"], Some("a 1"))]
    #[case::merged_in(&["1 commit: a"], &["4 commit: b", "5 merge a: Merge made by ort"], Some("a 1"))]
    #[case::child_merged_back(&["2 commit: a"], &["1 commit: b", "6 commit (merge): b"], None)]
    #[case::siblings(&["1 branch: Created from x"], &["1 branch: Created from x", "2 commit: b"], Some("- 1"))]
    #[case::fetched(&["1 branch: Created from origin/a"], &["2 branch: Created from origin/b"], Some("a 1"))]
    #[case::pulled_in_turn(&["1 branch: Created from origin/b", "2 pull: Fast-forward"], &["1 branch: Created from origin/b", "3 pull: Fast-forward"], None)]
    #[case::copied(&["1 commit: a"], &["1 commit: a", "2 commit: b"], None)]
    #[case::no_reflogs(&["1"], &["2"], Some("a 1"))]
    #[case::no_reflogs_and_level(&["1"], &["1"], None)]
    fn what_b_has_from_a(#[case] a: &[&str], #[case] b: &[&str], #[case] found: Option<&str>) {
        let name = |it: &str| format!("refs/heads/{it}").parse::<FullRef>().unwrap();
        let tip = |reflog: &[&str]| id(&reflog.last().unwrap()[..1]);
        let entry = |line: &&str| {
            let (commit, subject) = line.split_once(' ')?;
            Some(ReflogEntry {
                commit: id(commit),
                subject: subject.into(),
            })
        };
        let mut authors = Authors::default();
        for (branch, reflog) in [("a", a), ("b", b)] {
            let entries = Vec::from_iter(reflog.iter().rev().filter_map(entry));
            authors.add(&name(branch), tip(reflog), &entries);
        }
        let expected = found.map(|it| Borrowed {
            from: it.starts_with('a').then(|| name("a")),
            commit: id(&it[2..]),
            is_guess: a == ["1"],
        });
        let borrowed = authors.borrowed(&graph(), Some(&name("b")), tip(b), None);
        assert_eq!(borrowed, Vec::from_iter(expected));
    }
}
