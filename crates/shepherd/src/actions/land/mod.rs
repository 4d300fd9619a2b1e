//! Plans a landing: proves that the lanes may merge and what tree results, and merges nothing.

mod script;
mod target;
mod trial;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::{Code, Diagnostic, Error, Result};
use crate::base::object_id::ObjectId;
use crate::base::process::Sink;
use crate::base::refname::FullRef;
use crate::git::{Merge, Tip};
use crate::lane::project::{Lane, Project};
use crate::lane::status::{Board, Detail, LaneStatus, conflict_with};

pub(crate) struct Request<'a> {
    pub lanes: &'a [String],
    pub into: Option<&'a str>,
    /// If not empty, it must succeed on the combined tree.
    pub command: &'a [String],
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Plan {
    schema: &'static str,
    pub ok: bool,
    pub into: Option<FullRef>,
    pub into_sha: Option<ObjectId>,
    pub merges: Vec<Step>,
    /// The tree that the target will have.
    pub tree: Option<ObjectId>,
    pub script: Option<String>,
    pub refusals: Vec<Refusal>,
}

/// One merge, and the tree that it gives.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Merge")]
pub(crate) struct Step {
    pub lane: String,
    pub head: ObjectId,
    pub tree: ObjectId,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Refusal {
    /// `None` if it concerns the landing as a whole.
    pub lane: Option<String>,
    #[serde(flatten)]
    pub reason: Diagnostic,
}

impl Refusal {
    fn of(lane: &Lane, reason: Diagnostic) -> Self {
        let lane = Some(lane.name.clone());
        Self { lane, reason }
    }
}

impl From<Error> for Refusal {
    fn from(reason: Error) -> Self {
        Self {
            lane: None,
            reason: reason.into(),
        }
    }
}

pub(crate) fn plan(project: &Project, request: &Request<'_>, output: Sink<'_>) -> Plan {
    let mut plan = Plan {
        schema: "shepherd.land.v1",
        ok: false,
        into: None,
        into_sha: None,
        merges: Vec::new(),
        tree: None,
        script: None,
        refusals: Vec::new(),
    };
    if let Err(problem) = fill(&mut plan, project, request, output) {
        plan.refusals.push(problem.into());
    }
    plan.ok = plan.script.is_some();
    plan
}

/// Goes through the stages, and stops after the first that refuses.
fn fill(plan: &mut Plan, project: &Project, request: &Request<'_>, output: Sink<'_>) -> Result<()> {
    let mut lanes: Vec<&Lane> = Vec::new();
    for name in request.lanes {
        let lane = project.find(name)?;
        if !lanes.iter().any(|it| std::ptr::eq(*it, lane)) {
            lanes.push(lane);
        }
    }
    let base = target::choose(project, &lanes, request.into)?;
    let target = base.own.clone();
    (plan.into, plan.into_sha) = (Some(target.name.clone()), Some(target.commit));

    let board = Board::new(project, Some(base.clone()));
    target::check_current(&board, project, &base)?;
    let rows = board.statuses(&lanes, Detail::Obstacles);
    plan.refusals
        .extend(rows.iter().flat_map(|row| refusals(row, &target)));
    if !plan.refusals.is_empty() {
        return Ok(());
    }
    let Some(tree) = merge_all(plan, &board, &rows, &target)? else {
        return Ok(());
    };
    let landing = board.historian.simulation()?.diff(target.commit, tree)?;
    let checkout = target::check_checkout(project, &target, &landing)?;
    if !request.command.is_empty() {
        trial::run(
            project,
            board.historian.simulation()?,
            tree,
            &lanes,
            request.command,
            output,
        )?;
    }
    plan.tree = Some(tree);
    plan.script = Some(script::render(
        project,
        &target,
        checkout,
        &rows,
        &plan.merges,
    )?);
    Ok(())
}

fn refusals(row: &LaneStatus, target: &Tip) -> Vec<Refusal> {
    let mut reasons = row.diagnostics();
    if reasons.is_empty() && !row.readiness.is_ready {
        let message = format!("has nothing that {} lacks", target.name.short());
        reasons.push(Diagnostic::new(Code::AlreadyIntegrated, message));
    }
    reasons
        .into_iter()
        .map(|reason| Refusal::of(&row.facts.lane, reason))
        .collect()
}

/// Merges the lanes in order, and gives the final tree unless one conflicts.
fn merge_all(
    plan: &mut Plan,
    board: &Board<'_>,
    rows: &[LaneStatus],
    target: &Tip,
) -> Result<Option<ObjectId>> {
    let simulation = board.historian.simulation()?;
    let mut tip = target.commit;
    for (row, head) in rows.iter().filter_map(|row| Some((row, row.facts.head?))) {
        match simulation.merge(tip, head)? {
            // An earlier lane already brought this one's work.
            Merge::Clean(tree) if plan.merges.last().is_some_and(|it| it.tree == tree) => {}
            Merge::Clean(tree) => {
                tip = simulation.commit(tree, [tip, head])?;
                let lane = row.facts.lane.name.clone();
                plan.merges.push(Step { lane, head, tree });
            }
            Merge::Conflict(_, paths) => {
                let earlier = plan.merges.iter().map(|step| step.lane.as_str());
                let others: Vec<_> = [target.name.short()].into_iter().chain(earlier).collect();
                plan.refusals.push(Refusal::of(
                    &row.facts.lane,
                    conflict_with(&others.join(" + "), &paths),
                ));
                return Ok(None);
            }
        }
    }
    Ok(plan.merges.last().map(|step| step.tree))
}
