//! Keeps one run's log, and stores it with the receipt.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use jiff::Timestamp;

use super::log::Log;
use super::{Job, Verified};
use crate::base::error::{Error, Result};
use crate::base::fs::Folder;
use crate::base::git_path::GitPath;
use crate::base::process::{Sink, Stream};
use crate::git::Repository;
use crate::lane::evidence::foreign::ForeignCode;
use crate::lane::evidence::{self, Content, Outcome, Receipt, Receipts, Schema, Trial};
use crate::lane::project::Project;
use crate::lane::records;

pub(super) struct Recorder<'a> {
    job: &'a Job<'a>,
    repo: &'a Repository,
    receipts: Receipts,
    folder: Folder,
    log: Log,
    started: Timestamp,
}

/// What was seen of a run.
pub(super) struct Observed {
    pub status: ExitStatus,
    pub before: Option<Content>,
    pub after: Option<Content>,
    pub changed_paths: Vec<GitPath>,
    pub foreign: Vec<ForeignCode>,
    pub trial: Option<Trial>,
    pub diagnostics: Vec<Error>,
}

impl<'a> Recorder<'a> {
    /// Fails before anything has run if there is nowhere to keep the result.
    pub fn start(project: &Project, repo: &'a Repository, job: &'a Job<'a>) -> Result<Self> {
        let home = project.context().home()?;
        project.note_paths(&home);
        let receipts = Receipts::of(&home, repo);
        let folder = receipts.open()?;
        Ok(Self {
            log: Log::create_in(folder.path()).map_err(|error| unwritable(&folder, error))?,
            started: project.context().now(),
            job,
            repo,
            receipts,
            folder,
        })
    }

    /// Does `work`, whose output goes to the log as well as to `output`.
    pub fn logging<T>(&mut self, output: Sink<'_>, work: impl FnOnce(Sink<'_>) -> T) -> T {
        work(&mut |stream: Stream, bytes: &[u8]| {
            self.log.append(bytes);
            output(stream, bytes)
        })
    }

    pub fn finish(self, observed: Observed) -> Result<Verified> {
        // An interrupted run says nothing about the content.
        self.repo.cancel().check()?;
        let (job, finished) = (self.job, self.repo.context().now());
        let is_plain = observed.trial.is_none() && observed.foreign.is_empty();
        let (foreign_code, mut diagnostics): (Vec<_>, Vec<_>) = (observed
            .foreign
            .into_iter()
            .map(|it| (it.source, it.problem)))
        .unzip();
        diagnostics.extend(observed.diagnostics);
        let receipt = Receipt {
            schema: if is_plain { Schema::V1 } else { Schema::V2 },
            log: self.receipts.name_log(job.check.as_str(), finished),
            check: job.check.clone(),
            command: job.command.clone(),
            worktree: self.repo.top().to_owned(),
            folder: job.folder.clone(),
            exit_code: observed.status.code(),
            signal: observed.status.signal(),
            started: self.started,
            finished,
            before: observed.before,
            after: observed.after,
            trial: observed.trial,
            foreign_code,
        };
        let log = (self.log.finish()).map_err(|error| unwritable(&self.folder, error));
        let log = || log.as_ref().map_err(Clone::clone);
        let (path, lost_log) = self.receipts.record(&self.folder, &receipt, log())?;
        self.receipts.prune(job.check.as_str());
        let copy = |record: &records::Record| {
            evidence::store(&records::open_evidence(&record.address)?, &receipt, log()?)
        };
        let record = job
            .lane
            .record
            .as_ref()
            .filter(|_| !job.lane.is_ledger_lost);
        let evidence = record.map(copy).transpose();

        Ok(Verified {
            schema: "shepherd.verify.v1",
            ok: receipt.outcome() == Outcome::Passed,
            outcome: receipt.outcome(),
            trial: job.trial,
            swapped_paths: (receipt.trial.iter().flat_map(|it| it.tests.keys()).cloned()).collect(),
            exit_code: receipt.exit_code,
            tree_before: receipt.before.as_ref().map(|it| it.tree),
            tree_after: receipt.after.as_ref().map(|it| it.tree),
            changed_paths: observed.changed_paths,
            log: self.receipts.log_path(&receipt),
            receipt: path,
            warnings: lost_log.or(evidence.clone().err()).into_iter().collect(),
            evidence: evidence.unwrap_or_default(),
            check: receipt.check,
            command: receipt.command,
            diagnostics,
        })
    }
}

fn unwritable(folder: &Folder, error: std::io::Error) -> Error {
    Error::io("write a log", folder.path(), error)
}
