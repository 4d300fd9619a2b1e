//! Compares the bytes of every tracked file with the index. Stat data is never believed.
//!
//! Files are hashed in-process on all cores. Whatever a conversion could affect goes to Git, in
//! batches that run on the same pool, so that each Git child takes a core's place.

mod judge;
mod lockstep;
mod reader;

use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use super::Options;
use super::verdict::{Findings, Outcome};
use crate::diagnostic::{Diagnostic, Result};
use crate::git::{IndexEntry, Repository};
use crate::parallel::lock;
use judge::{Judge, Judgement, Undecided};
use reader::Worktree;

/// Files handed to the pool at once. Idle threads split a batch further.
const BATCH: usize = 512;
/// Files that one set of Git children handles: enough to hide the cost of starting them.
const GIT_BATCH: usize = 2048;
/// A last batch is shared among the cores if each gets at least this many bytes to hash.
const GIT_SHARE_BYTES: u64 = 4 << 20;

/// Who hashes the tracked files. Both ways give the same verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hashing {
    /// In-process, except where a filter or a line-end rule could act.
    #[default]
    Auto,
    /// Every file through Git.
    Git,
}

pub(crate) struct FilesMatchIndex(());

/// A tracked file or symlink to compare.
pub(crate) struct Job {
    pub entry: IndexEntry,
    /// Whether a filter, `ident` or an encoding may apply.
    pub is_converted: bool,
}

/// Compares every job that `feed` submits, while it is still submitting.
pub(crate) fn compare<T>(
    repo: &Repository,
    options: Options<'_>,
    feed: impl FnOnce(&mut dyn FnMut(Job)) -> Result<T>,
) -> Result<(T, Outcome<FilesMatchIndex>)> {
    let run = &Run {
        repo,
        options,
        worktree: Worktree::open(repo)?,
        found: Mutex::default(),
        undecided: Mutex::default(),
        failure: OnceLock::new(),
    };
    // A batch holds a ticket until it is done, which bounds memory however long the index is.
    let (take_ticket, tickets) = sync_channel(2 * rayon::current_num_threads() + 2);
    let tickets = &Mutex::new(tickets);
    let fed = rayon::in_place_scope(|scope| {
        let mut batch = Vec::new();
        let dispatch = |jobs: Vec<Job>| {
            let _ = take_ticket.send(());
            scope.spawn(move |_| {
                run.judge_batch(jobs);
                let _ = lock(tickets).recv();
            });
        };
        let fed = feed(&mut |job| {
            batch.push(job);
            if batch.len() == BATCH {
                dispatch(std::mem::replace(&mut batch, Vec::with_capacity(BATCH)));
            }
        });
        match &fed {
            Ok(_) => dispatch(batch),
            Err(problem) => run.fail(problem.clone()),
        }
        fed
    });
    let found = run.finish()?;
    Ok((fed?, found.or_prove(FilesMatchIndex(()))))
}

struct Run<'a> {
    repo: &'a Repository,
    options: Options<'a>,
    worktree: Worktree,
    found: Mutex<Findings>,
    undecided: Mutex<Vec<Undecided>>,
    /// The first error that makes going on pointless.
    failure: OnceLock<Diagnostic>,
}

impl Run<'_> {
    fn judge_batch(&self, jobs: Vec<Job>) {
        if self.failure.get().is_some() {
            return;
        }
        let new_judge = || Judge::new(self.repo, &self.worktree, self.options.hashing);
        jobs.into_par_iter()
            .fold(new_judge, |mut judge, job| {
                judge.push(job).into_iter().for_each(|it| self.record(it));
                judge
            })
            .flat_map_iter(Judge::finish)
            .for_each(|judgement| self.record(judgement));

        let mut undecided = lock(&self.undecided);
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
            Ok(Judgement::Undecided(file)) => return lock(&self.undecided).push(file),
            Ok(Judgement::Unchanged) => {}
            Ok(Judgement::Changed(change)) => lock(&self.found).changes.push(change),
            Err(stop) if stop.is_cancellation() => self.fail(stop),
            Err(doubt) => lock(&self.found).doubts.push(doubt),
        }
        self.options.progress.advance(1);
    }

    fn fail(&self, problem: Diagnostic) {
        let _ = self.failure.set(problem);
    }

    fn finish(&self) -> Result<Findings> {
        let files = std::mem::take(&mut *lock(&self.undecided));
        let bytes = files
            .iter()
            .fold(0, |sum: u64, it| sum.saturating_add(it.size));
        let worthwhile = (bytes / GIT_SHARE_BYTES).max(files.len() as u64 / 256);
        let shares = worthwhile.clamp(1, rayon::current_num_threads() as u64);
        files
            .par_chunks(files.len().div_ceil(shares as usize).max(1))
            .for_each(|share| self.ask_git(share));
        match self.failure.get() {
            Some(problem) => Err(problem.clone()),
            None => Ok(std::mem::take(&mut *lock(&self.found))),
        }
    }
}
