//! The core: is a worktree the one it is said to be, and what work does it hold?
//!
//! Each check lives in its own module and yields its own proof. [`verdict`] can build a clean
//! verdict only from all of them.

mod change;
pub(crate) mod content;
pub(crate) mod identity;
mod index;
mod operation;
mod progress;
mod snapshot;
mod staged;
mod submodules;
mod untracked;
mod verdict;
mod visibility;

pub use change::{Change, ChangeKind};
pub use content::Hashing;
pub(crate) use progress::Progress;
pub(crate) use snapshot::Snapshot;
pub(crate) use verdict::Verdict;
pub(crate) use visibility::reveal;

use crate::diagnostic::Result;
use crate::git::Repository;
use crate::parallel;
use verdict::Checks;

/// How to inspect. Neither field can change a verdict.
#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    pub hashing: Hashing,
    pub progress: &'a Progress,
}

/// Compares HEAD, the index and the files of `repo` and of every repository below it.
pub(crate) fn inspect(repo: &Repository, start: &Snapshot, options: Options<'_>) -> Verdict {
    inspect_at_depth(repo, start, options, 0)
}

fn inspect_at_depth(
    repo: &Repository,
    start: &Snapshot,
    options: Options<'_>,
    depth: usize,
) -> Verdict {
    let mut verdict = match run_checks(repo, start, options, depth) {
        Ok(checks) => Verdict::from(checks),
        Err(problem) => Verdict::from(problem),
    };
    visibility::mark_hidden(repo, verdict.changes_mut());
    verdict
}

fn run_checks(
    repo: &Repository,
    start: &Snapshot,
    options: Options<'_>,
    depth: usize,
) -> Result<Checks> {
    let (beside, scan) = parallel::both(
        || (repo.untracked_roots(), operation::check(repo)),
        || index::scan(repo, &start.head, options),
    );
    let (scan, (roots, operation)) = (scan?, beside);
    Ok(Checks {
        operation: operation?,
        untracked: untracked::check(repo, roots?, &scan)?,
        submodules: submodules::check(repo, &scan.gitlinks, options, depth)?,
        flags: scan.flags,
        staged: scan.staged,
        content: scan.content,
        // Last, so that it covers everything above.
        steady: start.check_steady(repo)?,
    })
}
