//! Runs a check, and stores a receipt for the content that it ran on.

mod log;

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::id::Id;
use crate::base::object_id::ObjectId;
use crate::base::process::{Sink, describe_exit, run_user_command};
use crate::base::text::{ShellCommand, first_few};
use crate::git::Repository;
use crate::inspect::{self, Baseline};
use crate::lane::evidence::{
    self, Content, DEFAULT_CHECK, Outcome, Receipt, Receipts, RequiredChecks, Schema,
};
use crate::lane::project::{Lane, Project};
use crate::lane::records;
use log::Log;

pub(crate) struct Request<'a> {
    /// The lane at whose top level to run. Otherwise it runs where the project was opened.
    pub lane: Option<&'a str>,
    pub check: Option<&'a str>,
    /// If empty, the command that the project gives for `check`.
    pub command: &'a [String],
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Verified {
    schema: &'static str,
    pub ok: bool,
    pub outcome: Outcome,
    pub check: Id,
    pub command: Vec<String>,
    pub exit_code: Option<i32>,
    pub tree_before: Option<ObjectId>,
    pub tree_after: Option<ObjectId>,
    /// What changed while the command ran.
    pub changed_paths: Vec<GitPath>,
    pub receipt: PathBuf,
    pub log: PathBuf,
    /// The copy in the lane's records.
    pub evidence: Option<PathBuf>,
    pub diagnostics: Vec<Error>,
    /// Problems that do not affect the outcome.
    pub warnings: Vec<Error>,
}

pub(crate) fn verify(
    project: &Project,
    request: &Request<'_>,
    output: Sink<'_>,
) -> Result<Verified> {
    let (lane, folder) = match request.lane {
        Some(name) => project.find(name).map(|lane| (lane, lane.path()))?,
        None if project.around(&project.here).is_none() && project.main().is_none() => {
            let message = "is in no lane; enter one, or name one with --lane";
            return Err(Error::new(Code::NotAWorktree, message).at(&project.here));
        }
        None => (project.current()?, project.here.as_path()),
    };
    let check: Id = request.check.unwrap_or(DEFAULT_CHECK).parse()?;
    let (command, folder) = match request.command {
        [] => (required_command(project, lane, &check)?, lane.path()),
        command => (command.to_vec(), folder),
    };
    let repo = project.open_lane(lane)?;
    let home = project.context().home()?;
    project.note_paths(&home);
    let receipts = Receipts::of(&home, &repo);
    let receipts_folder = receipts.open()?;
    let unwritable = |error| Error::io("write a log", receipts_folder.path(), error);
    let mut log = Log::create_in(receipts_folder.path()).map_err(unwritable)?;

    let before = identify(&repo);
    let started = project.context().now();
    let status = run_user_command(repo.context(), &command, folder, &mut |stream, bytes| {
        log.append(bytes);
        output(stream, bytes)
    })?;
    let finished = project.context().now();
    let after = identify(&repo);
    // An interrupted run says nothing about the content.
    repo.cancel().check()?;

    let receipt = Receipt {
        schema: Schema::V1,
        log: format!(
            "{}-{}-{check}.log",
            finished.strftime("%Y%m%dT%H%M%S.%9fZ"),
            std::process::id()
        ),
        check,
        command,
        worktree: repo.top().to_owned(),
        folder: match folder.strip_prefix(repo.top()) {
            Ok(inside) if inside != Path::new("") => inside.to_owned(),
            _ => PathBuf::from("."),
        },
        exit_code: status.code(),
        signal: status.signal(),
        started,
        finished,
        before: before.clone().ok(),
        after: after.clone().ok(),
    };
    let log = log.finish().map_err(unwritable)?;
    let path = evidence::store(&receipts_folder, &receipt, &log)?;
    receipts.prune();
    let copy = |record: &records::Record| {
        evidence::store(&records::open_evidence(&record.address)?, &receipt, &log)
    };
    let evidence = lane.record.as_ref().map(copy).transpose();

    let mut diagnostics = Vec::new();
    if !status.success() {
        diagnostics.push(Error::new(
            Code::CommandFailed,
            format!("the command {}", describe_exit(status)),
        ));
    }
    let mut changed_paths = Vec::new();
    match (before, after) {
        (Ok(before), Ok(after)) if before.is_same_as(&after) => {}
        (Ok(before), Ok(after)) => {
            changed_paths = before.paths_changed_in(&after, &repo).unwrap_or_default();
            let message = format!(
                "the content changed while it ran: {}",
                first_few(changed_paths.iter())
            );
            let look = ShellCommand::new("shepherd").args(["status", &lane.name]);
            diagnostics.push(Error::new(Code::ChangedDuringCheck, message).try_running(look));
        }
        (Err(doubt), _) | (_, Err(doubt)) => diagnostics.push(doubt),
    }
    Ok(Verified {
        schema: "shepherd.verify.v1",
        ok: receipt.outcome() == Outcome::Passed,
        outcome: receipt.outcome(),
        exit_code: receipt.exit_code,
        tree_before: receipt.before.as_ref().map(|it| it.tree),
        tree_after: receipt.after.as_ref().map(|it| it.tree),
        changed_paths,
        log: receipts.log_path(&receipt),
        receipt: path,
        warnings: evidence.clone().err().into_iter().collect(),
        evidence: evidence.unwrap_or_default(),
        check: receipt.check,
        command: receipt.command,
        diagnostics,
    })
}

fn identify(repo: &Repository) -> Result<Content> {
    let start = Baseline::take(repo)?;
    let verdict = inspect::inspect(repo, &start);
    Content::of(repo, &start, &verdict)
}

fn required_command(project: &Project, lane: &Lane, check: &Id) -> Result<Vec<String>> {
    let base = project.target_of(lane)?;
    let required = RequiredChecks::of(&project.store, &base)?
        .checks
        .into_iter()
        .find(|it| it.name == *check);
    required.and_then(|it| it.command).ok_or_else(|| {
        let message = format!(
            "{} gives no command for the check {check}; put one after --",
            base.newest().name.short()
        );
        Error::new(Code::InvalidValue, message)
    })
}
