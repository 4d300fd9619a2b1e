//! What Shepherd itself sees in a lane, to set beside what somebody says of it.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Board, Detail, LaneStatus};
use crate::base::context::Context;
use crate::base::error::{Code, Diagnostic, Result};
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::display_path;
use crate::lane::evidence::CheckState;
use crate::lane::project::{Project, may_be_in_worktree};

const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Observation {
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    pub worktree: String,
    pub branch: Option<FullRef>,
    pub head: Option<ObjectId>,
    pub dirty: Option<bool>,
    pub checks: Option<CheckState>,
    pub scope: &'static str,
    /// What keeps the lane from landing.
    pub diagnostics: Vec<Diagnostic>,
    /// The id of the snapshot that was saved at the same time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// Why none was saved, though one was due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_error: Option<Diagnostic>,
}

impl Observation {
    /// `None` if the folder is certainly in no worktree. What cannot be read is unknown.
    pub fn of(context: &Context, folder: &Path) -> Option<Self> {
        match Self::take(context, folder) {
            Ok(observation) => Some(observation),
            Err(problem)
                if problem.code == Code::NotAWorktree
                    && folder.is_dir()
                    && !may_be_in_worktree(folder) =>
            {
                None
            }
            Err(problem) => Some(Self {
                at: context.now(),
                worktree: display_path(folder),
                branch: None,
                head: None,
                dirty: None,
                checks: None,
                scope: "unknown",
                diagnostics: vec![problem.into()],
                snapshot: None,
                snapshot_error: None,
            }),
        }
    }

    fn take(context: &Context, folder: &Path) -> Result<Self> {
        let project = Project::open(&context.within(Some(TIME_LIMIT)), folder)?;
        let board = Board::new(&project, None);
        Ok(Self::at(
            context.now(),
            &board.status(project.current()?, Detail::Obstacles),
        ))
    }

    pub fn at(at: Timestamp, status: &LaneStatus) -> Self {
        let facts = &status.facts;
        Self {
            at,
            worktree: display_path(facts.lane.path()),
            branch: facts.lane.branch().cloned(),
            head: facts.head,
            dirty: facts.verdict.dirty(),
            checks: Some(facts.evidence.state),
            scope: facts.scope.name(),
            diagnostics: status.diagnostics(),
            snapshot: None,
            snapshot_error: None,
        }
    }
}
