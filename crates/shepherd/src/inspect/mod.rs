//! The core: is a worktree the one it is said to be, and what work does it hold?
//!
//! Each check lives in its own module and yields its own proof. [`verdict`] can build a clean
//! verdict only from all of them.

mod change;
pub(crate) mod content;
mod dot_git;
mod fifo_guard;
mod findings;
pub(crate) mod identity;
mod index;
mod operation;
mod staged;
mod steady;
mod submodules;
mod summary;
mod untracked;
mod verdict;
mod visibility;

pub use change::{Change, ChangeKind};
pub use content::Hashing;
pub(crate) use steady::Baseline;
pub(crate) use summary::{LISTED_CHANGES, describe_work, hidden_first, reveal};
pub(crate) use verdict::Verdict;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::base::error::{Code, Result};
use crate::base::logging::Timer;
use crate::base::scheduler;
use crate::git::Repository;
use verdict::Checks;

/// The way down through the submodules.
#[derive(Clone, Copy)]
struct Descent<'a> {
    hashing: Hashing,
    depth: usize,
    /// Whether a submodule that has been inspected may have a sparse index.
    met_sparse: &'a AtomicBool,
}

/// Compares HEAD, the index and the files of `repo` and of every repository below it.
pub(crate) fn inspect(repo: &Repository, start: &Baseline) -> Verdict {
    inspect_with(repo, start, Hashing::default())
}

pub(crate) fn inspect_with(repo: &Repository, start: &Baseline, hashing: Hashing) -> Verdict {
    let _timer = Timer::of_phase("inspect", repo.top());
    let met_sparse = &AtomicBool::new(false);
    let (blockages, verdict) = scheduler::watched(
        |still_running| fifo_guard::watch(repo.top(), still_running),
        || {
            descend(
                repo,
                start,
                Descent {
                    hashing,
                    depth: 0,
                    met_sparse,
                },
            )
        },
    );
    verdict.doubted(blockages)
}

fn descend(repo: &Repository, start: &Baseline, descent: Descent<'_>) -> Verdict {
    let checks = match run_checks(repo, start, descent) {
        Ok(checks) => checks,
        Err(problem) => return Verdict::from(problem),
    };
    // `git status` would enter the submodules itself, and write trees in one with a sparse index.
    let is_flagged =
        |found: &findings::Findings| found.doubts.iter().any(|it| it.code == Code::IndexFlag);
    let may_ask_status =
        !checks.submodules.as_ref().is_err_and(is_flagged) && !descent.met_sparse.load(Relaxed);
    let mut verdict = Verdict::from(checks);
    let mut paths = verdict.changes().iter().map(|it| &it.exact_path);
    if let Err(doubt) = paths.try_for_each(|path| index::check_name(repo, path)) {
        return doubt.into();
    }
    let marked = visibility::mark_hidden(repo, verdict.changes_mut(), may_ask_status);
    descent.met_sparse.fetch_or(repo.may_be_sparse(), Relaxed);
    verdict.doubted(Vec::from_iter(marked.err()))
}

fn run_checks(repo: &Repository, start: &Baseline, descent: Descent<'_>) -> Result<Checks> {
    let (beside, scan) = scheduler::both(
        || (repo.untracked_roots(), operation::check(repo)),
        || index::scan(repo, &start.head, descent.hashing),
    );
    let (scan, (roots, operation)) = (scan?, beside);
    let depth = descent.depth + 1;
    let inspect_submodule =
        |repo: &_, start: &_| descend(repo, start, Descent { depth, ..descent }).into_findings();
    Ok(Checks {
        operation: operation?,
        untracked: untracked::check(repo, roots?, &scan)?,
        submodules: submodules::check(repo, &scan.gitlinks, depth, &inspect_submodule)?,
        flags: scan.flags,
        staged: scan.staged,
        content: scan.content,
        // Last, so that it covers everything above.
        steady: start.check_steady(repo)?,
    })
}
