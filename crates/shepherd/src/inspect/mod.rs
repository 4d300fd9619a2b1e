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
mod memory;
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
#[cfg(feature = "internals")]
pub(crate) use memory::probe;
pub(crate) use memory::{Checked, Memory, Recalled};
pub(crate) use steady::Baseline;
pub(crate) use summary::{LISTED_CHANGES, describe_work, hidden_first, reveal};
pub(crate) use verdict::Verdict;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::base::error::{Code, Result};
use crate::base::logging::Timer;
use crate::base::scheduler;
use crate::git::{IndexEntry, Repository};
use findings::{Findings, Outcome};
use memory::{Review, Visit};
use submodules::SubmodulesClean;
use verdict::Checks;

/// The way down through the submodules.
#[derive(Clone, Copy)]
struct Descent<'a> {
    hashing: Hashing,
    visit: Option<&'a Visit<'a>>,
    depth: usize,
    /// Whether a submodule that has been inspected may have a sparse index.
    met_sparse: &'a AtomicBool,
}

/// Compares HEAD, the index and the files of `repo` and of every repository below it.
pub(crate) fn inspect(repo: &Repository, start: &Baseline) -> Verdict {
    inspect_with(repo, start, Hashing::default())
}

pub(crate) fn inspect_with(repo: &Repository, start: &Baseline, hashing: Hashing) -> Verdict {
    guarded(repo, start, hashing, None)
}

/// The same verdict, reading only what has changed since `memory` last saw the worktree.
pub(crate) fn recall(repo: &Repository, start: &Baseline, memory: &Memory) -> Recalled {
    let visit = memory.visit(repo);
    let verdict = guarded(repo, start, Hashing::default(), Some(&visit));
    visit.conclude(repo, verdict)
}

fn guarded(
    repo: &Repository,
    start: &Baseline,
    hashing: Hashing,
    visit: Option<&Visit<'_>>,
) -> Verdict {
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
                    visit,
                    depth: 0,
                    met_sparse,
                },
            )
        },
    );
    verdict.doubted(blockages)
}

fn descend(repo: &Repository, start: &Baseline, descent: Descent<'_>) -> Verdict {
    repo.context()
        .progress()
        .expect(index::expected_files(repo));
    let verdict = match descent
        .visit
        .and_then(|it| it.review(repo, descent.depth == 0))
    {
        Some(review) => review_memory(repo, start, descent, review),
        None => read_everything(repo, start, descent),
    };
    descent.met_sparse.fetch_or(repo.may_be_sparse(), Relaxed);
    verdict.unwrap_or_else(Verdict::from)
}

fn read_everything(repo: &Repository, start: &Baseline, descent: Descent<'_>) -> Result<Verdict> {
    let scan = |submit: &mut dyn FnMut(_)| index::scan(repo, &start.head, descent.hashing, submit);
    let ((roots, operation), compared) = scheduler::both(
        || {
            (
                untracked::roots(repo, descent.hashing),
                operation::check(repo),
            )
        },
        || content::compare(repo, descent.hashing, &|_, _| (), scan),
    );
    let (scan, content) = compared?;
    let tracked_changes = content.as_ref().err().map_or(&[][..], |it| &it.changes);
    let checks = Checks {
        operation: operation?,
        untracked: untracked::check(repo, roots?, tracked_changes, scan.dot_gits)?,
        submodules: check_submodules(repo, &scan.gitlinks, descent)?,
        flags: scan.flags,
        staged: scan.staged,
        content,
        // Last, so that it covers everything above.
        steady: start.check_steady(repo)?,
    };
    let may_ask = may_ask_status(checks.submodules.as_ref().err(), descent);
    let mut verdict = Verdict::from(checks);
    (verdict.changes().iter()).try_for_each(|it| index::check_name(repo, &it.exact_path))?;
    let marked = visibility::mark_hidden(repo, verdict.changes_mut(), may_ask);
    Ok(verdict.doubted(Vec::from_iter(marked.err())))
}

/// Operations and submodules are looked at every time. Each submodule has a memory of its own.
fn review_memory(
    repo: &Repository,
    start: &Baseline,
    descent: Descent<'_>,
    mut review: Review<'_>,
) -> Result<Verdict> {
    let mut found = review.files(&start.head)?;
    found.absorb(operation::check(repo)?.err().unwrap_or_default());
    let below = check_submodules(repo, review.gitlinks(), descent)?.err();
    let (may_ask, is_alone) = (may_ask_status(below.as_ref(), descent), below.is_none());
    found.absorb(below.unwrap_or_default());
    found.absorb(start.check_steady(repo)?.err().unwrap_or_default());
    let mut verdict = Verdict::from_memory(found);
    let marked = review.mark_hidden(verdict.changes_mut(), may_ask, is_alone);
    let verdict = verdict.doubted(Vec::from_iter(marked.err()));
    review.finish(&verdict);
    Ok(verdict)
}

fn check_submodules(
    repo: &Repository,
    gitlinks: &[IndexEntry],
    descent: Descent<'_>,
) -> Result<Outcome<SubmodulesClean>> {
    let depth = descent.depth + 1;
    let inspect =
        |repo: &_, start: &_| descend(repo, start, Descent { depth, ..descent }).into_findings();
    submodules::check(repo, gitlinks, depth, &inspect)
}

/// `git status` would enter the submodules itself, and write trees in one with a sparse index.
fn may_ask_status(below: Option<&Findings>, descent: Descent<'_>) -> bool {
    let is_flagged = below.is_some_and(|it| it.doubts.iter().any(|it| it.code == Code::IndexFlag));
    !is_flagged && !descent.met_sparse.load(Relaxed)
}
