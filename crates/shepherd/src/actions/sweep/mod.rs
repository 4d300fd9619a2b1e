//! Clears out the lanes that are finished, and keeps a snapshot of each.

mod rules;
#[cfg(test)]
mod tests;
mod visit;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::actions::remove;
use crate::base::error::{Diagnostic, Error, Result};
use crate::base::text::display_path;
use crate::lane::holdings::Caches;
use crate::lane::project::{Lane, Project, lock_worktrees};
use crate::lane::status::{Board, Pulls};
use rules::Reason;
use visit::Visitor;

pub(crate) struct Request {
    /// Also removes the lanes that have been idle for so long.
    pub idle: Option<Duration>,
    /// Empties the caches of the lanes that stay, and have been idle for so long.
    pub caches: Option<Duration>,
    /// Otherwise it only says what it would do.
    pub is_confirmed: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Sweep {
    schema: &'static str,
    /// Whether all that was planned was done.
    pub ok: bool,
    /// False for a plan.
    pub applied: bool,
    pub lanes: Vec<SweptLane>,
    /// The space freed in all lanes, before what their snapshots take.
    pub bytes: u64,
    /// Deletes the branches of the removed lanes that have nothing left to land, a line for each.
    pub script: String,
    /// What earlier removals, which were killed, have left for a person to look at, and why pull
    /// requests are unknown.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SweptLane {
    pub name: String,
    pub worktree: String,
    pub action: Action,
    /// For people.
    pub reasons: Vec<String>,
    /// The space freed.
    pub bytes: u64,
    /// The id of the snapshot that was saved. A plan has none.
    pub snapshot: Option<String>,
    pub empties_caches: bool,
    pub delete_branch: Option<String>,
    /// Those of the reasons that are refusals or errors.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    has_failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "SweepAction")]
pub(crate) enum Action {
    Remove,
    Leave,
}

/// How far a sweep has come.
pub(crate) struct Step {
    pub is_clearing: bool,
    pub done: usize,
    pub total: usize,
}

impl SweptLane {
    fn left(lane: &Lane, problems: &[Error]) -> Self {
        let mut row = Self {
            name: lane.name.clone(),
            worktree: display_path(lane.path()),
            action: Action::Leave,
            reasons: Vec::new(),
            bytes: 0,
            snapshot: None,
            empties_caches: false,
            delete_branch: None,
            diagnostics: Vec::new(),
            has_failed: false,
        };
        row.object(problems);
        row
    }

    fn object(&mut self, problems: &[Error]) {
        let problems = Diagnostic::abridge(problems);
        self.reasons
            .extend(problems.iter().map(ToString::to_string));
        self.diagnostics.extend(problems);
    }

    fn has_work(&self) -> bool {
        self.action == Action::Remove || self.empties_caches
    }
}

pub(crate) fn sweep(
    project: &Project,
    request: &Request,
    pulls: Pulls,
    show: impl Fn(Step) + Sync,
) -> Result<Sweep> {
    sweep_only(project, request, pulls, |_| true, show)
}

/// Does only those rows of the plan that a person `has_chosen` from an earlier plan.
pub(crate) fn sweep_only(
    project: &Project,
    request: &Request,
    pulls: Pulls,
    has_chosen: impl Fn(&SweptLane) -> bool + Sync,
    show: impl Fn(Step) + Sync,
) -> Result<Sweep> {
    let (context, started_in) = (project.context(), std::env::current_dir().ok());
    let places = started_in.iter().chain([&project.here]);
    let warning = pulls.warning.clone();
    let visitor = Visitor {
        project,
        request,
        board: Board::new(project, None).with_pulls(pulls),
        caches: Caches::of(project)?,
        current: places.filter_map(|it| project.around(it)).collect(),
    };
    let (done, total) = (AtomicUsize::new(0), project.lanes.len());
    let mut lanes = context.scheduler().map(&project.lanes, |lane| {
        let mut row = visitor.visit(lane, false);
        if row.has_work() && !has_chosen(&row) {
            row = SweptLane::left(lane, &[]);
            row.reasons.push(Reason::NotChosen.to_string());
        }
        show(Step {
            is_clearing: false,
            done: done.fetch_add(1, Relaxed) + 1,
            total,
        });
        row
    });
    context.cancel().check()?;

    let mut remains = Vec::new();
    if request.is_confirmed {
        let home = context.home()?;
        remains = lock_worktrees(&home, &project.store)
            .and_then(|_lock| remove::finish_killed(project))?;
        let planned = std::iter::zip(&project.lanes, &mut lanes).filter(|(_, row)| row.has_work());
        let planned = Vec::from_iter(planned);
        let total = planned.len();
        for (done, (lane, row)) in planned.into_iter().enumerate() {
            show(Step {
                is_clearing: true,
                done,
                total,
            });
            // Even after Ctrl-C, the report has to tell what was removed.
            let mut outcome = match lock_worktrees(&home, &project.store) {
                Ok(_lock) => visitor.visit(lane, true),
                Err(problem) => SweptLane::left(lane, &[problem]),
            };
            outcome.has_failed |= outcome.action != row.action;
            *row = outcome;
        }
    }
    let deletions = lanes.iter().filter_map(|it| it.delete_branch.as_ref());
    Ok(Sweep {
        schema: "shepherd.sweep.v1",
        ok: !lanes.iter().any(|it| it.has_failed),
        applied: request.is_confirmed,
        bytes: lanes.iter().map(|it| it.bytes).sum(),
        script: deletions.map(|it| format!("{it}\n")).collect(),
        diagnostics: Diagnostic::abridge(remains.iter().chain(&warning)),
        lanes,
    })
}
