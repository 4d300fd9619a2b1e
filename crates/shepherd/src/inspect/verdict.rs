//! Joins the checks into a verdict. Only one proof from every check makes a clean one.

use super::change::{Change, ChangeKind, WHOLE, join};
use super::{content, index, operation, snapshot, staged, submodules, untracked};
use crate::diagnostic::Diagnostic;
use crate::git_path::GitPath;

/// What a check found instead of its proof.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub changes: Vec<Change>,
    /// Why there may be more work than `changes` lists.
    pub doubts: Vec<Diagnostic>,
}

/// The outcome of a check that ran to its end. Only the check's own module can build its proof.
pub(super) type Outcome<Proof> = Result<Proof, Findings>;

impl Findings {
    pub(super) fn change(&mut self, path: impl Into<GitPath>, kind: ChangeKind) {
        self.changes.push(Change::new(path, kind));
    }

    pub(super) fn absorb(&mut self, mut other: Self) {
        self.changes.append(&mut other.changes);
        self.doubts.append(&mut other.doubts);
    }

    /// Gives `proof` only if nothing was found.
    pub(super) fn or_prove<Proof>(self, proof: Proof) -> Outcome<Proof> {
        if self.changes.is_empty() && self.doubts.is_empty() {
            Ok(proof)
        } else {
            Err(self)
        }
    }

    /// The same findings, as seen from the repository that holds the submodule at `folder`.
    pub(super) fn under(self, folder: &GitPath) -> Self {
        let relocate = |mut doubt: Diagnostic| {
            let path = doubt.path.as_deref().unwrap_or(WHOLE);
            if !path.starts_with('/') {
                doubt.path = Some(join(folder, path.as_bytes()).to_string());
            }
            doubt
        };
        Self {
            changes: (self.changes.into_iter().map(|it| it.under(folder))).collect(),
            doubts: self.doubts.into_iter().map(relocate).collect(),
        }
    }
}

impl From<Diagnostic> for Findings {
    fn from(doubt: Diagnostic) -> Self {
        Self {
            changes: Vec::new(),
            doubts: vec![doubt],
        }
    }
}

/// The outcome of every check on one repository.
pub(super) struct Checks {
    pub flags: Outcome<index::NoFlags>,
    pub staged: Outcome<staged::IndexMatchesHead>,
    pub content: Outcome<content::FilesMatchIndex>,
    pub untracked: Outcome<untracked::NothingUntracked>,
    pub operation: Outcome<operation::NoOperation>,
    pub submodules: Outcome<submodules::SubmodulesClean>,
    pub steady: Outcome<snapshot::HeldStill>,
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

impl From<Diagnostic> for Verdict {
    fn from(doubt: Diagnostic) -> Self {
        Self::Unknown(doubt.into())
    }
}

impl Verdict {
    fn from_findings(mut found: Findings) -> Self {
        found.changes.sort();
        found.changes.dedup();
        if found.doubts.is_empty() {
            return Self::Dirty(found.changes);
        }
        let key = |doubt: &Diagnostic| (doubt.code, doubt.path.clone());
        found.doubts.sort_by_cached_key(key);
        found
            .doubts
            .dedup_by(|a, b| a == b || (a.path.is_some() && key(a) == key(b)));
        Self::Unknown(found)
    }

    /// Any further doubt makes it unknown.
    pub fn doubted(self, mut doubts: Vec<Diagnostic>) -> Self {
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
    pub fn doubts(&self) -> &[Diagnostic] {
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
    pub fn objections(&self, top: &std::path::Path) -> Vec<Diagnostic> {
        let work = Some(self.changes()).filter(|it| !it.is_empty());
        let work = work.map(|changes| super::describe_work(top, changes));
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
