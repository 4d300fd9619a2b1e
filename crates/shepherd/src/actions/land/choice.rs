//! Which lanes land, and in what order.

use super::{Plan, Refusal, Request};
use crate::base::error::{Code, Diagnostic};
use crate::base::text::first_few;
use crate::git::{Tip, advice};
use crate::lane::project::{Lane, Project};
use crate::lane::records::Field;
use crate::lane::status::{Board, Detail, LaneStatus, Notice, Obstacle, ParentState};

/// The `named` lanes, each after the lanes that it is stacked on.
pub(super) fn named(
    plan: &mut Plan,
    board: &Board<'_>,
    named: &[&Lane],
    target: &Tip,
    request: &Request<'_>,
) -> Vec<LaneStatus> {
    let lanes = in_order(board, named);
    let rows = board.statuses(&lanes, Detail::Obstacles);
    let is_named = |lane: &Lane| named.iter().any(|it| it.path() == lane.path());
    for row in &rows {
        let lane = &row.facts.lane;
        let reasons = obstacles(row, target, request).into_iter();
        plan.refusals
            .extend(reasons.map(|it| Refusal::of(lane, it)));
        for parent in &row.facts.stack.parents {
            let is_parent =
                |it: &&&Lane| parent.branch.is_some() && it.own_branch() == parent.branch.as_ref();
            let Some(below) = lanes.iter().find(is_parent).filter(|it| !is_named(it)) else {
                continue;
            };
            if parent.state == ParentState::Advanced {
                // The lane has an outdated commit of its parent, and nobody asked for the newer ones.
                let message = format!(
                    "is stacked on an older commit of {}; land both, or neither",
                    below.name
                );
                let names = Vec::from_iter(lanes.iter().map(|it| &it.name));
                let all = request.with_lanes(&names, request.into);
                plan.refusals.push(Refusal::of(
                    lane,
                    Diagnostic::new(Code::Stacked, message).try_running(all),
                ));
            } else if parent.state == ParentState::Current {
                let message = format!("is stacked on {}, which has to land with it", below.name);
                plan.warnings
                    .push(Refusal::of(lane, Diagnostic::new(Code::Stacked, message)));
            }
        }
    }
    rows
}

/// Every ready lane that is meant for the target. `ledgers` is a board that knows their own bases.
pub(super) fn ready(
    plan: &mut Plan,
    project: &Project,
    ledgers: &Board<'_>,
    board: &Board<'_>,
    target: &Tip,
    request: &Request<'_>,
) -> Vec<LaneStatus> {
    let mut rows = board.statuses(
        &in_order(board, &Vec::from_iter(&project.lanes)),
        Detail::Obstacles,
    );
    rows.retain(|row| {
        let facts = &row.facts;
        let is_idle = facts.is_integrated() == Some(true) && facts.verdict.dirty() == Some(false);
        if facts.is_shared_branch || is_idle {
            return false;
        }
        let mut reasons =
            Vec::from_iter(other_target(project, ledgers, &facts.lane, target, request));
        reasons.extend(upstream_gone(project, row));
        reasons.extend(obstacles(row, target, request));
        let reason = reasons.into_iter().next();
        let is_ready = reason.is_none();
        plan.left_out
            .extend(reason.map(|it| Refusal::of(&facts.lane, it)));
        is_ready
    });
    rows
}

pub(super) fn warnings(project: &Project, row: &LaneStatus, request: &Request<'_>) -> Vec<Refusal> {
    let facts = &row.facts;
    let accepted = facts
        .guard_changes
        .iter()
        .filter(|_| request.accepts_changed_tests)
        .map(|it| {
            let message = format!(
                "its changes to {} are accepted untested",
                first_few(it.paths.iter())
            );
            Diagnostic::new(Code::GuardChanged, message)
        });
    let notices = facts
        .notices
        .iter()
        .filter(|it| !matches!(it, Notice::TestsChanged { .. }) || facts.guard_changes.is_empty());
    (upstream_gone(project, row).into_iter().chain(accepted))
        .chain(notices.map(|it| it.explain(facts.lane.path())))
        .map(|it| Refusal::of(&facts.lane, it))
        .collect()
}

fn in_order<'a>(board: &'a Board<'_>, lanes: &[&'a Lane]) -> Vec<&'a Lane> {
    let mut ordered: Vec<&Lane> = Vec::new();
    for lane in lanes {
        // A lane whose stack cannot be told has an obstacle that says so.
        for lane in board
            .lanes_below(lane)
            .unwrap_or_default()
            .into_iter()
            .chain([*lane])
        {
            if ordered.iter().all(|it| it.path() != lane.path()) {
                ordered.push(lane);
            }
        }
    }
    ordered
}

/// The lanes below are part of the landing, and give their own.
fn obstacles(row: &LaneStatus, target: &Tip, request: &Request<'_>) -> Vec<Diagnostic> {
    let counts = |(obstacle, _): &&(Obstacle, _)| match obstacle {
        Obstacle::WaitsFor(_) => false,
        Obstacle::GuardChanged(_) => !request.accepts_changed_tests,
        _ => true,
    };
    let obstacles = row.readiness.obstacles.iter().filter(counts);
    let mut reasons = Diagnostic::abridge(obstacles.map(|it| row.explain(it)));
    if reasons.is_empty() && row.facts.is_integrated() != Some(false) {
        let message = format!("has nothing that {} lacks", target.name.short());
        reasons.push(Diagnostic::new(Code::AlreadyIntegrated, message));
    }
    reasons
}

/// A ledger may name a recorded lane as the target, and then leads on to that lane's.
fn other_target(
    project: &Project,
    ledgers: &Board<'_>,
    lane: &Lane,
    target: &Tip,
    request: &Request<'_>,
) -> Option<Diagnostic> {
    let is_recorded = |it: &Lane| {
        it.field(Field::Target)
            .or(it.field(Field::BaseRef))
            .is_some()
    };
    if request.into.is_some() && !is_recorded(lane) {
        return None;
    }
    let (mut lane, mut first) = (lane, None);
    for _ in &project.lanes {
        let meant = match ledgers.target_of(lane) {
            Ok(base) if base.own.name == target.name => return None,
            Ok(base) => base.own.name,
            Err(problem) => return Some(problem.into()),
        };
        let below =
            (project.lanes.iter()).find(|it| it.own_branch() == Some(&meant) && is_recorded(it));
        first.get_or_insert(meant);
        let Some(below) = below else { break };
        lane = below;
    }
    let message = format!("is meant for {}", first?.short());
    Some(Diagnostic::new(Code::InvalidValue, message))
}

/// Such a branch has most often been merged on its remote in some altered form.
fn upstream_gone(project: &Project, row: &LaneStatus) -> Option<Diagnostic> {
    let (lane, history) = (&row.facts.lane, row.facts.history.as_ref()?);
    let gone = project.branches().ok()?.gone_upstream(lane.own_branch()?)?;
    let message = format!(
        "{} is gone; if the lane was merged there, landing it brings back what review took out",
        gone.short()
    );
    let show = advice::show_commits(lane.path(), history.fork, history.head);
    Some(Diagnostic::new(Code::UpstreamGone, message).try_running(show))
}
