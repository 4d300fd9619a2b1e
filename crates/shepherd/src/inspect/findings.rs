//! What a check gives when it cannot give its proof.

use super::change::{Change, ChangeKind, join};
use crate::base::error::Error;
use crate::base::git_path::GitPath;

/// What a check found instead of its proof.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub changes: Vec<Change>,
    /// Why there may be more work than `changes` lists.
    pub doubts: Vec<Error>,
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
        let relocate = |mut doubt: Error| {
            doubt.path = Some(match doubt.path.take() {
                Some(path) if path.is_absolute() => path,
                Some(path) => join(folder, &GitPath::from(&*path)).as_path().to_owned(),
                None => folder.as_path().to_owned(),
            });
            doubt
        };
        Self {
            changes: (self.changes.into_iter().map(|it| it.under(folder))).collect(),
            doubts: self.doubts.into_iter().map(relocate).collect(),
        }
    }
}

impl From<Error> for Findings {
    fn from(doubt: Error) -> Self {
        Self {
            changes: Vec::new(),
            doubts: vec![doubt],
        }
    }
}
