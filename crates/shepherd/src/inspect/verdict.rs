//! Joins the checks into a verdict. Only one proof from every check makes a clean one.

use super::change::Change;
use super::findings::{Findings, Outcome};
use super::summary::describe_work;
use super::{content, index, operation, staged, steady, submodules, untracked};
use crate::base::error::Error;

/// The outcome of every check on one repository.
pub(super) struct Checks {
    pub flags: Outcome<index::NoFlags>,
    pub staged: Outcome<staged::IndexMatchesHead>,
    pub content: Outcome<content::FilesMatchIndex>,
    pub untracked: Outcome<untracked::NothingUntracked>,
    pub operation: Outcome<operation::NoOperation>,
    pub submodules: Outcome<submodules::SubmodulesClean>,
    pub steady: Outcome<steady::HeldStill>,
}

/// Proof that a worktree holds no uncommitted work.
#[derive(Clone, Debug)]
pub(crate) struct Clean(());

#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    Clean(Clean),
    /// All of the uncommitted work, in path order.
    Dirty(Vec<Change>),
    Unknown(Findings),
}

impl From<Checks> for Verdict {
    fn from(checks: Checks) -> Self {
        // No `..`: a new check does not compile until it is counted here.
        let Checks {
            flags,
            staged,
            content,
            untracked,
            operation,
            submodules,
            steady,
        } = checks;
        let failures = [
            flags.err(),
            staged.err(),
            content.err(),
            untracked.err(),
            operation.err(),
            submodules.err(),
            steady.err(),
        ];
        let merge = |mut all: Findings, more| {
            all.absorb(more);
            all
        };
        match failures.into_iter().flatten().reduce(merge) {
            Some(found) => Self::from_findings(found),
            None => Self::Clean(Clean(())),
        }
    }
}

impl From<Error> for Verdict {
    fn from(doubt: Error) -> Self {
        Self::Unknown(doubt.into())
    }
}

impl Verdict {
    /// The one way to a clean verdict without fresh proofs. It leaves `inspect` as a `Recalled`.
    pub(super) fn from_memory(found: Findings) -> Self {
        found
            .or_prove(Clean(()))
            .map_or_else(Self::from_findings, Self::Clean)
    }

    fn from_findings(mut found: Findings) -> Self {
        found.changes.sort();
        found.changes.dedup();
        if found.doubts.is_empty() {
            return Self::Dirty(found.changes);
        }
        let key = |doubt: &Error| (doubt.code, doubt.path.clone());
        found.doubts.sort_by_cached_key(key);
        found
            .doubts
            .dedup_by(|a, b| a == b || (a.path.is_some() && key(a) == key(b)));
        Self::Unknown(found)
    }

    /// Any further doubt makes it unknown.
    pub fn doubted(self, mut doubts: Vec<Error>) -> Self {
        if doubts.is_empty() {
            return self;
        }
        let mut found = self.into_findings();
        found.doubts.append(&mut doubts);
        Self::from_findings(found)
    }

    /// `None` is unknown.
    pub fn dirty(&self) -> Option<bool> {
        match self {
            Self::Clean(_) => Some(false),
            Self::Dirty(_) => Some(true),
            Self::Unknown(_) => None,
        }
    }

    pub fn changes(&self) -> &[Change] {
        match self {
            Self::Clean(_) => &[],
            Self::Dirty(changes) | Self::Unknown(Findings { changes, .. }) => changes,
        }
    }

    /// Why it is unknown. Empty otherwise.
    pub fn doubts(&self) -> &[Error] {
        match self {
            Self::Unknown(findings) => &findings.doubts,
            _ => &[],
        }
    }

    pub(super) fn changes_mut(&mut self) -> &mut [Change] {
        match self {
            Self::Clean(_) => &mut [],
            Self::Dirty(changes) | Self::Unknown(Findings { changes, .. }) => changes,
        }
    }

    /// Why the worktree at `top` is not clean. It is empty only if it is.
    pub fn objections(&self, top: &std::path::Path) -> Vec<Error> {
        let work = Some(self.changes()).filter(|it| !it.is_empty());
        let work = work.map(|changes| describe_work(top, changes));
        self.doubts().iter().cloned().chain(work).collect()
    }

    pub fn into_findings(self) -> Findings {
        match self {
            Self::Clean(_) => Findings::default(),
            Self::Dirty(changes) => Findings {
                changes,
                doubts: Vec::new(),
            },
            Self::Unknown(findings) => findings,
        }
    }
}
