//! Compares the bytes of every tracked file with the index. Stat data is never believed.
//!
//! Files are hashed in-process on all cores. Whatever a conversion could affect goes to Git, in
//! batches that run on the same threads, so that each Git child takes a core's place.

mod judge;
mod line_ends;
mod lockstep;
mod reader;
mod sha;

use std::sync::{Mutex, OnceLock};

pub use judge::Hashing;
pub(crate) use judge::Job;

use super::findings::{Findings, Outcome};
use crate::base::error::{Error, Result};
use crate::base::scheduler::lock;
use crate::git::Repository;
use judge::{Judge, Judgement, Undecided};
pub(super) use reader::{Reader, Witness, Worktree};

/// Files that one thread takes at once.
const BATCH: usize = 128;
/// Files that one set of Git children handles: enough to hide the cost of starting them.
const GIT_BATCH: usize = 2048;
/// A last batch is shared among the cores if each gets at least this many bytes to hash.
const GIT_SHARE_BYTES: u64 = 4 << 20;

pub(crate) struct FilesMatchIndex(());

/// Compares every job that `feed` submits, while it is still submitting.
pub(crate) fn compare<T>(
    repo: &Repository,
    hashing: Hashing,
    witness: Witness<'_>,
    feed: impl FnOnce(&mut dyn FnMut(Job)) -> Result<T>,
) -> Result<(T, Outcome<FilesMatchIndex>)> {
    let run = &Run {
        repo,
        hashing,
        witness,
        worktree: Worktree::open(repo)?,
        found: Mutex::default(),
        undecided: Mutex::default(),
        failure: OnceLock::new(),
    };
    let feed = |submit: &mut dyn FnMut(Job)| feed(submit).inspect_err(|it| run.fail(it.clone()));
    let fed = repo
        .context()
        .scheduler()
        .stream(BATCH, feed, |jobs| run.judge_all(jobs));
    let found = run.finish()?;
    Ok((fed?, found.or_prove(FilesMatchIndex(()))))
}

struct Run<'a> {
    repo: &'a Repository,
    hashing: Hashing,
    witness: Witness<'a>,
    worktree: Worktree,
    found: Mutex<Findings>,
    undecided: Mutex<Vec<Undecided>>,
    /// The first error that makes going on pointless.
    failure: OnceLock<Error>,
}

impl Run<'_> {
    fn judge_all(&self, jobs: &mut dyn Iterator<Item = Job>) {
        let mut judge = Judge::new(self.repo, &self.worktree, self.hashing, self.witness);
        for job in jobs.filter(|_| self.failure.get().is_none()) {
            judge.push(job).into_iter().for_each(|it| self.record(it));
        }
        std::iter::from_fn(|| judge.pull()).for_each(|it| self.record(it));
    }

    fn leave_to_git(&self, file: Undecided) {
        let mut undecided = lock(&self.undecided);
        undecided.push(file);
        if undecided.len() >= GIT_BATCH {
            let files = std::mem::take(&mut *undecided);
            drop(undecided);
            self.ask_git(&files);
        }
    }

    fn ask_git(&self, files: &[Undecided]) {
        if self.failure.get().is_some() {
            return;
        }
        match judge::ask_git(self.repo, files) {
            Ok(judgements) => judgements.into_iter().for_each(|it| self.record(Ok(it))),
            Err(problem) => self.record(Err(problem)),
        }
    }

    fn record(&self, judgement: Result<Judgement>) {
        match judgement {
            Ok(Judgement::Undecided(file)) => return self.leave_to_git(file),
            Ok(Judgement::Unchanged) => {}
            Ok(Judgement::Changed(change)) => lock(&self.found).changes.push(change),
            Err(stop) if stop.is_cancellation() => self.fail(stop),
            Err(doubt) => lock(&self.found).doubts.push(doubt),
        }
        self.repo.context().progress().advance(1);
    }

    fn fail(&self, problem: Error) {
        let _ = self.failure.set(problem);
    }

    fn finish(&self) -> Result<Findings> {
        let files = std::mem::take(&mut *lock(&self.undecided));
        let bytes = files
            .iter()
            .fold(0, |sum: u64, it| sum.saturating_add(it.size));
        let worthwhile = (bytes / GIT_SHARE_BYTES).max(files.len() as u64 / 256);
        let scheduler = self.repo.context().scheduler();
        let shares = worthwhile.clamp(1, scheduler.cores() as u64);
        let shares = Vec::from_iter(files.chunks(files.len().div_ceil(shares as usize).max(1)));
        scheduler.map(&shares, |share| self.ask_git(share));
        match self.failure.get() {
            Some(problem) => Err(problem.clone()),
            None => Ok(std::mem::take(&mut *lock(&self.found))),
        }
    }
}
