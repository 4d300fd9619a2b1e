//! The core: is a worktree the one it is said to be, and what work does it hold?
//!
//! Each check lives in its own module and yields its own proof. [`verdict`] can build a clean
//! verdict only from all of them.

mod change;
pub(crate) mod content;
mod fifo_guard;
pub(crate) mod identity;
mod index;
mod operation;
mod progress;
mod snapshot;
mod staged;
mod submodules;
mod summary;
mod untracked;
mod verdict;
mod visibility;

pub use change::{Change, ChangeKind};
pub use content::Hashing;
pub(crate) use progress::Progress;
pub(crate) use snapshot::Snapshot;
pub(crate) use summary::{LISTED_CHANGES, describe_work, hidden_first, reveal};
pub(crate) use verdict::Verdict;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::git::Repository;
use crate::git_path::GitPath;
use crate::parallel;
use verdict::Checks;

/// How to inspect. Neither field can change a verdict.
#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    pub hashing: Hashing,
    pub progress: &'a Progress,
}

impl<'a> Options<'a> {
    pub fn reporting_to(progress: &'a Progress) -> Self {
        let hashing = Hashing::default();
        Self { hashing, progress }
    }
}

/// The way down through the submodules.
#[derive(Clone, Copy)]
struct Descent<'a> {
    depth: usize,
    /// Whether a submodule that has been inspected may have a sparse index.
    met_sparse: &'a AtomicBool,
}

/// Compares HEAD, the index and the files of `repo` and of every repository below it.
pub(crate) fn inspect(repo: &Repository, start: &Snapshot, options: Options<'_>) -> Verdict {
    let (blockages, verdict) = parallel::watched(
        |still_running| fifo_guard::watch(repo.top(), still_running),
        || {
            inspect_at_depth(
                repo,
                start,
                options,
                Descent {
                    depth: 0,
                    met_sparse: &AtomicBool::new(false),
                },
            )
        },
    );
    verdict.doubted(blockages)
}

/// The same, with nobody watching its progress.
pub(crate) fn quietly(repo: &Repository, start: &Snapshot) -> Verdict {
    inspect(repo, start, Options::reporting_to(&Progress::default()))
}

fn inspect_at_depth(
    repo: &Repository,
    start: &Snapshot,
    options: Options<'_>,
    descent: Descent<'_>,
) -> Verdict {
    let checks = match run_checks(repo, start, options, descent) {
        Ok(checks) => checks,
        Err(problem) => return Verdict::from(problem),
    };
    // `git status` would enter the submodules itself, and write trees in one with a sparse index.
    let is_flagged =
        |found: &verdict::Findings| found.doubts.iter().any(|it| it.code == Code::IndexFlag);
    let may_ask_status =
        !checks.submodules.as_ref().is_err_and(is_flagged) && !descent.met_sparse.load(Relaxed);
    let mut verdict = Verdict::from(checks);
    let mut paths = verdict.changes().iter().map(|it| &it.exact_path);
    if let Err(doubt) = paths.try_for_each(|path| check_name(repo, path)) {
        return doubt.into();
    }
    let marked = visibility::mark_hidden(repo, verdict.changes_mut(), may_ask_status);
    descent.met_sparse.fetch_or(repo.may_be_sparse(), Relaxed);
    verdict.doubted(Vec::from_iter(marked.err()))
}

fn check_name(repo: &Repository, path: &GitPath) -> Result<()> {
    match repo.is_strict() && !path.is_utf8() {
        true => Err(Diagnostic::not_utf8(path)),
        false => Ok(()),
    }
}

fn run_checks(
    repo: &Repository,
    start: &Snapshot,
    options: Options<'_>,
    descent: Descent<'_>,
) -> Result<Checks> {
    let (beside, scan) = parallel::both(
        || (repo.untracked_roots(), operation::check(repo)),
        || index::scan(repo, &start.head, options),
    );
    let (scan, (roots, operation)) = (scan?, beside);
    Ok(Checks {
        operation: operation?,
        untracked: untracked::check(repo, roots?, &scan)?,
        submodules: submodules::check(repo, &scan.gitlinks, options, descent)?,
        flags: scan.flags,
        staged: scan.staged,
        content: scan.content,
        // Last, so that it covers everything above.
        steady: start.check_steady(repo)?,
    })
}
