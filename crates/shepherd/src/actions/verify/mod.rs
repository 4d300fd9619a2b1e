//! Runs checks, and stores a receipt for the content that each ran on.

mod forget;
mod in_lane;
mod log;
mod recorder;
mod round;
mod suggest;
mod trial;

use std::path::{Path, PathBuf};

pub(crate) use forget::{Forgotten, forget};
pub(crate) use round::{LaneRound, Round};
use schemars::JsonSchema;
use serde::Serialize;
pub(super) use suggest::no_checks;

use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::id::Id;
use crate::base::object_id::ObjectId;
use crate::base::process::Sink;
use crate::lane::evidence::{DEFAULT_CHECK, Outcome, TrialKind};
use crate::lane::project::{Lane, Project};
use crate::lane::status::Board;

pub(crate) struct Request<'a> {
    /// The lane at whose top level to run. Otherwise it runs where the project was opened.
    pub lane: Option<&'a str>,
    pub check: Option<&'a str>,
    /// If empty, the command that the project gives for `check`.
    pub command: &'a [String],
    pub trial: Option<TrialKind>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Verified {
    schema: &'static str,
    pub ok: bool,
    pub outcome: Outcome,
    pub check: Id,
    pub command: Vec<String>,
    /// Null for a run in the lane itself.
    pub trial: Option<TrialKind>,
    /// The tests that a trial took from the other side.
    pub swapped_paths: Vec<GitPath>,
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

/// One run of one check.
struct Job<'a> {
    lane: &'a Lane,
    check: Id,
    command: Vec<String>,
    /// Relative to the lane.
    folder: PathBuf,
    trial: Option<TrialKind>,
}

impl Job<'_> {
    fn run(&self, project: &Project, board: &Board<'_>, output: Sink<'_>) -> Result<Verified> {
        match self.trial {
            Some(kind) => trial::run(project, board, self, kind, output),
            None => in_lane::run(project, self, output),
        }
    }
}

pub(crate) fn verify(
    project: &Project,
    request: &Request<'_>,
    output: Sink<'_>,
) -> Result<Verified> {
    let (lane, board) = (
        project.named_or_current(request.lane)?,
        Board::new(project, None),
    );
    let check: Id = request.check.unwrap_or(DEFAULT_CHECK).parse()?;
    let inside = project.here.strip_prefix(lane.path()).ok();
    let inside = inside
        .filter(|it| *it != Path::new("") && request.lane.is_none() && !request.command.is_empty());
    let job = Job {
        lane,
        command: match request.command {
            [] => required_command(&board, lane, &check)?,
            command => command.to_vec(),
        },
        check,
        folder: inside.unwrap_or(Path::new(".")).to_owned(),
        trial: request.trial,
    };
    job.run(project, &board, output)
}

fn required_command(board: &Board<'_>, lane: &Lane, check: &Id) -> Result<Vec<String>> {
    let base = board.target_of(lane)?;
    let config = board.config(&base)?;
    let required = config.check(check.as_str());
    required.and_then(|it| it.command.clone()).ok_or_else(|| {
        let message = format!(
            "{} gives no command for the check {check}; put one after --",
            base.newest().name.short()
        );
        Error::new(Code::InvalidValue, message)
    })
}
